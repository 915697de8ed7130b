"""JAX, with all the epochs in one compiled call. Compiling is not timed."""

from functools import lru_cache

import jax
import jax.numpy as jnp
from workloads import Graph

from peers.numpy import split_batches

jax.config.update("jax_enable_x64", True)
jax.config.update("jax_cpu_enable_async_dispatch", False)

ACTIVATIONS = {"logistic": jax.nn.sigmoid, "tanh": jnp.tanh}


def is_supported(workload):
    return True


def run_workload(workload, epochs, timer):
    parameters = jax.device_put(get_initial_parameters(workload.network))
    if workload.targets is None:
        inputs, predict = jax.device_put(workload.inputs), compile_prediction(workload)
        with timer:
            for _ in range(epochs):
                outputs = predict(parameters, inputs).block_until_ready()
        return [outputs]
    data, train = jax.device_put(split_batches(workload, slice(None))), compile_training(workload)
    with timer:
        trained_parameters = jax.block_until_ready(train(parameters, data, epochs))
    if isinstance(workload.network, Graph):
        return [jnp.concatenate([part.ravel() for part in trained_parameters])]
    return trained_parameters[0] + trained_parameters[1]


def get_initial_parameters(network):
    if not isinstance(network, Graph):
        return network.weights, network.biases
    return [
        network.weights[edges].reshape((-1, neurons.start) if network.is_complete else -1)
        for neurons, edges in network.get_layer_slices()
    ]


def run_forward_pass(workload, parameters, o):
    activate, graph = ACTIVATIONS[workload.activation], workload.network
    if not isinstance(graph, Graph):
        for matrix, bias in zip(*parameters, strict=True):
            o = activate(jnp.inner(o, matrix) + bias)
        return o
    o = jnp.concatenate([jnp.ones(1), o])
    for weights, (neurons, edges) in zip(parameters, graph.get_layer_slices(), strict=True):
        if graph.is_complete:
            net = weights @ o
        else:
            terms, rows = (
                weights * o[graph.sources[edges]],
                graph.destinations[edges] - neurons.start,
            )
            net = jax.ops.segment_sum(
                terms, rows, neurons.stop - neurons.start, indices_are_sorted=True
            )
        o = jnp.concatenate([o, activate(net)])
    return o[neurons]


@lru_cache(1)
def compile_prediction(workload):
    predict = jax.jit(lambda parameters, inputs: run_forward_pass(workload, parameters, inputs))
    return predict.lower(get_initial_parameters(workload.network), workload.inputs).compile()


@lru_cache(1)
def compile_training(workload):
    def compute_objective(parameters, x, y):
        """Return −σ·E, whose gradient is the step."""
        return -workload.rate / 2 * jnp.sum((y - run_forward_pass(workload, parameters, x)) ** 2)

    def apply_update(state, batch):
        parameters, previous_steps = state
        steps = jax.grad(compute_objective)(parameters, *batch)
        if workload.momentum:
            steps = previous_steps = jax.tree.map(
                lambda s, p: s + workload.momentum * p, steps, previous_steps
            )
        return (jax.tree.map(jnp.add, parameters, steps), previous_steps), None

    def train(parameters, data, epochs):
        def run_epoch(index, state):
            if not workload.shuffle:
                return jax.lax.scan(apply_update, state, data)[0]
            order = jax.random.permutation(jax.random.key(index), len(data[0]))
            return jax.lax.scan(apply_update, state, [part[order] for part in data])[0]

        previous_steps = jax.tree.map(jnp.zeros_like, parameters) if workload.momentum else None
        return jax.lax.fori_loop(0, epochs, run_epoch, (parameters, previous_steps))[0]

    return (
        jax.jit(train)
        .lower(get_initial_parameters(workload.network), split_batches(workload, slice(None)), 1)
        .compile()
    )
