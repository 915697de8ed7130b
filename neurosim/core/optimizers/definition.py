"""The `Optimizer` base class and the registry of optimizers."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Self

from neurosim.config import ConfigModel, parse_config
from neurosim.core.arithmetic import Arithmetic, Number
from neurosim.core.quantities import register_constant, register_optimizer_quantity
from neurosim.errors import InputError, raise_if_errors, suggest_alternative

if TYPE_CHECKING:
    from neurosim.core.equations import Equations

OPTIMIZERS: dict[str, type[Optimizer]] = {}


class Optimizer(ConfigModel):
    """The update rule that maps a batch's gradient to a step. Compared by value.

    The fields of a subclass are its constants, and a field's `title` is its symbol. Its methods
    receive a `Parameter` whose `sum` is the gradient g, with `weight`, `rate` and the attributes in
    `state`. The methods must use only operators and `equations.arithmetic`, and assign the same
    quantities in every update.

    Attributes:
        name: The value of `training.optimizer` that selects the optimizer.
        state: The name and the symbol of each per-parameter state variable.
        pseudocode: The line of pseudocode for `update_state`.
        sum_quantity: The name and the symbol of the sum over a batch. `dW` sums σ·o·δ.
        sums_gradient: Whether that sum is g = −Σ o·δ. If not, it has no minus sign, and momentum
            and decay are added to the step.
        has_decoupled_decay: Whether decay is subtracted from the step although the sum is g.
        default_rate: The rate for training on a table, if the step does not scale with g.
    """

    name: ClassVar[str]
    state: ClassVar[Mapping[str, str]] = {}
    pseudocode: ClassVar[str] = "Update the optimizer's state for each weight"
    sum_quantity: ClassVar[tuple[str, str]] = ("g", "g")
    sums_gradient: ClassVar[bool] = True
    has_decoupled_decay: ClassVar[bool] = False
    default_rate: ClassVar[float | None] = None

    def get_initial_state(self, name: str, rate: float) -> float:
        return rate if name == "rate" else 0

    def update_state(self, parameter: Any, equations: Equations) -> Iterator[tuple[str, Number]]:
        """Yield (name, new value) for `state`. The caller assigns each value before resuming."""
        yield from ()

    def compute_change(self, parameter: Any, equations: Equations) -> Number:
        """Return ΔW, without any momentum and decoupled decay."""
        raise NotImplementedError

    def choose_constants(self, rate: float) -> dict[str, float]:
        """Return the defaults that depend on `rate`, for training on a table."""
        return {}

    def get_constants(self) -> dict[str, float]:
        """Return each constant by its key in the quantity registry."""
        return {f"{self.name}.{field}": value for field, value in self}

    def convert_constants(self, arithmetic: Arithmetic) -> Self:
        """Return a copy whose float constants are numbers of `arithmetic`."""
        constants = {
            key: arithmetic.make_number(getattr(self, key), f"{self.name}.{key}")
            for key, field in type(self).model_fields.items()
            if field.annotation is float
        }
        return self.model_copy(update=constants)

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        if "name" in vars(cls):
            register_optimizer(cls)


def register_optimizer(cls: type[Optimizer]) -> None:
    """Make `cls` available by name, and declare its quantities."""
    raise_if_errors(_find_definition_errors(cls))
    for name, symbol in [cls.sum_quantity, *cls.state.items()]:
        register_optimizer_quantity(name, symbol, is_state=name in cls.state)
    for key, field in cls.model_fields.items():
        register_constant(f"{cls.name}.{key}", field.title or key)
    OPTIMIZERS[cls.name] = cls


def is_built_in(cls: type[Optimizer]) -> bool:
    return cls.__module__.startswith("neurosim.")


def _find_definition_errors(cls: type[Optimizer]) -> Iterator[str]:
    for key, field in cls.model_fields.items():
        if field.annotation not in (float, int, bool):
            yield f"{key}: expected the type float, int or bool, got {field.annotation}"
    for other_optimizer in OPTIMIZERS.values():
        if other_optimizer.name == cls.name:
            if is_built_in(other_optimizer):
                yield f"name: {cls.name!r} is built in; choose another name"
            continue
        for name in cls.state.keys() & other_optimizer.state.keys():
            if (symbol := other_optimizer.state[name]) != cls.state[name]:
                yield f"state: {other_optimizer.name} uses the symbol {symbol} for {name}; match it"


def parse_optimizer(value: object) -> Optimizer:
    """Return the optimizer for `value`: a name, or a table of `name` and constants."""
    if isinstance(value, Optimizer):
        if "name" not in vars(type(value)):  # a saved model would name its base class
            raise InputError(f"the class {type(value).__name__} must define the attribute `name`")
        return value
    constants = dict(value) if isinstance(value, Mapping) else {"name": value}
    name = constants.pop("name", None)
    if not isinstance(name, str) or name not in OPTIMIZERS:
        suggestion = suggest_alternative(str(name), OPTIMIZERS)
        raise InputError(f"the name {name!r:.40} is unknown; {suggestion}")
    return parse_config(OPTIMIZERS[name], constants)
