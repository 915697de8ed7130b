"""The precision, the updates and the quantities that a scenario requires of a sheet."""

import re
from collections.abc import Iterator, Sequence

from neurosim.core.parameters import EdgeIndex
from neurosim.core.quantities import KINDS, Quantity, QuantityKind
from neurosim.errors import InputError, suggest_alternative
from neurosim.scenario.scenario import ExerciseConfig, Scenario
from neurosim.tracing.parser import QuantityParser
from neurosim.training.run import Run

SCENARIO_FILE, SHEET_FILE = "scenario.toml", "sheet.txt"  # in each version of an exercise
FORWARD_PASS = "forward"
PROBLEM_DATA_KINDS = ("y", "theta", "mask", "previous")
COMMA_BETWEEN_SELECTORS = re.compile(r",(?![^()]*\))")
GENERATED_TITLE = re.compile(r"Exercise, version [0-9]+")


def get_exercise_config(scenario: Scenario) -> ExerciseConfig | None:
    """Return the scenario's [exercise] table, or None if it is not an exercise.

    A generated exercise without the table defaults to one epoch and 4 decimals.
    """
    header = scenario.header
    if not GENERATED_TITLE.fullmatch(header.title):
        return header.exercise
    defaults = ExerciseConfig(updates=scenario.start("objects").sampler.updates_per_epoch)
    explicit_keys = header.exercise.model_dump(exclude_unset=True) if header.exercise else {}
    return defaults.model_copy(update=explicit_keys)


def split_selectors(texts: Sequence[str]) -> list[str]:
    """Split each of `texts` at top-level commas: `o,W(h1,o1)` into `o` and `W(h1,o1)`."""
    return [each.strip() for text in texts for each in COMMA_BETWEEN_SELECTORS.split(text)]


def resolve_selectors(run: Run, selectors: Sequence[str]) -> frozenset[Quantity]:
    """Return the quantities of `selectors`: kinds (grad), quantities (W(h1,o1)) or `forward`."""
    if not selectors:
        return frozenset()
    parser = QuantityParser(run.scheduled_network, run.rule.optimizer)
    available_quantities = list(_generate_calculated_quantities(run, parser.kinds))
    required_quantities: set[Quantity] = set()
    for selector in selectors:
        if selector == FORWARD_PASS:
            matches = {each for each in available_quantities if each.kind in ("net", "o", "E")}
        elif kind := parser.find_kind(selector) or KINDS.get(selector):
            includes_neurons = kind.name == "grad" and run.rule.is_gradient_only
            kinds = {"grad", "grad_o"} if includes_neurons else {kind.name}
            matches = {each for each in available_quantities if each.kind in kinds}
        elif named_parameter := parser.parse_parameter_symbol(selector):
            matches = {named_parameter}.intersection(available_quantities)
        elif "(" in selector or selector == "E":
            matches = {parser.parse_quantity(selector)}.intersection(available_quantities)
        else:
            matches = set()
        if not matches:
            choices = dict.fromkeys([FORWARD_PASS, *(each.kind for each in available_quantities)])
            raise InputError(
                f"exercise.ask: the scenario does not calculate {selector!r};"
                f" {suggest_alternative(selector, choices)}"
            )
        required_quantities |= matches
    return frozenset(required_quantities)


def _generate_calculated_quantities(run: Run, kinds: list[QuantityKind]) -> Iterator[Quantity]:
    network, rule = run.scheduled_network, run.rule
    index = EdgeIndex(network)
    has_loss = network.outputs[-1].activation.derivative and run.samples.targets is not None
    if has_loss:
        yield Quantity("E")
    for kind in kinds:
        is_problem_data = kind.name in PROBLEM_DATA_KINDS or (
            kind.name == "rate" and "rate" not in rule.optimizer.state
        )
        if kind.name == "E_share":
            yield from (Quantity(kind.name, u.names) for u in network.outputs if has_loss)
        elif kind.name in ("net", "o"):
            yield from (Quantity(kind.name, u.names) for u in network.computing_neurons)
            yield from (Quantity("o", u.names) for u in network.context_units)
        elif is_problem_data or not run.is_training or (kind.is_derived and rule.is_perceptron):
            continue
        elif kind.subject == "neuron":
            inputs = network.inputs if kind.name == "grad_o" and rule.is_gradient_only else []
            yield from (Quantity(kind.name, u.names) for u in inputs + network.computing_neurons)
        elif kind.is_per_edge:
            yield from (Quantity(kind.name, (e.u.name, e.v.name)) for e in index.trainable_edges)
        elif kind.is_derived or not rule.is_gradient_only:
            yield from (Quantity(kind.name, each.names) for each in index.trainable_parameters)
