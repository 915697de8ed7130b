"""A neuron: passive state that the scheduler assigns."""

from dataclasses import dataclass

from neurosim.core.activations import LINEAR, Activation
from neurosim.core.aggregations import SUM, Aggregation
from neurosim.core.arithmetic import Number

BIAS = "bias"


@dataclass(eq=False, slots=True)
class Neuron:
    """A node of the graph. Inputs and the bias node ũ use only `o`."""

    name: str
    activation: Activation = LINEAR
    beta: float = 1.0  # the steepness β in o = φ(β·net)
    net: Number = 0.0  # the aggregate of the incoming o·W
    o: Number = 0.0  # the output
    delta: Number = 0.0  # δ = −∂E/∂net
    y: Number = 0.0  # the target of an output neuron
    aggregation: Aggregation = SUM  # the function that reduces the terms o·W to net
    mask: Number = 1  # the dropout factor on o: 0 or 1/(1 − p)

    @property
    def names(self) -> tuple[str]:
        """The arguments of the neuron's quantities, as in net(h1)."""
        return (self.name,)

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"Neuron({self.name!r}, net={self.net}, o={self.o}, delta={self.delta})"
