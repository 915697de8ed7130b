"""The debugger commands. Each `do_` method returns its output lines or appends to `notes`."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import count

from rich.text import Text

from neurosim.debugger.breakpoints import Breakpoint
from neurosim.debugger.inspector import ERROR, ValueInspector
from neurosim.debugger.positions import MoveUnit, Position
from neurosim.debugger.search import BreakpointSearch
from neurosim.debugger.session import DebugSession
from neurosim.debugger.ui.argument_parser import CommandArgumentParser, LabeledQuantity
from neurosim.debugger.ui.derivation_tree import DEFAULT_DEPTH, DerivationTree
from neurosim.debugger.ui.help import format_help
from neurosim.debugger.ui.literals import parse_count, parse_path, parse_plot, split_force_flag
from neurosim.debugger.ui.matrices import read_array
from neurosim.errors import InputError
from neurosim.formatting import format_count
from neurosim.render.plots import charts
from neurosim.render.plots.files import ChartPlotter
from neurosim.render.text import wrap_derivation
from neurosim.render.weights import format_kernels, render_incoming_weights, render_network_weights
from neurosim.tracing.formatter import FormulaFormatter, format_number
from neurosim.training.gradients import compute_gradient_norms

MOVE_COMMANDS = ("step", "next", "sample", "epoch", "continue", "back", "goto")
FULL_DIGITS = 17
OutputLines = Iterable[str | Text]


class DebuggerCommands:
    def __init__(self, session: DebugSession, formatter: FormulaFormatter) -> None:
        self.session, self.schedule = session, session.schedule
        self.inspector = ValueInspector(session)
        self.formatter, self.notation = formatter, formatter.notation
        self.parser = CommandArgumentParser(self.inspector, self.notation)
        self.breakpoints: dict[int, Breakpoint] = {}
        self.watches: dict[int, LabeledQuantity] = {}
        self.notes: list[str] = []  # shown after the output of the current command
        self.wrap_width = 80
        self._ids = count(1)
        self._step_unit: MoveUnit = "layer" if self.notation.is_by_layer else "assignment"

    def do_step(self, text: str) -> None:
        self._move_by(parse_count(text), self._step_unit)

    def do_back(self, text: str) -> None:
        self._move_by(-parse_count(text), self._step_unit)

    def do_next(self, text: str) -> None:
        self._move_by(parse_count(text), "step")

    def do_sample(self, text: str) -> None:
        self._move_by(parse_count(text), "sample")

    def _move_by(self, unit_count: int, unit: MoveUnit) -> None:
        self.session.move_to(self.schedule.shift_position(self.session.position, unit_count, unit))

    def do_epoch(self, text: str) -> None:
        epoch_count, epoch_size = parse_count(text), self.schedule.updates_per_epoch
        if self.schedule.is_training:
            end = Position((self.session.updates // epoch_size + epoch_count) * epoch_size)
        else:
            end = Position(0, self.schedule.count_assignments(0))
        self.session.move_to(end)

    def do_goto(self, text: str) -> None:
        units = {"update": 1, "epoch": self.schedule.updates_per_epoch}
        match text.split():
            case [unit, number] if update_count := units.get(unit.removesuffix("s")):
                self.session.move_to(Position(parse_count(number, minimum=0) * update_count))
            case _:
                raise InputError(f"expected goto update N or goto epoch N, got {text!r}")

    def do_continue(self, text: str) -> None:
        if text:
            raise InputError(f"continue takes no argument, got {text!r}; use break or goto")
        start_updates, has_ended = self.session.updates, self.session.updates_past_end is not None
        if hit := BreakpointSearch(self.session, self.breakpoints.values()).run_to_next_hit():
            key = next(key for key, each in self.breakpoints.items() if each is hit)
            self.notes.append(f"Breakpoint {key}: {hit.label}")
        elif has_ended and (update_count := self.session.updates - start_updates):
            self.notes.append(f"No breakpoint held in {format_count(update_count, 'more update')}.")

    def do_break(self, text: str) -> OutputLines:
        if not text:
            return _format_entries("Breakpoint", self.breakpoints)
        new_breakpoint = self.parser.parse_breakpoint(text)
        self.breakpoints[key := next(self._ids)] = new_breakpoint
        return _format_entries("Breakpoint", {key: new_breakpoint})

    def do_watch(self, text: str) -> OutputLines:
        if not text:
            return _format_entries("Watch", self.watches)
        watch = self.parser.parse_quantity(text)
        self.inspector.read_value(watch.quantity)  # raises if the quantity is undefined
        self.watches[key := next(self._ids)] = watch
        return _format_entries("Watch", {key: watch})

    def do_delete(self, text: str) -> OutputLines:
        labels = {key: entry.label for key, entry in (self.breakpoints | self.watches).items()}
        keys = _select_keys(text, labels)
        for key in keys:
            self.breakpoints.pop(key, None)
            self.watches.pop(key, None)
        return [f"Deleted {key}: {labels[key]}" for key in keys] or ["There is nothing to delete."]

    def format_watches(self) -> Iterator[Text]:
        """Yield a line per watch, with pending values only at a non-diverging update's start."""
        frame = self.session.require_formulas([each.quantity for each in self.watches.values()])
        diverging_index = self.session.timeline.diverging_update_index
        shows_pending = not frame.last_event and frame.position.updates != diverging_index
        for key, (label, quantity) in self.watches.items():
            value = Text("not yet", "dim")
            is_measure = not quantity.definition
            if shows_pending or is_measure or frame.get_expression(quantity) is not None:
                expression, _, is_pending = self.inspector.read_value(quantity)
                display_value = self.notation.convert_value(quantity, expression.value)
                suffix = (" to come" * is_pending, "dim")
                value = Text.assemble((self.formatter.format_value(display_value), "bold"), suffix)
            yield Text.assemble((f"watch {key}: ", "dim"), label, " = ", value)

    def do_print(self, text: str) -> OutputLines:
        if text == "gradients":
            with self.inspector.open_current_run() as run:
                norms = enumerate(compute_gradient_norms(run), 1)
            return [f"gradient.{k} = {format_number(norm, FULL_DIGITS)}" for k, norm in norms]
        parser = self.parser.quantity_parser
        if array := parser.parse_array(text):
            value, is_pending = read_array(self.inspector, parser.matrix_form, array, self.notation)
            lines = wrap_derivation([text, self.formatter.format_value(value)], self.wrap_width)
        else:
            label, quantity = self.parser.parse_quantity(text)
            expression, _, is_pending = self.inspector.read_value(quantity)
            value = self.notation.convert_value(quantity, expression.value)
            lines = [f"{label} = {format_number(value, FULL_DIGITS)}"]
        if is_pending and self.session.frame.last_event:
            self.notes.append("It has not been computed yet; this is what it will be.")
        return lines

    def do_why(self, text: str) -> OutputLines:
        subject, _, last_word = text.rpartition(" ")
        depth = DEFAULT_DEPTH
        if last_word.isdigit():
            text, depth = subject.removesuffix("depth"), parse_count(last_word)
        if not text and (event := self.session.frame.last_event):
            text = event.quantity
        quantity = self.parser.parse_quantity(text).quantity
        tree = DerivationTree(self.inspector, quantity, self.formatter, self.wrap_width)
        return tree.render_lines(depth)

    def do_set(self, text: str) -> OutputLines:
        if not text:
            return [
                f"In update {position.updates + 1:,}: {self.notation.format_quantity(quantity)}"
                f" = {format_number(self.notation.convert_value(quantity, value), FULL_DIGITS)}"
                for position, quantity, value in self.session.timeline.edits
            ] or ["Nothing has been changed."]
        label, quantity, value = self.parser.parse_edit(text)
        self.session.set_value(quantity, value)
        value_text = text.rpartition("=")[2].strip()
        return [f"Set {label} to {value_text}; going back past here undoes it."]

    def do_weights(self, text: str) -> OutputLines:
        format_weight = self.formatter.format_value
        shows_names = self.notation.parameter_names is not None
        with self.inspector.open_current_run() as run:
            network = run.network
            if not text:
                hint = "`weights NAME` shows one"
                return list(render_network_weights(network, format_weight, hint, shows_names))
            if text not in network and text in (kernels := format_kernels(network, format_weight)):
                return kernels[text]
            if (v := network[text]) not in network.computing_neurons:
                raise InputError(f"expected a hidden or output neuron, got {text!r}")
            return list(render_incoming_weights(network, [v], format_weight, "", shows_names))

    def do_plot(self, text: str) -> OutputLines:
        text, force = split_force_flag(text)
        subject, path = parse_plot(text)
        plotter = ChartPlotter(path, force, self.session.scenario)
        return plotter.plot_charts([self._build_chart(subject, plotter.grid_size)])

    def _build_chart(self, subject: str, grid_size: tuple[int, int]) -> charts.Chart:
        session, inspector = self.session, self.inspector
        if subject == "surface":
            with inspector.open_current_run() as run:
                return charts.build_output_chart(run, grid_size)
        if subject == "gradients":
            with inspector.open_current_run() as run:
                return charts.build_gradient_chart(run)
        label, quantity = self.parser.parse_quantity(subject)
        curve = inspector.compute_curve(quantity)
        values = {x: self.notation.convert_value(quantity, y) for x, y in curve.items()}
        if quantity.stage in ("forward", "backward"):
            label += f" of sample {session.frame.sample.row + 1:,}"
        validation_errors = inspector.compute_validation_curve(curve) if quantity == ERROR else {}
        run = session.timeline.get_run_at(session.updates)
        return charts.build_history_chart(label, run, values, validation_errors)

    def do_save(self, text: str) -> OutputLines:
        text, force = split_force_flag(text)
        if not text:
            raise InputError("expected a file name, as in save trained.toml")
        self.inspector.save_scenario(path := parse_path(text), force)
        return [f"Saved to {path}"]

    def do_help(self, text: str) -> OutputLines:
        return format_help(text, self.parser.quantity_parser.kinds)


def _select_keys(text: str, labels: Mapping[int, str]) -> list[int]:
    """Return the keys of `labels` that `text` selects: a label, IDs, or all ("all" or "")."""
    if text in ("", "all"):
        return list(labels)
    if keys := [key for key in labels if labels[key] == text]:
        return keys
    words = dict.fromkeys(text.split())
    for word in words:
        if word not in map(str, labels):
            raise InputError(
                f"no breakpoint or watch has the ID {word!r}; `break` and `watch` list the IDs"
            )
    return list(map(int, words))


def _format_entries(title: str, entries: Mapping[int, Breakpoint | LabeledQuantity]) -> list[str]:
    lines = [f"{title} {key}: {entry.label}" for key, entry in entries.items()]
    return lines or [f"No {title.lower()} is set."]
