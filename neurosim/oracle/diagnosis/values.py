"""Replies without W. G, E and o are checked directly, at the request's initial weights."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial

from neurosim.core.arithmetic import Arithmetic, Number
from neurosim.core.optimizers import GradientDescent
from neurosim.core.rule import Rule
from neurosim.core.scheduler import Sample, Scheduler
from neurosim.oracle.bounded_value import BoundedValue
from neurosim.oracle.catalogue import locate_weights
from neurosim.oracle.diagnosis.output_precision import OutputPrecision, parse_printed_number
from neurosim.oracle.diagnosis.replay import (
    ParsedReply,
    VariantKeys,
    WeightComparison,
    generate_sample_ends,
    replay_updates,
)
from neurosim.oracle.probes.probe import Probe
from neurosim.oracle.transport.protocol import PrintedRows, RawReply

VALUE_DESCRIPTIONS = {"o": "output", "E": "loss", "G": "gradient"}


@dataclass(frozen=True, eq=False)
class ValueReply(ParsedReply):
    """A reply without weights: a row of G per batch, of o per sample, and of E per either."""

    precisions: dict[str, OutputPrecision] = field(default_factory=dict)  # by kind

    @property
    def has_sample_losses(self) -> bool:
        return len(self.intermediates.get("E", ())) > len(self.probe.batches)

    @property
    def printed_neuron_count(self) -> int:
        """The length of a row of o: the number of computing neurons, or of outputs."""
        return len(self.intermediates["o"][0]) if "o" in self.intermediates else 0

    def with_output_precision(self, output_precision: OutputPrecision) -> ParsedReply:
        return self  # the doubled print errors already cover truncation

    def _generate_observations(self, layouts: VariantKeys) -> Iterator[list[WeightComparison]]:
        probe, rows = self.probe, {kind: iter(rows) for kind, rows in self.intermediates.items()}
        neurons = probe.network.computing_neurons
        names = [u.name for u in neurons[len(neurons) - self.printed_neuron_count :]]
        for update, batch in enumerate(probe.batches, 1):
            observations, read_value = [], partial(self._read_value, update)
            for sample in range(1, len(batch) + 1):
                tokens = zip(names, next(rows["o"]) if names else (), strict=True)
                observations += [read_value("o", token, "", v, sample) for v, token in tokens]
                if self.has_sample_losses:
                    observations.append(read_value("E", next(rows["E"])[0], sample=sample))
            if "E" in rows and not self.has_sample_losses:
                observations.append(read_value("E", next(rows["E"])[0]))
            if "G" in rows:
                row, positions = next(rows["G"]), locate_weights(probe, layouts)
                for (u, v), (index, sign) in zip(probe.edges, positions, strict=True):
                    observation = read_value("G", row[index], u, v)
                    observations.append(observation._replace(actual=sign * observation.actual))
            yield observations

    def _read_value(
        self,
        update: int,
        kind: str,
        token: str,
        source: str = "",
        target: str = "",
        sample: int | None = None,
    ) -> WeightComparison:
        actual, depth = parse_printed_number(token), self.probe.depths.get(target, 0)
        print_error = 2 * self.precisions[kind].get_error_bound(actual)
        return WeightComparison(
            update, source, target, depth, 0.0, actual, print_error, kind, sample
        )

    def predict_updates(
        self, keys: VariantKeys, arithmetic: Arithmetic, rule: Rule | None = None
    ) -> Iterator[list[Number]]:
        for scheduler, batch in replay_updates(self, keys, arithmetic, rule):
            yield list(self._predict_batch(scheduler, batch))

    def _predict_batch(self, scheduler: Scheduler, batch: list[Sample]) -> Iterator[Number]:
        neurons, equations = scheduler.network.computing_neurons, scheduler.equations
        losses = []
        for _ in generate_sample_ends(scheduler, batch):
            yield from (u.o for u in neurons[len(neurons) - self.printed_neuron_count :])
            if "E" in self.intermediates:
                losses.append(_compute_loss(scheduler))
            if self.has_sample_losses:
                yield losses[-1]
        if losses and not self.has_sample_losses:
            yield equations.reduce_batch(sum(losses), len(batch))
        if "G" in self.intermediates:  # with σ = 1, the step is the negative gradient
            scale = -scheduler.rule.loss.gradient_scale
            yield from (scale * edge.parameter.previous for edge in scheduler.index.edges)


def _compute_loss(scheduler: Scheduler) -> Number:
    """Return E, times the constant by which variants such as `factor-2` scale its gradient."""
    equations, loss = scheduler.equations, scheduler.equations.compute_loss()
    for u in scheduler.network.outputs:
        errors = equations.compute_error(u), scheduler.rule.loss.compute_error(u, equations)
        scaled_error, plain_error = (x.value if isinstance(x, BoundedValue) else x for x in errors)
        if plain_error:
            return scheduler.arithmetic.make_number(scaled_error / plain_error) * loss
    return loss


def select_unambiguous_rows(probe: Probe, reply: RawReply) -> PrintedRows:
    """Return the unambiguous rows of `reply`. G and E may or may not include any decay."""
    is_ambiguous = probe.decay or probe.rule.is_perceptron
    kinds = ["o"] if is_ambiguous else list(VALUE_DESCRIPTIONS)
    return {kind: rows for kind, rows in reply.intermediates.items() if kind in kinds}


def parse_value_replies(replies: dict[Probe, RawReply]) -> Iterator[ValueReply]:
    """Infer an output precision for each kind, and remove each probe's update rule."""
    values = {probe: select_unambiguous_rows(probe, reply) for probe, reply in replies.items()}
    precisions = {
        kind: OutputPrecision.from_printed(
            token for rows in values.values() for row in rows.get(kind, ()) for token in row
        )
        for kind in VALUE_DESCRIPTIONS
    }
    min_precision = max(precisions.values(), key=lambda precision: precision.get_error_bound(1.0))
    for probe, rows in values.items():
        if rows:
            yield ValueReply(_remove_update_rule(probe), [], min_precision, rows, precisions)


def _remove_update_rule(probe: Probe) -> Probe:
    rule = replace(probe.rule, rate=1.0, momentum=0.0, decay=0.0, optimizer=GradientDescent())
    network = probe.network.copy()
    for _, _, edge in network.iterate_edges():  # a frozen edge has a gradient too
        edge.pop("frozen", None)
    stress = None if probe.stress == "large-steps" else probe.stress
    return replace(probe, network=network, rule=rule, stress=stress)
