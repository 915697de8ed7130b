"""PyTorch: nn.Linear layers, the optimizers of torch.optim and the usual losses.

    neurosim check --like pytorch --hidden logistic,tanh,relu,linear \\
        --output logistic,tanh,linear,softmax --with deep,batch,momentum,decay,beta \\
        -- python pytorch_adapter.py
    neurosim check --like pytorch --loss cross-entropy -- python pytorch_adapter.py --loss bce

Both should pass, in float32 unless `--dtype float64` is given. Without `--like` they should fail,
with conventions alone as the explanation:

- SGD adds weight_decay·p to the gradient of every parameter, ahead of momentum: `decay-on-bias`.
- MSELoss is the mean of (y−o)² over all elements: `factor-2`, `mean-over-outputs`, `batch-mean`.
- BCEWithLogitsLoss is also such a mean: `cross-entropy`, `mean-over-outputs`, `batch-mean`.
- CrossEntropyLoss, for softmax, is a mean over samples only: `batch-mean`.

Its optimizers are the plain forms; Rprop has no decay. Threshold units are skipped.
"""

import torch
from adapter_io import SKIP_REPLY, format_line, parse_probe, run_program
from torch import nn

ACTIVATION_FUNCTIONS = {
    "logistic": nn.Sigmoid,
    "tanh": nn.Tanh,
    "linear": nn.Identity,
    "relu": nn.ReLU,
    "leaky-relu": nn.LeakyReLU,
    "elu": nn.ELU,
    "gelu": nn.GELU,
    "gelu-tanh": lambda: nn.GELU("tanh"),
    "silu": nn.SiLU,
    "softplus": nn.Softplus,
}
OPTIMIZERS = {
    name.lower(): getattr(torch.optim, name)
    for name in ("SGD", "Adam", "AdamW", "RMSprop", "Adagrad", "Rprop")
}
LOSSES = {"mse": nn.MSELoss, "bce": nn.BCEWithLogitsLoss}


class TorchNetwork(nn.Module):
    def __init__(self, probe, activations, dtype):
        super().__init__()
        self.betas = probe.betas
        self.functions = nn.ModuleList(ACTIVATION_FUNCTIONS[name]() for name in activations)
        self.linears = nn.ModuleList()
        for rows in probe.weights:
            matrix = torch.tensor(rows, dtype=dtype)
            linear = nn.Linear(len(rows[0]) - 1, len(rows), dtype=dtype)
            linear.load_state_dict({"weight": matrix[:, :-1], "bias": matrix[:, -1]})
            self.linears.append(linear)

    def forward(self, x):
        for linear, beta, function in zip(self.linears, self.betas, self.functions, strict=True):
            x = function(beta * linear(x))
        return x


def compute_reply(text, loss="mse", dtype="float32", optimizer="sgd"):
    probe, dtype = parse_probe(text), getattr(torch, dtype)
    *hidden, output = probe.activations
    if output in ("sign", "step") or (loss == "bce" and output not in ("logistic", "softmax")):
        return SKIP_REPLY
    criterion = nn.CrossEntropyLoss() if output == "softmax" else LOSSES[loss]()
    takes_logits = not isinstance(criterion, nn.MSELoss)
    model = TorchNetwork(probe, [*hidden, "linear" if takes_logits else output], dtype)
    keywords = {"momentum": probe.momentum, "weight_decay": probe.decay}
    keywords = {
        key: x for key, x in keywords.items() if x or (optimizer, key) == ("adamw", "weight_decay")
    }
    optimizer = OPTIMIZERS[optimizer](model.parameters(), lr=probe.rate, **keywords)
    reply = ""
    for batch in probe.updates:
        x, y = (torch.tensor(rows, dtype=dtype) for rows in zip(*batch, strict=True))
        optimizer.zero_grad()
        criterion(model(x), y).backward()
        optimizer.step()
        reply += format_line(
            "W", [torch.column_stack([m.weight, m.bias]).tolist() for m in model.linears]
        )
    return reply


if __name__ == "__main__":
    run_program(compute_reply)
