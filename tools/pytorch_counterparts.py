"""PyTorch's counterpart of each optimizer, activation, loss and layer of neurosim."""

import torch
from torch import nn, optim
from torch.nn import functional

torch.set_default_dtype(torch.float64)
torch.set_num_threads(1)


class RpropWithDecay(optim.Rprop):
    """PyTorch's Rprop has no `weight_decay`, so this adds λ·W to the gradient before its step."""

    def step(self):
        for group in self.param_groups:
            for parameter in group["params"]:
                parameter.grad += group["weight_decay"] * parameter.detach()
        super().step()


class DeltaBarDelta(optim.Optimizer):
    """Jacobs's rule on PyTorch's gradients. PyTorch has no such optimizer."""

    def __init__(self, groups, lr, kappa=0.25, phi=0.5, theta=0.7):
        super().__init__(groups, {"lr": lr})
        self.kappa, self.phi, self.theta = kappa, phi, theta

    @torch.no_grad()
    def step(self):
        for group in self.param_groups:
            for parameter in group["params"]:
                state, gradient = self.state[parameter], parameter.grad
                rate = state.get("rate", torch.full_like(gradient, group["lr"]))
                mean = state.get("mean", 0)
                rate = torch.where(gradient * mean > 0, rate + self.kappa, rate)
                rate = torch.where(gradient * mean < 0, rate * (1 - self.phi), rate)
                state.update(rate=rate, mean=(1 - self.theta) * gradient + self.theta * mean)
                parameter -= rate * (gradient + group["weight_decay"] * parameter)


OPTIMIZERS = {
    "sgd": optim.SGD,
    "adam": optim.Adam,
    "adamw": optim.AdamW,
    "rmsprop": optim.RMSprop,
    "adagrad": optim.Adagrad,
    "rprop": RpropWithDecay,
    "delta-bar-delta": DeltaBarDelta,
}

# Non-default constants: neurosim's keys, and the equivalent PyTorch keywords.
ADAM_CONSTANTS = {"beta1": 0.8, "beta2": 0.9, "epsilon": 1e-3}, {"betas": (0.8, 0.9), "eps": 1e-3}
CUSTOM_CONSTANTS = {
    "adam": ADAM_CONSTANTS,
    "adamw": ADAM_CONSTANTS,
    "rmsprop": ({"rho": 0.8, "epsilon": 1e-3}, {"alpha": 0.8, "eps": 1e-3}),
    "adagrad": ({"initial": 0.1, "epsilon": 1e-3}, {"initial_accumulator_value": 0.1, "eps": 1e-3}),
    "rprop": (
        {"decrease": 0.4, "increase": 1.5, "min_step": 0.005, "max_step": 0.03},
        {"etas": (0.4, 1.5), "step_sizes": (0.005, 0.03)},
    ),
    "delta-bar-delta": ({"kappa": 0.01, "phi": 0.3, "theta": 0.5},) * 2,
}

# Each function's second argument, if any, is the activation's parameter.
ACTIVATIONS = {
    "logistic": torch.sigmoid,
    "tanh": torch.tanh,
    "linear": nn.Identity(),
    "relu": functional.relu,
    "softmax": nn.Softmax(dim=1),
    "leaky-relu": functional.leaky_relu,
    "elu": functional.elu,
    "gelu": functional.gelu,
    "gelu-tanh": nn.GELU(approximate="tanh"),
    "silu": functional.silu,
    "softplus": functional.softplus,
    "sin": torch.sin,
    "cos": torch.cos,
    "exp": torch.exp,
}


def sum_row_means(loss):
    return lambda outputs, targets: len(outputs) * loss(outputs, targets)


def compute_sse_with_half_gradient(outputs, targets):
    half_sse = functional.mse_loss(outputs, targets, reduction="sum") / 2
    return half_sse + half_sse.detach()


# Each loss returns E summed over the rows.
LOSSES = {
    "half-sse": lambda outputs, targets: nn.MSELoss(reduction="sum")(outputs, targets) / 2,
    "sse": nn.MSELoss(reduction="sum"),
    "sse-half-step": compute_sse_with_half_gradient,
    "mse": sum_row_means(nn.MSELoss()),
    "cross-entropy": nn.BCELoss(reduction="sum"),
    "mae": sum_row_means(nn.L1Loss()),
    "huber": sum_row_means(nn.HuberLoss()),
    "output": lambda outputs, targets: (outputs * targets).sum(),
}


def compute_categorical_cross_entropy(outputs, targets):
    return functional.cross_entropy(outputs.log(), targets, reduction="sum")


def apply_activation(label: str, net: torch.Tensor) -> torch.Tensor:
    name, *parameters = label.split(":")
    return ACTIVATIONS[name](net, *map(float, parameters))


def create_layer(spec: int | dict, example: torch.Tensor) -> nn.Module:
    """Return the module for an entry of `layers`, whose input is shaped like `example`."""
    if isinstance(spec, int):
        return nn.Linear(example.numel(), spec)
    if "max_pool" in spec:
        return nn.MaxPool2d(spec["max_pool"])
    options = {key: spec[key] for key in ("stride", "padding") if key in spec}
    return nn.Conv2d(example.shape[1], spec["channels"], spec["convolution"], **options)


class RecordedDropout(nn.Dropout):
    """`nn.Dropout` that records the mask of each call in training mode, as rows."""

    def __init__(self, probability: float):
        super().__init__(probability)
        self.masks = []

    def forward(self, o):
        scaled_mask = super().forward(torch.ones_like(o))
        if self.training and self.p:
            self.masks.append(scaled_mask.flatten(1) != 0)
        return o * scaled_mask


def collect_masks(model: nn.Module) -> torch.Tensor:
    """Return a row for each sample presented so far, with the masks of all layers."""
    return torch.cat([torch.cat(layer.masks) for layer in model.dropouts if layer.p], 1)


class FeedForwardModel(nn.Module):
    """Dense, convolution and pooling layers."""

    def __init__(self, layers: list, activations: list[str], dropout: list[float]):
        super().__init__()
        self.input_shape = layers[0]["shape"] if isinstance(layers[0], dict) else layers[:1]
        self.activations = activations
        self.dropouts = nn.ModuleList(map(RecordedDropout, [*dropout, 0]))
        self.layers, example = nn.ModuleList(), torch.zeros(1, *self.input_shape)
        for spec in layers[1:]:
            self.layers.append(layer := create_layer(spec, example))
            example = layer(example.flatten(1) if isinstance(spec, int) else example)

    def forward(self, inputs, is_sequence_start):
        o = inputs.unflatten(1, self.input_shape)
        for layer, label, dropout in zip(self.layers, self.activations, self.dropouts, strict=True):
            net = layer(o.flatten(1) if isinstance(layer, nn.Linear) else o)
            o = dropout(apply_activation(label, net))
        return o.flatten(1)

    def list_matrices(self) -> list[dict]:
        return [export_parameters(layer) for layer in self.layers]


class RecurrentModel(nn.Module):
    """One hidden layer with context units, from `nn.Linear`. A call is one window of BPTT."""

    def __init__(self, layers: list[int], activations: list[str], context, dropout: list[float]):
        super().__init__()
        self.activations, self.context = activations, context
        self.initial_state = torch.full((1, layers[context.layer]), float(context.start))
        self.hidden = self.create_hidden_layer(layers)
        self.dropouts = nn.ModuleList(map(RecordedDropout, dropout))
        self.output = nn.Linear(*layers[1:])

    def create_hidden_layer(self, layers):
        return nn.Linear(layers[0] + layers[self.context.layer], layers[1])

    def compute_outputs(self, hidden_outputs):
        return apply_activation(self.activations[1], self.output(self.dropouts[0](hidden_outputs)))

    def forward(self, inputs, is_sequence_start):
        state = self.initial_state if is_sequence_start else self.state.detach()
        outputs, self.state = self.run_steps(inputs, state)
        return outputs

    def run_steps(self, inputs, state):
        outputs = []
        for row in inputs.split(1):
            hidden_outputs = apply_activation(
                self.activations[0], self.hidden(torch.cat([row, state], 1))
            )
            outputs.append(self.compute_outputs(hidden_outputs))
            copied_outputs = hidden_outputs if self.context.layer == 1 else outputs[-1]
            state = copied_outputs + self.context.decay * state
        return torch.cat(outputs), state

    def list_matrices(self) -> list[dict]:
        return [export_parameters(self.hidden), export_parameters(self.output)]


class ElmanModel(RecurrentModel):
    """A `RecurrentModel` on `nn.RNN`, whose second bias is frozen at 0: a neuron has one bias."""

    def create_hidden_layer(self, layers):
        rnn = nn.RNN(*layers[:2], nonlinearity=self.activations[0])
        rnn.bias_hh_l0.requires_grad_(False).zero_()
        return rnn

    def run_steps(self, inputs, state):
        hidden_outputs, state = self.hidden(inputs, state)
        return self.compute_outputs(hidden_outputs), state

    def list_matrices(self) -> list[dict]:
        rnn = self.hidden
        weights = torch.cat([rnn.weight_ih_l0, rnn.weight_hh_l0], 1)
        hidden_parameters = {"weights": weights.tolist(), "biases": rnn.bias_ih_l0.tolist()}
        return [hidden_parameters, export_parameters(self.output)]


def export_parameters(layer: nn.Module) -> dict:
    """Return the layer's entry for `matrices`."""
    if isinstance(layer, nn.MaxPool2d):
        return {}
    return {"weights": layer.weight.tolist(), "biases": layer.bias.tolist()}


def create_model(layers: list, activations: list[str], context, dropout: list[float]) -> nn.Module:
    dropout = dropout or [0] * len(layers[2:])
    if not context:
        return FeedForwardModel(layers, activations, dropout)
    is_rnn = context.layer == 1 and not context.decay and activations[0] in ("tanh", "relu")
    return (ElmanModel if is_rnn else RecurrentModel)(layers, activations, context, dropout)
