"""The cases of compare_with_pytorch.py, generated from the registries where possible."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import pytorch_counterparts as counterparts

from neurosim import Context
from neurosim.core.activations import ACTIVATIONS
from neurosim.core.losses import LOSSES
from neurosim.core.optimizers import OPTIMIZERS

EPOCHS, UPDATES_PER_EPOCH = 2, 10
DIFFERENTIABLE_ACTIVATIONS = {name: a for name, a in ACTIVATIONS.items() if not a.is_threshold}


@dataclass(frozen=True)
class Case:
    """The fields from `layers` to `sequences` are keywords of `Network.layered` and `train`."""

    name: str
    layers: list = field(default_factory=lambda: [3, 5, 4, 3])
    activations: list[str] = field(default_factory=lambda: ["tanh", "logistic", "linear"])
    context: Context | None = None
    loss: str = "half-sse"
    optimizer: str = "sgd"
    rate: float = 0.02
    momentum: float = 0
    decay: float = 0
    batch: int = 3
    dropout: list[float] = field(default_factory=list)
    variants: tuple[str, ...] = ()
    bptt: int | str | None = None
    sequences: list[int] | None = None
    constants: tuple[dict, dict] = ({}, {})  # the optimizer's, for neurosim and for PyTorch
    has_zero_first_layer: bool = False  # so that the first update evaluates φ′ at exactly 0


def find_missing_counterparts() -> Iterator[str]:
    """Yield each entry of neurosim's registries that has no counterpart."""
    configurable_names = [name for name, optimizer in OPTIMIZERS.items() if optimizer.model_fields]
    for table, names in {
        "OPTIMIZERS": OPTIMIZERS,
        "CUSTOM_CONSTANTS": configurable_names,
        "ACTIVATIONS": DIFFERENTIABLE_ACTIVATIONS,
        "LOSSES": LOSSES,
    }.items():
        for name in names:
            if name not in getattr(counterparts, table):
                yield f"{name!r} is missing from {table} in pytorch_counterparts.py"


def generate_cases() -> Iterator[Case]:
    yield from generate_optimizer_cases()
    yield from generate_activation_cases()
    yield from generate_loss_cases()
    yield from generate_dropout_cases()
    yield from generate_convolution_cases()
    yield from generate_bptt_cases()


def generate_optimizer_cases() -> Iterator[Case]:
    for name, optimizer in OPTIMIZERS.items():
        yield Case(f"optimizer {name}", optimizer=name)
        yield Case(f"optimizer {name}, decay", optimizer=name, decay=0.1)
        yield Case(
            f"optimizer {name}, decay, decay-on-bias, batch-mean",
            optimizer=name,
            decay=0.1,
            variants=("decay-on-bias", "batch-mean"),
        )
        if optimizer.model_fields:
            constants = counterparts.CUSTOM_CONSTANTS[name]
            yield Case(f"optimizer {name}, custom constants", optimizer=name, constants=constants)
    for mode, batch_size in ("online", 1), ("batches", 3):
        yield Case(
            f"optimizer sgd, momentum, decay, {mode}", momentum=0.9, decay=0.1, batch=batch_size
        )
    yield Case("optimizer sgd, nesterov", momentum=0.9, variants=("nesterov",))


def generate_activation_cases() -> Iterator[Case]:
    for name, activation in DIFFERENTIABLE_ACTIVATIONS.items():
        if activation.is_softmax:
            yield Case(f"activation {name}", [3, 5, 3], ["tanh", name], loss="cross-entropy")
            continue
        for label in [name] if activation.parameter is None else [name, f"{name}:0.3"]:
            yield Case(f"activation {label}", [3, 5, 3], [label, label], rate=0.005)
    for label in "relu", "leaky-relu", "elu:0.3":
        name = f"activation {label}, net = 0"
        yield Case(name, [3, 5, 3], [label, "linear"], has_zero_first_layer=True)


def generate_loss_cases() -> Iterator[Case]:
    for name, loss in LOSSES.items():
        for output in "linear", "logistic":
            if not any(loss.find_errors({ACTIVATIONS[output]})):
                yield Case(f"loss {name}, {output}", [3, 5, 3], ["tanh", output], loss=name)


def generate_dropout_cases() -> Iterator[Case]:
    yield Case("dropout, online", dropout=[0.3, 0.3], batch=1)
    yield Case("dropout, one layer of two", dropout=[0, 0.5])
    yield Case("dropout, adam", dropout=[0.2, 0.5], optimizer="adam")


def generate_convolution_cases() -> Iterator[Case]:
    image, pooling = {"shape": [2, 7, 6]}, {"max_pool": [2, 2]}
    kernel = {"convolution": [3, 2], "channels": 3}
    for name, options in {
        "plain": {},
        "stride 2": {"stride": 2},
        "padding 1": {"padding": 1},
        "stride 2, padding 1": {"stride": 2, "padding": 1},
    }.items():
        layers = [image, kernel | options, pooling, 3]
        activations = ["tanh", "linear", "linear"]
        yield Case(f"convolution {name}, pooling", layers, activations, batch=2)
    yield Case("convolution as the output layer", [image, kernel], ["tanh"], batch=1, rate=0.005)
    yield Case(
        "convolution twice, pooling twice, dropout, adamw",
        [image, kernel | {"padding": 1}, pooling, kernel | {"padding": 1}, {"max_pool": [3, 2]}, 3],
        ["relu", "linear", "relu", "linear", "softmax"],
        loss="cross-entropy",
        optimizer="adamw",
        decay=0.1,
        dropout=[0, 0.25, 0, 0],
    )


def generate_bptt_cases() -> Iterator[Case]:
    uneven_lengths = [4, 1, 7, 3, 2, 6, 5, 1, 3, 8]
    windows = {  # each gives `UPDATES_PER_EPOCH` batches of windows
        "whole": {"bptt": "all", "sequences": [4] * 10, "batch": 1},
        "whole, uneven": {"bptt": "all", "sequences": uneven_lengths, "batch": 1},
        "whole, uneven, batches": {"bptt": "all", "sequences": uneven_lengths * 2, "batch": 2},
        "1 step": {"bptt": 1, "sequences": [6, 4], "batch": 1},
        "3 steps": {"bptt": 3, "sequences": [30], "batch": 1},
        "3 steps, uneven": {"bptt": 3, "sequences": [7, 1, 11, 5], "batch": 1},
        "3 steps, uneven, batches": {"bptt": 3, "sequences": [7, 1, 11, 5] * 2, "batch": 2},
    }
    defaults = {"layers": [2, 4, 3], "activations": ["tanh", "linear"], "context": Context()}
    for name, window in windows.items():
        yield Case(f"bptt nn.RNN, {name}", **defaults, **window)
    for name, options in {
        "nn.RNN relu, softmax, adam": {
            "activations": ["relu", "softmax"],
            "context": Context(start=0),
            "loss": "cross-entropy",
            "optimizer": "adam",
        },
        "nn.RNN, mse, momentum, decay": {"loss": "mse", "momentum": 0.9, "decay": 0.1},
        "nn.RNN, dropout": {"dropout": [0.25]},
        "Elman, context decay": {"context": Context(decay=0.5)},
        "Jordan": {"context": Context(-1)},
        "Jordan, dropout": {"context": Context(-1), "dropout": [0.25]},
        "Jordan, context decay": {"context": Context(-1, decay=0.5)},
    }.items():
        for window in "whole, uneven", "3 steps, uneven":
            yield Case(f"bptt {name}, {window}", **defaults | options, **windows[window])
