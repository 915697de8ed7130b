"""The affine layer, and the recurrent layer with tanh."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np

from neurosim.core.activations import TANH
from neurosim.core.neuron import BIAS
from neurosim.oracle.operations.binding import Case
from neurosim.oracle.operations.builder import ReferenceBuilder
from neurosim.oracle.operations.definition import (
    Array,
    Operation,
    Terms,
    list_plain_terms,
    list_sum_terms,
)

# A missing transpose is identifiable only with square matrices; other shapes raise an exception.
AFFINE_SIZES = ((1, 2, 3), (2, 2, 2), (2, 3, 1), (3, 4, 2), (4, 4, 4), (5, 3, 7), (3, 17, 19))
RECURRENT_SIZES = ((1, 1, 2, 3), (1, 2, 2, 2), (2, 3, 1, 2), (3, 3, 3, 3), (3, 5, 2, 4))


class AffineOperation(Operation):
    results = ("output", "input_gradient", "weight_gradient", "bias_gradient")
    conventions = ("batch-mean",)

    def generate_cases(self) -> Iterator[Case]:
        for sample_count, input_count, output_count in AFFINE_SIZES:
            yield Case(
                inputs=self.sample_array(sample_count, input_count, scale=2),
                weights=self.sample_array(output_count, input_count),
                biases=self.sample_array(output_count),
                output_gradient=self.sample_array(sample_count, output_count),
            )

    def compute_reference(self, case: Case, builder: ReferenceBuilder) -> dict[str, Any]:
        inputs = builder.add_layer(case.inputs.shape[1:])
        outputs = builder.add_layer(case.biases.shape)
        weights = builder.add_parameters("weight_gradient", case.weights)
        builder.connect_neurons(inputs, outputs[:, None], weights)
        builder.connect_neurons(BIAS, outputs, builder.add_parameters("bias_gradient", case.biases))
        return builder.compute_results(case.inputs, case.output_gradient)

    def get_constants(self, case: Case) -> dict[str, float]:
        return {"B": len(case.inputs), "K": len(case.biases), "D": case.inputs.shape[1]}

    def list_terms(self, key: str) -> Terms:
        match key:
            case "output":
                terms = _list_products("inputs", "weights.T") | list_plain_terms("biases")
                return terms | {"biases[:, None]": "wrong-axis", "biases.sum()": "all-axes"}
            case "input_gradient":
                terms = _list_products("output_gradient", "weights")
                return terms | list_plain_terms(
                    "output_gradient", "output @ weights", "weights.sum(axis=0)", "inputs"
                )
            case "weight_gradient":
                return _list_products("output_gradient.T", "inputs") | list_plain_terms(
                    "outer(output_gradient[-1], inputs[-1])",
                    "outer(output_gradient[0], inputs[0])",
                    "outer(output_gradient.sum(axis=0), inputs.sum(axis=0))",
                    "output.T @ inputs",
                    "inputs.sum(axis=0)",
                    "weights",
                )
        return list_sum_terms("output_gradient") | list_plain_terms(
            "output_gradient", "output_gradient[-1]", "output_gradient[0]", "biases", "1"
        )


def _list_products(left: str, right: str) -> Terms:
    """Return `left @ right`, and its variations with transposed or swapped operands."""
    lefts, rights = ([x, x[:-2] if x.endswith(".T") else f"{x}.T"] for x in (left, right))
    pairs = [*product(lefts, rights), *product(rights, lefts)]
    terms = {f"{a} @ {b}": "missing-transpose" for a, b in pairs}
    return terms | list_plain_terms(f"{left} @ {right}", f"{left}*{right}")


class RecurrentOperation(Operation):
    results = (
        "output",
        "input_gradient",
        "initial_state_gradient",
        "input_weight_gradient",
        "hidden_weight_gradient",
        "bias_gradient",
    )
    conventions = ("batch-mean",)
    definitions = {  # noqa: RUF012
        "previous": "concatenate([initial_state[:, None], output[:, :-1]], axis=1)",
        "delta": "backpropagate(output_gradient, 1 - output**2, hidden_weights)",
    }

    def generate_cases(self) -> Iterator[Case]:
        for sample_count, step_count, input_count, hidden_count in RECURRENT_SIZES:
            yield Case(
                inputs=self.sample_array(sample_count, step_count, input_count),
                initial_state=self.sample_array(sample_count, hidden_count),
                input_weights=self.sample_array(hidden_count, input_count),
                hidden_weights=self.sample_array(hidden_count, hidden_count, scale=0.7),
                biases=self.sample_array(hidden_count, scale=0.5),
                output_gradient=self.sample_array(sample_count, step_count, hidden_count),
            )

    def compute_reference(self, case: Case, builder: ReferenceBuilder) -> dict[str, Any]:
        """Return the results of the unrolled network, with inputs [x₁, …, x_T, initial state]."""
        shape, state_size = case.inputs.shape, len(case.biases)
        rows = np.hstack([case.inputs.reshape(shape[0], -1), case.initial_state])
        inputs = builder.add_layer(rows.shape[1:])
        input_weights = builder.add_parameters("input_weight_gradient", case.input_weights)
        hidden_weights = builder.add_parameters("hidden_weight_gradient", case.hidden_weights)
        biases = builder.add_parameters("bias_gradient", case.biases)
        states = [inputs[-state_size:]]
        for step_inputs in inputs[:-state_size].reshape(shape[1:]):
            state = builder.add_layer((state_size,), TANH)
            builder.connect_neurons(step_inputs, state[:, None], input_weights)
            builder.connect_neurons(states[-1], state[:, None], hidden_weights)
            builder.connect_neurons(BIAS, state, biases)
            states.append(state)
        builder.add_elementwise_layer(np.array(states[1:]))
        results = builder.compute_results(rows, case.output_gradient)
        gradients = results["input_gradient"]
        return results | {
            "input_gradient": gradients[:, :-state_size].reshape(shape),
            "initial_state_gradient": gradients[:, -state_size:],
        }

    def get_constants(self, case: Case) -> dict[str, float]:
        return {"B": len(case.inputs), "T": case.inputs.shape[1]}

    def get_symbols(self, case: Case, key: str) -> dict[str, Any]:
        return {"recur": _run_recurrence, "backpropagate": _backpropagate_through_time}

    def list_terms(self, key: str) -> Terms:
        if key == "output":
            return {
                f"recur(inputs @ input_weights.T{bias}, {state}, {weights})": fault
                for bias in (" + biases", "")
                for state in ("initial_state", "0*initial_state")
                for weights, fault in [
                    ("hidden_weights.T", ""),
                    ("hidden_weights", "missing-transpose"),
                    ("0*hidden_weights", ""),
                ]
            }
        deltas = {
            "delta": "",
            "(output_gradient*(1 - output**2))": "",
            "backpropagate(output_gradient, 1 - output**2, hidden_weights.T)": "missing-transpose",
        }
        for derivative in ("1 + 0*output", "1 - previous**2", "1 - tanh(output)**2", "output"):
            deltas[f"backpropagate(output_gradient, {derivative}, hidden_weights)"] = ""
        templates = {
            "input_gradient": ["{} @ input_weights"],
            "initial_state_gradient": ["{}[:, 0] @ hidden_weights", "{}[:, 0]"],
            "input_weight_gradient": _list_step_products("inputs"),
            "hidden_weight_gradient": _list_step_products("previous", "output"),
            "bias_gradient": ["{}.sum(axis=(0, 1))", "{}[:, 0].sum(0)", "{}[:, -1].sum(0)"],
        }[key]
        terms = {each.format(delta): deltas[delta] for delta in deltas for each in templates}
        return terms | (list_sum_terms("delta", (0, 1), (0, 1)) if key == "bias_gradient" else {})


def _list_step_products(*sources: str) -> list[str]:
    """Return templates for the sum over all steps, and for the first and the last step alone."""
    templates = ['einsum("nti,ntj->ij", {}, X)', "{}[:, 0].T @ X[:, 0]", "{}[:, -1].T @ X[:, -1]"]
    return [template.replace("X", source) for source in sources for template in templates]


def _run_recurrence(nets: Array, state: Array, weights: Array) -> Array:
    states = [state := np.tanh(net + state @ weights) for net in nets.swapaxes(0, 1)]
    return np.stack(states, axis=1)


def _backpropagate_through_time(gradient: Array, derivative: Array, weights: Array) -> Array:
    delta = gradient * derivative
    for step in reversed(range(delta.shape[1] - 1)):
        delta[:, step] += delta[:, step + 1] @ weights * derivative[:, step]
    return delta
