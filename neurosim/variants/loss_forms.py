"""Forms of the loss conventions for a program that has one loss function per output activation.

PyTorch's MSELoss doubles δ and averages it over the outputs; its CrossEntropyLoss does neither.
Each `super(Base, self)` call bypasses the catalogue's form of the same convention.
"""

from typing import ClassVar

from neurosim.core.activations import LOGISTIC
from neurosim.core.arithmetic import Number
from neurosim.core.neuron import Neuron
from neurosim.variants.conventions import CrossEntropy, Factor2, MeanOverOutputs
from neurosim.variants.requirements import Requirement


class Factor2ExceptPerceptron(Factor2):
    """The perceptron's step is not doubled."""

    requirement: ClassVar[Requirement] = "threshold"

    def compute_perceptron_delta(self, u: Neuron) -> Number:
        return super(Factor2, self).compute_perceptron_delta(u)


class Factor2OfSquaredError(Factor2ExceptPerceptron):
    """Only squared error is doubled; the cross-entropy of softmax is not."""

    requirement = "softmax"

    def compute_error(self, u: Neuron) -> Number:
        if u.activation.is_softmax:
            return super(Factor2, self).compute_error(u)
        return super().compute_error(u)


class MeanExceptPerceptron(MeanOverOutputs):
    """The perceptron's step is not divided."""

    requirement: ClassVar[Requirement] = "threshold"  # type: ignore[assignment]

    def compute_perceptron_delta(self, u: Neuron) -> Number:
        return super(MeanOverOutputs, self).compute_perceptron_delta(u)


class MeanExceptSoftmax(MeanExceptPerceptron):
    """The cross-entropy of softmax is not divided."""

    requirement = "softmax"

    def compute_error(self, u: Neuron) -> Number:
        if u.activation.is_softmax:
            return super(MeanOverOutputs, self).compute_error(u)
        return super().compute_error(u)


class CrossEntropyOfLogistic(CrossEntropy):
    """Only logistic outputs have cross-entropy; tanh and ReLU outputs have squared error."""

    requirement = "not-logistic"

    def compute_output_delta(self, u: Neuron) -> Number:
        if u.activation == LOGISTIC:
            return super().compute_output_delta(u)
        return super(CrossEntropy, self).compute_output_delta(u)
