"""The names, aliases and help texts of the commands."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from rich.text import Text

from neurosim.core.quantities import QuantityKind
from neurosim.errors import InputError, suggest_alternative


class CommandHelp(NamedTuple):
    usage: str
    summary: str
    aliases: tuple[str, ...] = ()  # as in pdb
    details: str = ""


HELP_ENTRIES = [
    CommandHelp(
        "step [N]",
        "make one assignment, or N",
        ("s",),
        "In matrix notation, step and back move by layers.",
    ),
    CommandHelp("next [N]", "finish a step of the pseudocode", ("n",)),
    CommandHelp("sample [N]", "finish a sample", ("r", "return")),
    CommandHelp("epoch [N]", "finish an epoch"),
    CommandHelp(
        "continue",
        "run to a breakpoint, or to where `neurosim run` stops",
        ("c", "cont"),
        "No other move stops at breakpoints. It passes the run's end only to look for one.",
    ),
    CommandHelp(
        "back [N]", "undo one assignment, or N", details="Going back past a change undoes it."
    ),
    CommandHelp(
        "goto update|epoch N",
        "go to the state after N of them, in either direction",
        ("j", "jump"),
        "N may lie past the run's end: goto update 1e6.",
    ),
    CommandHelp(
        "break Q | Q < X",
        "stop when Q is assigned, or when a comparison holds",
        ("b",),
        "As in: break delta(h1), break dW, break abs(delta(h1)) < 1e-6, break error < 0.01."
        " A measure of the whole set is tested after each epoch. Alone, it lists the breakpoints.",
    ),
    CommandHelp("watch Q", "show Q at every stop", ("display",), "Alone, it lists the watches."),
    CommandHelp("delete [N]", "remove breakpoint or watch N, or all", ("cl", "clear", "undisplay")),
    CommandHelp(
        "print Q",
        "print Q at full precision",
        ("p", "pp"),
        "What has not been computed yet is given as it will be. Q alone does the same."
        " W2, b1, z1, a1, delta1 and dE/dW2 give a layer's matrix or vector."
        " gradient.2 is the norm of layer 2's gradient over the set; gradients gives all.",
    ),
    CommandHelp(
        "why Q [DEPTH]",
        "show where the value of Q came from",
        details="Without Q, it explains the last assignment.",
    ),
    CommandHelp(
        "set Q = X",
        "change a weight, a value or the rate",
        details="As in: set W(i1,h1) = 0.3, set o(i1) = 1, set rate = 0.1."
        " Alone, it lists the changes.",
    ),
    CommandHelp("weights [NAME]", "print the weights, or those of a neuron or a kernel"),
    CommandHelp(
        "plot error|Q|surface",
        "draw a curve over the run so far, or the output",
        details="plot gradients draws each layer's gradient norm."
        " For an image, add a .png, .svg or .pdf file name, and --force as for save.",
    ),
    CommandHelp(
        "save FILE",
        "write a scenario file with the weights as they are",
        details="It replaces only an unedited saved model; add --force to replace another file.",
    ),
    CommandHelp("list", "show the current stop again", ("l", "ll", "w", "where")),
    CommandHelp("help [COMMAND]", "explain a command", ("h", "?")),
    CommandHelp("quit", "exit the debugger", ("q", "exit", "EOF")),
]
COMMANDS = {entry.usage.split()[0]: entry for entry in HELP_ENTRIES}
COMMAND_NAMES = {word: name for name, entry in COMMANDS.items() for word in (name, *entry.aliases)}


def resolve_command(word: str) -> str:
    """Return the name of the command that has `word` as its name or alias."""
    if word not in COMMAND_NAMES:
        raise InputError(f"{word!r} is not a command; {suggest_alternative(word, COMMANDS)}")
    return COMMAND_NAMES[word]


def format_help(word: str, kinds: Iterable[QuantityKind]) -> Iterator[Text]:
    """Yield the help of the command `word` or, if it is empty, an overview that lists `kinds`."""
    entries = [COMMANDS[resolve_command(word)]] if word else HELP_ENTRIES
    for usage, summary, aliases, _ in entries:
        shortcut = next((alias for alias in aliases if len(alias) == 1), "")
        yield Text.assemble((f"{shortcut:<2}", "dim"), (f"{usage:<22}", "bold"), summary)
    if not word:
        forms = (
            (kind.spelling or kind.name) + ("(u)" if kind.subject == "neuron" else "(u,v)")
            for kind in kinds
        )
        yield Text(f"Q is {', '.join(forms)}, E, error, …")
        yield Text("Enter repeats a command, Tab completes, and Ctrl-C interrupts.")
    elif entries[0].details:
        yield Text(entries[0].details)
