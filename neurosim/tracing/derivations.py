"""A run's assignments, each with the expression that computed it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from neurosim.core.events import Event
from neurosim.core.scheduler import Sample, Scheduler
from neurosim.tracing.expressions import Expression, to_expression


@dataclass(slots=True)
class Derivation:
    event: Event  # its value is a number, not an Expression
    formula: Expression
    sample: Sample  # the current sample of the scheduler
    is_optional: bool = False  # unused by other formulas, and shown only on request


def derive_events(
    scheduler: Scheduler, events: Iterable[Event], keeps_operands: bool = False
) -> Iterator[Derivation]:
    """Yield a derivation for each event of a `scheduler` that uses `ExpressionArithmetic`.

    Each assigned expression is named, and later formulas refer to that name. With `keeps_operands`,
    each expression retains its operands, recursively to the start of the update.
    """
    for event in events:
        expression = to_expression(event.value)
        formula = Expression(
            expression.value, expression.operator, expression.operands, expression.name
        )
        expression.name = expression.name or event.assigned
        if not keeps_operands:
            expression.operands = ()
        event.value = expression.value
        yield Derivation(event, formula, scheduler.sample)
