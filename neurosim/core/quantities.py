"""The registry of quantities: net(h1), W(i1,h1), E, an optimizer's state and the constants.

Parsing, notations, expectations, the debugger and marking all use this registry.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from operator import attrgetter
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from neurosim.core.arithmetic import Number
from neurosim.core.neuron import BIAS
from neurosim.errors import InputError

if TYPE_CHECKING:
    from neurosim.core.optimizers import Optimizer
    from neurosim.core.scheduler import Scheduler

Subject = Literal["neuron", "parameter"] | None
# The phase of an update after which the value exists. "stored" values exist between updates.
Stage = Literal["stored", "forward", "backward", "update"]


@dataclass(frozen=True)
class QuantityKind:
    """The declaration of one kind of quantity.

    Attributes:
        symbols: The symbol in each notation. Defaults to the "graph" symbol, then to `name`.
        reader: Returns the value, given a scheduler at `stage` and the subject. If None, the
            value is that of the update's last assignment.
        is_derived: Whether the value is computed only on request, and never assigned.
        attribute: The subject's attribute that holds the value; None if it is read-only.
        description: The text shown for a quantity that has no formula.
        is_per_edge: Whether each edge of a shared parameter has a separate value.
    """

    name: str
    subject: Subject
    stage: Stage
    symbols: Mapping[str, str] = field(default_factory=dict)
    reader: Callable[[Scheduler, Any], Number] | None = None
    is_derived: bool = False
    attribute: str | None = None
    description: str = ""
    spelling: str = ""  # the name in user input, if it differs from `name`
    is_per_edge: bool = False

    def get_symbol(self, notation_name: str) -> str:
        return self.symbols.get(notation_name) or self.symbols.get("graph", self.name)


class Quantity(NamedTuple):
    """A quantity kind applied to one subject. `str` returns the canonical name."""

    kind: str
    names: tuple[str, ...] = ()  # a neuron, an edge's source and target, or a shared parameter

    @classmethod
    def from_subject(cls, kind: str, subject: Any) -> Quantity:
        """Return the quantity `kind` of `subject`: a neuron, a parameter or None."""
        return cls(kind, subject.names if subject else ())

    @property
    def definition(self) -> QuantityKind | None:
        """The declaration of `kind`; None for a measure of a whole run, such as `error`."""
        return (KINDS if self.names else SCALARS).get(self.kind)

    @property
    def stage(self) -> Stage | None:
        return self.definition.stage if self.definition else None

    @property
    def is_per_parameter(self) -> bool:
        return bool(self.names) and KINDS[self.kind].subject == "parameter"

    def get_subject(self, scheduler: Scheduler) -> Any:
        if self.is_per_parameter:
            parameter = scheduler.index.get_parameter(*self.names)
            if not KINDS[self.kind].is_per_edge:
                return parameter
            return next(e for e in parameter.edges if (e.u.name, e.v.name) == self.names)
        return scheduler.network[self.names[0]] if self.names else None

    def read_from(self, scheduler: Scheduler) -> Number:
        """Return the value from `scheduler`, which must have reached the kind's `stage`."""
        assert self.definition and self.definition.reader
        return self.definition.reader(scheduler, self.get_subject(scheduler))

    def __str__(self) -> str:
        if not self.names:
            return self.kind
        return f"{KINDS[self.kind].spelling or self.kind}({','.join(self.names)})"


def _make_reader(attribute: str) -> Callable[[Scheduler, Any], Number]:
    return lambda scheduler, subject: getattr(subject, attribute)


def _declare_attribute(
    name: str, subject: Subject, stage: Stage, symbols: Mapping[str, str], **fields: Any
) -> QuantityKind:
    """Declare a writable quantity that is an attribute of its subject."""
    attribute = fields.pop("attribute", name)
    reader = _make_reader(attribute)
    return QuantityKind(name, subject, stage, symbols, reader, attribute=attribute, **fields)


def _declare_derived(
    name: str, subject: Subject, stage: Stage, method: str, symbols: str, **fields: Any
) -> QuantityKind:
    """Declare a quantity that `method` of the equations computes on request."""

    def read_value(scheduler: Scheduler, subject: Any) -> Number:
        return getattr(scheduler.equations, method)(subject)

    symbol_map = _parse_symbols(symbols)
    return QuantityKind(name, subject, stage, symbol_map, read_value, is_derived=True, **fields)


def _read_threshold(scheduler: Scheduler, u: Any) -> Number:
    biases = [edge.weight for edge in scheduler.index.incoming[u] if edge.u.name == BIAS]
    return -biases[0] if biases else 0


def _parse_symbols(text: str) -> dict[str, str]:
    """Return the symbols by notation. `text` lists the graph, Haykin and Nielsen symbols.

    The matrix notation's scalars are Nielsen's, with L for the loss.
    """
    graph, haykin, nielsen = text.split()
    matrix = nielsen.replace("C", "L")
    return {"graph": graph, "haykin": haykin, "nielsen": nielsen, "matrix": matrix}


def _read_loss(scheduler: Scheduler, subject: None) -> Number:
    return scheduler.equations.compute_loss()


def _read_rate(scheduler: Scheduler, subject: None) -> Number:
    return scheduler.rule.rate


_RATE_SYMBOLS = _parse_symbols("σ η η")
_GENERAL_KINDS = [
    _declare_attribute("net", "neuron", "forward", _parse_symbols("net v z")),
    _declare_attribute("o", "neuron", "forward", _parse_symbols("o y a")),
    _declare_attribute("delta", "neuron", "backward", {"graph": "δ"}),
    _declare_attribute("y", "neuron", "forward", {"haykin": "d"}, description="the target"),
    QuantityKind("theta", "neuron", "stored", {"graph": "θ"}, _read_threshold, is_derived=True),
    _declare_derived(
        "grad_o",
        "neuron",
        "backward",
        "compute_neuron_gradient",
        "∂E/∂o ∂E/∂y ∂C/∂a",
        spelling="grad",
    ),
    _declare_derived(
        "do/dnet", "neuron", "forward", "compute_local_derivative", "∂o/∂net ∂y/∂v ∂a/∂z"
    ),
    _declare_derived(
        "dE/dnet", "neuron", "backward", "compute_net_gradient", "∂E/∂net ∂E/∂v ∂C/∂z"
    ),
    _declare_derived("E_share", "neuron", "forward", "compute_loss_share", "E E C", spelling="E"),
    _declare_attribute("mask", "neuron", "forward", {}),
    _declare_attribute("W", "parameter", "stored", _parse_symbols("W w w"), attribute="weight"),
    QuantityKind("dW", "parameter", "update", _parse_symbols("ΔW Δw Δw")),
    _declare_derived("grad", "parameter", "backward", "compute_gradient", "∂E/∂W ∂E/∂w ∂C/∂w"),
    _declare_derived(
        "dnet/dW",
        "parameter",
        "forward",
        "compute_net_derivative",
        "∂net/∂W ∂v/∂w ∂z/∂w",
        is_per_edge=True,
    ),
    QuantityKind(
        "previous",
        "parameter",
        "stored",
        _parse_symbols("ΔW′ Δw′ Δw′"),
        _make_reader("previous"),
        is_derived=True,
        description="the previous step",
    ),
    _declare_attribute(
        "rate", "parameter", "stored", _RATE_SYMBOLS, description="the learning rate"
    ),
]
# KINDS holds the quantities of a neuron or a parameter; SCALARS those without a subject.
KINDS = {kind.name: kind for kind in _GENERAL_KINDS}
SCALARS = {
    "E": QuantityKind("E", None, "forward", _parse_symbols("E E C"), _read_loss),
    "rate": QuantityKind(
        "rate", None, "stored", _RATE_SYMBOLS, _read_rate, description="the learning rate"
    ),
}


def get_kinds(optimizer: Optimizer) -> list[QuantityKind]:
    """Return the kinds that neurons and parameters have under `optimizer`."""
    names = [*(kind.name for kind in _GENERAL_KINDS), optimizer.sum_quantity[0], *optimizer.state]
    return [KINDS[name] for name in dict.fromkeys(names)]


def register_optimizer_quantity(name: str, symbol: str, is_state: bool) -> None:
    """Declare `name` as an optimizer's state variable if `is_state`, else as its batch sum."""
    if name == ("rate" if is_state else "dW"):  # the general kinds that an optimizer may reuse
        return
    if KINDS.get(name) in _GENERAL_KINDS or name in ("edges", "frozen", "sum", "weight"):
        raise InputError(f"state: the name {name!r} is reserved; choose another name")
    symbols = {"graph": symbol}
    if is_state:
        KINDS[name] = _declare_attribute(name, "parameter", "stored", symbols)
    else:
        KINDS[name] = QuantityKind(name, "parameter", "update", symbols)


def register_constant(key: str, symbol: str, path: str | None = None) -> None:
    """Declare the formula constant `key`. `path` is its attribute path from the scheduler."""
    reader = (lambda scheduler, _: attrgetter(path)(scheduler)) if path else None
    SCALARS[key] = QuantityKind(key, None, "stored", {"graph": symbol}, reader)


register_constant("momentum", "α", "rule.momentum")
register_constant("decay", "λ", "rule.decay")
register_constant("beta", "β")
register_constant("dropout", "p")
register_constant("t", "t")
register_constant("context_decay", "μ")
