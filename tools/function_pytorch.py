"""Check PyTorch's layers, losses and optimizers through `check_operation`.

    python tools/function_pytorch.py

Each check runs in float64 and float32, and must pass. The last rows of CHECKS use undeclared
PyTorch conventions, and must fail with the convention's id.
"""

import sys
from functools import partial

import torch
from torch import nn
from torch.nn import functional

import neurosim


def make_tensor(array):
    return torch.tensor(array, dtype=torch.get_default_dtype(), requires_grad=True)


def bind_function(function, case, **fields):
    """Yield the results of `function`. `fields` maps gradient names to fields of `case`."""
    fields = {"input": "inputs", **fields}
    tensors = [make_tensor(getattr(case, field)) for field in fields.values()]
    yield "output", (output := function(case, *tensors))
    output.backward(make_tensor(case.output_gradient))
    for name, tensor in zip(fields, tensors, strict=True):
        yield f"{name}_gradient", tensor.grad


def run_rnn(case, x, state, input_weights, hidden_weights, biases):
    parameters = {
        "weight_ih_l0": input_weights,
        "weight_hh_l0": hidden_weights,
        "bias_ih_l0": biases,
        "bias_hh_l0": torch.zeros_like(biases),
    }
    module = nn.RNN(x.shape[2], len(biases), batch_first=True)
    return torch.func.functional_call(module, parameters, (x, state[None]))[0]


def bind_loss(module, case):
    inputs = make_tensor(case.inputs)
    targets = torch.tensor(case.labels) if hasattr(case, "labels") else make_tensor(case.targets)
    yield "loss", (loss := module(inputs, targets.detach()))
    yield "input_gradient", torch.autograd.grad(loss, inputs)[0]


def bind_optimizer(optimizer_class, case):
    weights, fields = make_tensor(case.weights), vars(case)
    keywords = {"lr": case.rate}
    keywords |= {"weight_decay": case.decay} if case.decay else {}
    keywords |= {"momentum": case.momentum} if case.momentum else {}
    keywords |= {"betas": (case.beta1, case.beta2)} if "beta1" in fields else {}
    optimizer = optimizer_class([weights], **keywords)
    for gradient in case.gradients:
        weights.grad = make_tensor(gradient).detach()
        optimizer.step()
        yield "weights", weights


def bind_network(case):
    weights, biases = ([make_tensor(x) for x in xs] for xs in (case.weights, case.biases))
    output, targets = make_tensor(case.inputs), make_tensor(case.targets)
    for w, b, name in zip(weights, biases, case.activations, strict=True):
        output = ACTIVATIONS[name](net := functional.linear(output, w, b))
    is_softmax = case.activations[-1] == "softmax"
    loss = nn.CrossEntropyLoss()(net, targets) if is_softmax else nn.MSELoss()(output, targets)
    loss.backward()
    yield from [("output", output), ("loss", loss)]
    yield "weight_gradients", [w.grad for w in weights]
    yield "bias_gradients", [b.grad for b in biases]


ACTIVATIONS = {
    "logistic": nn.Sigmoid(), "tanh": nn.Tanh(), "linear": nn.Identity(), "relu": nn.ReLU(),
    "softmax": nn.Softmax(dim=1), "leaky-relu": nn.LeakyReLU(), "leaky-relu:0.2": nn.LeakyReLU(0.2),
    "elu": nn.ELU(), "gelu": nn.GELU(), "gelu-tanh": nn.GELU("tanh"), "silu": nn.SiLU(),
    "softplus": nn.Softplus(), "sin": torch.sin, "cos": torch.cos, "exp": torch.exp,
}  # fmt: skip
AFFINE, NORM = {"weight": "weights", "bias": "biases"}, {"gamma": "gamma", "beta": "beta"}
RNN = {"initial_state": "initial_state", "input_weight": "input_weights"}
RNN |= {"hidden_weight": "hidden_weights", "bias": "biases"}
LAYERS = {
    "affine": (lambda case, *tensors: functional.linear(*tensors), AFFINE),
    "convolution": (lambda case, *xs: functional.conv2d(*xs, case.stride, case.padding), AFFINE),
    "max-pool": (lambda case, x: nn.MaxPool2d(case.size, case.stride)(x), {}),
    "dropout": (lambda case, x: nn.Dropout(case.drop_probability)(x), {}),
    "batch-norm": (lambda case, x, *xs: functional.batch_norm(x, None, None, *xs, True), NORM),
    "layer-norm": (lambda case, x, *xs: functional.layer_norm(x, x.shape[1:], *xs), NORM),
    "rnn": (run_rnn, RNN),
    **{name: (lambda case, x, f=f: f(x), {}) for name, f in ACTIVATIONS.items()},
}
LOSSES = {
    "mse": nn.MSELoss(), "mae": nn.L1Loss(), "huber": nn.HuberLoss(), "cross-entropy": nn.BCELoss(),
    "softmax-cross-entropy": nn.CrossEntropyLoss(),
}  # fmt: skip
OPTIMIZERS = ("SGD", "Adam", "AdamW", "RMSprop", "Adagrad", "Rprop")
LIKE = {"like": "pytorch"}
CHECKS = [  # the operation, the binding, the options, and the expected explanation
    *((name, partial(bind_function, f, **fields), {}, []) for name, (f, fields) in LAYERS.items()),
    *((name, partial(bind_loss, module), LIKE, []) for name, module in LOSSES.items()),
    ("sse", partial(bind_loss, nn.MSELoss(reduction="sum")), {}, []),
    *(
        (name.lower(), partial(bind_optimizer, getattr(torch.optim, name)), LIKE | options, [])
        for name in OPTIMIZERS
        for options in [{}, {"features": "momentum,decay"}][: 1 + (name != "Rprop")]
    ),
    ("network", bind_network, LIKE | {"hidden": "tanh,relu", "output": "linear,softmax"}, []),
    ("mse", partial(bind_loss, nn.MSELoss()), {}, ["batch-mean"]),
    (
        "sgd",
        partial(bind_optimizer, partial(torch.optim.SGD, nesterov=True)),
        {"features": "momentum"},
        ["nesterov"],
    ),
]


def main():
    unexpected_count = 0
    for precision in ("float64", "float32"):
        torch.set_default_dtype(getattr(torch, precision))
        for operation, binding, options, expected_ids in CHECKS:
            report = neurosim.check_operation(operation, binding, precision=precision, **options)
            expected = "fail" if expected_ids else "pass", expected_ids
            if (report.verdict, report.explanation) != expected:
                unexpected_count += 1
                print(f"{precision}, {options}: {report}\n")
    print(
        f"PyTorch {torch.__version__}: {unexpected_count} unexpected of {2 * len(CHECKS)} verdicts"
    )
    return bool(unexpected_count)


if __name__ == "__main__":
    sys.exit(main())
