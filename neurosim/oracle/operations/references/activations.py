"""Elementwise activations and softmax."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np

from neurosim.core.activations import ACTIVATIONS, Activation, get_activation
from neurosim.core.activations.modern import EXP
from neurosim.core.aggregations import PRODUCT
from neurosim.core.neuron import BIAS
from neurosim.oracle.operations.binding import Case
from neurosim.oracle.operations.builder import ReferenceBuilder
from neurosim.oracle.operations.definition import Array, Operation, Terms, list_plain_terms

# (sample count, neuron count, maximum input magnitude)
SIZES = ((1, 2, 2), (2, 3, 0.1), (3, 3, 2), (4, 2, 1), (2, 5, 5), (5, 7, 3))
SATURATED_INPUT = 9  # exceeds common clipping limits; a naive tanh overflows in float16
LARGE_LOGIT = 100
RECIPROCAL = Activation(
    "reciprocal", lambda x: 1 / x, lambda x: -1 / x**2, rounding_error="relative"
)


def sample_logits(operation: Operation) -> Iterator[Array]:
    """Yield input arrays with both signs and without 0, where ReLU's derivative is ambiguous.

    The sign of `inputs[0, 0]` alternates: `np.vectorize` infers its dtype from the first result.
    """
    for index, (sample_count, neuron_count, scale) in enumerate(SIZES):
        inputs = operation.sample_array(sample_count, neuron_count, scale=scale)
        inputs[0, :2] = abs(inputs[0, :2]) * (1, -1) * (-1) ** index
        yield inputs
    if "large-logits" in operation.options.features:
        offsets = LARGE_LOGIT * np.array([[1], [-1]])
        yield np.round(operation.sample_array(2, 3, scale=3) + offsets, 2)


def list_softmax_terms(template: str = "{}") -> Terms:
    """Return `template` formatted with softmax, and with each faulty alternative."""
    faults = {
        "softmax(inputs, axis=1)": "",
        "softmax(inputs, axis=0)": "wrong-axis",
        "softmax(inputs, axis=None)": "softmax-over-batch",
        "(exp(inputs)/exp(inputs).sum(axis=1))": "wrong-axis",
        "softmax(softmax(inputs, axis=1), axis=1)": "",
        "softmax(-inputs, axis=1)": "",
        "logistic(inputs)": "",
        "exp(inputs)": "",
        "inputs": "",
    }
    return {template.format(function): fault for function, fault in faults.items()}


def _get_identifier(activation: Activation) -> str:
    return activation.name.replace("-", "_")


def build_activation_symbols(*extra_activations: Activation) -> dict[str, Any]:
    """Return each activation as a function of arrays, as in `relu` and `relu_derivative`."""
    symbols: dict[str, Any] = {}
    for activation in (*ACTIVATIONS.values(), *extra_activations):
        name = _get_identifier(activation)
        symbols[name] = np.vectorize(activation.phi, [float])
        if activation.derivative:
            symbols[f"{name}_derivative"] = np.vectorize(activation.phi_prime, [float])
    return symbols | {"softmax": _compute_softmax}


def _compute_softmax(x: Array, axis: int | None) -> Any:
    return np.exp(x - np.logaddexp.reduce(x, axis=axis, keepdims=True))


class ActivationOperation(Operation):
    variant_methods: ClassVar[tuple[str, ...]] = ("differentiate_activation",)

    def apply_options(self) -> None:
        self.activation = get_activation(self.label)
        if self.activation.is_threshold:
            self.results = ("output",)

    def generate_cases(self) -> Iterator[Case]:
        arrays = list(sample_logits(self))
        if self.options.precisions[-1] in ("float64", "float32") and self.activation != EXP:
            arrays.append(np.array([[SATURATED_INPUT, -SATURATED_INPUT]], float))
        for inputs in sorted(arrays, key=np.size):
            if self.activation.is_softmax or abs(inputs).max() <= SATURATED_INPUT:
                yield Case(inputs=inputs, output_gradient=self.sample_array(*inputs.shape))

    def compute_reference(self, case: Case, builder: ReferenceBuilder) -> dict[str, Any]:
        builder.add_elementwise_layer(builder.add_layer(case.inputs.shape[1:]), self.activation)
        return builder.compute_results(case.inputs, case.output_gradient)

    def get_symbols(self, case: Case, key: str) -> dict[str, Any]:
        return build_activation_symbols(self.activation)

    def list_terms(self, key: str) -> Terms:
        identifier = _get_identifier(self.activation)
        names = [_get_identifier(each) for each in ACTIVATIONS.values() if not each.is_softmax]
        names = [name for name in (identifier, *names) if name != "linear"]
        if key == "output":
            return list_plain_terms(
                "inputs",
                *(f"{name}(inputs)" for name in names),
                *(f"{identifier}({argument})" for argument in ("-inputs", "2*inputs", "inputs/2")),
                *("1", "minimum(inputs, 0)", "abs(inputs)", "exp(-inputs)", "clip(inputs, 0, 6)"),
            )
        derivatives = [
            *("(inputs > 0)", "(inputs <= 0)", "output*(1 - output)", "(1 - output**2)"),
            *(f"{name}_derivative(inputs)" for name in names),
            *("output", "inputs", "(1 - output)", "(1 + output**2)", "(1 - output)**2"),
            *("inputs*(1 - inputs)", "(1 - inputs**2)", "logistic(inputs)"),
            *(f"{identifier}_derivative({argument})" for argument in ("output", "output_gradient")),
        ]
        products = (f"output_gradient*{derivative}" for derivative in derivatives)
        return list_plain_terms(
            "output_gradient", *products, *derivatives, f"{identifier}(output_gradient)"
        )


class SoftmaxOperation(ActivationOperation):
    variant_methods = ()

    def compute_reference(self, case: Case, builder: ReferenceBuilder) -> dict[str, Any]:
        """Return the results from a network per row: exp(x − max x) times the reciprocal sum.

        The scheduler's softmax supports a backward pass only combined with cross-entropy.
        """
        rows = []
        for x, gradient in zip(case.inputs, case.output_gradient, strict=True):
            row_builder = ReferenceBuilder(builder.arithmetic, builder.variants)
            powers = row_builder.add_elementwise_layer(row_builder.add_layer(x.shape), EXP)
            row_builder.connect_neurons(BIAS, powers, -float(x.max()))
            reciprocal = row_builder.add_layer((1,), RECIPROCAL)
            outputs = row_builder.add_layer(x.shape, aggregation=PRODUCT)
            for sources, targets in (powers, reciprocal), (powers, outputs), (reciprocal, outputs):
                row_builder.connect_neurons(sources, targets)
            rows.append(row_builder.compute_results(x[None], gradient[None]))
        return {name: np.vstack([results[name] for results in rows]) for name in self.results}

    def list_terms(self, key: str) -> Terms:
        if key == "output":
            return list_softmax_terms()
        total = "output*(output*output_gradient).sum"
        return {
            "output*output_gradient": "",
            f"{total}(axis=1, keepdims=True)": "",
            f"{total}(axis=0)": "wrong-axis",
            f"{total}(axis=1)": "wrong-axis",
            f"{total}()": "all-axes",
            "output*(1 - output)*output_gradient": "softmax-diagonal",
            "output*output_gradient.sum(axis=1, keepdims=True)": "",
            "output_gradient": "",
        }
