"""For each setting, the fast path either matches the object engine or raises InputError."""

from dataclasses import dataclass, fields, replace

import numpy as np
import pytest

from neurosim import InputError, Network
from neurosim.core.activations import get_activation
from neurosim.core.aggregations import PRODUCT
from neurosim.core.arithmetic import FLOAT64
from neurosim.core.losses import HALF_SSE, LOSSES
from neurosim.core.neuron import Neuron
from neurosim.core.optimizers import OPTIMIZERS, GradientDescent
from neurosim.core.rule import Rule
from neurosim.data.samples import Samples
from neurosim.engines.fast.support import is_extension_built
from neurosim.engines.protocol import TrainingChunk
from neurosim.engines.selection import create_engine
from neurosim.variants import CATALOGUE

pytestmark = pytest.mark.skipif(not is_extension_built(), reason="the C extension is not built")

SAMPLES = Samples(
    np.array([[0.5, -1], [2, 0.25]]), np.array([[1.0, 0], [0, 1]]), masks=np.eye(2, dtype=np.uint8)
)
BASE_RULE = Rule(rate=0.5, is_online=False)
NON_DEFAULT_VALUES = {
    "rate": [0.25],
    "momentum": [0.5],
    "decay": [0.125],
    "loss": [*LOSSES.values(), replace(HALF_SSE, is_halved=False, is_mean=True)],
    "optimizer": [optimizer() for optimizer in OPTIMIZERS.values()],
    "is_perceptron": [True],
    "is_online": [True],
    "dropout": [(0.5,)],
    "is_gradient_only": [True],
    "variants": [(name,) for name in CATALOGUE],
}


def train_weights(choice, rule):
    network = Network.layered(
        [2, 2, 2] if rule.dropout else [2, 2], "step" if rule.is_perceptron else "logistic"
    )
    engine, _ = create_engine(choice, network, rule, FLOAT64)
    engine.load_from_graph()
    chunk = TrainingChunk(SAMPLES, np.array([[0, 1]] * 3), 1 if rule.is_online else 2)
    assert engine.train_chunk(chunk) >= 3
    return list(engine.get_weights())


@pytest.mark.parametrize("name", [field.name for field in fields(Rule)])
def test_each_rule_field_matches_object_engine_or_is_rejected(name):
    for value in NON_DEFAULT_VALUES[name]:
        rule = replace(BASE_RULE, **{name: value})
        try:
            actual = train_weights("fast", rule)
        except InputError as error:
            assert f"C does not implement {name} = " in str(error)
        else:
            assert actual == train_weights("objects", rule), value


def test_unknown_field_with_non_default_value_is_rejected():
    @dataclass(frozen=True)
    class ExtendedRule(Rule):
        max_step: float | None = None

    assert train_weights("fast", ExtendedRule(0.5)) == train_weights("objects", Rule(0.5))
    with pytest.raises(InputError, match="C does not implement max_step = 2"):
        train_weights("fast", ExtendedRule(0.5, max_step=2))


def test_subclass_of_a_supported_optimizer_is_rejected():
    class GradientDescentSubclass(GradientDescent):
        pass

    with pytest.raises(InputError, match="C does not implement optimizer"):
        train_weights("fast", replace(BASE_RULE, optimizer=GradientDescentSubclass()))


@dataclass(eq=False)
class ExtendedNeuron(Neuron):
    leak: float = 0.0


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        ({}, None),
        ({"activation": get_activation("elu:2")}, None),
        ({"activation": get_activation("sin")}, "y has an activation written in Python, 'sin'"),
        ({"aggregation": PRODUCT}, "C does not implement y's aggregation = product"),
        ({"leak": 0.5}, "C does not implement y's leak = 0.5"),
    ],
)
def test_each_neuron_field_is_supported_or_causes_fallback(values, reason):
    network = Network([[Neuron("x")], [ExtendedNeuron("y", **values)]], [("x", "y", 1)])
    assert create_engine("auto", network, BASE_RULE, FLOAT64)[1] == reason
