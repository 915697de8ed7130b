"""NumPy, with BLAS updating the weights in place. This peer is also the reference."""

from contextlib import nullcontext

import numpy as np
from scipy.linalg.blas import dgemm, dger
from scipy.special import expit
from workloads import Graph


def apply_logistic(net):
    """Apply the logistic to `net` in place: by expit if small, else by NumPy's faster exp."""
    if net.size < 500:
        return expit(net, out=net)
    np.exp(np.negative(net, out=net), out=net)
    net += 1
    return np.reciprocal(net, out=net)


ACTIVATIONS = {"logistic": apply_logistic, "tanh": lambda net: np.tanh(net, out=net)}
DERIVATIVES = {"logistic": lambda o: o * (1 - o), "tanh": lambda o: 1 - o * o}


def is_supported(workload):
    return True


def run_workload(workload, epochs, timer=None, derivative=None, output_derivative=None):
    """Run `workload`. `derivative` and `output_derivative` emulate a peer's deviations."""
    derivative = derivative or DERIVATIVES[workload.activation]
    trainer_class = GraphTrainer if isinstance(workload.network, Graph) else LayersTrainer
    trainer = trainer_class(workload, derivative, output_derivative or derivative)
    random = np.random.default_rng(1)
    with timer or nullcontext():
        for _ in range(epochs):
            if workload.targets is None:
                outputs = trainer.forward(workload.inputs)[-1]
                continue
            order = random.permutation(len(workload.inputs)) if workload.shuffle else slice(None)
            for x, y in zip(*split_batches(workload, order), strict=True):
                trainer.train_step(x, y)
    return [outputs] if workload.targets is None else trainer.parameters


def split_batches(workload, order):
    """Return inputs and targets with one update in each row: a vector online, else a matrix."""
    rows = (-1,) if workload.batch == 1 else (-1, workload.batch)
    return [
        data[order].reshape(*rows, data.shape[1]) for data in (workload.inputs, workload.targets)
    ]


class LayersTrainer:
    def __init__(self, workload, derivative, output_derivative):
        self.workload, self.derivative, self.output_derivative = (
            workload,
            derivative,
            output_derivative,
        )
        self.activate = ACTIVATIONS[workload.activation]
        self.weights = [matrix.copy() for matrix in workload.network.weights]
        self.biases = [vector.copy() for vector in workload.network.biases]
        self.parameters = self.weights + self.biases
        self.steps = [np.zeros_like(matrix) for matrix in self.weights]
        self.bias_steps = [np.zeros_like(vector) for vector in self.biases]

    def forward(self, x):
        o = [x]
        for matrix, bias in zip(self.weights, self.biases, strict=True):
            net = np.dot(o[-1], matrix.T)
            net += bias
            o.append(self.activate(net))
        return o

    def train_step(self, x, y):
        o, momentum = self.forward(x), self.workload.momentum
        delta = self.workload.rate * self.output_derivative(o[-1]) * (y - o[-1])
        for k in reversed(range(len(self.weights))):
            matrix, bias = self.weights[k], self.biases[k]
            previous_delta = self.derivative(o[k]) * np.dot(delta, matrix) if k else None
            if momentum:
                self.steps[k] *= momentum
                self.bias_steps[k] *= momentum
                add_outer_product(self.steps[k], self.bias_steps[k], o[k], delta)
                matrix += self.steps[k]
                bias += self.bias_steps[k]
            else:
                add_outer_product(matrix, bias, o[k], delta)
            delta = previous_delta


def add_outer_product(matrix, bias, o, delta):
    """Add δ·oᵀ and δ in place, summed over a batch. Transposes give BLAS its Fortran order."""
    if delta.ndim == 1:
        dger(1.0, o, delta, a=matrix.T, overwrite_a=True)
        bias += delta
    else:
        dgemm(1.0, o.T, delta.T, 1.0, matrix.T, trans_b=True, overwrite_c=True)
        bias += delta.sum(axis=0)


class GraphTrainer:
    """Trains a `Graph` online and without momentum, layer by layer."""

    def __init__(self, workload, derivative, output_derivative):
        graph = workload.network
        self.rate, self.derivative, self.activate = (
            workload.rate,
            derivative,
            ACTIVATIONS[workload.activation],
        )
        self.parameters = [weights := graph.weights.copy()]
        self.o = np.ones(1 + sum(graph.sizes))
        self.layers = [
            (
                neurons,
                DenseEdges(weights[edges], neurons)
                if graph.is_complete
                else SparseEdges(weights, graph, edges),
            )
            for neurons, edges in graph.get_layer_slices()
        ]

    def train_step(self, x, y):
        o, error = self.o, np.zeros_like(self.o)
        o[1 : 1 + len(x)] = x
        for neurons, edges in self.layers:
            o[neurons] = self.activate(edges.compute_net(o[: neurons.start]))
        error[neurons] = self.rate * (y - o[neurons])
        derivative = self.derivative(o)
        for neurons, edges in reversed(self.layers):
            error[: neurons.start] += edges.train_step(
                o[: neurons.start], derivative[neurons] * error[neurons]
            )


class DenseEdges:
    """Edges from all earlier neurons into a layer."""

    def __init__(self, weights, neurons):
        self.matrix = weights.reshape(-1, neurons.start)
        self.compute_net = self.matrix.dot

    def train_step(self, o, delta):
        backward_sums = delta.dot(self.matrix)
        dger(1.0, o, delta, a=self.matrix.T, overwrite_a=True)
        return backward_sums


class SparseEdges:
    """A subset of the edges into a layer, as index arrays."""

    def __init__(self, weights, graph, edges):
        self.weights, self.sources = weights[edges], graph.sources[edges]
        self.destinations = graph.destinations[edges] - graph.destinations[edges.start]
        self.first_edges = np.unique(self.destinations, return_index=True)[1]

    def compute_net(self, o):
        self.source_outputs = o[self.sources]
        return np.add.reduceat(self.weights * self.source_outputs, self.first_edges)

    def train_step(self, o, delta):
        delta = delta[self.destinations]
        backward_sums = np.bincount(self.sources, self.weights * delta, len(o))
        self.weights += self.source_outputs * delta
        return backward_sums
