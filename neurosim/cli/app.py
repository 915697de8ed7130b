"""Command dispatch. The exit status is 0 for success, 1 for a failed check, 2 for bad input."""

import gc
import os
import sys
import warnings

lazy from cyclopts import App, CycloptsError, Group, Parameter

from neurosim.cli.streams import get_stdout_error, guard_standard_streams
from neurosim.signals import install_signal_handlers
lazy from neurosim.cli.console import enable_transliteration, print_errors
lazy from neurosim.cli.flags import COMMON_FLAGS, substitute_flags
lazy from neurosim.errors import InputError

# A command's module is imported on demand. Its function returns the exit status, or None for 0.
COMMANDS = {
    "Scenarios": {
        "list": ("scenarios:list_bundled", "List the bundled scenarios."),
        "show": ("scenarios:show_scenario", "Show a scenario's network, weights and data."),
        "new": ("scenarios:create_scenario", "Write a scenario file to start from."),
        "run": ("run:run_scenarios", "Train, report, and verify the expectations."),
        "trace": ("trace:trace_scenario", "Print every assignment with its derivation."),
        "debug": ("debug:debug", "Step through training, forward and backward."),
    },
    "Your own code": {
        "check": (
            "check:check_program",
            "Check a program's backpropagation, and identify its bug.",
        ),
        "adapter": ("check:print_adapter", "Print a starter program for the oracle's protocol."),
        "vectors": ("check:export_vectors", "Write golden vectors, or probes as files."),
        "variants": ("check:list_variants", "List the known conventions and faults."),
    },
    "Your own data": {
        "train": ("train:train_on_table", "Train a network on a table."),
        "predict": ("predict:predict_table", "Predict with a saved model."),
        "sweep": ("sweep:sweep_scenario", "Compare settings, restarts and folds."),
        "analyse": ("analyse:analyse_scenario", "Analyse hidden codes, sensitivity and lesions."),
    },
    "Courses": {
        "exercise": (
            "exercise:generate_exercise",
            "Generate versions of an exercise, with solutions.",
        ),
        "mark": ("mark:mark_answers", "Mark a calculation done by hand."),
        "assignment": (
            "assignment:print_assignment",
            "Print an assignment of functions or classes.",
        ),
        "grade": ("grade:grade_directory", "Grade a class's programs."),
    },
}


def _filter_shown_default(default: object) -> object:
    return None if default in (None, False, ()) else default


def _build_app(selected_command: str | None) -> App:
    app = App(
        name="neurosim",
        help="A neuron-level simulator of perceptrons and backpropagation.\n\n"
        "Start with `neurosim trace mazur`.",
        default_parameter=Parameter(negative=(), show_default=_filter_shown_default),
        result_action="return_value",
        suppress_keyboard_interrupt=False,
    )
    if not any(selected_command in commands for commands in COMMANDS.values()):
        app.register_install_completion_command()  # skipped otherwise: slow imports
    for group_index, (title, commands) in enumerate(COMMANDS.items()):
        group = Group(title, sort_key=group_index)
        for index, (name, (function, summary)) in enumerate(commands.items()):
            help_text = None if name == selected_command else summary  # None: use the docstring
            app.command(
                f"neurosim.cli.{function}", name, help=help_text, group=group, sort_key=index
            )
    return app


def run_command_line(arguments: list[str]) -> int:
    """Run the command that `arguments` specify, and return its exit status."""
    if arguments[:1] != ["debug"]:  # where Ctrl-C only returns to the prompt
        install_signal_handlers()
    app = _build_app(arguments[0] if arguments else None)
    try:
        with substitute_flags(COMMON_FLAGS):
            return int(app(arguments, exit_on_error=False, print_error=False, verbose=False) or 0)
    except CycloptsError as error:
        print_errors(str(error))
    except InputError as error:
        print_errors(*error.faults)
    except MemoryError:
        print_errors("out of memory; use a smaller network or fewer rows")
    except OSError as error:
        print_errors(f"{error.filename or 'output'}: {error.strerror or error}")
    return 2


def main() -> None:
    # Imports and graphs allocate many objects but no garbage; collection would double their time.
    gc.set_threshold(300_000, 50, 100)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # more threads only add startup time
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")  # avoids a package scan
    warnings.formatwarning = lambda message, *_: f"warning: {message}\n"
    guard_standard_streams()
    enable_transliteration()
    try:
        status = run_command_line(sys.argv[1:])
    except KeyboardInterrupt:
        status = 130
    sys.stdout.flush()
    # EPIPE is normal when the reader exits early; other errors, such as ENOSPC, are failures.
    if (error := get_stdout_error()) and not isinstance(error, BrokenPipeError):
        print_errors(f"standard output: cannot be written: {error.strerror}")
        status = status or 2
    gc.freeze()  # skip the collection at exit
    sys.exit(status)
