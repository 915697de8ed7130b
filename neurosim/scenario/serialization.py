"""Serializes a network as the keys of [network] that reproduce it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Any

from neurosim.core.activations import ACTIVATIONS, get_activation, make_fire_at_zero
from neurosim.core.aggregations import AGGREGATIONS, MAX, SUM
from neurosim.core.context import Context
from neurosim.core.layers import LayerSpec, MaxPooling
from neurosim.core.matrices import list_pooling_constants
from neurosim.core.network import Network
from neurosim.core.neuron import Neuron
from neurosim.decimals import LongDecimal
from neurosim.errors import InputError
from neurosim.scenario.scenario import Scenario
from neurosim.scenario.weights import extract_matrices, parse_weight, serialize_weight


def serialize_scenario(scenario: Scenario, keeps_aliases: bool) -> dict[str, Any]:
    """Return the document of `scenario` with explicit weights and samples."""
    network = scenario.network if keeps_aliases else _remove_aliases(scenario.network)
    samples = scenario.dataset.samples
    data = scenario.document["data"] | {"inputs": samples.inputs, "targets": samples.targets}
    return scenario.document | {"network": serialize_network(network), "data": data}


def _remove_aliases(network: Network) -> Network:
    """Return a copy of `network` without the parameter names that only one edge uses."""
    if network.layer_specs or not network.named_parameters:
        return network
    clone = network.copy()
    for edges in network.named_parameters.values():
        if len(edges) == 1:
            del clone.get_edge(*map(str, edges[0]))["parameter"]
    return clone


def serialize_network(network: Network) -> dict[str, Any]:
    """Return the keys of [network] that reproduce `network` exactly."""
    matrices = extract_matrices(network, serialize_weight) if network.layer_specs else None
    layers: list[Any] = [[u.name for u in layer] for layer in [network.inputs, *network.layers[1:]]]
    specs = network.layer_specs if matrices else network.layer_specs[:1]
    for index, spec in enumerate(specs):
        layers[index] = spec.model_dump(exclude_defaults=True) if spec else layers[index]
    table = {"layers": layers, **_serialize_neurons(network, specs)}
    pool_constants = list_pooling_constants(network) if matrices else []
    if entries := [entry for entry in _list_frozen_entries(network) if entry not in pool_constants]:
        table["frozen"] = entries
    if network.context:
        table["context"] = _serialize_context(network.context, len(network.layers))
    return table | ({"matrices": matrices} if matrices else _serialize_edges(network))


def _serialize_neurons(network: Network, specs: Sequence[LayerSpec]) -> dict[str, Any]:
    """Return per-layer keys from each layer's first neuron, with overrides under `neurons`."""
    fires_at_zero = any(u.activation.fires_at_zero for u in network.computing_neurons)
    layer_keys, neurons = [], {}
    for layer, spec in zip_longest(network.layers[1:], specs[1:]):
        keys = [_serialize_neuron(u, fires_at_zero) for u in layer]
        aggregation = MAX if isinstance(spec, MaxPooling) else SUM
        layer_keys.append(defaults := keys[0] | {"aggregation": aggregation.name})
        for u, neuron_keys in zip(layer, keys, strict=True):
            if neuron_keys != defaults:
                neurons[u.name] = {k: v for k, v in neuron_keys.items() if v != defaults[k]}
    betas = [keys["beta"] for keys in layer_keys]
    table = {
        "activation": [keys["activation"] for keys in layer_keys],
        "beta": set(betas) != {1} and betas,
        "fires_at_zero": fires_at_zero,
        "neurons": neurons,
    }
    return {key: value for key, value in table.items() if value}


def _serialize_neuron(u: Neuron, fires_at_zero: bool) -> dict[str, Any]:
    registry_entry = ACTIVATIONS.get(u.activation.name) and get_activation(u.activation.label)
    if registry_entry and fires_at_zero:
        registry_entry = make_fire_at_zero(registry_entry)
    if u.activation != registry_entry or u.aggregation not in AGGREGATIONS.values():
        raise InputError(
            f"network: {u} cannot be saved: the format supports only built-in or registered"
            " activations, built-in aggregations, and one value of fires_at_zero"
        )
    beta = u.beta if isinstance(u.beta, LongDecimal) else float(u.beta)
    return {"activation": u.activation.label, "beta": beta, "aggregation": u.aggregation.name}


def _serialize_context(context: Context, layer_count: int) -> dict[str, Any]:
    layer_name = {1: "hidden", layer_count - 1: "output"}.get(context.layer % layer_count)
    if not layer_name:
        raise InputError(
            f"network: context.layer = {context.layer} cannot be saved: in a file, context units"
            " copy the first hidden layer or the outputs"
        )
    return {"copies": layer_name, **{k: getattr(context, k) for k in ("decay", "start", "forced")}}


def _serialize_edges(network: Network) -> dict[str, Any]:
    parameters, rows = {}, defaultdict[str, dict[str, Any]](dict)
    for u, v, edge in network.iterate_edges():
        rows[v.name][u.name] = edge.get("parameter") or serialize_weight(edge["weight"])
    for name in network.named_parameters:
        if parse_weight(name) != name:
            raise InputError(
                f"network: the parameter {name!r} would be read as a number; rename it"
            )
        parameters[name] = serialize_weight(network.weight(name))
    return ({"parameters": parameters} if parameters else {}) | {"weights": dict(rows)}


def _list_frozen_entries(network: Network) -> Iterator[str]:
    """Yield a frozen parameter's name, else "u->v", or "u" if all edges that leave u are frozen."""
    yield from (k for k in network.named_parameters if network.get_parameter(k).get("frozen"))
    for u, edges in network.graph.adjacency():
        keys = [f"{u}->{v}" for v, e in edges.items() if e.get("frozen") and "parameter" not in e]
        yield from [u.name] if keys and len(keys) == len(edges) else keys
