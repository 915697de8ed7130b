"""A learning rule: the hyperparameters and options that the equations depend on."""

from dataclasses import dataclass, field

from neurosim.core.losses import HALF_SSE, Loss
from neurosim.core.network import Network
from neurosim.core.neuron import Neuron
from neurosim.core.optimizers import GradientDescent, Optimizer


@dataclass(frozen=True)
class Rule:
    rate: float = 0.0  # σ
    momentum: float = 0.0  # α
    decay: float = 0.0  # λ
    loss: Loss = HALF_SSE
    optimizer: Optimizer = field(default_factory=GradientDescent.model_construct)
    is_perceptron: bool = False
    is_online: bool = True  # True: the online variant (gradient descent only); False: batch
    dropout: tuple[float, ...] = ()  # p of each hidden layer, or () without dropout
    is_gradient_only: bool = False  # compute the gradients without updating the weights
    variants: tuple[str, ...] = ()

    def get_dropout_by_neuron(self, network: Network) -> dict[Neuron, float]:
        """Return p of each neuron under dropout, in the order of a sample's masks."""
        layers = zip(network.layers[1:], self.dropout, strict=False)
        return {u: p for layer, p in layers if p for u in layer}
