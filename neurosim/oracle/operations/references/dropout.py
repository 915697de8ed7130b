"""Inverted dropout. The checked function samples the mask, which is inferred from its output."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from neurosim.oracle.operations.binding import Case
from neurosim.oracle.operations.builder import ReferenceBuilder
from neurosim.oracle.operations.definition import (
    Array,
    ArrayBounds,
    Operation,
    Reference,
    Terms,
    list_plain_terms,
)
from neurosim.variants import FORMS

SIZES = ((2, 3, 0.3), (3, 4, 0.6), (4, 5, 0.5), (19, 17, 0.2), (17, 19, 0.7))
MAX_SURPRISAL = 30  # a correct mask exceeds this with probability < 2·e⁻³⁰ (Chernoff bound)


class DropoutOperation(Operation):
    def list_variant_keys(self) -> list[str]:
        return [key for key, form in FORMS.items() if form.requirement == "dropout"]

    def generate_cases(self) -> Iterator[Case]:
        for sample_count, neuron_count, probability in SIZES:
            yield Case(
                inputs=self.sample_array(sample_count, neuron_count, scale=2),
                drop_probability=probability,
                output_gradient=self.sample_array(sample_count, neuron_count),
            )

    def compute_reference(self, case: Case, builder: ReferenceBuilder) -> dict[str, Any]:
        """Return the stacked results for the masks 0 and 1, which `adapt_reference` selects."""
        inputs = builder.add_layer(case.inputs.shape[1:])
        builder.add_elementwise_layer(builder.add_elementwise_layer(inputs))
        results_0, results_1 = (
            builder.compute_results(
                case.inputs, case.output_gradient, (case.drop_probability,), mask_value
            )
            for mask_value in (0, 1)
        )
        return {name: np.stack([results_0[name], results_1[name]]) for name in self.results}

    def adapt_reference(self, reference: Reference, arrays: Mapping[str, Array]) -> Reference:
        kept_output = ArrayBounds(*(pair[1] for pair in reference["output"]))
        if np.shape(arrays.get("output", ())) != kept_output.values.shape:
            return {"output": kept_output}
        mask = arrays["output"] != 0
        masked_reference = {
            key: ArrayBounds(*(np.where(mask, kept, dropped) + 0.0 for dropped, kept in bounds))
            for key, bounds in reference.items()
        }
        return masked_reference | {"mask": ArrayBounds(1.0 * mask, 0.0 * mask)}

    def find_random_fault(
        self, case: Case, key: str, actual: Array, expected: Array
    ) -> tuple[str, str] | None:
        if key == "output":
            return _find_forward_mask_fault(actual, case.drop_probability)
        return _find_backward_mask_fault(actual == 0, expected == 0)

    def get_constants(self, case: Case) -> dict[str, float]:
        p = case.drop_probability
        return {"1 - drop_probability": 1 - p, "drop_probability": p}

    def list_terms(self, key: str) -> Terms:
        operand = "inputs" if key == "output" else "output_gradient"
        return list_plain_terms(
            f"{operand}*mask", operand, f"{operand}*(1 - mask)", "mask", "output_gradient*output"
        )


def _find_forward_mask_fault(output: Array, p: float) -> tuple[str, str] | None:
    is_dropped = output == 0
    for lines, name in ((is_dropped, "row"), (is_dropped.T, "column")):
        # Each element equals its counterpart in `lines[0]` with probability ≤ max(p, 1−p).
        surprisal = -lines[1:].size * math.log(max(p, 1 - p))
        if surprisal > MAX_SURPRISAL and (lines == lines[0]).all() and 0 < lines.mean() < 1:
            return "shared-mask", f"has its zeros at the same indices in every {name}"
    if _compute_surprisal(is_dropped, p) <= MAX_SURPRISAL:
        return None
    is_complement = _compute_surprisal(is_dropped, 1 - p) < 4  # within 3 standard deviations
    return (
        "keep-probability" if is_complement else "drop-rate",
        f"is 0 in {is_dropped.sum()} of {output.size} elements; expected about"
        f" {p * output.size:.0f}",
    )


def _find_backward_mask_fault(is_zero: Any, is_dropped: Any) -> tuple[str, str] | None:
    """Return a fault if `is_zero` varies within both the dropped and the kept elements."""
    subsets = is_zero[is_dropped], is_zero[~is_dropped]
    if any(x.all() or not x.any() for x in subsets):
        return None
    mismatch_count = (is_zero != is_dropped).sum()
    return "different-mask", (
        f"and output differ in which elements are 0, at {mismatch_count} of {is_zero.size} indices"
    )


def _compute_surprisal(is_dropped: Any, probability: float) -> float:
    """Return `is_dropped.size` times the KL divergence of its mean from `probability`."""
    fraction = float(is_dropped.mean())
    pairs = (fraction, probability), (1 - fraction, 1 - probability)
    return int(is_dropped.size) * sum(q * math.log(q / p) for q, p in pairs if q)
