"""Tab completion of the commands' arguments."""

from collections.abc import Iterable

from neurosim.core.network import Network
from neurosim.debugger.ui.argument_parser import CommandArgumentParser
from neurosim.debugger.ui.help import COMMANDS

KEYWORDS = {"goto": ["update", "epoch"], "plot": ["surface", "gradients"], "help": list(COMMANDS)}
QUANTITY_COMMANDS = ("print", "why", "break", "watch", "set", "plot")


def list_argument_completions(
    parser: CommandArgumentParser, command: str, prefix: str
) -> list[str]:
    words = KEYWORDS.get(command, [])
    if command == "weights":
        words = [u.name for u in parser.network.recurrent.computing_neurons]
    matches = [f"{word} " for word in words if word.startswith(prefix)]
    if command in QUANTITY_COMMANDS:
        function = "abs(" if prefix.startswith("abs(") else ""
        quantities = list_quantity_completions(parser, prefix.removeprefix(function))
        matches += (function + quantity for quantity in quantities)
    return matches


def list_quantity_completions(parser: CommandArgumentParser, prefix: str) -> list[str]:
    """Return the completions of `prefix`: up to "(", or full quantities if it contains "("."""
    network, spellings = parser.network, parser.quantity_parser.syntaxes
    candidates = []
    if "(" not in prefix:
        candidates = [*(f"{each.head}(" for each in spellings), *parser.quantity_parser.scalars]
    for head, kind, arguments in spellings:
        if not prefix.startswith(f"{head}("):
            continue
        if "," in arguments:
            order = 1 if arguments == "u,v" else -1
            subjects = _list_parameter_subjects(network, kind.is_per_edge)
            candidates += (f"{head}({','.join(names[::order])})" for names in subjects)
        else:
            texts = (f"{head}({u})" for u in network.neurons[:-1])
            candidates += filter(parser.is_quantity, texts)
    return [each for each in dict.fromkeys(candidates) if each.startswith(prefix)]


def _list_parameter_subjects(network: Network, is_per_edge: bool) -> Iterable[tuple[str, ...]]:
    """Return the `names` of each edge if `is_per_edge`, or else of each parameter."""
    if is_per_edge:
        return ((u.name, v.name) for u, v in network.graph.edges)
    shared_names = network.map_shared_names()
    edges = network.iterate_edges()
    subjects = [shared_names.get(id(edge), (u.name, v.name)) for u, v, edge in edges]
    return subjects + [(name,) for name in network.recurrent.named_parameters]
