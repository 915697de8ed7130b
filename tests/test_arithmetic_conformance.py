"""Every arithmetic matches float64 on every activation, loss and optimizer."""

import pickle
from collections import deque
from fractions import Fraction

import mpmath
import pytest

from neurosim import InputError, Network
from neurosim.core.activations import ACTIVATIONS
from neurosim.core.arithmetic import EXACT, FLOAT64
from neurosim.core.losses import CROSS_ENTROPY, LOSSES
from neurosim.core.optimizers import OPTIMIZERS
from neurosim.core.rule import Rule
from neurosim.core.scheduler import Sample
from neurosim.core.state import capture_state, restore_state
from neurosim.oracle.bounds import BoundedArithmetic
from neurosim.oracle.number_formats import EXACT_FORMAT, FLOAT_FORMATS
from neurosim.teaching.marking.intervals import (
    IntervalArithmetic,
    PerOperationRounding,
    RoundingPrecision,
)
from neurosim.tracing.expressions import ExpressionArithmetic
from neurosim.variants import create_scheduler

IRRATIONAL_NAMES = {
    "logistic",
    "tanh",
    "softmax",
    "cross-entropy",
    "normalized-momentum",
    "elu",
    "gelu",
    "gelu-tanh",
    "silu",
    "softplus",
    "sin",
    "cos",
    "exp",
    "adam",
    "adamw",
    "rmsprop",
    "adagrad",
}
BATCH = [Sample([0.5, -0.75], [1, 0]), Sample([-0.25, 1.5], [0, 1])]


def is_in_bound(number, expected):
    return abs(number.value - expected) <= number.radius < 1e-3


def is_in_interval(number, expected):
    return number.low - 1e-12 <= expected <= number.high + 1e-12 < number.low + 1e-3


# Each arithmetic, and a predicate that tests whether its number matches a float64 result.
ARITHMETICS = {
    "expressions": (ExpressionArithmetic(FLOAT64), lambda number, x: number.value == x),
    "exact": (EXACT, lambda number, x: type(number) is Fraction and abs(number - x) < 1e-12),
    "bounds": (BoundedArithmetic(FLOAT_FORMATS["float64"]), is_in_bound),
    "intervals": (IntervalArithmetic(PerOperationRounding(RoundingPrecision(10))), is_in_interval),
}


def build_case(kind, name):
    """Return the activation of each layer, and the rule."""
    if kind == "loss":
        output = "logistic" if LOSSES[name] == CROSS_ENTROPY else "linear"
        return ["relu", output], Rule(0.25, loss=LOSSES[name], is_online=False)
    if kind == "optimizer":
        return "linear", Rule(0.25, decay=0.125, optimizer=OPTIMIZERS[name](), is_online=False)
    if ACTIVATIONS[name].is_softmax:
        return ["relu", name], Rule(0.25, loss=CROSS_ENTROPY, is_online=False)
    return name, Rule(0.25, is_perceptron=ACTIVATIONS[name].is_threshold, is_online=False)


def train_weights(activation, rule, arithmetic):
    scheduler = create_scheduler(Network.layered([2, 3, 2], activation), rule, arithmetic)
    initial_state = capture_state(create_scheduler(scheduler.network.copy(), rule))
    restore_state(scheduler, initial_state)
    for _ in range(2):
        deque(scheduler.run_update(BATCH), maxlen=0)
    return [parameter.weight for parameter in scheduler.index.parameters]


CASES = [
    *(("activation", name) for name in ACTIVATIONS),
    *(("loss", name) for name in LOSSES),
    *(("optimizer", name) for name in OPTIMIZERS),
]


@pytest.mark.parametrize("arithmetic_name", ARITHMETICS)
@pytest.mark.parametrize(("kind", "name"), CASES)
def test_arithmetic_agrees_with_float64(kind, name, arithmetic_name):
    activation, rule = build_case(kind, name)
    arithmetic, is_match = ARITHMETICS[arithmetic_name]
    if rule.is_perceptron and isinstance(arithmetic, BoundedArithmetic):
        arithmetic = BoundedArithmetic(
            EXACT_FORMAT
        )  # otherwise sign(y − o) is uncertain where y = o
    expected = train_weights(activation, rule, FLOAT64)
    if arithmetic is EXACT and name in IRRATIONAL_NAMES:
        with pytest.raises(InputError, match="not rational"):
            train_weights(activation, rule, arithmetic)
    else:
        actual = train_weights(activation, rule, arithmetic)
        assert all(map(is_match, actual, expected, strict=True))


@pytest.mark.parametrize("arithmetic_name", ["expressions", "bounds", "intervals"])
def test_arithmetic_implements_every_formula_operation(arithmetic_name):
    arithmetic, is_match = ARITHMETICS[arithmetic_name]
    x, y = arithmetic.make_number(2.25), arithmetic.make_number(-0.5)
    assert is_match(arithmetic.sqrt(x), 1.5)
    assert is_match(arithmetic.exp(y), 0.6065306597126334)
    assert is_match(arithmetic.sign(y), -1)
    assert is_match(arithmetic.select_by_sign(y, x, y, y), 2.25)
    assert is_match(x / y, -4.5)
    assert is_match(1 / y, -2)


@pytest.mark.parametrize(
    ("name", "reference"),
    [("exp", mpmath.exp), ("logistic", mpmath.sigmoid), ("tanh", mpmath.tanh)],
)
def test_error_bound_includes_library_tolerance_around_true_value(name, reference):
    """The rounding error of neurosim's function must not reduce the program's tolerance."""
    float64 = FLOAT_FORMATS["float64"]
    arithmetic = BoundedArithmetic(float64)
    with mpmath.workprec(100):
        for x in (k / 37 for k in range(-300, 300)):
            o = arithmetic.apply_activation(ACTIVATIONS[name], arithmetic.make_bounded(x, 0.0))
            tolerance = float64.library_roundings * float64.roundoff * abs(reference(x))
            assert abs(o.value - reference(x)) + tolerance <= o.radius, x


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_pickled_activation_equals_the_original(name):
    assert pickle.loads(pickle.dumps(ACTIVATIONS[name])) == ACTIVATIONS[name]
