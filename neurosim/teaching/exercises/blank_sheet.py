"""The blank answer sheet: a name line, and one line per required answer."""

from collections.abc import Iterator
from itertools import groupby

from neurosim.core.matrix_form import LayerArray, MatrixForm
from neurosim.core.quantities import KINDS, Quantity
from neurosim.teaching.marking.parsing.conventions import INPUT_LAYER_KINDS
from neurosim.teaching.marking.solution.answer_key import AnswerKey, is_update_result
from neurosim.tracing.arrays import ArrayQuantity
from neurosim.tracing.notation import GRAPH, Notation


def generate_blank_sheet(key: AnswerKey, notation: Notation, version_number: int) -> Iterator[str]:
    network = key.calculation.run.scheduled_network
    weight_note = "A weight's line is for its new value. " if "W" in key.required_kinds else ""
    yield f"# Version {version_number}. {key.calculation.precision_instruction}"
    yield f"# {weight_note}Working may stand before a last equals sign."
    if notation.is_by_layer:
        yield "# Write a vector as [0.1, 0.2], and a matrix row by row as [[0.1, 0.2], [0.3, 0.4]]."
    yield "\nName:"
    events = (key.events[step] for step in key.required_steps)
    for update, group in groupby(events, key=lambda event: event.update):
        yield f"\nUpdate {update}"
        is_batch = len({each.sample for each in key.events if each.update == update} - {None}) > 1
        quantities_by_sample: dict[int | None, list[Quantity]] = {}
        for event in group:
            sample = event.sample if is_batch and not is_update_result(event.assigned) else None
            quantities_by_sample.setdefault(sample, []).append(event.assigned)
        for sample, quantities in quantities_by_sample.items():
            if is_batch:  # under a sample's heading, g or ΔW would be a partial sum
                yield f"\nSample {sample}" if sample else f"\nUpdate {update}: the whole batch"
            if notation.is_by_layer:
                quantities = _group_into_arrays(quantities, MatrixForm(network))
            for quantity in quantities:
                yield f"{quantity if notation == GRAPH else notation.format_quantity(quantity)} = "


def _group_into_arrays(quantities: list[Quantity], form: MatrixForm) -> list[Quantity]:
    """Return `quantities`, with each complete set of array elements replaced by the array."""
    required_quantities = set(quantities)
    arrays: dict[Quantity, Quantity] = {}
    for kind in {quantity.kind for quantity in quantities if quantity.names}:
        first_layer = 0 if kind in INPUT_LAYER_KINDS else 1
        for layer in range(first_layer, len(form.network.layers)):
            candidates = [LayerArray(kind, layer)]
            if KINDS[kind].subject == "parameter":
                candidates = [each._replace(kind=kind) for each in form.list_weight_arrays(layer)]
            for array in candidates:
                elements = [each for row in form.list_quantities(array) for each in row]
                if required_quantities.issuperset(elements):
                    arrays |= dict.fromkeys(elements, ArrayQuantity.from_array(array))
    return list(dict.fromkeys(arrays.get(quantity, quantity) for quantity in quantities))
