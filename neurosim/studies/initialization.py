"""Reinitialization of the weights of an existing network."""

from neurosim.core.matrices import Initialization, compute_init_limit
from neurosim.core.network import Network
from neurosim.core.parameters import EdgeIndex
from neurosim.core.random_state import generate_uniform


def reinitialize_weights(network: Network, init: Initialization, seed: int) -> None:
    """Resample the trainable parameters of `network`, each with its maximum fan-in and fan-out.

    For fully connected layers, the weights equal those of `Network.layered` with `seed`.
    """
    graph, bias, parameters = network.graph, network.bias, EdgeIndex(network).trainable_parameters
    fan_ins = {v: degree - graph.has_edge(bias, v) for v, degree in graph.in_degree}
    fan_outs, values = dict(graph.out_degree), generate_uniform(len(parameters), seed).tolist()
    for parameter, value in zip(parameters, values, strict=True):
        if fans := [(fan_outs[e.u], fan_ins[e.v]) for e in parameter.edges if e.u is not bias]:
            limit = compute_init_limit(init, tuple(map(max, zip(*fans, strict=True))))
        else:  # Xavier and He initialization set the biases to 0
            limit = 0 if isinstance(init, str) else init
        parameter.weight = value * limit + 0.0  # not −0.0
