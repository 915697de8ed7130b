"""The read-eval-print loop of `neurosim debug`."""

import cmd
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Event

from rich.text import Text

from neurosim.cli.console import (
    DIM_STYLE,
    NOTE_STYLE,
    get_line_width,
    print_errors,
    print_line,
    stderr_console,
    stdout_console,
)
from neurosim.cli.progress import show_progress
from neurosim.cli.streams import get_stdout_error
from neurosim.core.matrix_form import parse_array_name
from neurosim.debugger.ui.commands import MOVE_COMMANDS, DebuggerCommands
from neurosim.debugger.ui.completion import list_argument_completions
from neurosim.debugger.ui.help import COMMAND_NAMES, COMMANDS, resolve_command
from neurosim.debugger.ui.screen import ScreenRenderer
from neurosim.debugger.ui.status_messages import collect_status_messages
from neurosim.errors import InputError
from neurosim.formatting import transliterate_text

REDRAW_COMMANDS = ("set", "watch", "delete")
REPEATABLE_COMMANDS = (*MOVE_COMMANDS, "print", "list")
FILE_COMMANDS = ("save", "plot")
MAX_LOOKAHEAD_CHARACTERS = 1_000_000
# ASCII replacements of one character each, which preserve the screen's column alignment.
SINGLE_CELL_ASCII = str.maketrans({c: transliterate_text(c)[0] for c in "δσηũ"} | {"…": "~"})


def _may_write_file(line: str) -> bool:
    return any(COMMAND_NAMES.get(word.lower()) in FILE_COMMANDS for word in line.split()[:1])


class DebuggerShell(cmd.Cmd):
    def __init__(self, commands: DebuggerCommands, is_interactive: bool) -> None:
        super().__init__(completekey="tab" if is_interactive else "")
        self.commands = commands
        self.screen = ScreenRenderer(commands.inspector, commands.formatter)
        self.use_rawinput, self.prompt = is_interactive, "(neurosim) " if is_interactive else ""
        can_draw = stdout_console.is_terminal and not stdout_console.is_dumb_terminal
        self.is_full_screen = is_interactive and can_draw

    def run_loop(self) -> None:
        if self.use_rawinput:
            with suppress(ImportError):  # Windows has no readline
                import readline

                readline.set_completer_delims(" <>=|")
            self.onecmd("list")
        self.lastcmd = "step"
        while True:
            with self._catch_interrupt():
                return self.cmdloop()

    def postcmd(self, stop: bool, line: str) -> bool:
        """Return `stop`. After a stdout error, truncate the script after its last file command."""
        if not (stop or self.use_rawinput or self.cmdqueue) and get_stdout_error():
            script_lines = sys.stdin.readlines(MAX_LOOKAHEAD_CHARACTERS)
            while script_lines and not _may_write_file(script_lines[-1]):
                script_lines.pop()
            self.cmdqueue = [*script_lines, "quit"]
        return stop

    def onecmd(self, line: str) -> bool:
        line = line.strip()
        if not line and self.use_rawinput:
            line = self.lastcmd
        if not line or line.startswith("#"):
            return False
        word, text = self._split_command(line)
        if word == "EOF" and self.use_rawinput:
            print()  # end the prompt's line
        if word == "EOF" or COMMAND_NAMES.get(word.lower()) == "quit":
            return True
        try:
            name = resolve_command(word.lower())
            if name in REPEATABLE_COMMANDS:
                self.lastcmd = line
            self._execute_command(name, text)
        except InputError as error:
            sys.stdout.flush()
            print_errors(*error.faults)
        return False

    def _split_command(self, line: str) -> tuple[str, str]:
        """Return the command and argument of `line`. `Q` is `print Q`; `Q = X` is `set Q = X`."""
        word, parser = line.split()[0], self.commands.parser
        if word not in COMMAND_NAMES and (
            "(" in word or parser.is_quantity(word) or parse_array_name(word, parser.network)
        ):
            return "set" if "=" in line.rpartition(")")[2] else "print", line
        return word, line.removeprefix(word).lstrip()

    def _execute_command(self, name: str, text: str) -> None:
        commands, lines = self.commands, []
        commands.wrap_width = get_line_width()
        commands.notes.clear()
        with self._catch_interrupt(), self._defer_interrupt():
            if name != "list":
                lines = list(getattr(commands, f"do_{name}")(text) or ())
        needs_redraw = self.is_full_screen and name in REDRAW_COMMANDS and text
        if needs_redraw or name in (*MOVE_COMMANDS, "list"):
            with self._defer_interrupt(is_ignored=True):
                self._show_position([*map(str, lines), *commands.notes])
            return
        for line in lines:
            print_line(line)
        for note in commands.notes:
            if self.use_rawinput:
                print_line(note, NOTE_STYLE)
            else:
                sys.stdout.flush()
                stderr_console.print(note, style=DIM_STYLE)

    def _show_position(self, messages: list[str]) -> None:
        commands, (width, height) = self.commands, stdout_console.size
        messages += collect_status_messages(commands.session, commands.formatter)
        notes = [Text(message, NOTE_STYLE) for message in messages]
        watches = list(commands.format_watches())
        if not self.is_full_screen:
            for line in (*self.screen.render_plain(commands.wrap_width, watches), *notes):
                print_line(line)
            return
        notes = [line for note in notes for line in note.wrap(stdout_console, width)]
        lines = self.screen.render_full(width, height - 1, watches, notes)
        with stdout_console:  # a single write, to avoid flicker
            stdout_console.clear()
            for line in lines:
                if stdout_console.options.ascii_only:
                    line.plain = line.plain.translate(SINGLE_CELL_ASCII)
                stdout_console.print(line, no_wrap=True)

    @contextmanager
    def _catch_interrupt(self) -> Iterator[None]:
        """Catch KeyboardInterrupt if the session is interactive; otherwise propagate it."""
        try:
            yield
        except KeyboardInterrupt:
            if not self.use_rawinput:
                raise
            print()
            self.commands.notes.append("Interrupted.")

    @contextmanager
    def _defer_interrupt(self, is_ignored: bool = False) -> Iterator[None]:
        """Defer Ctrl-C to the next progress callback, where the timeline is consistent."""
        timeline, interrupt_event, previous_handler = self.commands.session.timeline, Event(), None

        def on_progress(completed_count: int, total_count: int) -> None:
            if interrupt_event.is_set() and not is_ignored:
                raise KeyboardInterrupt
            update_bar(completed_count, total_count)

        if self.use_rawinput:
            previous_handler = signal.signal(signal.SIGINT, lambda *_: interrupt_event.set())
        try:
            with show_progress("running") as update_bar, timeline.report_progress(on_progress):
                yield
        finally:
            if previous_handler:
                signal.signal(signal.SIGINT, previous_handler)

    def completenames(self, text: str, *ignored: object) -> list[str]:
        return [f"{name} " for name in COMMANDS if name.startswith(text)]

    def completedefault(self, *arguments: object) -> list[str]:
        text, line = map(str, arguments[:2])
        command = COMMAND_NAMES.get(line.split()[0], "")
        return list_argument_completions(self.commands.parser, command, text)
