"""PyTorch's built-in layers and fused optimizers. This peer is also the reference."""

from contextlib import nullcontext

import torch
from modern_workloads import IMAGE_SIZE, POOL_SIZE
from torch.nn.functional import conv2d, cross_entropy, linear, max_pool2d

OPTIMIZERS = {"sgd": torch.optim.SGD, "adam": torch.optim.Adam}


def is_supported(workload):
    return True


def run_workload(workload, epochs, timer=None):
    weights, output_weights, biases, output_biases = (
        torch.nn.Parameter(torch.tensor(array)) for array in workload.weights + workload.biases
    )
    matrices, compute_hidden = create_hidden_layer(workload, weights, biases)
    other_parameters = [output_weights, biases, output_biases]
    optimizer = OPTIMIZERS[workload.optimizer](
        matrices + other_parameters, workload.rate, fused=True
    )
    inputs, classes = torch.tensor(workload.inputs), torch.tensor(workload.targets).argmax(1)
    batches = list(zip(inputs.split(workload.batch), classes.split(workload.batch), strict=True))
    with timer or nullcontext():
        for _ in range(epochs):
            for x, y in batches:
                optimizer.zero_grad()
                logits = linear(compute_hidden(x), output_weights, output_biases)
                cross_entropy(logits, y, reduction="sum").backward()
                optimizer.step()
    return [tensor.detach().numpy() for tensor in [torch.cat(matrices, 1), *other_parameters]]


def create_hidden_layer(workload, weights, biases):
    """Return the trainable parts of `weights`, and the function from a batch to the outputs."""
    match workload.architecture:
        case "dense":
            return [weights], lambda x: linear(x, weights, biases).relu_()
        case "convolution":
            return [weights], lambda x: max_pool2d(
                conv2d(x.view(-1, 1, IMAGE_SIZE, IMAGE_SIZE), weights, biases).relu_(), POOL_SIZE
            ).flatten(1)
        case "elman":
            sizes = [workload.inputs.shape[1], len(biases)]
            rnn = torch.nn.RNN(*sizes, dtype=torch.float64)
            matrices = [torch.nn.Parameter(part.clone()) for part in weights.split(sizes, 1)]
            rnn.weight_ih_l0, rnn.weight_hh_l0, rnn.bias_ih_l0 = *matrices, biases
            rnn.bias_hh_l0.requires_grad_(False).zero_()  # a neuron has only one bias
            return matrices, lambda x: rnn(x)[0]
