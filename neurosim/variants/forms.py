"""Forms: alternative implementations of the variants. A diagnosis reports the variant's id.

A form's `requirement` distinguishes it from the catalogue's form; a report quotes its docstring.
"""

from neurosim.core.activations import LINEAR, LOGISTIC, Activation
from neurosim.core.arithmetic import Number
from neurosim.core.neuron import Neuron
from neurosim.core.parameters import Parameter
from neurosim.variants import conventions, delta_faults, step_faults
from neurosim.variants.delta_faults import add_to_stale


class ErrorAsPerceptronDelta(conventions.Factor2):
    """The perceptron's δ is y − o, which is doubled on ±1 but not on 0 and 1."""

    requirement = "threshold"

    def compute_perceptron_delta(self, u: Neuron) -> Number:
        doubled_delta = super().compute_perceptron_delta(u)
        return doubled_delta if u.activation.low else doubled_delta / 2


class PerceptronOnlyDoubling(ErrorAsPerceptronDelta):
    """Only the perceptron's δ is changed, to y − o; backpropagation is plain."""

    def compute_error(self, u: Neuron) -> Number:
        return super().compute_error(u) / 2


class CrossEntropyWithoutBeta(conventions.CrossEntropy):
    """β is omitted with the rest of φ′."""

    requirement = "beta"

    def compute_output_delta(self, u: Neuron) -> Number:
        return super().compute_output_delta(u) if u.activation.is_softmax else self.compute_error(u)


class LogisticOnlyClipping(conventions.ClippedSlope):
    """The output of tanh is not clipped."""

    requirement = "not-logistic"

    def clip_output(self, activation: Activation, o: Number) -> Number:
        return super().clip_output(activation, o) if activation == LOGISTIC else o


class UndampedDecay(conventions.DampedMomentum):
    """1 − α scales the gradient, but not the decay."""

    requirement = "decay"

    def add_momentum(self, parameter: Parameter, change: Number) -> Number:
        alpha = self.arithmetic.make_number(self.rule.momentum)
        decay_term = self.subtract_decay(parameter, 0 * change)
        return decay_term * alpha + super().add_momentum(parameter, change)


class ExceptLinear(delta_faults.LogisticSlopeEverywhere):
    """A linear layer is given no derivative at all."""

    def compute_derivative(self, u: Neuron) -> Number:
        if u.activation == LINEAR:
            return self.apply_chain_rule(u, self.arithmetic.make_number(1))
        return super().compute_derivative(u)


class OnScaledNet(delta_faults.OutputFormOnNet):
    """The program keeps β·net as its net."""

    requirement = "beta"

    def differentiate_activation(
        self, u: Neuron, activation: Activation, net: Number, o: Number
    ) -> Number:
        return super().differentiate_activation(u, activation, self.multiply_by_beta(u, net), o)


class DiagonalOfCrossEntropy(delta_faults.SoftmaxDiagonal):
    """o·(1 − o) multiplies the derivative of cross-entropy, y / o."""

    def compute_output_delta(self, u: Neuron) -> Number:
        if not u.activation.is_softmax:
            return super().compute_output_delta(u)
        return self.apply_chain_rule(u, u.y * (1 - u.o))


class InFlatArray(delta_faults.TransposedBackward):
    """The matrix is one flat array, so that swapped indices stay within it whatever its shape."""

    def transpose_indices(self, i: int, j: int, fan_in: int, fan_out: int) -> tuple[int, int]:
        row, column = divmod(i * fan_out + j, fan_in)
        return column, row


class InPaddedArray(delta_faults.TransposedBackward):
    """The matrix is stored in a larger array of zeros, with each bias at the end of its row."""

    def transpose_indices(self, i: int, j: int, fan_in: int, fan_out: int) -> tuple[int, int]:
        return j, i


class StaleErrorSum(delta_faults.StaleDelta):
    """The sum has an array of its own, which is never multiplied by φ′."""

    def compute_backward_sum(self, u: Neuron) -> Number:
        self.backward_sums[u] = super().compute_backward_sum(u)
        return self.backward_sums[u]

    def get_stale_value(self, u: Neuron) -> Number:
        return self.backward_sums.get(u, 0)


class StaleProduct(delta_faults.StaleDelta):
    """The terms are multiplied by φ′ as they are added to the old δ."""

    def compute_hidden_delta(self, u: Neuron) -> Number:
        return add_to_stale(u.delta, super().compute_hidden_delta(u))

    def get_stale_value(self, u: Neuron) -> Number:
        return 0


class StaleEverywhere(StaleProduct):
    """Every δ, the outputs' too, is added to the old one."""

    def compute_output_delta(self, u: Neuron) -> Number:
        return add_to_stale(u.delta, super().compute_output_delta(u))


class WholeStepUphill(step_faults.Uphill):
    """The whole step is subtracted, including the decay."""

    requirement, implied_ids = "decay", ("decay-uphill",)

    def compute_weight_decay(self, parameter: Parameter, rate: Number) -> Number:
        return -super().compute_weight_decay(parameter, rate)


class WholeStepTwice(step_faults.RateTwice):
    """The second σ multiplies the decay as well."""

    requirement = "decay"

    def compute_weight_decay(self, parameter: Parameter, rate: Number) -> Number:
        return parameter.rate * super().compute_weight_decay(parameter, rate)


class BatchOnlyStaleGradient(step_faults.StaleGradient):
    """Online learning has code of its own, with no sum."""

    requirement = "batch"

    def add_stale_sum(self, parameter: Parameter, change: Number) -> Number:
        return change
