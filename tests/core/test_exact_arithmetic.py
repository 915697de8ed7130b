import math
from fractions import Fraction

import numpy as np
import pytest

from neurosim import Activation, InputError, Network, train


@pytest.mark.parametrize(
    "activation",
    [
        Activation("sin", math.sin, math.cos),
        Activation("sin", np.sin, np.cos),
        Activation("rounded", lambda x: 0.1 * x, lambda x: 0.1),
        Activation("piecewise", lambda x: x if x < 50 else math.sqrt(x), lambda x: 1),
    ],
)
def test_exact_arithmetic_rejects_irrational_activation(activation):
    network = Network.from_matrices([[[1]]], activation=activation)
    with pytest.raises(InputError, match="not rational"):
        train(network, [[99]], [[0]], rate=0.1, arithmetic="exact")
    assert network.weight("x1", "y1") == 1


def test_exact_arithmetic_accepts_polynomial_activation():
    cube = Activation("cube", lambda x: x**3, lambda x: 3 * x**2)
    network = Network.from_matrices([[[0.1]]], activation=cube)
    train(network, [[1]], [[0]], rate=1, arithmetic="exact")
    assert network.weight("x1", "y1") == Fraction(1, 10) - Fraction(3, 100) * Fraction(1, 1000)
