"""Correct bindings of every operation, in several styles, which `STYLES` lists."""

from functools import partial
from itertools import zip_longest
from types import SimpleNamespace

import numpy as np
from activation_forms import DERIVATIVE_FORMS, FUNCTION_FORMS, logistic
from layer_styles import LAYER_STYLES

ACTIVATION_FORMS = {  # φ(x, a) and φ′(x, o, a)
    "logistic": [
        (lambda x, a: logistic(x), lambda x, o, a: o * (1 - o)),
        (lambda x, a: (1 + np.tanh(x / 2)) / 2, lambda x, o, a: o - o * o),
        (lambda x, a: np.exp(x) / (1 + np.exp(x)), lambda x, o, a: o * logistic(-x)),
    ],
    "tanh": [
        (lambda x, a: np.tanh(x), lambda x, o, a: 1 - o * o),
        (lambda x, a: 2 * logistic(2 * x) - 1, lambda x, o, a: (1 - o) * (1 + o)),
        (lambda x, a: np.sinh(x) / np.cosh(x), lambda x, o, a: np.cosh(x) ** -2),
    ],
    "relu": [
        (lambda x, a: np.maximum(x, 0), lambda x, o, a: x > 0),
        (lambda x, a: (x + abs(x)) / 2, lambda x, o, a: x >= 0),
        (lambda x, a: x * (x > 0), lambda x, o, a: np.sign(o)),
    ],
    "linear": [(lambda x, a: x, lambda x, o, a: 1)],
    "sin": [(lambda x, a: np.sin(x), lambda x, o, a: np.cos(x))],
    "cos": [(lambda x, a: np.cos(x), lambda x, o, a: -np.sin(x))],
    "exp": [(lambda x, a: np.exp(x), lambda x, o, a: o)],
    **{
        name: list(zip(forms, DERIVATIVE_FORMS[name] * 4, strict=False))
        for name, forms in FUNCTION_FORMS.items()
    },
}
PARAMETERS = {"leaky-relu": 0.01, "elu": 1.0}


def bind_activation(forms, parameter, case):
    yield "output", (out := forms[0](case.inputs, parameter))
    yield "input_gradient", case.output_gradient * forms[1](case.inputs, out, parameter)


def compute_naive_softmax(x):
    return np.exp(x) / np.exp(x).sum(axis=1, keepdims=True)


def compute_log_softmax(x):
    return x - np.logaddexp.reduce(x, axis=1, keepdims=True)


SOFTMAX_FORMS = [
    compute_naive_softmax,
    lambda x: compute_naive_softmax(x - x.max(axis=1, keepdims=True)),
    lambda x: compute_naive_softmax(x - x.max()),
    lambda x: np.exp(compute_log_softmax(x)),
]


def bind_softmax(softmax, uses_jacobian, case):
    yield "output", (p := softmax(case.inputs))
    dout = case.output_gradient
    jacobians = [np.diag(row) - np.outer(row, row) for row in p]
    dx = p * (dout - (p * dout).sum(axis=1, keepdims=True))
    yield "input_gradient", np.einsum("nij,nj->ni", jacobians, dout) if uses_jacobian else dx


def compute_huber(o, y):
    d = o - y
    return np.where(abs(d) < 1, d * d / 2, abs(d) - 0.5).mean(1).sum(), d.clip(-1, 1) / o.shape[1]


def compute_binary_cross_entropy(o, y):
    return -(y * np.log(o) + (1 - y) * np.log(1 - o)).sum(), (o - y) / (o * (1 - o))


def compute_softmax_cross_entropy(softmax, x, y):
    return -np.log(softmax(x)[y == 1]).sum(), softmax(x) - y


LOSS_FORMS = {
    "half-sse": [lambda o, y: (((o - y) ** 2 / 2).sum(), o - y)],
    "sse": [lambda o, y: (np.linalg.norm(y - o) ** 2, 2 * o - 2 * y)],
    "sse-half-step": [lambda o, y: (np.vdot(o - y, o - y), -2 * (y - o))],
    "mse": [lambda o, y: (np.square(o - y).mean(axis=1).sum(), 2 / o.shape[1] * (o - y))],
    "mae": [lambda o, y: (abs(o - y).sum() / o.shape[1], np.sign(o - y) / o.shape[1])],
    "huber": [compute_huber],
    "output": [lambda o, y: ((o * y).sum(), y)],
    "cross-entropy": [
        compute_binary_cross_entropy,
        lambda o, y: compute_binary_cross_entropy(o + 1e-8, y),
        lambda o, y: (-np.log(np.where(y, o, 1 - o)).sum(), (1 - y) / (1 - o) - y / o),
    ],
    "softmax-cross-entropy": [
        *(partial(compute_softmax_cross_entropy, softmax) for softmax in SOFTMAX_FORMS),
        partial(compute_softmax_cross_entropy, lambda x: compute_naive_softmax(x) + 1e-8),
        lambda x, y: (np.log(np.exp(x).sum(1)).sum() - (x * y).sum(), SOFTMAX_FORMS[1](x) - y),
    ],
}


def bind_loss(compute_loss, is_mean, case):
    divisor = len(case.inputs) if is_mean else 1
    loss, gradient = compute_loss(case.inputs, case.targets)
    return [("loss", loss / divisor), ("input_gradient", gradient / divisor)]


def bind_sgd(is_pytorch_form, case):
    w, velocity = case.weights, 0
    for g in case.gradients:
        if is_pytorch_form:
            velocity = case.momentum * velocity + (g + case.decay * w)
            w -= case.rate * velocity
        else:
            velocity = case.momentum * velocity - case.rate * g - case.rate * case.decay * w
            w = w + velocity
        yield "weights", w


def bind_adam(is_decoupled, is_interpolated, case):
    w, m, v = case.weights, 0, 0
    beta1, beta2 = (w.dtype.type(beta) for beta in (case.beta1, case.beta2))
    for t, g in enumerate(case.gradients, 1):
        w, g = (w * (1 - case.rate * case.decay), g) if is_decoupled else (w, g + case.decay * w)
        if is_interpolated:
            m, v = m + (1 - beta1) * (g - m), v + (1 - beta2) * (g * g - v)
            denominator = np.sqrt(v) / np.sqrt(1 - beta2**t) + case.epsilon
        else:
            m, v = beta1 * m + (1 - beta1) * g, beta2 * v + (1 - beta2) * g**2
            denominator = (v / (1 - beta2**t)) ** 0.5 + case.epsilon
        yield "weights", (w := w - case.rate / (1 - beta1**t) * m / denominator)


def bind_square_sum(case):
    """Yield the weights after each update of RMSprop or Adagrad."""
    w, v = case.weights, getattr(case, "initial", 0)
    for g in case.gradients:
        g = g + case.decay * w
        v = case.rho * v + (1 - case.rho) * g * g if hasattr(case, "rho") else v + g * g
        yield "weights", (w := w - g / (np.sqrt(v) + case.epsilon) * case.rate)


def bind_rprop(case):
    w, previous_gradient, step_size = case.weights, 0, np.full_like(case.weights, case.rate)
    for g in case.gradients:
        step_size = np.where(g * previous_gradient > 0, step_size * case.increase, step_size)
        step_size = np.where(g * previous_gradient < 0, step_size * case.decrease, step_size)
        previous_gradient = np.where(g * previous_gradient < 0, 0, g)
        yield (
            "weights",
            (w := w - step_size.clip(case.min_step, case.max_step) * np.sign(previous_gradient)),
        )


def bind_network(form_index, is_mean, case):
    forms = {name: each[form_index % len(each)] for name, each in ACTIVATION_FORMS.items()}
    forms["softmax"] = lambda x, a: SOFTMAX_FORMS[form_index](x), lambda x, o, a: 1
    outputs, derivatives = [case.inputs], []
    for w, b, name, beta in zip_longest(case.weights, case.biases, case.activations, case.betas):
        net = beta * (outputs[-1] @ w.T + b)
        outputs.append(forms[name][0](net, PARAMETERS.get(name)))
        derivatives.append((forms[name][1](net, outputs[-1], PARAMETERS.get(name)), beta))
    yield "output", (out := outputs.pop())
    is_squared, divisor = case.loss == "half-sse", len(out) if is_mean else 1
    losses = (out - case.targets) ** 2 / 2 if is_squared else -case.targets * np.log(out)
    yield "loss", losses.sum() / divisor
    gradient, weight_gradients, bias_gradients = (out - case.targets) / divisor, [], []
    for w in reversed(case.weights):
        derivative, beta = derivatives.pop()
        gradient = gradient * derivative * beta
        weight_gradients.insert(0, gradient.T @ outputs.pop())
        bias_gradients.insert(0, gradient.sum(axis=0))
        gradient = gradient @ w
    yield "weight_gradients", weight_gradients
    yield "bias_gradients", bias_gradients


def cast_case(binding, dtype):
    """Return `binding` with every float array of its case converted to `dtype`."""

    def cast_value(value):
        if isinstance(value, list):
            return list(map(cast_value, value))
        is_float = getattr(value, "dtype", None) == np.float64
        return value.astype(dtype, copy=False) if is_float else value

    return lambda case: binding(
        SimpleNamespace(**{k: cast_value(v) for k, v in vars(case).items()})
    )


def scale_results(binding, factor):
    """Return `binding` with every result multiplied by `factor`."""

    def scale_value(value):
        return list(map(scale_value, value)) if isinstance(value, list) else value * factor

    return lambda case: ((name, scale_value(value)) for name, value in binding(case))


BOOLEANS = (False, True)
BATCH_MEAN_OPTIONS = {"allow": "batch-mean"}
NETWORK_OPTIONS = [
    {"features": "deep,beta"},
    {"hidden": "tanh,relu", "output": "linear,softmax"},
    {"hidden": "gelu,elu", "output": "logistic", "layers": "3-4-2"},
]
STYLES = [  # the operation, its options, and bindings
    *((name, {}, bindings) for name, bindings in LAYER_STYLES.items()),
    *(
        (name, {}, [partial(bind_activation, each, PARAMETERS.get(name)) for each in forms])
        for name, forms in ACTIVATION_FORMS.items()
    ),
    ("step", {}, [lambda case: [("output", case.inputs > 0)]]),
    ("sign", {}, [lambda case: [("output", np.sign(case.inputs))]]),
    ("softmax", {}, [partial(bind_softmax, f, flag) for f in SOFTMAX_FORMS for flag in BOOLEANS]),
    ("softmax", {"features": "large-logits"}, [partial(bind_softmax, SOFTMAX_FORMS[1], False)]),
    *(
        (
            name,
            BATCH_MEAN_OPTIONS,
            [partial(bind_loss, form, is_mean) for form in forms for is_mean in BOOLEANS],
        )
        for name, forms in LOSS_FORMS.items()
    ),
    (
        "cross-entropy",
        {"output": "softmax"},
        [partial(bind_loss, lambda o, y: (-(y * np.log(o)).sum(), -y / o), False)],
    ),
    *(
        ("sgd", {"features": features}, [partial(bind_sgd, flag) for flag in BOOLEANS])
        for features in ("", "momentum,decay")
    ),
    *(
        (name, options, [partial(bind_adam, name == "adamw", flag) for flag in BOOLEANS])
        for name, options in [
            ("adam", {}),
            ("adam:beta2=0.9", {"features": "decay"}),
            ("adamw", {}),
        ]
    ),
    *((name, {}, [bind_square_sum]) for name in ("rmsprop", "adagrad", "adagrad:initial=0.1")),
    ("rprop", {}, [bind_rprop]),
    *(
        (
            "network",
            each | BATCH_MEAN_OPTIONS,
            [partial(bind_network, k, flag) for k in range(3) for flag in BOOLEANS],
        )
        for each in NETWORK_OPTIONS
    ),
]
