"""The scenario that `train` builds for a table: the user's keys, completed with defaults."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from neurosim.config import parse_config
from neurosim.core.activations import Activation
from neurosim.core.activations.registry import SYNONYMS
from neurosim.core.optimizers import Optimizer
from neurosim.errors import InputError
from neurosim.scenario.document import Document, apply_overrides
from neurosim.scenario.network import (
    NetworkConfig,
    expand_network_file,
    list_hidden_tables,
    to_layer_sizes,
)
from neurosim.scenario.scenario import Scenario, build_scenario
from neurosim.sources.tabular.problem import TableProblem
from neurosim.sources.tabular.source import TableSource
from neurosim.training.settings import Settings

LARGE_ROW_COUNT = 10_000  # the threshold for a wider hidden layer and mini-batches
HIDDEN_SIZE, LARGE_HIDDEN_SIZE = 64, 96
MIN_RELU_LAYER_SIZE = 16
RARE_CLASS_FRACTION = 0.05
MIN_ROWS_FOR_TEST, MIN_ROWS_FOR_VALIDATION = 10, 32
VALIDATION_FRACTION = 0.15
# An activation with a smaller derivative needs larger weights and steps.
INIT_GAINS = {"tanh": 1.5, "logistic": 3.0}
RATE_GAINS = {"tanh": 2.0, "logistic": 4.0}
ADAPTIVE_BATCH_SIZE = 16
OUTPUT_ACTIVATIONS = ("logistic", "tanh", "linear", "sign", "step")  # valid in every layer


def build_table_scenario(file: str | Path, overrides: Mapping[str, Any] | None = None) -> Scenario:
    """Return a scenario for the table `file`. `overrides` are as in {"data.target": 1}."""
    return build_scenario(build_table_document(file, overrides or {}), Path(file))


def build_table_document(file: str | Path, overrides: Mapping[str, Any]) -> Document:
    """Return the scenario document for `file`, with paths relative to its directory."""
    path = Path(file)
    data = {"file": path.name or str(path.absolute()), "inference_version": 2}
    base_document = {"title": path.name, "network": {}, "data": data, "training": {}}
    document = apply_overrides(base_document, overrides)
    source = parse_config(TableSource, document["data"], "data")
    problem = source.load_problem(path.parent)
    settings = parse_config(Settings, _add_defaults(document["training"], rate=0.0), "training")
    if not settings.has_targets:
        raise InputError('training.loss: "output" ignores the table\'s targets; use another loss')
    network = document["network"]
    expanded_keys = expand_network_file(network, path.parent)
    data = _add_defaults(document["data"], **_choose_split_fractions(problem, source, settings))
    if expanded_keys is network:
        network = expanded_keys = _complete_network(network, problem, source, settings)
    else:
        data = _add_defaults(data, scale="none")
    source = parse_config(TableSource, data, "data")
    config = parse_config(NetworkConfig, expanded_keys)
    training = _complete_training(document["training"], config, problem, source, settings)
    return document | {"network": network, "data": data, "training": training}


def _add_defaults(keys: Any, **defaults: Any) -> Any:
    """Return `keys` merged over `defaults`, or unchanged if `keys` is not a dict."""
    return {**defaults, **keys} if isinstance(keys, dict) else keys


def _choose_split_fractions(
    problem: TableProblem, source: TableSource, settings: Settings
) -> dict[str, float]:
    fractions = {"test": 0.0} if len(problem) < MIN_ROWS_FOR_TEST else {}
    if len(problem) * (1 - source.test) >= MIN_ROWS_FOR_VALIDATION or settings.patience:
        fractions["validation"] = VALIDATION_FRACTION
    return fractions


def _complete_network(
    keys: Any, problem: TableProblem, source: TableSource, settings: Settings
) -> dict[str, Any]:
    activation = "sign" if settings.rule == "perceptron" else ""
    config = parse_config(NetworkConfig, _add_defaults(keys, activation=activation), "network")
    network = dict(keys)
    if config.hidden is None and not config.layers:
        is_threshold = config.output_activation.is_threshold
        network["hidden"] = 0 if is_threshold else _choose_hidden_size(problem)
    sizes = _get_hidden_sizes(config.model_copy(update={"hidden": network.get("hidden")}))
    network["activation"] = names = _choose_activations(config, sizes, problem, settings)
    if not config.has_weights and names:
        init = choose_init_range(names[0], sizes, estimate_squared_norm(problem, source))
        network.setdefault("init", "he" if list_hidden_tables(config.layers) else init)
    return network


def _choose_activations(
    config: NetworkConfig, sizes: list[int], problem: TableProblem, settings: Settings
) -> list[str]:
    """Return the activation of each layer after the inputs, for hidden layers of `sizes`."""
    # Dead ReLUs disable a narrow layer, and an autoencoder's code requires a bounded range.
    is_wide = min(sizes, default=0) >= MIN_RELU_LAYER_SIZE
    hidden_name = "relu" if is_wide and problem.task != "autoassociation" else "tanh"
    tables = list_hidden_tables(config.layers)
    output_name = _choose_output_activation(problem, settings, has_convolution=bool(tables))
    match config.activation:  # neither a rectifier nor softmax is suitable for all layers
        case "" | "softmax" as name:
            names = [hidden_name, name or output_name]
        case str(name):
            names = [name, name if SYNONYMS.get(name, name) in OUTPUT_ACTIVATIONS else output_name]
        case layer_names:
            names = layer_names
    names = [SYNONYMS.get(name, name) for name in names]
    if len(names) != 2:
        return names
    hidden_name, output_name = names
    table_activations = ["linear" if "max_pool" in table else hidden_name for table in tables]
    return [*table_activations, *[hidden_name] * (len(sizes) - len(tables)), output_name]


def _choose_hidden_size(problem: TableProblem) -> int:
    if problem.task == "autoassociation":
        return max(1, sum(each.width for each in problem.inputs) // 4)
    return HIDDEN_SIZE if len(problem) < LARGE_ROW_COUNT else LARGE_HIDDEN_SIZE


def _get_hidden_sizes(config: NetworkConfig) -> list[int]:
    sizes = [config.get_layer_size(k) or 0 for k in range(1, len(config.layers or ()) - 1)]
    if config.hidden is None:
        return sizes
    return sizes[: len(list_hidden_tables(config.layers))] + to_layer_sizes(config.hidden)


def _choose_output_activation(
    problem: TableProblem, settings: Settings, has_convolution: bool
) -> str:
    if problem.task != "classification":
        return "linear"
    target, *other_targets = problem.targets
    if settings.loss == "cross-entropy":
        return "logistic" if other_targets or len(target.labels) == 2 else "softmax"
    # ±1 outputs saturate, and then learn a rare class or a fine decision boundary slowly.
    is_tanh_slow = _compute_class_balance(problem) < 1 or len(problem) >= LARGE_ROW_COUNT
    is_tanh_slow |= has_convolution  # pooled activations saturate tanh outputs at initialization
    return "softmax" if is_tanh_slow and not other_targets and not settings.loss else "tanh"


def estimate_squared_norm(problem: TableProblem, source: TableSource) -> float:
    """Estimate the mean Σx² of a row of scaled inputs."""
    if source.scale in ("standard", "range"):
        return len(problem.inputs)
    divisor = source.scale if isinstance(source.scale, float) else 1.0
    sizes = [1 if labels else np.nanmax(abs(x)) / divisor / 2 for _, x, labels in problem.inputs]
    return float(np.clip(math.hypot(*sizes), 1, 1e100)) ** 2


def choose_init_range(activation: str, sizes: list[int], squared_norm: float) -> float:
    """Return the `network.init` that keeps each net near 1, for hidden layers of `sizes`."""
    if len(sizes) > 1:
        gain = max(1.7, INIT_GAINS.get(activation, 0))
        return _round_to_two_digits(gain / math.sqrt(max(squared_norm, *sizes)))
    gain = INIT_GAINS.get(activation if sizes else "", 0.5)
    return _round_to_two_digits(gain / math.sqrt(squared_norm))


def _complete_training(
    keys: dict[str, Any],
    config: NetworkConfig,
    problem: TableProblem,
    source: TableSource,
    settings: Settings,
) -> dict[str, Any]:
    output, optimizer = config.output_activation, settings.get_optimizer()
    squared_norm = estimate_squared_norm(problem, source)
    defaults: dict[str, Any] = {"shuffle": True}
    if output.is_threshold:
        defaults["rule"] = "perceptron"
    if output.name == "logistic" and problem.task == "classification":
        defaults["loss"] = "cross-entropy"
    if batch_setting := _choose_batch(optimizer, output, problem, squared_norm):
        defaults["batch"] = batch_setting
    settings = parse_config(Settings, {"rate": 0.0, **defaults, **keys})
    row_count = len(problem) * (1 - source.test) * (1 - source.validation)
    batch_size = row_count if settings.batch == "all" else min(row_count, settings.batch)
    defaults |= _choose_stopping(problem, source, row_count / batch_size)
    if settings.rule == "perceptron":
        return {"rate": 0.1, **defaults, **keys}
    if _is_large_classification(problem):
        decay = min(0.0005, 20 / row_count) * _compute_class_balance(problem)
        defaults["decay"] = _round_to_two_digits(decay * batch_size)
    elif len(problem) < LARGE_ROW_COUNT:
        defaults["decay"] = _round_to_two_digits(min(0.001, 2 / row_count) * batch_size)
    rate = _choose_rate(config, problem, squared_norm, batch_size) * (1 - settings.momentum)
    rate = optimizer.default_rate or _round_to_two_digits(rate)
    training = {"rate": rate, **defaults, **keys}
    if constants := optimizer.choose_constants(training["rate"]):
        key = settings.optimizer_key
        table = {"name": keys[key]} if isinstance(keys[key], str) else keys[key]
        defaults_by_name = {name: _round_to_two_digits(value) for name, value in constants.items()}
        training[key] = _add_defaults(table, **defaults_by_name)
    return training


def _choose_batch(
    optimizer: Optimizer, output: Activation, problem: TableProblem, squared_norm: float
) -> int | str | None:
    """Return the default of `training.batch`, or None for online learning."""
    if "rate" in optimizer.state:  # adapting a rate for each weight needs a noise-free gradient
        return "all"
    if optimizer.default_rate:
        return ADAPTIVE_BATCH_SIZE
    if _is_large_classification(problem) and not output.is_threshold:
        # The largest batch size whose summed step does not overshoot, to amortize the update cost.
        return int(np.clip(1000 / squared_norm, 4, 32))
    return None


def _is_large_classification(problem: TableProblem) -> bool:
    """Return whether `problem` needs long training, regularized by weight decay."""
    return problem.task == "classification" and len(problem) >= LARGE_ROW_COUNT


def _choose_stopping(
    problem: TableProblem, source: TableSource, updates_per_epoch: float
) -> dict[str, Any]:
    def count_epochs(update_count: int, minimum: int, maximum: int) -> int:
        return int(np.clip(update_count / updates_per_epoch, minimum, maximum))

    if not source.validation:
        return {"epochs": count_epochs(100_000, 20, 5000)}
    min_gain = 0.00001
    if problem.task == "classification":  # E of separable classes decreases indefinitely
        min_gain = _round_to_two_digits(0.001 * _compute_class_balance(problem))
    return {
        "patience": count_epochs(15_000 if _is_large_classification(problem) else 30_000, 8, 200),
        "min_gain": min_gain,
        "epochs": count_epochs(2_000_000, 200, 2000),
    }


def _compute_class_balance(problem: TableProblem) -> float:
    """Return the rarest class's frequency divided by `RARE_CLASS_FRACTION`, capped at 1."""
    counts = (np.unique(each.values, return_counts=True)[1] for each in problem.targets)
    return min(1, float(min(map(min, counts)) / len(problem)) / RARE_CLASS_FRACTION)


def _choose_rate(
    config: NetworkConfig, problem: TableProblem, squared_norm: float, batch_size: float
) -> float:
    """Return a learning rate that decreases with the row count, curvature and `batch_size`."""
    sizes, first_activation = _get_hidden_sizes(config), next(iter(config.activation), "")
    ratio = min(1, 3000 / len(problem))
    rate = 0.005 * (max(0.2, ratio**0.5) if _is_large_classification(problem) else ratio**0.25)
    curvature = max(squared_norm, *(size / 8 for size in sizes), 1)
    rate = min(rate, 0.25 / curvature, min(0.1, 1 / curvature) / batch_size)
    if problem.task != "classification":
        rate *= RATE_GAINS.get(config.output_activation.name, 1) ** 2
    return rate * RATE_GAINS.get(first_activation if sizes else "", 1)


def _round_to_two_digits(value: float) -> float:
    return float(f"{value:.2g}")
