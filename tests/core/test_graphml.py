from fractions import Fraction

import networkx as nx
import numpy as np
import pytest

from neurosim import Context, Network, predict
from neurosim.core.graphml import format_graphml


def reload_through_graphml(network):
    return Network.from_graph(nx.parse_graphml(format_graphml(network)))


def test_graphml_preserves_fires_at_zero_and_fractions():
    one_third = Fraction(1, 3)
    weights = [("x1", "y1", one_third), ("x2", "y1", 2 * one_third), ("bias", "y1", -1)]
    gate = Network.layered([2, 1], "step", weights=weights, fires_at_zero=True)
    assert predict(reload_through_graphml(gate), [[0, 1], [1, 1]]).tolist() == [[0], [1]]


@pytest.mark.parametrize("context", [Context(), Context(-1, decay=0.5, start=0.1, forced=True)])
def test_graph_round_trip_preserves_context_units(context):
    network = Network.layered([1, 3, 2], "tanh", context=context)
    for copy in (reload_through_graphml(network), Network.from_graph(network.graph)):
        assert copy.context == context
        assert np.array_equal(predict(copy, [1, 0, 1]), predict(network, [1, 0, 1]))


def test_graphml_preserves_neuron_attributes():
    neurons = {"y1": {"aggregation": "product", "beta": 2, "activation": "relu"}}
    network = Network.layered([2, 1], "tanh", matrices=[{"weights": [[1, 2]]}], neurons=neurons)
    assert predict(reload_through_graphml(network), [[3, 5]]) == 2 * (3 * 1) * (5 * 2)


def test_graphml_preserves_hidden_neuron_without_outgoing_edges():
    weights = [("x1", "h1", 1), ("x1", "h2", 1), ("h1", "y1", 1), ("bias", "y2", 1)]
    network = Network.layered([1, 2, 2], "linear", weights=weights)
    assert reload_through_graphml(network).shape == "1-2-2"
