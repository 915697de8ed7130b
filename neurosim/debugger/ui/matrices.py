"""The debugger's output in vectors and matrices."""

from neurosim.core.arithmetic import Number
from neurosim.core.matrix_form import LayerArray, MatrixForm
from neurosim.debugger.inspector import ValueInspector
from neurosim.debugger.session import DebugSession
from neurosim.tracing.arrays import ArrayValue
from neurosim.tracing.derivations import Derivation
from neurosim.tracing.matrix_notation import (
    LayerGrouper,
    list_shown_elements,
    list_shown_quantities,
)
from neurosim.tracing.notation import Notation


def read_array(
    inspector: ValueInspector, form: MatrixForm, array: LayerArray, notation: Notation
) -> tuple[ArrayValue, bool]:
    """Return the shown elements of `array`, and whether any element is pending."""
    quantities = list_shown_elements(form, array)
    inspector.session.require_formulas(quantities)
    values, later_frame = {}, None
    for quantity in reversed(quantities):  # the last element's frame contains all elements
        expression, frame, is_pending = inspector.read_value(quantity, later_frame)
        values[quantity] = notation.convert_value(quantity, expression.value)
        later_frame = frame if is_pending else later_frame

    def get_element(row: int, column: int) -> Number:
        return values[form.get_quantity(array, row, column)]

    return ArrayValue.from_elements(form.get_shape(array), get_element, False), bool(later_frame)


def derive_finished_layer(session: DebugSession, form: MatrixForm) -> list[Derivation]:
    """Return the derivations of the layer that the last assignment completed, if any.

    The list is empty if a value was set during or after that layer's assignments.
    """
    if not (assignment_count := session.schedule.count_layer_assignments(session.position)):
        return []
    frame = session.require_formulas(list_shown_quantities(form))
    start = frame.position.assignments - assignment_count
    if start < frame.last_edit_offset:
        return []
    derivations = LayerGrouper(form, frame.scheduler).group_derivations(
        each for offset, each in frame.step_derivations.items() if offset >= start
    )
    return [each for each in derivations if not each.is_optional]
