"""micrograd: its MLP, with the summed squared error and a plain gradient descent loop.

    neurosim check --hidden relu --output linear --with deep,batch --allow factor-2 \\
        -- python micrograd_adapter.py

This should pass in float64. Without `--allow` it should fail with `factor-2` alone, since the loss
Σ(y−o)² has no ½. `Value.relu` passes a gradient only where its output is above 0, so ReLU′(0) = 0.

`MLP` has ReLU hidden layers and a linear output, and there is no optimizer: other activations,
β ≠ 1, momentum and decay are skipped. The default flags give `inconclusive`.
"""

from adapter_io import SKIP_REPLY, flatten_list, format_line, parse_probe, run_program
from micrograd.nn import MLP


def compute_reply(text):
    probe = parse_probe(text)
    supported_activations = ["relu"] * (len(probe.sizes) - 2) + ["linear"]
    if (
        probe.activations != supported_activations
        or set(probe.betas) != {1}
        or probe.momentum
        or probe.decay
    ):
        return SKIP_REPLY
    model = MLP(probe.sizes[0], probe.sizes[1:])
    for parameter, weight in zip(model.parameters(), flatten_list(probe.weights), strict=True):
        parameter.data = weight
    reply = ""
    for batch in probe.updates:
        # A one-neuron Layer returns a Value instead of a list, which the next layer needs.
        outputs = [x for x, _ in batch]
        for layer in model.layers:
            outputs = [flatten_list(layer(x)) for x in outputs]
        targets = flatten_list([y for _, y in batch])
        loss = sum((o - y) ** 2 for o, y in zip(flatten_list(outputs), targets, strict=True))
        model.zero_grad()
        loss.backward()
        for parameter in model.parameters():
            parameter.data -= probe.rate * parameter.grad
        reply += format_line("W", [parameter.data for parameter in model.parameters()])
    return reply


if __name__ == "__main__":
    run_program(compute_reply)
