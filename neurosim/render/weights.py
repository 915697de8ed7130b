"""A network's weights as terminal text: kernels, and the weights into each other neuron."""

import math
from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np
from rich.text import Text

from neurosim.core.arithmetic import Number
from neurosim.core.layers import Convolution
from neurosim.core.matrices import name_kernel_weight, read_kernel
from neurosim.core.network import Network
from neurosim.core.neuron import Neuron
from neurosim.data.samples import Rows

MAX_KERNEL_ROWS = 16  # for each convolution
MAX_WEIGHT_ROWS, MAX_WEIGHTS_PER_ROW = 40, 12

type WeightFormatter = Callable[[Number], str]


def render_network_weights(
    network: Network,
    format_weight: WeightFormatter,
    truncation_hint: str,
    shows_names: bool = False,
) -> Iterator[Text]:
    """Yield the weight lines of `network`: each kernel once, then a row per dense neuron."""
    for name, lines in format_kernels(network, format_weight).items():
        yield from map(Text, islice(lines, MAX_KERNEL_ROWS))
        if (omitted_count := len(lines) - MAX_KERNEL_ROWS) > 0:
            yield Text(f"  … and {omitted_count:,} more of {name}; {truncation_hint}", "dim")
    dense_layers = network.layers[max(1, sum(map(bool, network.layer_specs))) :]
    if neurons := [v for layer in dense_layers for v in layer]:
        yield from render_incoming_weights(
            network, neurons, format_weight, truncation_hint, shows_names
        )


def render_incoming_weights(
    network: Network,
    neurons: list[Neuron],
    format_weight: WeightFormatter,
    truncation_hint: str,
    shows_names: bool = False,
) -> Iterator[Text]:
    """Yield a row for each of `neurons`, then `truncation_hint` if any rows are omitted.

    A parameter's name follows its value, as in `0.5 (w)`, if it is shared or `shows_names` is set.
    """
    rows: dict[Neuron, list[Text]] = {v: [] for v in neurons[:MAX_WEIGHT_ROWS]}
    max_count = MAX_WEIGHTS_PER_ROW if neurons[1:] else math.inf
    for u, v, edge in network.iterate_edges():
        if v in rows and len(rows[v]) < max_count:
            edges = network.named_parameters.get(edge.get("parameter", ""), [])
            suffix = f" ({edge['parameter']})" if edges[1:] or (edges and shows_names) else ""
            rows[v].append(Text.assemble((f"  {u} ", "dim"), format_weight(edge["weight"]), suffix))
    name_width = max(len(v.name) for v in rows)
    for v, cells in rows.items():
        ellipsis = "  …" * (len(network.graph.pred[v]) > max_count)
        yield Text.assemble(f"  {v.name:<{name_width}} ←", *cells, ellipsis)
    if omitted_count := len(neurons) - len(rows):
        yield Text(f"  … and {omitted_count:,} more neurons; {truncation_hint}", "dim")


def read_convolutions(network: Network) -> dict[int, tuple[Rows, Rows]]:
    """Return the kernels [out][in][row][column] and the biases of each convolution, by layer."""
    layers = [k for k, spec in enumerate(network.layer_specs) if isinstance(spec, Convolution)]
    return {layer: read_kernel(network, layer) for layer in layers}


def format_kernels(network: Network, format_weight: WeightFormatter) -> dict[str, list[str]]:
    """Return one line per [out,in] kernel, keyed by the convolution's name, such as K1."""
    kernels: dict[str, list[str]] = {}
    for layer, (weights, biases) in read_convolutions(network).items():
        lines = kernels[f"K{layer}"] = []
        for target, source in np.ndindex(weights.shape[:2]):
            rows = ("  ".join(map(format_weight, row)) for row in weights[target, source])
            line = f"  {name_kernel_weight(layer, (target, source))} = [{'; '.join(rows)}]"
            if not source and network.has_parameter(name := name_kernel_weight(layer, [target])):
                line += f"  {name} = {format_weight(biases[target])}"
            lines.append(line)
    return kernels
