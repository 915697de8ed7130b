"""Renders the current position: as a full screen for a terminal, or as plain lines for a pipe."""

import math
from collections.abc import Sequence
from itertools import zip_longest

from rich.text import Text

from neurosim.core.arithmetic import to_float
from neurosim.core.matrix_form import MatrixForm
from neurosim.core.scheduler import Step
from neurosim.debugger.frame import RATE
from neurosim.debugger.inspector import ValueInspector
from neurosim.debugger.ui.diagram import TerminalDiagram
from neurosim.debugger.ui.matrices import derive_finished_layer
from neurosim.formatting import format_count
from neurosim.render.outline import describe_sample, get_run_pseudocode
from neurosim.render.plots.terminal import render_sparkline
from neurosim.render.text import render_derivation
from neurosim.tracing.derivations import Derivation
from neurosim.tracing.formatter import FormulaFormatter, format_number
from neurosim.tracing.pseudocode import get_pseudocode_line

CODE_WIDTH, STATUS_WIDTH = 55, 23
MIN_DERIVATION_HEIGHT = 4  # reserved, so that the diagram height is constant between steps


class ScreenRenderer:
    def __init__(self, inspector: ValueInspector, formatter: FormulaFormatter) -> None:
        self.inspector, self.session, self.formatter = inspector, inspector.session, formatter
        self.updates_per_epoch = self.session.schedule.updates_per_epoch
        network = self.session.scenario.scheduled_network
        self._matrix_form = MatrixForm(network) if formatter.notation.is_by_layer else None

    def render_plain(self, width: int, watches: Sequence[Text]) -> list[Text]:
        frame, updates = self.session.frame, self.session.position.updates
        heading, derivation_lines = "At the start", []
        if frame.last_event:
            heading = ", ".join(map(" ".join, self._get_position_fields().items())).capitalize()
            derivation_lines = self._render_layer(width) or self._render_derivation(
                frame.recent_derivations[-1], width
            )
            if frame.is_training:
                line = get_pseudocode_line(frame.scheduler.rule, self._get_step())
                heading += f": {line.label} {line.text}"
        elif updates:
            epoch_text = format_count(updates // self.updates_per_epoch, "epoch")
            heading = f"After {format_count(updates, 'update')} ({epoch_text})"
        return [Text(heading), *derivation_lines, *(Text("  ") + watch for watch in watches)]

    def render_full(
        self, width: int, height: int, watches: Sequence[Text], notes: Sequence[Text]
    ) -> list[Text]:
        """Return at most `height` lines. The derivation has priority, then the diagram."""
        frame, scenario = self.session.frame, self.session.scenario
        header = self._render_header(width, height)
        footer = [*_pack_lines(watches, width), *notes]
        free_rows = height - len(header) - len(footer) - 1
        body = self._render_layer(width, free_rows)
        derivations = [] if body else list(frame.recent_derivations)
        if derivations:
            body = self._render_derivation(derivations.pop(), width)
        body = body or self._render_hint()
        diagram_height = free_rows - max(MIN_DERIVATION_HEIGHT, len(body))
        diagram = TerminalDiagram(
            frame, scenario.scheduled_network, self.formatter, width, diagram_height
        )
        diagram_lines = diagram.render_lines()
        free_rows -= len(diagram_lines)
        for derivation in reversed(derivations):
            lines = self._render_derivation(derivation, width)
            if derivation.event.step != self._get_step() or len(body) + len(lines) > free_rows - 3:
                break
            body = [*(Text(line.plain, "dim") for line in lines), *body]
        lines = [*header, *diagram_lines, _render_separator("", width), *body, *footer]
        for line in lines:
            line.truncate(width, overflow="ellipsis")
        return lines[-height:]

    def _get_step(self) -> Step:
        event = self.session.frame.last_event
        return event.step if event else self.session.schedule.first_step

    def _render_derivation(self, derivation: Derivation, width: int) -> list[Text]:
        sides = self.formatter.format_sides(derivation.event.assigned, derivation.formula)
        return list(render_derivation(sides, width).split())

    def _render_layer(self, width: int, max_height: float = math.inf) -> list[Text]:
        """Return the last completed layer's derivations, omitting operands above `max_height`."""
        form = self._matrix_form
        derivations = derive_finished_layer(self.session, form) if form else []
        equations = [self.formatter.format_sides(d.event.assigned, d.formula) for d in derivations]
        short_equations = [[*sides[:2], sides[-1]] if sides[3:] else sides for sides in equations]
        for candidates, gap in ((equations, 1), (equations, 0), (short_equations, 0)):
            blocks = (render_derivation(sides, width).split() for sides in candidates)
            lines = [line for block in blocks for line in [*[Text()] * gap, *block]][gap:]
            if len(lines) <= max_height:
                break
        return lines

    def _render_hint(self) -> list[Text]:
        if self.session.position.updates:
            return [Text(f"  After {format_count(self.session.updates, 'update')}.", "dim")]
        return [Text("  Type step, then Enter to repeat it. help lists the commands.", "dim")]

    def _get_position_fields(self) -> dict[str, str]:
        frame, updates = self.session.frame, self.session.position.updates
        indices = {}
        if self.session.schedule.has_updates:
            indices = {"update": updates, "epoch": updates // self.updates_per_epoch}
        if not frame.last_event or frame.last_event.sample:
            indices["sample"] = frame.sample.row
        return {name: f"{index + 1:,}" for name, index in indices.items()}

    def _render_header(self, width: int, screen_height: int) -> list[Text]:
        """Return the lines above the diagram."""
        frame, scenario = self.session.frame, self.session.scenario
        subtitle = scenario.header.title.partition("\n")[0]
        title = Text.assemble((scenario.name, "bold"), (f"  {subtitle}", "dim"))
        spacer = [Text()] if screen_height >= 32 else []
        code_height = 10 if screen_height >= 29 else 6 if screen_height >= 19 else 3
        code = self._render_pseudocode(width, code_height)
        sample_text = describe_sample(frame.sample, frame.network, min(self.formatter.digits, 4))
        return [title, *spacer, *code, *spacer, _render_separator(sample_text, width), *spacer]

    def _render_pseudocode(self, width: int, max_height: int) -> list[Text]:
        """Return the pseudocode, with the status to its right or, in a small window, on top."""
        lines = get_run_pseudocode(self.session.timeline.run)
        active_index = [line.step for line in lines].index(self._get_step())
        label_width = max(len(line.label) for line in lines)
        code = [Text(f"  {line.label:<{label_width}} {line.text}", "dim") for line in lines]
        marker, style = ("▶", "bold reverse") if self.session.frame.last_event else ("▷", "bold")
        code[active_index] = Text.assemble(
            (marker, "bold"), (code[active_index].plain[1:] + " ", style)
        )
        start = max(0, min(active_index - max_height // 2, len(code) - max_height))
        code = code[start : start + max_height]
        if width < CODE_WIDTH + STATUS_WIDTH or max_height < 6:
            status = _pack_lines(self._render_status(0, 12), width)
            return [*status[:2], *code[max(0, active_index - start - 1) :][:3]]
        status = self._render_status(8, min(width - CODE_WIDTH - 2, 40))
        return [
            Text.assemble(left, " " * (CODE_WIDTH + 1 - left.cell_len), right)
            for left, right in zip_longest(code, status, fillvalue=Text())
        ]

    def _render_status(self, key_width: int, sparkline_width: int) -> list[Text]:
        session, formatter, fields = self.session, self.formatter, self._get_position_fields()
        if "sample" in fields:
            fields["sample"] += f" of {session.timeline.run.sampler.sample_count:,}"
        if session.schedule.has_updates:
            fields = {"sample": ""} | fields
            fields[formatter.format_quantity(RATE)] = formatter.format_value(session.frame.rate)
        if errors := {} if session.frame.has_diverged else self.inspector.get_error_curve():
            latest_update = max(errors)
            fields["error"] = formatter.format_value(errors[latest_update])
            if latest_update < session.updates:
                epoch = latest_update // self.updates_per_epoch
                fields["error"] = f"{format_number(errors[latest_update], 4)} (epoch {epoch:,})"
        lines = [Text.assemble((f"{k} ".ljust(key_width), "dim"), v) for k, v in fields.items()]
        bars = render_sparkline({x: to_float(y) for x, y in errors.items()}, sparkline_width)
        lines += [Text(bars, "blue")] if bars else []
        validation_errors = session.timeline.curve.validation_errors
        values = {x: to_float(validation_errors[x]) for x in errors if x in validation_errors}
        if bars := render_sparkline(values, sparkline_width - len(" validation")):
            lines.append(Text.assemble((bars, "red"), (" validation", "dim")))
        return lines


def _render_separator(title: str, width: int) -> Text:
    label = f" {title} " if title else ""
    return Text.assemble(("──", "dim"), label, ("─" * (width - 2 - len(label)), "dim"))


def _pack_lines(items: Sequence[Text], width: int) -> list[Text]:
    """Return `items` concatenated greedily into lines of at most `width` columns."""
    lines: list[Text] = []
    for item in items:
        if lines and lines[-1].cell_len + 3 + item.cell_len <= width:
            lines[-1] = Text.assemble(lines[-1], "   ", item)
        else:
            lines.append(Text.assemble("  ", item))
    return lines
