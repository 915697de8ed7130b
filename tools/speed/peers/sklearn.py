"""scikit-learn's MLPRegressor, with plain SGD and no stopping test."""

import warnings

import numpy as np
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor
from workloads import Layers

from peers import numpy as reference

DEVIATION_NOTE = (
    "scikit-learn has no derivative in an output's δ, "
    "so it is checked against a NumPy reference that omits it too."
)

warnings.simplefilter("ignore", ConvergenceWarning)


def is_supported(workload):
    return isinstance(workload.network, Layers)


def compute_expected(workload, epochs):
    return reference.run_workload(workload, epochs, output_derivative=lambda o: 1)


def run_workload(workload, epochs, timer):
    sizes = workload.network.sizes
    model = MLPRegressor(
        hidden_layer_sizes=sizes[1:-1], activation=workload.activation, solver="sgd"
    )
    model.partial_fit(workload.inputs[:1], np.zeros((1, sizes[-1])) if sizes[-1] > 1 else [0])
    model.coefs_ = [matrix.T.copy() for matrix in workload.network.weights]
    model.intercepts_ = [vector.copy() for vector in workload.network.biases]
    model.out_activation_ = workload.activation
    if workload.targets is None:
        with config_context(assume_finite=True), timer:
            for _ in range(epochs):
                outputs = model.predict(workload.inputs)
        return [outputs]

    model.set_params(
        learning_rate_init=workload.rate * workload.batch,  # scikit-learn averages over a batch
        momentum=workload.momentum,
        nesterovs_momentum=False,
        alpha=0,
        batch_size=workload.batch,
        shuffle=workload.shuffle,
        max_iter=epochs,
        n_iter_no_change=np.inf,
        warm_start=True,
    )
    with config_context(assume_finite=True), timer:
        model.fit(workload.inputs, workload.targets.squeeze())
    return [matrix.T for matrix in model.coefs_] + model.intercepts_
