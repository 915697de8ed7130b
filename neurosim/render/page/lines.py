"""Converts a recording in one notation to the page's lines, with operand links and changes."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

from neurosim.core.arithmetic import Number
from neurosim.core.matrix_form import MatrixForm
from neurosim.core.quantities import KINDS, Quantity
from neurosim.render.outline import Heading, get_event_fields, insert_headings
from neurosim.render.page.diagram import PageDiagram, compute_edge_strength
from neurosim.render.page.html_formatter import HtmlFormatter, format_signed
from neurosim.render.page.recording import RecordedView
from neurosim.render.statement import describe_leaf
from neurosim.tracing.arrays import ArrayQuantity, ArrayValue
from neurosim.tracing.derivations import Derivation
from neurosim.tracing.formatter import FormulaFormatter
from neurosim.tracing.matrix_notation import list_shown_elements
from neurosim.training.run import Run

MAX_DIAGRAM_DIGITS = 4

type Line = dict[str, Any]


class LineBuilder:
    """Builds `lines`: the initial state, the shown assignments, and then their operands' sources.

    `changes` of a line maps a slot of the diagram to [text, source line, edge strength] or None.
    """

    def __init__(
        self, run: Run, recording: RecordedView, diagram: PageDiagram, formatter: FormulaFormatter
    ) -> None:
        self.run, self.recording, self.diagram, self.formatter = run, recording, diagram, formatter
        self.lines: list[Line] = [{} for _ in range(len(recording.shown_indices) + 1)]
        self._line_indices = {index: k for k, index in enumerate(recording.shown_indices, 1)}
        self._pending_indices = list(recording.shown_indices)  # unformatted derivations
        self._leaf_indices: dict[tuple[str, ...], int] = {}
        self._html = HtmlFormatter(**vars(formatter), get_source=partial(self._get_source, 0))
        self._form = MatrixForm(diagram.network) if formatter.notation.is_by_layer else None
        # The indices of the derivations that assign each quantity or its containing array.
        self._assignment_indices: dict[Quantity, list[int]] = defaultdict(list)
        for index, derivation in enumerate(recording.derivations):
            event = derivation.event
            elements = dict(self._iterate_elements(event.assigned, event.value))
            for quantity in {event.assigned, *elements}:
                self._assignment_indices[quantity].append(index)

    def build_view(self, initial_weights: Mapping[Quantity, Number]) -> dict[str, Any]:
        recording, notation = self.recording, self.formatter.notation
        self._add_headings()
        self._add_changes(initial_weights)
        while self._pending_indices:
            self._format_line(self._pending_indices.pop())
        kinds = {quantity.kind for quantity in self.diagram.slots} - {"W"}
        return {
            "notation": notation.name,
            "gradients": recording.view.gradients,
            "symbols": {kind: KINDS[kind].get_symbol(notation.name) for kind in sorted(kinds)},
            "end": len(recording.shown_indices),
            "lines": self.lines,
        }

    def _add_headings(self) -> None:
        derivations = (self.recording.derivations[index] for index in self.recording.shown_indices)
        position = 1
        for item in insert_headings(self.run, derivations, self.formatter.digits):
            if isinstance(item, Heading):
                self.lines[position].setdefault("headings", []).append(item)
            else:
                self.lines[position] |= self._find_active_elements(item)
                position += 1

    def _add_changes(self, initial_weights: Mapping[Quantity, Number]) -> None:
        """Set each line's `changes`, merging those of filtered derivations into the next line."""
        slots, network = self.diagram.slots, self.diagram.network
        changes: dict[Quantity, tuple[Number, int | None] | None] = {
            quantity: (weight, None) for quantity, weight in initial_weights.items()
        }

        def flush_changes(line: Line) -> None:
            line["changes"] = line.get("changes", {}) | {
                slots[quantity]: change and self._format_change(quantity, *change)
                for quantity, change in changes.items()
                if quantity in slots
            }
            changes.clear()

        flush_changes(self.lines[0])
        previous_sample_key, shown_indices = None, set(self.recording.shown_indices)
        for index, derivation in enumerate(self.recording.derivations):
            event, sample = derivation.event, derivation.sample
            if event.sample and (event.update, event.sample) != previous_sample_key:
                previous_sample_key = event.update, event.sample
                changes |= {each: None for each in slots if not each.is_per_parameter}
                for u, x in zip(network.inputs, sample.inputs, strict=True):
                    changes[Quantity("o", u.names)] = x, None
                for u, y in zip(network.outputs, sample.targets, strict=False):
                    changes[Quantity("y", u.names)] = y, None
            if not index:
                flush_changes(self.lines[0])
            for quantity, value in self._iterate_elements(event.assigned, event.value):
                if quantity in slots:
                    changes[quantity] = value, index
            if index in shown_indices:
                flush_changes(self.lines[self._line_indices[index]])

    def _format_change(self, quantity: Quantity, value: Number, index: int | None) -> list[Any]:
        source = self._get_leaf_line(quantity, value) if index is None else self._get_line(index)
        text = format_signed(value, min(self.formatter.digits, MAX_DIAGRAM_DIGITS))
        return [text, source, *[compute_edge_strength(value)] * quantity.is_per_parameter]

    def _iterate_elements(
        self, quantity: Quantity, value: Number
    ) -> Iterator[tuple[Quantity, Number]]:
        """Yield each scalar element of `quantity` with its value, signed as in the notation."""
        if not (self._form and isinstance(quantity, ArrayQuantity)):
            yield quantity, self.formatter.notation.convert_value(quantity, value)
            return
        assert isinstance(value, ArrayValue)
        elements = list_shown_elements(self._form, quantity.array, self.formatter.shows_all_terms)
        cells = chain(*(value.transpose() if quantity.is_transposed else value).rows)
        yield from zip(elements, (cell for cell in cells if cell is not None), strict=True)

    def _find_active_elements(self, derivation: Derivation) -> Line:
        event, formula = derivation.event, derivation.formula
        assigned_quantities = {q for q, _ in self._iterate_elements(event.assigned, event.value)}
        operands = {
            quantity
            for leaf in ([formula] if formula.name else formula.find_named_operands())
            if leaf.name
            for quantity, _ in self._iterate_elements(leaf.name, leaf.value)
        }
        return self.diagram.find_active_elements(assigned_quantities, operands)

    def _format_line(self, index: int) -> None:
        derivation, line = self.recording.derivations[index], self.lines[self._line_indices[index]]
        event, formula = derivation.event, derivation.formula
        if index in self.recording.omitted_indices:
            line["note"] = "its formula is not in this page"
        formatter = replace(self._html, get_source=partial(self._get_source, index))
        line["sides"] = formatter.format_sides(event.assigned, formula)
        line |= get_event_fields(event)

    def _get_source(self, index: int, quantity: Quantity, value: Number) -> int:
        """Return the index of the line that last assigned `quantity` before derivation `index`."""
        indices = self._assignment_indices.get(quantity, [])
        if position := bisect_left(indices, index):
            return self._get_line(indices[position - 1])
        return self._get_leaf_line(quantity, value)

    def _get_line(self, index: int) -> int:
        if index not in self._line_indices:
            self._line_indices[index] = len(self.lines)
            self.lines.append({})
            self._pending_indices.append(index)
        return self._line_indices[index]

    def _get_leaf_line(self, quantity: Quantity, value: Number) -> int:
        sides = self._html.format_quantity(quantity), self._html.format_value(value)
        if sides not in self._leaf_indices:
            self._leaf_indices[sides] = len(self.lines)
            self.lines.append({"sides": sides, "note": self._describe_leaf(quantity)})
        return self._leaf_indices[sides]

    def _describe_leaf(self, quantity: Quantity) -> str:
        if description := describe_leaf(quantity, self.recording.initial_update_count):
            return description
        if not quantity.names:
            return "the number of the update" if quantity.kind == "t" else "a constant"
        if quantity.kind != "o":
            return "computed from the values of this sample"
        if isinstance(quantity, ArrayQuantity):
            return "the inputs"
        network = self.diagram.network
        neuron = network[quantity.names[0]]
        if neuron is network.bias:
            return "the constant output of the bias node"
        return "an input" if neuron in network.inputs else "from the previous sample"
