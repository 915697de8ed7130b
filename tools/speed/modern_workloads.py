"""The workloads with Adam, convolution and BPTT. Their peers are in peers/modern."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
from workloads import MNIST, create_layers, load_digits, load_mnist

IMAGE_SIZE, KERNEL_SIZE, POOL_SIZE, CHANNELS = 8, 3, 2, 8
FEATURE_SIZE = IMAGE_SIZE - KERNEL_SIZE + 1
DIGIT_COUNT = 1792  # of 1,797: a whole number of batches of 32


@dataclass(frozen=True, eq=False)
class ModernWorkload:
    """One hidden layer and softmax outputs. E is the cross-entropy, summed over each update.

    `architecture` names the hidden layer: "dense" has ReLU; "convolution" has ReLU and max
    pooling; "elman" has tanh, a context that starts at 0, and an update for each sequence.
    """

    architecture: Literal["dense", "convolution", "elman"]
    weights: list[np.ndarray]  # in PyTorch's layout; Elman's inputs precede its context units
    biases: list[np.ndarray]
    inputs: np.ndarray
    targets: np.ndarray
    optimizer: Literal["sgd", "adam"]
    rate: float
    batch: int  # the rows in each update, which for "elman" are the steps of a sequence
    epochs: int
    shuffle: ClassVar = False
    peer_package: ClassVar = "peers.modern"
    reference_peer: ClassVar = "pytorch"


def create_adam_workload(sizes: tuple[int, ...], inputs, targets, epochs: int) -> ModernWorkload:
    layers = create_layers(*sizes)
    return ModernWorkload(
        "dense", layers.weights, layers.biases, inputs, targets, "adam", 0.001, 32, epochs
    )


def load_digit_batches() -> list[np.ndarray]:
    return [rows[:DIGIT_COUNT] for rows in load_digits()]


def create_parameters(hidden_sizes: tuple[int, int], output_sizes: tuple[int, int]):
    """Return the weights and the biases of two layers, each given as (fan-in, neuron count)."""
    hidden_layer, output_layer = create_layers(*hidden_sizes), create_layers(*output_sizes)
    return hidden_layer.weights + output_layer.weights, hidden_layer.biases + output_layer.biases


def create_convolution_workload() -> ModernWorkload:
    pooled_count = CHANNELS * (FEATURE_SIZE // POOL_SIZE) ** 2
    weights, biases = create_parameters((KERNEL_SIZE**2, CHANNELS), (pooled_count, 10))
    weights[0] = weights[0].reshape(CHANNELS, 1, KERNEL_SIZE, KERNEL_SIZE)
    return ModernWorkload("convolution", weights, biases, *load_digit_batches(), "sgd", 0.01, 1, 20)


def create_elman_workload() -> ModernWorkload:
    """Each digit is a sequence of its 8 rows, with the class as the target of every step."""
    weights, biases = create_parameters((IMAGE_SIZE + 32, 32), (32, 10))
    images, classes = load_digit_batches()
    inputs, targets = images.reshape(-1, IMAGE_SIZE), classes.repeat(IMAGE_SIZE, axis=0)
    return ModernWorkload("elman", weights, biases, inputs, targets, "sgd", 0.002, IMAGE_SIZE, 10)


MODERN = {
    "digits-adam": lambda: create_adam_workload((64, 32, 10), *load_digit_batches(), epochs=200),
    "mnist-adam": lambda: create_adam_workload(MNIST, *load_mnist(), epochs=20),
    "digits-convolution": create_convolution_workload,
    "digits-bptt": create_elman_workload,
}
