"""The allow-list of the fast path. Any unlisted feature runs on the object engine."""

from collections.abc import Iterator
from dataclasses import Field, fields, replace
from functools import cache, lru_cache
from importlib import import_module
from typing import Any

from neurosim.core.activations import (
    LINEAR,
    LOGISTIC,
    RELU,
    SIGN,
    SOFTMAX,
    STEP,
    TANH,
    Activation,
    make_fire_at_zero,
)
from neurosim.core.activations.modern import ELU, GELU, GELU_TANH, LEAKY_RELU, SILU, SOFTPLUS
from neurosim.core.aggregations import MAX, SUM
from neurosim.core.arithmetic import FLOAT64, Arithmetic
from neurosim.core.context import Context
from neurosim.core.losses import LOSSES as ALL_LOSSES
from neurosim.core.network import Network
from neurosim.core.neuron import Neuron
from neurosim.core.optimizers import (
    Adagrad,
    Adam,
    AdamW,
    DeltaBarDelta,
    GradientDescent,
    RMSprop,
    Rprop,
)
from neurosim.core.rule import Rule

# Each tuple is in the order of its enumeration in c/rule.h or c/optimizers.h.
ACTIVATIONS = (
    *(LOGISTIC, TANH, LINEAR, RELU, SOFTMAX, SIGN, STEP),
    *map(make_fire_at_zero, (SIGN, STEP)),
    *(LEAKY_RELU, ELU, GELU, GELU_TANH, SILU, SOFTPLUS),
)
LOSSES = tuple(
    ALL_LOSSES[name]
    for name in (
        "half-sse",
        "sse",
        "sse-half-step",
        "mse",
        "cross-entropy",
        "mae",
        "huber",
        "output",
    )
)
AGGREGATIONS = (SUM, MAX)
OPTIMIZERS = (GradientDescent, DeltaBarDelta, Adam, AdamW, RMSprop, Adagrad, Rprop)
VARIANTS = (
    *("batch-mean", "factor-2", "flat-spot", "decay-on-bias"),
    *("epsilon-before-correction", "epsilon-inside-root"),
)
COLUMNS = ("net", "o", "delta", "y", "sum", "weight", "previous")  # then the optimizer's state

# The fields that C reads. Any other field is supported only at its default.
KNOWN_FIELDS = {
    Rule: {
        *("rate", "momentum", "decay", "is_perceptron", "is_online", "dropout"),
        *("loss", "optimizer", "variants"),
    },
    Context: {"layer", "decay", "start", "forced"},
    Neuron: {"name", "activation", "beta", "aggregation", "net", "o", "delta", "y", "mask"},
}


@lru_cache
def find_activation_index(activation: Activation) -> int | None:
    """Return the index of `activation` in `ACTIVATIONS`, ignoring its parameter, or None."""
    for index, candidate in enumerate(ACTIVATIONS):
        has_parameter = candidate.parameter is not None and activation.parameter is not None
        if activation == (
            replace(candidate, parameter=activation.parameter) if has_parameter else candidate
        ):
            return index
    return None


def find_unsupported_features(
    network: Network, rule: Rule, arithmetic: Arithmetic
) -> Iterator[str]:
    """Yield each feature that the fast path does not support, as a clause after "because"."""
    if arithmetic is not FLOAT64:
        yield f'the arithmetic is {arithmetic.name}, and C has only arithmetic = "float64"'
    for u in network.computing_neurons:
        if find_activation_index(u.activation) is None:
            yield f"{u} has an activation written in Python, {u.activation.name!r}"
        if u.aggregation not in AGGREGATIONS:
            yield f"C does not implement {u}'s aggregation = {u.aggregation.name}"
    if rule.loss not in LOSSES:
        yield f"C does not implement loss = {rule.loss.name}"
    if type(rule.optimizer) not in OPTIMIZERS:
        yield f"C does not implement optimizer = {getattr(rule.optimizer, 'name', rule.optimizer)}"
    for record in filter(None, [*network.computing_neurons, rule, network.context]):
        for field in _list_unknown_fields(type(record)):  # type: ignore[arg-type]
            if (value := getattr(record, field.name)) != field.default:
                owner = f"{record}'s " if isinstance(record, Neuron) else ""
                yield f"C does not implement {owner}{field.name} = {value}"
    if not set(rule.variants) <= set(VARIANTS):
        yield f"C does not implement variants = {', '.join(rule.variants)}"
    if not is_extension_built():
        yield "the C extension is not built (reinstall neurosim where GCC or Clang is available)"


@cache
def _list_unknown_fields(record_class: Any) -> list[Field[Any]]:
    known_keys = next(
        names for base, names in KNOWN_FIELDS.items() if issubclass(record_class, base)
    )
    return [field for field in fields(record_class) if field.name not in known_keys]


@cache
def is_extension_built() -> bool:
    try:
        import_module("neurosim.engines.fast._kernels")
    except ImportError:
        return False
    return True
