"""The options of a check: the keywords of `check`, which are also the command's flags."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Set
from itertools import pairwise
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from neurosim.config import (
    ConfigModel,
    PositiveFloat,
    PositiveInt,
    Proportion,
    parse_config,
    require_key_of,
)
from neurosim.core.activations import get_activation
from neurosim.core.optimizers import OPTIMIZERS, Optimizer
from neurosim.errors import InputError, format_key, locate_errors, raise_if_errors
from neurosim.formatting import join_words
from neurosim.oracle.catalogue import ENTRIES_BY_ID
from neurosim.oracle.libraries import LIBRARIES
from neurosim.oracle.number_formats import get_format
from neurosim.oracle.support import (
    PROTOCOL_ACTIVATIONS,
    PROTOCOL_LOSSES,
    PROTOCOL_OPTIMIZERS,
    format_short_label,
)

FEATURES = ("deep", "batch", "momentum", "decay", "beta", "graph", "perceptron", "large-logits")
THRESHOLD_ACTIVATIONS = ("sign", "step")
HIDDEN_ACTIVATIONS = tuple(
    name for name in PROTOCOL_ACTIVATIONS if name not in ("softmax", *THRESHOLD_ACTIVATIONS)
)
MAX_WEIGHTS = 50_000
SCENARIO_DEFINED_KEYS = ("hidden", "output", "features", "layers", "loss", "optimizer")


def _join_items(value: Any, item_type: type, description: str) -> str:
    """Return a string unchanged, and a collection of `item_type` joined with commas."""
    if isinstance(value, str):
        return value
    is_collection = isinstance(value, Collection) and not isinstance(value, bytes | Mapping)
    if not (is_collection and all(isinstance(item, item_type) for item in value)):
        raise ValueError(f"expected a string or a list of {description}, got {value!r:.40}")
    return ",".join(map(str, value))


def _require_items(validate_item: Callable[[str], str]) -> BeforeValidator:
    """Return a validator for a list or a comma-separated string. It removes duplicates."""

    def validate_items(value: object) -> tuple[str, ...]:
        items = _join_items(value, str, "strings").replace(",", " ").split()
        return tuple(dict.fromkeys(map(validate_item, items)))

    return BeforeValidator(validate_items)


def _require_activations_of(names: Collection[str], description: str) -> BeforeValidator:
    """Return a validator for labels such as `tanh` and `leaky-relu:0.1`."""

    def normalize_label(label: str) -> str:
        require_key_of(names, description)(label.partition(":")[0])
        try:
            return format_short_label(get_activation(label))
        except InputError as error:
            raise ValueError(str(error).removeprefix("activation: ")) from None

    return _require_items(normalize_label)


def split_optimizer_label(label: str) -> tuple[str, dict[str, float]]:
    """Return the name and the constants in a label such as `adam:beta2=0.99,epsilon=1e-7`."""
    name, _, assignments = label.partition(":")
    constants = {}
    for assignment in assignments.replace(",", " ").split():
        key, _, value = assignment.partition("=")
        try:
            constants[key] = float(value)
        except ValueError:
            raise ValueError(
                f"expected constant=number, as in adam:beta2=0.99, got {assignment!r:.40}"
            ) from None
    return require_key_of(PROTOCOL_OPTIMIZERS, "an optimizer of the protocol")(name), constants


def format_optimizer_label(name: str, constants: Mapping[str, float]) -> str:
    assignments = ",".join(f"{key}={value!r}" for key, value in constants.items())
    return f"{name}:{assignments}" if assignments else name


def _normalize_optimizer_label(label: str) -> str:
    return format_optimizer_label(*split_optimizer_label(label))


def _parse_layer_sizes(value: object) -> tuple[int, ...]:
    text = _join_items(value, Integral, "integers")
    is_valid = re.fullmatch(r"([1-9][0-9]{0,8}([-,x ]+[1-9][0-9]{0,8})+)?", text)
    if not is_valid or isinstance(value, Set):
        raise ValueError(f"expected a sequence of layer sizes, as in 2-3-1, got {value!r:.40}")
    return tuple(map(int, re.findall("[0-9]+", text)))


VariantIds = Annotated[
    tuple[str, ...], _require_items(require_key_of(ENTRIES_BY_ID, "a variant of the protocol"))
]


class CheckOptions(ConfigModel):
    """The validated keywords. By default `hidden` is logistic, and `output` equals `hidden`."""

    hidden: Annotated[
        tuple[str, ...], _require_activations_of(HIDDEN_ACTIVATIONS, "a hidden activation")
    ] = ()
    output: Annotated[
        tuple[str, ...],
        _require_activations_of(PROTOCOL_ACTIVATIONS, "an activation of the protocol"),
    ] = ()
    features: Annotated[tuple[str, ...], _require_items(require_key_of(FEATURES, "a feature"))] = ()
    layers: Annotated[tuple[int, ...], BeforeValidator(_parse_layer_sizes)] = ()
    scenario: str | Path | None = Field(None, description="a scenario's name or path")
    bias: Literal["each", "shared", "none"] = "each"
    loss: (
        Annotated[str, AfterValidator(require_key_of(PROTOCOL_LOSSES, "a loss of the protocol"))]
        | None
    ) = None
    optimizer: Annotated[str, AfterValidator(_normalize_optimizer_label)] | None = None
    allow: VariantIds = ()
    require: VariantIds = ()
    like: Annotated[str, AfterValidator(require_key_of(LIBRARIES, "a library"))] | None = None
    precision: Annotated[str, AfterValidator(lambda name: get_format(name).name)] | None = None
    activation_error: Proportion = 0.0
    format: Literal["text", "json"] = "text"
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 1
    timeout: PositiveFloat = 10.0  # seconds for each probe
    time_limit: PositiveFloat | None = None  # seconds for all probes
    persistent: bool = False  # whether one process answers all probes
    jobs: PositiveInt | None = None  # probes in parallel; by default one for each core

    @classmethod
    def from_keywords(cls, **keywords: Any) -> CheckOptions:
        """Return the validated options, or raise InputError. None selects a key's default."""
        table = {
            key: Path(value) if isinstance(value, PathLike) else value
            for key, value in keywords.items()
            if value is not None or key not in cls.model_fields
        }
        try:
            options = parse_config(cls, table)
        except InputError as error:
            raise InputError(*map(_format_leading_key, error.faults)) from None
        check_weight_count(
            sum((m + 1) * n for m, n in pairwise(options.layers)), format_key("layers")
        )
        raise_if_errors(options._find_conflicts())
        options.get_optimizer()  # validates its constants
        return options

    @property
    def precisions(self) -> list[str]:
        return [self.precision] if self.precision else ["float64", "float32"]

    @property
    def hidden_labels(self) -> tuple[str, ...]:
        return self.hidden or ("logistic",)

    @property
    def differentiable_outputs(self) -> tuple[str, ...]:
        return tuple(label for label in self.output if label not in THRESHOLD_ACTIVATIONS)

    @property
    def threshold_outputs(self) -> tuple[str, ...]:
        return tuple(label for label in self.output if label in THRESHOLD_ACTIVATIONS)

    @property
    def tested_features(self) -> set[str]:
        """`features`, with those that `require` and `optimizer` imply or exclude."""
        features = {*self.features, *(ENTRIES_BY_ID[id].requirement for id in self.require)}
        if self.optimizer_name == "adamw":
            features.add("decay")
        if self.optimizer_name != "sgd":
            features.discard("momentum")
        if self.format != "json":
            features.discard("graph")
        return features.intersection(FEATURES)

    def with_keywords(self, **keywords: Any) -> CheckOptions:
        return self.from_keywords(**dict(self) | keywords)

    @property
    def optimizer_name(self) -> str:
        return (self.optimizer or "sgd").partition(":")[0]

    def get_optimizer(self) -> Optimizer:
        """Return the optimizer. Declared constants override the defaults of `like`."""
        name, constants = split_optimizer_label(self.optimizer or "sgd")
        defaults = LIBRARIES[self.like].optimizers[name].constants if self.like else {}
        with locate_errors(format_key("optimizer")):
            return parse_config(OPTIMIZERS[name], {**defaults, **constants})

    def _find_conflicts(self) -> Iterator[str]:
        if self.like and self.optimizer_name not in (names := LIBRARIES[self.like].optimizers):
            key, like = format_key("optimizer"), format_key("like", self.like)
            yield f"{key}: {like} supports {', '.join(names)}, got {self.optimizer!r}"
        if self.scenario:
            scenario = format_key("scenario")
            for key in (format_key(key) for key in SCENARIO_DEFINED_KEYS if getattr(self, key)):
                yield f"{key}: is defined by the scenario; omit either {key} or {scenario}"
            if self.bias == "none":
                bias = format_key("bias")
                yield f"{bias}: 'none' conflicts with {scenario}; use a scenario without biases"
        if "graph" in self.features and self.format != "json":
            json_format = format_key("format", "json")
            yield f"{format_key('features')}: the feature 'graph' requires {json_format}"
        layers = format_key("layers")
        if self.layers and "softmax" in self.output and self.layers[-1] < 2:
            yield f"{layers}: softmax requires at least 2 outputs, got {self.layers[-1]}"
        if len(self.layers) > 2 and self.threshold_outputs:
            yield f"{layers}: a perceptron requires 2 sizes, as in 2-1, got {len(self.layers)}"
        outputs = self.differentiable_outputs if self.output else self.hidden
        invalid_labels = sorted(set(outputs) - {"logistic", "softmax", "linear"})
        if self.loss == "cross-entropy" and invalid_labels:
            yield (
                f"{format_key('output')}: {format_key('loss', self.loss)} requires logistic or"
                f" softmax, not {join_words(invalid_labels, 'or')}"
            )


def _format_leading_key(message: str) -> str:
    key, separator, cause = message.partition(":")
    return format_key(key) + separator + cause


def format_keywords(keywords: Mapping[str, Any]) -> str:
    """Return keywords of `check` formatted as command-line flags or as Python arguments."""
    items = [
        format_key(key, ",".join(value) if isinstance(value, tuple) else value)
        for key, value in keywords.items()
    ]
    return (" " if items[0].startswith("--") else ", ").join(items)


def check_weight_count(weight_count: int, location: str) -> None:
    if weight_count > MAX_WEIGHTS:
        raise InputError(
            f"{location}: {weight_count:,} weights exceed the limit of {MAX_WEIGHTS:,};"
            " check the program on a smaller network, which also gives tighter bounds"
        )
