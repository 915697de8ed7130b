"""A problem statement or a worked solution as blocks, which Markdown and LaTeX render."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import batched, groupby
from typing import NamedTuple

import numpy as np

from neurosim.core.arithmetic import Number
from neurosim.core.layers import compute_shapes
from neurosim.core.matrices import name_kernel_weight
from neurosim.core.matrix_form import LayerArray, MatrixForm
from neurosim.core.network import Network
from neurosim.core.quantities import Quantity
from neurosim.formatting import format_count
from neurosim.render.outline import Heading, insert_headings
from neurosim.render.plots.network_layout import MAX_LAYERS
from neurosim.render.statement import describe_problem, list_rule_constants
from neurosim.render.weights import read_convolutions
from neurosim.scenario.scenario import Scenario
from neurosim.tracing.arrays import ArrayQuantity, ArrayValue
from neurosim.tracing.derivations import Derivation
from neurosim.tracing.formatter import FormulaFormatter
from neurosim.tracing.pseudocode import get_pseudocode
from neurosim.training.run import Run

MAX_DRAWN_EDGES, MAX_LISTED_WEIGHTS = 2000, 200
MAX_LISTED_PIXELS = 200


class LabeledValues(NamedTuple):
    values: list[tuple[Quantity, Number]]
    label: str = ""


# A string renders as a paragraph, a network as a diagram, and a level-0 heading as the title.
Block = Heading | str | Network | LabeledValues | Derivation


def generate_solution_blocks(
    scenario: Scenario, run: Run, derivations: Iterable[Derivation], formatter: FormulaFormatter
) -> Iterator[Block]:
    yield from generate_problem_blocks(scenario, run, formatter, is_first_step=run.is_training)
    yield from generate_step_blocks(run, derivations, formatter.digits)


def generate_step_blocks(
    run: Run, derivations: Iterable[Derivation], digits: int
) -> Iterator[Block]:
    """Yield `derivations` under their headings, with the input matrices of image samples."""
    for block in insert_headings(run, derivations, digits):
        yield block
        if isinstance(block, Heading) and block.sample:
            yield from list_image_blocks(run.network, block.sample.inputs)


def list_image_blocks(network: Network, inputs: Sequence[Number]) -> list[LabeledValues]:
    """Return a matrix per channel of `inputs`; [] if not an image or over MAX_LISTED_PIXELS."""
    if not any(network.layer_specs[1:]) or len(inputs) > MAX_LISTED_PIXELS:
        return []
    images = np.reshape(inputs, compute_shapes(network.layer_specs)[0])
    return [
        LabeledValues(
            [(Quantity("o", ("x",)), ArrayValue(image.tolist(), image.shape))],
            f"Inputs {neurons[0]} to {neurons[-1]}, row by row:",
        )
        for image, neurons in zip(
            images, batched(network.inputs, images[0].size, strict=True), strict=True
        )
    ]


def generate_problem_blocks(
    scenario: Scenario, run: Run, formatter: FormulaFormatter, is_first_step: bool = False
) -> Iterator[Block]:
    """Yield the network, rule, constants and weights that determine the next update of `run`.

    With `is_first_step`, the heading of pseudocode step 1 precedes these blocks.
    """
    network, rule = run.network.copy(), run.rule
    yield Heading(0, scenario.header.title or scenario.path.stem)
    if scenario.header.source:
        yield scenario.header.source
    if is_first_step:
        line = get_pseudocode(rule)[0]
        yield Heading(3, f"{line.label} {line.text}")
    if network.graph.number_of_edges() <= MAX_DRAWN_EDGES and len(network.layers) <= MAX_LAYERS:
        yield network
    yield describe_problem(run, formatter.notation)
    for quantity, value in list_rule_constants(rule):
        yield LabeledValues([(quantity, value)], f"{quantity.kind.title()}:")
    if rule.optimizer.name != "sgd":
        values = [(Quantity(key), value) for key, value in rule.optimizer.get_constants().items()]
        label = f"The optimizer is {rule.optimizer.name}"
        yield LabeledValues(values, f"{label}:") if values else f"{label}."
    update_text = f"after {format_count(run.updates, 'update')}" if run.updates else "at the start"
    yield from _generate_weight_blocks(network, formatter, f"The weights {update_text}:")


def _generate_weight_blocks(
    network: Network, formatter: FormulaFormatter, caption: str
) -> Iterator[Block]:
    if formatter.notation.is_by_layer:
        yield caption
        form = MatrixForm(network)
        for layer in range(1, len(network.layers)):
            arrays = form.list_weight_arrays(layer)
            yield LabeledValues([_read_weights(form, each, formatter) for each in arrays])
    elif len({id(edge) for *_, edge in network.graph.edges(data=True)}) <= MAX_LISTED_WEIGHTS:
        weights = {
            network.normalize_parameter_names(u.name, v.name): edge["weight"]
            for u, v, edge in network.iterate_edges()
        }
        yield caption
        yield from _extract_kernels(network, weights)
        for _, group in groupby(weights, key=lambda names: names[1:]):  # by target, if not shared
            yield LabeledValues([(Quantity("W", names), weights[names]) for names in group])


def _extract_kernels(
    network: Network, weights: dict[tuple[str, ...], Number]
) -> Iterator[LabeledValues]:
    """Yield each K[out,in] as a matrix, and remove its elements from `weights`."""
    for layer, (kernels, _) in read_convolutions(network).items():
        for channels in np.ndindex(kernels.shape[:2]):
            kernel = kernels[channels]
            names = [name_kernel_weight(layer, channels + i) for i in np.ndindex(kernel.shape)]
            if all(map(network.has_parameter, names)):  # padding-only elements are absent
                for name in names:
                    del weights[network.normalize_parameter_names(name)]
                quantity = Quantity("W", (name_kernel_weight(layer, channels),))
                yield LabeledValues([(quantity, ArrayValue(kernel.tolist(), kernel.shape))])


def _read_weights(
    form: MatrixForm, array: LayerArray, formatter: FormulaFormatter
) -> tuple[Quantity, ArrayValue]:
    def read_weight(row: int, column: int) -> Number:
        return form.network.weight(*form.get_quantity(array, row, column).names)

    value = ArrayValue.from_elements(form.get_shape(array), read_weight, formatter.shows_all_terms)
    return ArrayQuantity.from_array(array), value
