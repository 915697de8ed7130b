"""neurosim's public API. The time includes the conversion from the graph to arrays and back."""

import networkx as nx
import numpy as np
from workloads import Graph

import neurosim


def is_supported(workload):
    return True


def run_workload(workload, epochs, timer):
    network = create_network(workload)
    if workload.targets is None:
        with timer:
            for _ in range(epochs):
                outputs = neurosim.predict(network, workload.inputs, engine="fast")
        return [outputs]
    with timer:
        neurosim.train(
            network,
            workload.inputs,
            workload.targets,
            rate=workload.rate,
            momentum=workload.momentum,
            batch=workload.batch,
            epochs=epochs,
            shuffle=workload.shuffle,
            engine="fast",
        )
    if isinstance(workload.network, Graph):
        return [np.array([network.weight(u, v) for u, v, _ in list_named_edges(workload.network)])]
    weights, biases = network.to_matrices()
    return [*weights, *biases]


def create_network(workload):
    source = workload.network
    if not isinstance(source, Graph):
        return neurosim.Network.from_matrices(
            source.weights, source.biases, activation=workload.activation
        )
    digraph = nx.DiGraph()
    digraph.add_nodes_from(map(get_neuron_name, range(1 + sum(source.sizes))))
    digraph.add_weighted_edges_from(list_named_edges(source))
    return neurosim.Network.from_graph(digraph, activation=workload.activation)


def get_neuron_name(neuron):
    return f"n{neuron:04}" if neuron else "bias"


def list_named_edges(graph):
    ends = map(get_neuron_name, graph.sources), map(get_neuron_name, graph.destinations)
    return zip(*ends, graph.weights.tolist(), strict=True)
