"""Parses quantities, breakpoints and edits. No input is evaluated as code."""

import re
from typing import NamedTuple

from neurosim.core.arithmetic import Number
from neurosim.core.neuron import BIAS
from neurosim.core.quantities import Quantity
from neurosim.debugger.breakpoints import (
    AssignmentBreakpoint,
    Breakpoint,
    BreakpointCondition,
    MeasureBreakpoint,
)
from neurosim.debugger.frame import BIAS_OUTPUT, RATE
from neurosim.debugger.inspector import ValueInspector
from neurosim.debugger.ui.literals import parse_finite_number
from neurosim.errors import InputError
from neurosim.tracing.notation import Notation
from neurosim.tracing.parser import QuantityParser

OPERATOR = r"(<=|>=|==|!=|<|>|=)"
# An operator may occur in a neuron name, but only inside parentheses, and never in a number.
BOUND_LAST = re.compile(rf"(.*?[^<>=!]){OPERATOR}([^()<>=]+)")
BOUND_FIRST = re.compile(rf"([^()<>=!]+){OPERATOR}(.+)")
ABSOLUTE_VALUE = re.compile(r"abs\s*\((.*)\)|\|(.*)\|")
SWAPPED_OPERATORS = str.maketrans("<>", "><")
UNICODE_OPERATORS = str.maketrans({"≤": "<=", "≥": ">=", "≠": "!=", "−": "-"})


class LabeledQuantity(NamedTuple):
    label: str  # in the notation that the user typed
    quantity: Quantity


class CommandArgumentParser:
    def __init__(self, inspector: ValueInspector, notation: Notation) -> None:
        self.inspector, self.session, self.notation = inspector, inspector.session, notation
        self.network, self.schedule = self.session.scenario.scheduled_network, inspector.schedule
        optimizer = self.session.scenario.settings.get_optimizer()
        self.quantity_parser = QuantityParser(self.network, optimizer, notation, inspector.measures)

    def parse_quantity(self, text: str) -> LabeledQuantity:
        text = text.strip()
        if not text or (text in self.network and text not in self.quantity_parser.scalars):
            raise InputError(f"expected a quantity, such as o({text or self.network.outputs[0]})")
        quantity = self.quantity_parser.parse_quantity(text)
        if "(" not in text and quantity.names:  # selected by parameter name, as in dE/dw5
            return LabeledQuantity(text, quantity)
        typed_head, canonical_head = (each.partition("(")[0] for each in (text, str(quantity)))
        is_canonical = typed_head.strip() == canonical_head != "y"  # Haykin's y is an output
        label = str(quantity) if is_canonical else self.notation.format_quantity(quantity)
        return LabeledQuantity(label, quantity)

    def is_quantity(self, text: str) -> bool:
        try:
            self.parse_quantity(text)
        except InputError:
            return False
        return True

    def parse_breakpoint(self, text: str) -> Breakpoint:
        subject, condition = self._parse_comparison(text)
        kinds = {quantity.kind for quantity in self.schedule.assigned_quantities}
        kind = self.quantity_parser.find_kind(subject)
        if kind and kind.name in kinds:
            quantity, sign = self._convert_to_assigned(Quantity(kind.name))
        elif (quantity := self.parse_quantity(subject).quantity).definition:
            quantity, sign = self._convert_to_assigned(quantity)
            if quantity not in self.schedule.assigned_quantities:
                choices = ", ".join(sorted(kinds - {"grad_o"}))
                raise InputError(f"{subject} is never assigned; expected one of {choices} or error")
        else:
            return self._create_measure_breakpoint(text, quantity, condition)
        return AssignmentBreakpoint(text, quantity, condition and condition._replace(sign=sign))

    def _create_measure_breakpoint(
        self, label: str, quantity: Quantity, condition: BreakpointCondition | None
    ) -> MeasureBreakpoint:
        self.inspector.read_value(quantity)  # raises if the measure is undefined for the dataset
        if not condition:
            raise InputError(f"{quantity}: a measure requires a condition, as in {quantity} < 0.1")
        if not self.schedule.is_training:
            raise InputError(f"{quantity} is constant, because the scenario has no training")
        return MeasureBreakpoint(label, quantity, condition)

    def parse_edit(self, text: str) -> tuple[str, Quantity, Number]:
        """Return the label in the edit `text`, and the scheduler's quantity and value."""
        left, equals, right = text.rpartition("=")
        if not equals:
            raise InputError(f"expected Q = VALUE, as in set rate = 0.1, got {text!r}")
        (label, quantity), value = self.parse_quantity(left), self._parse_number(right)
        quantity, sign = self._convert_to_assigned(quantity)
        if message := self._find_edit_error(quantity, value):
            raise InputError(f"{label}: {message}")
        return label, quantity, sign * value

    def _parse_number(self, text: str) -> Number:
        if (value := parse_finite_number(text.translate(UNICODE_OPERATORS))) is None:
            raise InputError(f"expected a finite number, such as 0.5 or 1e-6, got {text.strip()!r}")
        return self.schedule.arithmetic.make_number(value)

    def _parse_comparison(self, text: str) -> tuple[str, BreakpointCondition | None]:
        ascii_text = text.translate(UNICODE_OPERATORS)
        if not (match := BOUND_LAST.fullmatch(ascii_text) or BOUND_FIRST.fullmatch(ascii_text)):
            return text, None
        left, operator, right = (part.strip() for part in match.groups())
        if parse_finite_number(left) is not None:
            left, operator, right = right, operator.translate(SWAPPED_OPERATORS), left
        abs_match = ABSOLUTE_VALUE.fullmatch(left)
        subject = (abs_match[1] or abs_match[2] or "").strip() if abs_match else left
        operator = "==" if operator == "=" else operator
        return subject, BreakpointCondition(operator, self._parse_number(right), bool(abs_match))

    def _convert_to_assigned(self, quantity: Quantity) -> tuple[Quantity, int]:
        """Return the quantity that the scheduler assigns, and its sign relative to `quantity`."""
        if quantity.kind == "theta":
            self.network.get_edge(BIAS, *quantity.names)  # raises if the neuron has no bias
            index = self.session.require_formulas([quantity]).scheduler.index
            bias = index.get_parameter(BIAS, *quantity.names)
            return Quantity.from_subject("W", bias), -1
        return quantity, self.notation.convert_value(quantity, 1)

    def _find_edit_error(self, quantity: Quantity, value: Number) -> str | None:
        frame, kinds = self.session.require_formulas([quantity]), self.quantity_parser.kinds
        if frame.has_diverged:
            return frame.describe_divergence()
        if quantity.kind == "rate":
            return self._find_rate_error(quantity, value)
        settable_kinds = [kind.name for kind in kinds if kind.attribute or kind.stage == "update"]
        if quantity.kind not in settable_kinds or quantity == BIAS_OUTPUT:
            return f"is read-only; expected one of {', '.join(settable_kinds)}"
        self.inspector.check_exists(quantity)
        if frame.is_padding(quantity):
            return "is a padding target: its step is after the end of the current window"
        if quantity.stage == "stored" or frame.is_input_or_target(quantity):
            return None
        if quantity not in self.schedule.assigned_quantities:
            return "is never assigned in this scenario"
        if not frame.has_assigned(quantity):
            return f"has not been computed yet; run `break {quantity}` and `continue` first"
        if quantity.stage == "update" and frame.has_assigned(quantity._replace(kind="W")):
            return "its weight has already been updated; run `back` first, or set the weight"
        return None

    def _find_rate_error(self, quantity: Quantity, value: Number) -> str | None:
        rule = self.session.timeline.run.rule
        if not self.schedule.has_updates:
            return "cannot be set, because the scenario has no training"
        if not (value or rule.loss.has_targets):
            return f'must be positive with loss = "output", got {value}'
        if quantity != RATE and "rate" not in rule.optimizer.state:
            return f"{rule.optimizer.name} has no per-edge rate; use `set rate = VALUE`"
        return f"must be non-negative, got {value}" if value < 0 else None
