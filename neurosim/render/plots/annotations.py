"""The forward and backward values of one sample, as text for a network diagram."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

from neurosim.core.quantities import KINDS, Quantity, Stage
from neurosim.errors import InputError, format_key
lazy from neurosim.render.outline import list_forward_kinds
lazy from neurosim.tracing.formatter import FormulaFormatter
lazy from neurosim.training.quantity_reader import QuantityReader
lazy from neurosim.training.run import Run


class DiagramAnnotations(NamedTuple):
    neurons: Mapping[str, Sequence[tuple[str, Stage]]] = {}  # text lines by neuron name
    edges: Mapping[tuple[str, str], str] = {}  # the gradient of each trainable edge's parameter
    legend: str = ""


NO_ANNOTATIONS: DiagramAnnotations = DiagramAnnotations()


def compute_annotations(run: Run, formatter: FormulaFormatter) -> DiagramAnnotations:
    """Return the values of the next sample of `run`. Only backpropagation has backward values."""
    if run.scheduled_network is not run.network:
        raise InputError(
            f"{format_key('values')}: unsupported with training.bptt (one value per time step);"
            " use a trace instead"
        )
    network, sample, notation = run.network, run.get_next_batch()[0], formatter.notation
    reader, has_gradients = QuantityReader(run, {}), run.is_training and not run.rule.is_perceptron

    @cache  # the edges of a shared parameter have one gradient
    def format_equality(kind: str, *names: str, symbol: str = "") -> str:
        quantity = Quantity(kind, names)
        value_text = formatter.format_value(notation.convert_value(quantity, reader[quantity]))
        return f"{symbol or KINDS[kind].get_symbol(notation.name)} = {value_text.replace('-', '−')}"

    neurons = {}
    for index, kinds in enumerate(list_forward_kinds(run)):
        if has_gradients:
            kinds += ["grad_o", "delta"] if index else ["grad_o"] * run.rule.is_gradient_only
        for u in network.layers[index]:
            neurons[u.name] = [(format_equality(kind, u.name), KINDS[kind].stage) for kind in kinds]
    edges = {
        (u.name, v.name): format_equality(
            "grad", *network.normalize_parameter_names(u.name, v.name)
        )
        for u, v, attributes in network.iterate_edges()
        if has_gradients and not attributes.get("frozen")
    }
    legend = f"sample {sample.row + 1}"
    if sample.targets and not network.outputs[-1].activation.is_threshold:
        legend += ": " + format_equality("E", symbol=formatter.format_quantity(Quantity("E")))
    return DiagramAnnotations(neurons, edges, legend)
