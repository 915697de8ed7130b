"""A variant: a small override of one equation, with its description."""

from functools import cached_property
from typing import ClassVar, Literal

from neurosim.core.arithmetic import Number
from neurosim.core.equations import Equations
from neurosim.core.neuron import Neuron
from neurosim.core.parameters import Edge, Parameter
from neurosim.variants.requirements import Requirement

CATALOGUE: dict[str, type[Variant]] = {}
# A variant can have several forms. The first form's key is the id; the rest use `id/Class`.
FORMS: dict[str, type[Variant]] = {}


class Variant(Equations):
    """The base class of variants. A subclass's docstring is its one-sentence `description`.

    A variant wraps the variants defined before it, through `super()`. A subclass that defines
    no `id` is another form of the same variant.
    """

    id: ClassVar[str]
    kind: ClassVar[Literal["convention", "fault"]]
    requirement: ClassVar[Requirement] = "anything"
    plain_formula: ClassVar[str]  # the formula that the variant replaces
    formula: ClassVar[str]
    fix: ClassVar[str]
    description: ClassVar[str]
    # The variants that, combined with the catalogue's form, are equivalent to this form.
    implied_ids: ClassVar[tuple[str, ...]] = ()
    keeps_sum: ClassVar[bool] = False  # whether an update reads the previous `Parameter.sum`

    def __init_subclass__(cls, is_listed: bool = True) -> None:
        if not is_listed and "id" not in vars(cls):  # a composition
            return
        cls.description = " ".join((cls.__doc__ or "").split())
        if "id" in vars(cls):
            FORMS[cls.id] = cls
            if is_listed:
                CATALOGUE[cls.id] = cls
        elif hasattr(cls, "id"):
            FORMS[f"{cls.id}/{cls.__name__}"] = cls

    def is_bias(self, edge: Edge) -> bool:
        return edge.u is self.network.bias

    def has_momentum(self, parameter: Parameter) -> bool:
        return bool(self.rule.momentum)


class Convention(Variant):
    """An alternative definition of the algorithm, used by textbooks or libraries."""

    kind = "convention"


class Fault(Variant):
    """A bug that occurs in implementations of backpropagation."""

    kind = "fault"

    @cached_property
    def backward_sums(self) -> dict[Neuron, Number]:
        """Each hidden neuron's last backward sum, for the faults that reuse it."""
        return {}
