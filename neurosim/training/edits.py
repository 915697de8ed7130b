"""Detection of user edits to a network, and transfer of the state to a rebuilt engine."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import repeat, starmap, zip_longest
from numbers import Real
from operator import is_
from typing import Any

from neurosim.core.network import Network
from neurosim.core.state import State
from neurosim.core.validation import check_edges, check_nodes
from neurosim.engines.protocol import Engine, read_frozen_flags


def get_structure_key(network: Network) -> object:
    """Return a key that changes with the edges, neuron functions or context of `network`."""
    # networkx clears this cache whenever a node or an edge is added or removed.
    topology = network.graph.__networkx_cache__.setdefault("neurosim", object())
    return (
        topology,
        [(u.activation, u.beta, u.aggregation) for u in network.computing_neurons],
        network.context,
    )


def is_engine_current(engine: Engine, network: Network, structure_key: object) -> bool:
    """Return whether `engine`, built at `structure_key`, still matches `network`.

    Raises InputError if an edit has made the network invalid.
    """
    check_nodes(network)
    attributes = engine.get_parameter_attributes()
    frozen_flags = read_frozen_flags(attributes)
    is_current = (get_structure_key(network), frozen_flags) == (structure_key, engine.frozen_flags)
    weights: list[Any] = list(map(dict.get, attributes, repeat("weight")))
    are_real = all(issubclass(each, Real) for each in set(map(type, weights)))
    if not (is_current and are_real and sum(map(abs, weights)) < math.inf):
        check_edges(network)  # slower, but its error names the edge
    return is_current


def transfer_state(
    old_state: State, old_attributes: Sequence[dict[str, Any]], new_engine: Engine
) -> None:
    """Copy `old_state` to `new_engine` for each unfrozen parameter in `old_attributes`."""
    new_engine.load_from_graph()
    columns = {name: column for name, column in old_state.parameters.items() if name != "weight"}
    new_attributes = new_engine.get_parameter_attributes()
    is_same_order = all(starmap(is_, zip_longest(old_attributes, new_attributes)))
    if columns and (any(new_engine.frozen_flags) or not is_same_order):
        old_indices = {
            id(each): k for k, each in enumerate(old_attributes) if not each.get("frozen")
        }
        indices = [old_indices.get(id(each)) for each in new_attributes]
        columns = {
            name: [
                initial_value if index is None else columns[name][index]
                for index, initial_value in zip(indices, initial_values, strict=True)
            ]
            for name, initial_values in new_engine.get_state().parameters.items()
            if name in columns
        }
    new_engine.set_state(replace(old_state, parameters=columns, neurons={}, correct_streak=0))
