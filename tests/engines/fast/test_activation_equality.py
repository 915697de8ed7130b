"""The kernels' activations equal Python's bit for bit, over the whole range of arguments."""

import math

import numpy as np
import pytest
from engine_comparison import create_run

import neurosim
from neurosim.core.activations import get_activation
from neurosim.data.samples import Samples

pytestmark = pytest.mark.usefixtures("instruction_set")


def generate_arguments():
    """Return random arguments, and arguments near a change of k or a saturation boundary."""
    generator = np.random.RandomState(1)
    scales = np.repeat([1, 4, 40, 800], 1000)
    multiples = [*range(1, 240), *range(4080, 4304)]
    boundaries = [20, 40, 744.5, *np.multiply(multiples, math.log(2) / 4)]
    magnitudes = [
        *generator.random_sample(len(scales)) * scales,
        *2.0 ** generator.uniform(-1074, 1023, 500),
        *np.outer(boundaries, [1 - 2**-52, 1, 1 + 2**-52]).ravel(),
        *(0, 5e-324),
    ]
    return np.concatenate([magnitudes, np.negative(magnitudes)])


@pytest.mark.parametrize("name", ["logistic", "tanh", "elu", "softplus"])
def test_kernel_activation_matches_python_bitwise(name):
    """Inputs must be finite, so a non-finite x is passed as the weight. A sum turns −0 into +0."""
    network = neurosim.Network.layered([1, 1], name, weights=[("x1", "y1", 1.0)])
    xs = generate_arguments()
    actual = neurosim.predict(network, xs[:, None], engine="fast").ravel().tolist()
    run = create_run("fast", network, Samples(np.ones((1, 1))), rate=0, epochs=0)
    run.evaluate_samples(run.samples)
    non_finite_arguments = [math.inf, -math.inf, math.nan]
    for x in non_finite_arguments:
        run.network.get_edge("x1", "y1")["weight"] = x  # simulates a diverged run
        actual.append(run.evaluate_samples(run.samples).values.item())
    function, pairs = (
        get_activation(name).phi,
        zip(xs.tolist() + non_finite_arguments, actual, strict=True),
    )
    assert [x for x, o in pairs if o.hex() != function(x + 0).hex()] == []
