"""Numba: loops that skip zero inputs online, and BLAS for batches."""

import numpy as np
from numba import njit
from workloads import Graph

compile_kernel = njit(fastmath=True, error_model="numpy", cache=True)
compile_inline = njit(fastmath=True, error_model="numpy", forceinline=True)


def is_supported(workload):
    return workload.batch == 1 or not workload.momentum


def run_workload(workload, epochs, timer):
    network, is_tanh = workload.network, workload.activation == "tanh"
    if isinstance(network, Graph):
        weights = network.weights.copy()
        first_edges = network.destinations.searchsorted(np.arange(2 + sum(network.sizes)))
        edges = first_edges.astype(np.uint32), network.sources.astype(np.uint32)
        kernel, arguments = (
            train_graph,
            (weights, *edges, workload.inputs, workload.targets, workload.rate),
        )
    else:
        # [layer][from][to], with the biases as the row after the weights.
        pairs = zip(network.weights, network.biases, strict=True)
        blocks = tuple(np.vstack([matrix.T, bias]).copy(order="C") for matrix, bias in pairs)
        training_arguments = blocks, workload.inputs, workload.targets, workload.rate
        if workload.targets is None:
            kernel, arguments = predict_outputs, (blocks, workload.inputs)
        elif workload.batch > 1:
            kernel, arguments = train_batches, (*training_arguments, workload.batch)
        else:
            steps = tuple(map(np.zeros_like, blocks))
            kernel, arguments = (
                train_online,
                (*training_arguments, float(workload.momentum), steps, workload.shuffle),
            )
    kernel(*arguments, is_tanh, 0)  # triggers compilation
    with timer:
        outputs = kernel(*arguments, is_tanh, epochs)
    if isinstance(network, Graph):
        return [weights]
    if workload.targets is None:
        return [outputs]
    return [block[:-1].T for block in blocks] + [block[-1] for block in blocks]


@compile_inline
def apply_activation(net, is_tanh):
    return np.tanh(net) if is_tanh else 1 / (1 + np.exp(-net))


@compile_inline
def compute_derivative(o, is_tanh):
    return 1 - o * o if is_tanh else o * (1 - o)


@compile_kernel
def train_online(blocks, inputs, targets, rate, momentum, steps, shuffle, is_tanh, epochs):
    depth, max_width = len(blocks), max([max(block.shape) for block in blocks])
    o, delta = np.ones((depth + 1, max_width + 1)), np.zeros((depth + 1, max_width + 1))
    order = np.arange(len(inputs))
    for _ in range(epochs):
        if shuffle:
            np.random.shuffle(order)
        for sample in order:
            for i in range(inputs.shape[1]):
                o[0, i] = inputs[sample, i]
            for k in range(depth):
                run_layer_forward(blocks[k], o, k, is_tanh)
            for j in range(targets.shape[1]):
                y, output = targets[sample, j], o[depth, j]
                delta[depth, j] = rate * compute_derivative(output, is_tanh) * (y - output)
            for k in range(depth - 1, -1, -1):
                run_layer_backward(blocks[k], steps[k], o, delta, k, momentum, is_tanh)


@compile_inline
def run_layer_forward(block, o, k, is_tanh):
    """Write layer k + 1's outputs to o[k + 1]. Each row of `o` ends with a 1 for the bias."""
    row_count, width = block.shape
    for j in range(width):
        o[k + 1, j] = block[row_count - 1, j]
    for i in range(row_count - 1):
        x = o[k, i]
        if x != 0:
            for j in range(width):
                o[k + 1, j] += x * block[i, j]
    for j in range(width):
        o[k + 1, j] = apply_activation(o[k + 1, j], is_tanh)


@compile_inline
def run_layer_backward(block, step, o, delta, k, momentum, is_tanh):
    row_count, width = block.shape
    for i in range(row_count):
        x = o[k, i]
        if k:
            total = 0.0
            for j in range(width):
                total += block[i, j] * delta[k + 1, j]
            delta[k, i] = compute_derivative(x, is_tanh) * total
        if momentum:
            for j in range(width):
                step[i, j] = x * delta[k + 1, j] + momentum * step[i, j]
                block[i, j] += step[i, j]
        elif x != 0:
            for j in range(width):
                block[i, j] += x * delta[k + 1, j]


@compile_kernel
def compute_layer_outputs(blocks, inputs, is_tanh):
    o = [inputs]
    for block in blocks:
        net = o[-1] @ block[:-1]
        for n in range(len(net)):
            for j in range(net.shape[1]):
                net[n, j] = apply_activation(net[n, j] + block[-1, j], is_tanh)
        o.append(net)
    return o


@compile_kernel
def predict_outputs(blocks, inputs, is_tanh, epochs):
    outputs = inputs
    for _ in range(epochs):
        outputs = compute_layer_outputs(blocks, inputs, is_tanh)[-1]
    return outputs


@compile_kernel
def train_batches(blocks, inputs, targets, rate, batch_size, is_tanh, epochs):
    for _ in range(epochs):
        for start in range(0, len(inputs), batch_size):
            o = compute_layer_outputs(blocks, inputs[start : start + batch_size], is_tanh)
            error = rate * (targets[start : start + batch_size] - o[-1])
            for k in range(len(blocks) - 1, -1, -1):
                block, delta = blocks[k], compute_derivative(o[k + 1], is_tanh) * error
                if k:
                    error = delta @ block[:-1].T
                step, bias_step = o[k].T @ delta, delta.sum(axis=0)
                for i in range(len(block)):
                    row = step[i] if i < len(step) else bias_step
                    for j in range(len(row)):
                        block[i, j] += row[j]


@compile_kernel
def train_graph(weights, first_edges, sources, inputs, targets, rate, is_tanh, epochs):
    """Train online. The edges into v are first_edges[v] to first_edges[v + 1], exclusive."""
    neuron_count, first_computing_neuron = len(first_edges) - 1, 1 + inputs.shape[1]
    o, error, first_output = (
        np.ones(neuron_count),
        np.zeros(neuron_count),
        neuron_count - targets.shape[1],
    )
    for _ in range(epochs):
        for sample in range(len(inputs)):
            o[1:first_computing_neuron] = inputs[sample]
            for v in range(first_computing_neuron, neuron_count):
                net = 0.0
                for edge in range(first_edges[v], first_edges[v + 1]):
                    net += weights[edge] * o[sources[edge]]
                o[v] = apply_activation(net, is_tanh)
            error[:first_output] = 0
            error[first_output:] = rate * (targets[sample] - o[first_output:])
            for v in range(neuron_count - 1, first_computing_neuron - 1, -1):
                delta = compute_derivative(o[v], is_tanh) * error[v]
                for edge in range(first_edges[v], first_edges[v + 1]):
                    error[sources[edge]] += delta * weights[edge]
                    weights[edge] += delta * o[sources[edge]]
