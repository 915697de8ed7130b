"""scikit-learn: MLPRegressor and MLPClassifier with sgd or adam, one partial_fit per update.

    neurosim check --like sklearn --hidden logistic,tanh,relu,linear --output linear,softmax \\
        --with deep,batch,momentum,decay -- python sklearn_adapter.py
    neurosim check --like sklearn --loss cross-entropy -- python sklearn_adapter.py

Both should pass in float64. Without `--like` they should fail, with conventions alone as the
explanation:

- `_compute_loss_grad` divides the gradient by the batch's size after adding alpha·W, and adds
  nothing for the intercepts: `batch-mean`, `decay-over-batch`.
- `nesterovs_momentum` is on by default: `nesterov`.
- `AdamOptimizer` folds the bias correction into the rate: `epsilon-before-correction`.
- `_backprop` starts from o − y for every output activation: `cross-entropy` for logistic outputs.

Skipped: β ≠ 1, hidden layers of different kinds, outputs other than linear, logistic and softmax,
and a classifier's targets unless they are labels (0 or 1; for softmax, one of three or more).
"""

import numpy as np
from adapter_io import SKIP_REPLY, format_line, parse_probe, run_program
from sklearn.neural_network import MLPClassifier, MLPRegressor


def create_initialized_class(estimator, weights):
    """Return a subclass of `estimator` with initial `weights`, which no parameter can set."""
    matrices = (np.array(rows).T for rows in weights)

    class InitializedEstimator(estimator):
        def _init_coef(self, fan_in, fan_out, dtype):
            matrix = next(matrices)
            return matrix[:-1].copy(), matrix[-1].copy()

    return InitializedEstimator


def is_supported(probe):
    *hidden, output = probe.activations
    targets = np.array([y for batch in probe.updates for _, y in batch])
    has_labels = np.isin(targets, (0, 1)).all()
    is_one_hot = has_labels and probe.sizes[-1] > 2 and (targets.sum(axis=1) == 1).all()
    is_output_supported = {"linear": True, "logistic": has_labels, "softmax": is_one_hot}.get(
        output, False
    )
    return is_output_supported and len(set(hidden)) <= 1 and set(probe.betas) == {1}


def compute_reply(text, optimizer="sgd"):
    probe = parse_probe(text)
    if not is_supported(probe):
        return SKIP_REPLY
    *hidden, output = probe.activations
    model = create_initialized_class(
        MLPRegressor if output == "linear" else MLPClassifier, probe.weights
    )(
        hidden_layer_sizes=probe.sizes[1:-1],
        activation=hidden[0].replace("linear", "identity") if hidden else "identity",
        solver=optimizer,
        learning_rate_init=probe.rate,
        momentum=probe.momentum,
        alpha=probe.decay,
    )
    classes = {} if output == "linear" else {"classes": np.arange(max(probe.sizes[-1], 2))}
    reply = ""
    for batch in probe.updates:
        x, y = (np.array(rows) for rows in zip(*batch, strict=True))
        if output == "softmax":
            y = y.argmax(axis=1)
        elif y.shape[1] == 1:
            y = y.ravel()
        model.set_params(batch_size=len(batch)).partial_fit(x, y, **classes)
        layers = zip(model.coefs_, model.intercepts_, strict=True)
        reply += format_line("W", [np.vstack(layer).T.tolist() for layer in layers])
    return reply


if __name__ == "__main__":
    run_program(compute_reply)
