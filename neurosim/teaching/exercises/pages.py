"""The blocks of an exercise's question (samples and task), and the derivations of its solution."""

from collections.abc import Iterator, Sequence

from neurosim.core.arithmetic import Number
from neurosim.core.matrix_form import LayerArray
from neurosim.core.network import Network
from neurosim.core.quantities import KINDS, Quantity
from neurosim.formatting import format_count, join_words
from neurosim.render.handout import Block, LabeledValues, list_image_blocks
from neurosim.render.outline import Heading
from neurosim.teaching.exercises.sampling import ExerciseVersion
from neurosim.teaching.marking.solution.answer_key import AnswerKey
from neurosim.tracing.arrays import ArrayQuantity, ArrayValue
from neurosim.tracing.derivations import Derivation
from neurosim.tracing.formatter import FormulaFormatter
from neurosim.tracing.notation import Notation
from neurosim.tracing.views import derive_view
from neurosim.training.run import Run

FORWARD_KINDS = {"net", "o", "E", "E_share"}
KIND_NAMES = {
    "net": "the net inputs",
    "o": "the outputs",
    "E_share": "each output's share of the loss",
    "E": "the loss",
    "grad_o": "the loss's derivatives by the outputs",
    "do/dnet": "the derivatives of the activations",
    "delta": "each δ",
    "dE/dnet": "the loss's derivatives by the net inputs",
    "dnet/dW": "the net inputs' derivatives by the weights",
    "grad": "the gradients of the weights",
    "g": "each gradient g",
    "dW": "the changes of the weights",
    "W": "the new weights",
}


def generate_question(
    version: ExerciseVersion, key: AnswerKey, notation: Notation
) -> Iterator[Block]:
    network = version.network
    for sample in version.samples:
        yield Heading(1, f"Sample {sample.row + 1}")
        yield from list_image_blocks(network, sample.inputs) or [
            LabeledValues(_list_problem_data("o", sample.inputs, network, notation), "Inputs:")
        ]
        yield LabeledValues(_list_problem_data("y", sample.targets, network, notation), "Targets:")
        events = (event for event in key.events if event.sample == sample.row + 1)
        if masks := [(e.assigned, e.value) for e in events if e.assigned.kind == "mask"]:
            yield LabeledValues(masks, "Masks:")
        if network.context and not sample.starts_sequence:
            yield "This sample continues the sequence of the previous one."
        elif network.context:
            start = network.context.start
            units = [(Quantity("o", u.names), start) for u in network.context_units]
            yield LabeledValues(units, "Context:")
    yield Heading(1, "Task")
    yield f"{_describe_task(key)} {key.calculation.precision_instruction}"


def _list_problem_data(
    kind: str, values: Sequence[Number], network: Network, notation: Notation
) -> list[tuple[Quantity, Number]]:
    """Return `values` with their quantities: the inputs if `kind` is "o", else the targets."""
    neurons = network.inputs if kind == "o" else network.outputs
    if notation.is_by_layer and not network.context:
        layer = 0 if kind == "o" else len(network.layers) - 1
        value = ArrayValue([[each] for each in values], (len(values),))
        return [(ArrayQuantity.from_array(LayerArray(kind, layer)), value)]
    return [(Quantity(kind, u.names), value) for u, value in zip(neurons, values, strict=True)]


def _is_forward_only(key: AnswerKey) -> bool:
    return key.calculation.update_count == 1 and FORWARD_KINDS.issuperset(key.required_kinds)


def _describe_task(key: AnswerKey) -> str:
    calculation, kinds = key.calculation, key.required_kinds
    names = dict.fromkeys(KIND_NAMES.get(kind, "the optimizer's state") for kind in kinds)
    if _is_forward_only(key):
        action = "Calculate the forward pass"
    elif calculation.run.rule.is_gradient_only:
        action = "Calculate the gradients"
    elif calculation.update_count == 1 and "W" not in kinds:
        action = "Calculate the forward and the backward pass"
    else:
        action = f"Make {format_count(calculation.update_count, 'update')}"
    return f"{action} by hand, and fill in the lines of the sheet: {join_words(names)}."


def derive_solution(
    run: Run, key: AnswerKey, formatter: FormulaFormatter, gradients: bool
) -> list[Derivation]:
    """Advance `run`, and return its derivations up to the last required answer of `key`.

    The derivations use the chain rule if `gradients` is set or a required quantity is derived.
    """
    kinds, update_count = key.required_kinds, key.calculation.update_count
    derived_kinds = {kind for kind in kinds if kind in KINDS and KINDS[kind].is_derived}
    if run.rule.is_gradient_only:
        derived_kinds -= {"grad", "grad_o"}
    if formatter.notation.is_by_layer:
        derived_kinds -= {"grad", "do/dnet"}
    view = derive_view(run, update_count, formatter, gradients or bool(derived_kinds))
    derivations = [d for d in view if not d.is_optional or d.event.assigned.kind in kinds]
    while derivations[-1].event.assigned.kind not in kinds:
        derivations.pop()
    if _is_forward_only(key):
        return [each for each in derivations if each.event.step == "forward"]
    shows_weights = "W" in kinds or update_count > 1
    return [each for each in derivations if shows_weights or each.event.assigned.kind != "W"]
