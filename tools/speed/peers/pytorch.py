"""PyTorch, with autograd and its fused optimizer, on tensors split into batches beforehand."""

import torch
from torch.nn.functional import linear, mse_loss
from workloads import Layers

ACTIVATIONS = {"logistic": torch.sigmoid_, "tanh": torch.tanh_}


def is_supported(workload):
    return isinstance(workload.network, Layers)


def run_workload(workload, epochs, timer):
    weights = [torch.tensor(matrix, requires_grad=True) for matrix in workload.network.weights]
    biases = [torch.tensor(vector, requires_grad=True) for vector in workload.network.biases]
    inputs, activate = torch.tensor(workload.inputs), ACTIVATIONS[workload.activation]

    def forward(o):
        for matrix, bias in zip(weights, biases, strict=True):
            o = activate(linear(o, matrix, bias))
        return o

    if workload.targets is None:
        with torch.inference_mode(), timer:
            for _ in range(epochs):
                outputs = forward(inputs)
        return [outputs.numpy()]

    targets = torch.tensor(workload.targets)
    batches = list(zip(inputs.split(workload.batch), targets.split(workload.batch), strict=True))
    # The summed loss lacks the factor ½, so the rate is halved.
    optimizer = torch.optim.SGD(weights + biases, workload.rate / 2, workload.momentum, fused=True)
    with timer:
        for _ in range(epochs):
            order = (
                torch.randperm(len(batches)).tolist() if workload.shuffle else range(len(batches))
            )
            for index in order:
                x, y = batches[index]
                optimizer.zero_grad()
                mse_loss(forward(x), y, reduction="sum").backward()
                optimizer.step()
    return [tensor.detach().numpy() for tensor in weights + biases]
