"""Batch and layer normalization: one formula over the bounded arithmetic, on either axis."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from neurosim.oracle.operations.binding import Case
from neurosim.oracle.operations.builder import ReferenceBuilder
from neurosim.oracle.operations.definition import Operation, Terms, list_plain_terms, list_sum_terms

AXES = {"batch-norm": 0, "layer-norm": 1}
EPSILON = 1e-5
# (length of the normalized axis, length of the other axis, scale). At scale 0.01, ε ≈ variance/5.
SIZES = ((3, 2, 1), (3, 3, 2), (4, 2, 0.01), (4, 4, 1), (5, 3, 3), (7, 5, 0.1))


class NormalizationOperation(Operation):
    results = ("output", "input_gradient", "gamma_gradient", "beta_gradient")

    def apply_options(self) -> None:
        self.axis = AXES[self.label]
        self.definitions = {
            "centered": f"inputs - {_format_mean('inputs', self.axis)}",
            "std": f"sqrt(inputs.var(axis={self.axis}, keepdims=True) + epsilon)",
            "normalized": "centered/std",
            "g": "output_gradient*gamma",
        }

    def generate_cases(self) -> Iterator[Case]:
        for length, line_count, scale in SIZES:
            if scale < 0.1 and self.options.precision == "float16":  # 1/std³ would overflow
                continue
            inputs = self.sample_array(length, line_count, scale=scale)
            inputs[:2] = abs(inputs[:2]) * [[1], [-1]]  # so that no variance is near 0
            inputs = inputs.T.copy() if self.axis else inputs
            yield Case(
                inputs=inputs,
                gamma=self.sample_array(inputs.shape[1], scale=2),
                beta=self.sample_array(inputs.shape[1]),
                epsilon=EPSILON,
                output_gradient=self.sample_array(*inputs.shape),
            )

    def compute_reference(self, case: Case, builder: ReferenceBuilder) -> dict[str, Any]:
        """Return the results, using the algebraic forms with the widest error bounds."""
        make_numbers = np.frompyfunc(builder.arithmetic.make_number, 1, 1)
        x, gamma, beta, gradient = map(
            make_numbers, (case.inputs, case.gamma, case.beta, case.output_gradient)
        )

        def compute_mean(values: Any) -> Any:
            return values.sum(axis=self.axis, keepdims=True) / x.shape[self.axis]

        mean = compute_mean(x)
        centered_inputs = x - mean
        variance = compute_mean(x * x) - mean * mean + make_numbers(case.epsilon)
        scale = 1 / np.frompyfunc(builder.arithmetic.sqrt, 1, 1)(variance)
        normalized_inputs, g = centered_inputs * scale, gradient * gamma
        variance_term = centered_inputs * compute_mean(g * centered_inputs) * scale * scale * scale
        centered_gradient = g * scale - variance_term
        return {
            "output": normalized_inputs * gamma + beta,
            "input_gradient": centered_gradient - compute_mean(centered_gradient),
            "gamma_gradient": (gradient * normalized_inputs).sum(axis=0),
            "beta_gradient": gradient.sum(axis=0),
        }

    def list_terms(self, key: str) -> Terms:
        axes = {self.axis: "", 1 - self.axis: "wrong-axis", None: "all-axes"}
        terms: Terms = {}
        match key:
            case "output":
                terms = list_plain_terms("gamma*normalized", "beta", "normalized", "gamma*beta")
                for axis, fault in axes.items():
                    centered_term = f"(inputs - {_format_mean('inputs', axis)})"
                    for ddof in ("", ", ddof=1"):
                        v = f"inputs.var(axis={axis}{ddof}, keepdims=True)"
                        roots = f"sqrt({v} + epsilon)", f"(sqrt({v}) + epsilon)", f"sqrt({v})"
                        for root in (*roots, f"({v} + epsilon)"):
                            terms[f"gamma*{centered_term}/{root}"] = fault
            case "input_gradient":
                for g in ("g", "output_gradient"):
                    terms |= list_plain_terms(f"{g}/std", g)
                    for axis, fault in axes.items():
                        terms[f"{_format_mean(g, axis)}/std"] = fault
                        terms[f"normalized*{_format_mean(f'({g}*normalized)', axis)}/std"] = fault
            case "gamma_gradient":
                for factor in ("normalized", "inputs", "centered", "output"):
                    terms |= list_sum_terms(f"(output_gradient*{factor})")
            case _:
                terms = list_sum_terms("output_gradient") | list_sum_terms("g")
        return terms


def _format_mean(operand: str, axis: int | None) -> str:
    return f"{operand}.mean(axis={axis}, keepdims=True)"
