"""JAX, with all the epochs in one compiled call. Compiling is not timed."""

from functools import lru_cache

import jax
import jax.numpy as jnp
from modern_workloads import FEATURE_SIZE, IMAGE_SIZE, POOL_SIZE

import peers.jax  # noqa: F401  (selects float64 and synchronous dispatch)

BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8


def is_supported(workload):
    return True


def run_workload(workload, epochs, timer):
    arguments, train = jax.device_put(get_arguments(workload)), compile_training(workload)
    with timer:
        return jax.block_until_ready(train(*arguments, epochs))


def get_arguments(workload):
    """Return the initial parameters, and the inputs and targets with an update in each row."""
    data = workload.inputs, workload.targets
    batches = [rows.reshape(-1, workload.batch, rows.shape[1]) for rows in data]
    return workload.weights + workload.biases, batches


def compute_dense_layer(weights, biases, x):
    return jax.nn.relu(jnp.inner(x, weights) + biases)


def compute_convolution_layer(weights, biases, x):
    images = x.reshape(-1, 1, IMAGE_SIZE, IMAGE_SIZE)
    net = jax.lax.conv(images, weights, (1, 1), "VALID") + biases[:, None, None]
    windows = net.reshape(-1, POOL_SIZE, FEATURE_SIZE // POOL_SIZE, POOL_SIZE)
    return jax.nn.relu(windows.max((1, 3))).reshape(len(x), -1)


def compute_elman_layer(weights, biases, x):
    input_weights, context_weights = jnp.split(weights, [x.shape[1]], axis=1)

    def run_step(context, net):
        o = jnp.tanh(net + context_weights @ context)
        return o, o

    nets = jnp.inner(x, input_weights) + biases
    return jax.lax.scan(run_step, jnp.zeros_like(biases), nets)[1]


HIDDEN_LAYERS = {
    "dense": compute_dense_layer,
    "convolution": compute_convolution_layer,
    "elman": compute_elman_layer,
}


def compute_adam_directions(gradients, state):
    t, m, v = state
    t += 1
    m = jax.tree.map(lambda m, g: BETA1 * m + (1 - BETA1) * g, m, gradients)
    v = jax.tree.map(lambda v, g: BETA2 * v + (1 - BETA2) * g * g, v, gradients)
    scale1, scale2 = 1 / (1 - BETA1**t), 1 / (1 - BETA2**t)
    directions = jax.tree.map(lambda m, v: scale1 * m / (jnp.sqrt(scale2 * v) + EPSILON), m, v)
    return directions, (t, m, v)


@lru_cache(1)
def compile_training(workload):
    def compute_loss(parameters, x, y):
        weights, output_weights, biases, output_biases = parameters
        hidden_outputs = HIDDEN_LAYERS[workload.architecture](weights, biases, x)
        return -jnp.sum(
            y * jax.nn.log_softmax(jnp.inner(hidden_outputs, output_weights) + output_biases)
        )

    def apply_update(loop_state, batch):
        parameters, state = loop_state
        directions = jax.grad(compute_loss)(parameters, *batch)
        if state:
            directions, state = compute_adam_directions(directions, state)
        parameters = jax.tree.map(lambda w, d: w - workload.rate * d, parameters, directions)
        return (parameters, state), None

    def train(parameters, batches, epochs):
        def run_epoch(index, loop_state):
            return jax.lax.scan(apply_update, loop_state, batches)[0]

        zeros = jax.tree.map(jnp.zeros_like, parameters)
        state = (0.0, zeros, zeros) if workload.optimizer == "adam" else None
        return jax.lax.fori_loop(0, epochs, run_epoch, (parameters, state))[0]

    return jax.jit(train).lower(*get_arguments(workload), 1).compile()
