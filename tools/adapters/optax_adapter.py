"""optax on JAX: `jax.nn` activations, the mean of `l2_loss`, and each of the optimizers.

    neurosim check --like optax --optimizer adam --hidden tanh,leaky-relu --output linear,softmax \\
        --with deep,batch,decay --timeout 120 -- python optax_adapter.py --optimizer adam

This should pass in float32. Without `--like` it should fail, with conventions alone as the
explanation:

- The loss is a mean over samples and outputs: `batch-mean`, `mean-over-outputs`. `l2_loss` has ½.
- `add_decayed_weights` and `adamw` decay every parameter: `decay-on-bias`.
- `scale_by_rms` and `scale_by_rss` multiply by rsqrt(v + ε): `epsilon-inside-root`.
- `scale_by_rprop` returns the update that it stored one call earlier: `delayed-rprop-step`.
- `leaky_relu` tests x ≥ 0: `relu-slope-1`.

Threshold units are skipped.
"""

from functools import partial

import jax
import numpy as np
import optax
from adapter_io import SKIP_REPLY, format_line, parse_probe, run_program

ACTIVATION_FUNCTIONS = {
    "logistic": jax.nn.sigmoid,
    "linear": jax.nn.identity,
    "softmax": jax.nn.identity,  # the loss takes logits
    "leaky-relu": jax.nn.leaky_relu,
    "gelu": partial(jax.nn.gelu, approximate=False),
    "gelu-tanh": jax.nn.gelu,
    **{name: getattr(jax.nn, name) for name in ("tanh", "relu", "elu", "silu", "softplus")},
}


def create_optimizer(name, probe):
    if name == "adamw":
        return optax.adamw(probe.rate, weight_decay=probe.decay)
    keywords = {"momentum": probe.momentum} if name == "sgd" else {}
    decay = optax.add_decayed_weights(probe.decay)
    return optax.chain(decay, getattr(optax, name)(probe.rate, **keywords))


def compute_reply(text, optimizer="sgd"):
    probe = parse_probe(text)
    if probe.activations[-1] in ("sign", "step"):
        return SKIP_REPLY
    is_softmax = probe.activations[-1] == "softmax"

    def compute_loss(layers, x, y):
        for matrix, name, beta in zip(layers, probe.activations, probe.betas, strict=True):
            x = ACTIVATION_FUNCTIONS[name](beta * (x @ matrix[:, :-1].T + matrix[:, -1]))
        return (optax.softmax_cross_entropy if is_softmax else optax.l2_loss)(x, y).mean()

    layers = [jax.numpy.array(rows) for rows in probe.weights]
    transformation = create_optimizer(optimizer, probe)
    state, reply = transformation.init(layers), ""
    for batch in probe.updates:
        x, y = (np.array(rows, "float32") for rows in zip(*batch, strict=True))
        updates, state = transformation.update(jax.grad(compute_loss)(layers, x, y), state, layers)
        layers = optax.apply_updates(layers, updates)
        reply += format_line("W", [matrix.tolist() for matrix in layers])
    return reply


if __name__ == "__main__":
    run_program(compute_reply)
