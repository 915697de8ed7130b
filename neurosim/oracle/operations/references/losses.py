"""Losses, summed over the batch, and their gradients with respect to the outputs."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from neurosim.core.activations import LINEAR, LOGISTIC, SOFTMAX
from neurosim.core.arithmetic import Number
from neurosim.core.losses import CROSS_ENTROPY, LOSSES
from neurosim.core.rule import Rule
from neurosim.oracle.libraries import LIBRARIES
from neurosim.oracle.operations.binding import Case
from neurosim.oracle.operations.builder import ReferenceBuilder, Variants, propagate_samples
from neurosim.oracle.operations.definition import Operation, Terms, list_plain_terms
from neurosim.oracle.operations.references.activations import (
    SIZES,
    build_activation_symbols,
    list_softmax_terms,
    sample_logits,
)

SOFTMAX_CROSS_ENTROPY = "softmax-cross-entropy"
MAX_LOG_EPSILON = 1e-7  # the largest ε that a cross-entropy may add, as in log(o + ε)
LOSS_CONVENTIONS = ("batch-mean", "factor-2", "mean-over-outputs")


def scale_loss(total: Number, variants: Variants, shape: tuple[int, ...]) -> Number:
    """Return `total` scaled by the conventions in `variants`. `shape` is the targets' shape."""
    total = 2 * total if "factor-2" in variants else total
    total = total / shape[1] if "mean-over-outputs" in variants else total
    return total / shape[0] if "batch-mean" in variants else total


class LossOperation(Operation):
    results = ("loss", "input_gradient")
    conventions = LOSS_CONVENTIONS

    def apply_options(self) -> None:
        self.takes_logits = self.label == SOFTMAX_CROSS_ENTROPY
        self.loss = CROSS_ENTROPY if self.takes_logits else LOSSES[self.label]
        self.activation = LINEAR
        if self.loss == CROSS_ENTROPY:
            is_one_hot = self.takes_logits or self.options.output == ("softmax",)
            self.activation = SOFTMAX if is_one_hot else LOGISTIC
            self.activation_error = MAX_LOG_EPSILON

    def generate_cases(self) -> Iterator[Case]:
        if self.takes_logits:
            yield from map(self._build_one_hot_case, sample_logits(self))
            return
        for *shape, scale in SIZES:
            values = self.sample_array(*shape)
            if self.activation == SOFTMAX:
                rows = np.round(abs(values) / abs(values).sum(axis=1, keepdims=True), 3)
                rows[:, 0] = np.round(1 - rows[:, 1:].sum(axis=1), 3)
                yield self._build_one_hot_case(rows)
            elif self.activation == LOGISTIC:
                targets = (self.sample_array(*values.shape) > 0).astype(float)
                targets[0, :2] = 1, 0
                yield Case(inputs=np.round(0.5 + 0.45 * values, 2), targets=targets)
            else:  # inputs ≠ targets, since the absolute error is not differentiable there
                inputs = np.round(values + self.sample_array(*values.shape, scale=scale), 6)
                yield Case(inputs=inputs, targets=values)

    def _build_one_hot_case(self, inputs: Any) -> Case:
        labels = self.random.randint(inputs.shape[1], size=len(inputs))
        targets = np.eye(inputs.shape[1])[labels]
        return Case(inputs=inputs, targets=targets, labels=labels)

    def compute_reference(self, case: Case, builder: ReferenceBuilder) -> dict[str, Any]:
        nets = case.inputs
        if self.activation != LINEAR and not self.takes_logits:  # invert the activation
            nets = np.log(nets if self.activation == SOFTMAX else nets / (1 - nets))
        builder.add_elementwise_layer(builder.add_layer(nets.shape[1:]), self.activation)
        scheduler = builder.create_scheduler(Rule(loss=self.loss))
        neurons = scheduler.inputs if self.takes_logits else scheduler.outputs
        loss, gradients = builder.arithmetic.zero, []
        for equations in propagate_samples(scheduler, nets, case.targets):
            loss += equations.compute_loss()
            gradients.append([equations.compute_neuron_gradient(u) for u in neurons])
        return {
            "loss": scale_loss(loss, builder.variants, nets.shape),
            "input_gradient": scale_loss(np.array(gradients), builder.variants, nets.shape),
        }

    def list_library_variants(self) -> list[str]:
        library = LIBRARIES[self.options.like or ""]
        is_mean = self.loss.is_mean or self.activation == SOFTMAX
        variants = ["batch-mean"]
        if library.doubles_error and self.label == "half-sse":
            variants.append("factor-2")
        if library.averages_outputs and not is_mean:
            variants.append("mean-over-outputs")
        return variants

    def get_symbols(self, case: Case, key: str) -> dict[str, Any]:
        return build_activation_symbols()

    def list_terms(self, key: str) -> Terms:
        if key == "loss":
            return list_loss_terms("inputs") | (
                list_softmax_terms("(targets*log({})).sum()") if self.takes_logits else {}
            )
        if self.takes_logits:
            differences = list_softmax_terms("({} - targets)")
            return differences | list_softmax_terms() | list_plain_terms("targets", "1")
        return list_plain_terms(
            *("(inputs - targets)", "inputs", "targets", "abs(inputs - targets)"),
            *("sign(inputs - targets)", "clip(inputs - targets, -1, 1)", "(inputs - targets)**2"),
            *("targets/inputs", "(1 - targets)/(1 - inputs)", "(inputs - targets).sum(axis=0)"),
        )


def list_loss_terms(outputs: str) -> Terms:
    """Return each loss of `outputs` and `targets` as a sum, and its partial sums."""
    d = f"({outputs} - targets)"
    elements = [
        f"({d}**2)",
        f"abs{d}",
        f"where(abs{d} < 1, {d}**2/2, abs{d} - 1/2)",
        f"(targets*log({outputs}))",
        f"(targets*log({outputs}) + (1 - targets)*log(1 - {outputs}))",
        f"(targets*{outputs})",
        d,
    ]
    return {
        **{f"{element}.sum()": "" for element in elements},
        **{f"{element}.sum(axis={k})": "wrong-axis" for element in elements for k in (0, 1)},
        **{f"{element}[-1].sum()": "" for element in elements},
        **list_plain_terms(f"{d}.sum()**2", f"sqrt(({d}**2).sum())", f"log({outputs}).sum()"),
    }
