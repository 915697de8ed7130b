"""One-line descriptions of a scenario, and the labelled fields that print them."""

from collections import Counter
from collections.abc import Iterable

from rich.text import Text

from neurosim.cli.console import (
    DIM_STYLE,
    HEADING_STYLE,
    NOTE_STYLE,
    print_labeled_text,
    print_line,
    stderr_console,
)
from neurosim.core.activations import LINEAR
from neurosim.core.aggregations import SUM
from neurosim.core.layers import Convolution, MaxPooling, compute_shapes
from neurosim.core.network import Network
from neurosim.formatting import escape_control_characters, format_count
from neurosim.scenario.scenario import Scenario
from neurosim.sources.source import Dataset
from neurosim.tracing.formatter import format_number
from neurosim.training.weights import list_weights


def print_title(scenario: Scenario) -> None:
    header = scenario.header
    print_line(header.title or scenario.name, HEADING_STYLE)
    if header.source:
        print_line(header.source, DIM_STYLE)


def describe_network(network: Network) -> str:
    neurons, specs = network.computing_neurons, network.layer_specs
    pool_neurons = {
        u for k, spec in enumerate(specs) if isinstance(spec, MaxPooling) for u in network.layers[k]
    }
    activations = dict.fromkeys(
        u.activation.label for u in neurons if u not in pool_neurons or u.activation != LINEAR
    )
    neurons = [u for u in neurons if u not in pool_neurons]
    aggregations = Counter(u.aggregation.name for u in neurons if u.aggregation != SUM)
    sizes = ["×".join(map(str, shape)) for shape in compute_shapes(specs)]
    sizes += [str(len(layer)) for layer in network.layers[len(sizes) :]]
    shape = "-".join(sizes) if len(sizes) <= 8 else f"{len(sizes):,} layers of"
    weights = list_weights(network)
    frozen_count = sum(bool(weight.get("frozen")) for weight in weights)
    edge_count = network.graph.number_of_edges()
    betas = sorted({u.beta for u in neurons} - {1})
    parts = [
        f"{shape} {', '.join(activations)}",
        any(isinstance(spec, Convolution) for spec in specs) and "convolution",
        pool_neurons and "max pooling",
        *(format_count(count, f"{name} neuron") for name, count in aggregations.items()),
        betas and "β = " + ", ".join(map(format_number, betas[:4])),
        network.outputs[0].activation.fires_at_zero and "firing at ≥",
        network.context and format_count(len(network.context_units), "context unit"),
        format_count(len(weights), "weight")
        + (f" ({frozen_count:,} frozen)" if frozen_count else "")
        + (f" on {edge_count:,} edges" if edge_count > len(weights) else ""),
    ]
    return ", ".join(str(part) for part in parts if part)


def describe_training(scenario: Scenario) -> str:
    settings = scenario.settings
    if not scenario.is_training:
        return "none: the network is only evaluated"
    optimizer = settings.get_optimizer()
    custom_constants = optimizer.model_dump(exclude_defaults=True)
    constants = {key: getattr(settings, key) for key in ("rate", "momentum", "decay", "noise")}
    dropout = settings.dropout if isinstance(settings.dropout, list) else [settings.dropout]
    parts = [
        _describe_algorithm(scenario),
        *(f"{key} {format_number(value)}" for key, value in constants.items() if value),
        optimizer.name != "sgd" and optimizer.name,
        *(f"{key} {format_number(value)}" for key, value in custom_constants.items()),
        any(dropout) and "dropout " + "/".join(map(format_number, dropout)),
        scenario.dataset.samples.masks is not None and "explicit masks",
        settings.shuffle and "shuffled",
        settings.loss if settings.has_targets else "E is the output",
        *settings.variants,
    ]
    return ", ".join(str(part) for part in parts if part)


def _describe_algorithm(scenario: Scenario) -> str:
    settings = scenario.settings
    rule = settings.build_rule(scenario.scheduled_network)
    if rule.is_perceptron:
        return "perceptron rule"
    name = "backpropagation"
    if settings.bptt:
        steps = format_count(scenario.scheduled_network.step_count, "step")
        name += f" through time over {'whole sequences' if settings.bptt == 'all' else steps}"
    if rule.is_gradient_only:
        return f"{name} without an update"
    if settings.batch == 1:
        return f"online {name}" if rule.is_online else name
    return (
        f"full-batch {name}" if settings.batch == "all" else f"batches of {settings.batch}, {name}"
    )


def list_part_sizes(dataset: Dataset) -> list[str]:
    labels = {"training": "to train on", "validation": "to validate", "test": "to test"}
    return [f"{len(rows):,} {labels[part]}" for part, rows in dataset.parts.items()]


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        print_field("note", Text(escape_control_characters(note), NOTE_STYLE))


def print_notes_to_stderr(notes: Iterable[str]) -> None:
    """Print `notes` to standard error, for commands whose standard output is machine-readable."""
    for note in notes:
        stderr_console.print(
            Text.assemble(("note: ", NOTE_STYLE), escape_control_characters(note)), soft_wrap=True
        )


def print_field(label: str, text: str | Text) -> None:
    print_labeled_text(Text(f"{label:<10}", DIM_STYLE), Text.assemble(text))
