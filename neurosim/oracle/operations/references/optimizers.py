"""Optimizers, as the updates of one linear neuron whose inputs are the gradients."""

from collections import deque
from collections.abc import Iterator
from itertools import accumulate, product
from typing import Any

import numpy as np

from neurosim.core.losses import LOSSES
from neurosim.core.optimizers import Adam
from neurosim.core.rule import Rule
from neurosim.core.scheduler import Sample
from neurosim.oracle.libraries import LIBRARIES
from neurosim.oracle.operations.binding import Case
from neurosim.oracle.operations.builder import ReferenceBuilder
from neurosim.oracle.operations.definition import Array, Operation, Terms, list_plain_terms
from neurosim.variants import FORMS
from neurosim.variants.requirements import evaluate_optimizer_requirements

# (weight shape, update count, σ, α, λ)
CASE_SETTINGS = (
    ((1, 2), 2, 0.1, 0.9, 0.11),
    ((2, 2), 3, 0.3, 0.6, 0.17),
    ((1, 3), 5, 0.07, 0.85, 0.3),
    ((3, 2), 4, 0.9, 0.55, 0.07),
    ((3, 4), 6, 0.13, 0.7, 0.23),
)


class OptimizerOperation(Operation):
    results = ("weights",)
    is_repeated = allows_mutation = True
    subject = "step"

    def apply_options(self) -> None:
        self.optimizer = optimizer = self.options.get_optimizer()
        features = self.options.tested_features
        self.has_momentum, self.has_decay = "momentum" in features, "decay" in features
        is_coupled = (
            self.has_decay and optimizer.sums_gradient and not optimizer.has_decoupled_decay
        )
        second_moments = {
            "rmsprop": "running_mean(g**2, rho)",
            "adagrad": "initial + cumsum(g**2, 0)",
        }
        self.definitions = {
            "w": "weights + previous(cumsum(step, 0))",
            "g": "gradients + decay*w" if is_coupled else "gradients",
            "m": "running_mean(g, beta1)",
            "v": second_moments.get(optimizer.name, "running_mean(g**2, beta2)"),
        }

    def generate_cases(self) -> Iterator[Case]:
        """Yield cases that all use the declared optimizer constants, which programs hard-code."""
        constants = dict(self.optimizer)
        for shape, update_count, rate, momentum, decay in CASE_SETTINGS:
            gradients = self.sample_array(update_count, *shape, scale=2)
            if "epsilon" in constants and shape[0] > 2:
                epsilon = constants["epsilon"]  # ε affects the step only for gradients near ε or √ε
                gradients[:, 1:] *= np.array([[epsilon**0.5], [epsilon]])
            yield Case(
                weights=self.sample_array(*shape),
                gradients=list(np.vectorize(lambda x: float(f"{x:.3g}"))(gradients)),
                rate=rate,
                momentum=momentum * self.has_momentum,
                decay=decay * self.has_decay,
                **constants,
            )

    def compute_reference(self, case: Case, builder: ReferenceBuilder) -> dict[str, Any]:
        inputs, output = builder.add_layer(case.weights.shape), builder.add_layer((1,))
        builder.connect_neurons(inputs, output, case.weights)
        settings = case.rate, case.momentum, case.decay, LOSSES["output"], self.optimizer
        rule = Rule(*settings, is_online=False, variants=tuple(builder.variants))
        scheduler = builder.create_scheduler(rule)
        rows = []
        for gradient in case.gradients:
            deque(scheduler.run_update([Sample(gradient.ravel().tolist(), [1])]), 0)
            rows.append([parameter.weight for parameter in scheduler.index.parameters])
        return {"weights": np.reshape(rows, (-1, *case.weights.shape))}

    def list_variant_keys(self) -> list[str]:
        requirement_is_met = evaluate_optimizer_requirements(self.optimizer) | {
            "momentum": self.has_momentum,
            "decay": self.has_decay,
        }
        return [key for key, form in FORMS.items() if requirement_is_met.get(form.requirement)]

    def list_library_variants(self) -> list[str]:
        library = LIBRARIES[self.options.like or ""]
        return [*library.conventions, *library.optimizers[self.optimizer.name].conventions]

    def format_element(self, key: str, index: tuple[int, ...]) -> str:
        return f"{super().format_element(key, index[1:])} after update {index[0] + 1}"

    def compute_left_side(self, case: Case, values: Array) -> Array:
        return np.diff(values, axis=0, prepend=case.weights[None])

    def get_constants(self, case: Case) -> dict[str, float]:
        names = "rate", "momentum", "decay"
        return {name: getattr(case, name) for name in names} | {"1 - momentum": 1 - case.momentum}

    def get_symbols(self, case: Case, key: str) -> dict[str, Any]:
        return {
            "gradients": np.array(case.gradients),
            "t": np.arange(1, len(case.gradients) + 1)[:, None, None],
            "running_mean": _compute_running_mean,
            "previous": lambda values: np.concatenate([0 * values[:1], values[:-1]]),
        }

    def list_terms(self, key: str) -> Terms:
        numerators, moments = ["g"], ["v", "g**2"]
        if isinstance(self.optimizer, Adam):
            numerators, moments = _list_corrections("m", "g", 1), _list_corrections("v", "g**2", 2)
        elif hasattr(self.optimizer, "rho"):
            moments += ["(1 - rho)*g**2", "running_mean(g**2, 1 - rho)", "cumsum(g**2, 0)"]
        roots = ("(sqrt({}) + epsilon)", "sqrt({} + epsilon)", "sqrt({})", "({} + epsilon)")
        quotients = [
            f"{numerator}/{root.format(moment)}"
            for root, numerator, moment in product(roots, numerators, moments)
        ]
        return list_plain_terms(
            *("g", "previous(step)", "w", "previous(g)", "cumsum(g, 0)", "sign(g)"),
            *(quotients if hasattr(self.optimizer, "epsilon") else ()),
        )


def _list_corrections(moment: str, operand: str, moment_order: int) -> list[str]:
    """Return the correct and the faulty bias corrections of Adam's first or second moment."""
    beta, other_beta = f"beta{moment_order}", f"beta{3 - moment_order}"
    return [
        f"{moment}/(1 - {beta}**t)",
        moment,
        f"{moment}/(1 - {beta})",
        f"{moment}/(1 - {beta}**(t + 1))",
        f"{moment}/(1 - {other_beta}**t)",
        f"{moment}*(1 - {beta}**t)",
        operand,
        f"(1 - {beta})*{operand}/(1 - {beta}**t)",
    ]


def _compute_running_mean(values: Array, factor: float) -> Array:
    means = accumulate(values, lambda m, x: factor * m + (1 - factor) * x, initial=0 * values[0])
    return np.array(list(means)[1:])
