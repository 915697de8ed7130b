"""Keras 3: Dense layers, its optimizers and the usual losses, one train_on_batch per update.

    neurosim check --like keras --hidden logistic,tanh,relu --output logistic,linear,softmax \\
        --with deep,batch,momentum,decay --timeout 120 -- python keras_adapter.py

This should pass in float32. Without `--like` it should fail, with conventions alone as the
explanation:

- The optimizer decays every variable by rate·weight_decay, separately from its velocity:
  `decay-on-bias`, `decoupled-decay`.
- A loss is a mean over the samples: `batch-mean`. Squared error has no ½: `factor-2`. It and binary
  cross-entropy are means over the outputs too: `mean-over-outputs`.
- Adam folds the bias correction into the rate: `epsilon-before-correction`. RMSprop and Adagrad
  take the root of v + ε: `epsilon-inside-root`.

Threshold units and β ≠ 1 are skipped. KERAS_BACKEND selects the backend.
"""

import keras
import numpy as np
from adapter_io import SKIP_REPLY, format_line, parse_probe, run_program

KERAS_ACTIVATION_NAMES = {"logistic": "sigmoid", "leaky-relu": "leaky_relu"}  # Keras's slope: 0.2


def compute_reply(text, loss="mean_squared_error", optimizer="sgd"):
    probe = parse_probe(text)
    output = probe.activations[-1]
    if output in ("sign", "step") or set(probe.betas) != {1}:
        return SKIP_REPLY
    layers = [
        keras.layers.Dense(size, KERAS_ACTIVATION_NAMES.get(name, name))
        for size, name in zip(probe.sizes[1:], probe.activations, strict=True)
    ]
    model = keras.Sequential([keras.Input(probe.sizes[:1]), *layers])
    for layer, rows in zip(layers, probe.weights, strict=True):
        matrix = np.array(rows).T
        layer.set_weights([matrix[:-1], matrix[-1]])
    config = {"learning_rate": probe.rate, "weight_decay": probe.decay}
    config |= {"momentum": probe.momentum} if optimizer == "sgd" else {}
    optimizer = keras.optimizers.get({"class_name": optimizer, "config": config})
    model.compile(optimizer, "categorical_crossentropy" if output == "softmax" else loss)
    reply = ""
    for batch in probe.updates:
        model.train_on_batch(*(np.array(rows) for rows in zip(*batch, strict=True)))
        reply += format_line("W", [np.vstack(layer.get_weights()).T.tolist() for layer in layers])
    return reply


if __name__ == "__main__":
    run_program(compute_reply)
