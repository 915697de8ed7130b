"""The structure of a trace: derivations under headings for updates, samples and steps."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from neurosim.core.arithmetic import Number
from neurosim.core.events import Event
from neurosim.core.network import Network
from neurosim.core.scheduler import Sample
from neurosim.formatting import format_count
from neurosim.tracing.derivations import Derivation
from neurosim.tracing.formatter import DEFAULT_DIGITS, format_number
from neurosim.tracing.pseudocode import PseudocodeLine, get_pseudocode, get_pseudocode_line
from neurosim.training.run import Run

MAX_ROW_VALUES = 10
FORWARD_PSEUDOCODE = [
    PseudocodeLine("1.", "Given: samples and weights"),
    PseudocodeLine("2.", "Propagate each sample forward", "forward"),
]


class Heading(NamedTuple):
    level: int  # 1: update, 2: sample, 3: pseudocode step
    text: str
    sample: Sample | None = None  # set only if `level` is 2


def insert_headings(
    run: Run, derivations: Iterable[Derivation], digits: int = DEFAULT_DIGITS
) -> Iterator[Heading | Derivation]:
    """Yield `derivations`, with a heading wherever the update, the sample or the step changes."""
    is_training = run.is_training
    previous_key: tuple[object, ...] = (None, None, None)
    for derivation in derivations:
        event = derivation.event
        current_key = (event.update, event.sample, event.step)
        if is_training and not run.rule.is_gradient_only and current_key[0] != previous_key[0]:
            yield Heading(1, describe_update(run, event.update))
        if event.sample and current_key[:2] != previous_key[:2]:
            sample = derivation.sample
            yield Heading(2, describe_sample(sample, run.scheduled_network, digits), sample)
        if is_training and current_key != previous_key:
            line = get_pseudocode_line(run.rule, event.step)
            text = line.text
            if event.assigned.kind in ("grad_o", "dE/dnet"):  # chain-rule derivations omit δ
                text = text.replace("δ of", "The derivatives at")
            yield Heading(3, f"{line.label} {text}")
        previous_key = current_key
        yield derivation


def get_run_pseudocode(run: Run) -> list[PseudocodeLine]:
    return get_pseudocode(run.rule) if run.is_training else FORWARD_PSEUDOCODE


def list_forward_kinds(run: Run) -> list[list[str]]:
    """Return, for each layer of `run`, the quantity kinds defined after a forward pass."""
    kinds = [["net", "o"] for _ in run.scheduled_network.layers[1:]]
    has_masks = run.is_training or run.samples.masks is not None
    for layer_kinds, probability in zip(kinds, run.rule.dropout, strict=False):
        layer_kinds += ["mask"] if probability and has_masks else []
    kinds[-1] += ["y"] * (run.samples.targets is not None)
    return [["o"], *kinds]


def get_event_fields(event: Event) -> dict[str, Any]:
    """Return the fields that identify `event` in JSON."""
    return {key: getattr(event, key) for key in ("update", "sample", "step", "quantity")}


def describe_update(run: Run, update: int) -> str:
    return f"Update {update:,} (epoch {(update - 1) // run.sampler.updates_per_epoch + 1:,})"


def describe_sample(sample: Sample, network: Network, digits: int = DEFAULT_DIGITS) -> str:
    label = f"Sample {sample.row + 1}"
    if network is not network.recurrent:
        step_count = len(sample.targets) // network.outputs_per_step
        label += f", a window of {format_count(step_count, 'step')}"
        label += f" padded to {network.step_count}" * (step_count < network.step_count)
    target_text = f", targets ({format_row(sample.targets, digits)})" if sample.targets else ""
    return f"{label}: inputs ({format_row(sample.inputs, digits)}){target_text}"


def format_row(values: Sequence[Number], digits: int = DEFAULT_DIGITS) -> str:
    cells = [format_number(value, digits) for value in values[:MAX_ROW_VALUES]]
    return ", ".join(cells if len(values) <= MAX_ROW_VALUES else [*cells[:-1], "…"])
