"""A whole network: the probes of `check`, each with all its samples as one batch."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from neurosim.errors import InputError
from neurosim.oracle.operations.binding import Case
from neurosim.oracle.operations.builder import ReferenceBuilder, propagate_samples
from neurosim.oracle.operations.definition import Operation, Terms, list_plain_terms, list_sum_terms
from neurosim.oracle.operations.references.losses import (
    LOSS_CONVENTIONS,
    MAX_LOG_EPSILON,
    list_loss_terms,
    scale_loss,
)
from neurosim.oracle.probes.probe import Probe
from neurosim.oracle.probes.suite import build_probes

PROBE_FIELDS = (
    "name sizes activations activation_labels betas rate momentum decay loss weights biases"
)
GRADIENT_FEATURES = ("deep", "batch", "beta", "large-logits")  # other features affect only updates


class NetworkOperation(Operation):
    results: tuple[str, ...] = ("output", "loss", "weight_gradients", "bias_gradients")
    layer_results = ("weight_gradients", "bias_gradients")
    conventions = LOSS_CONVENTIONS
    variant_methods = (
        "differentiate_activation",
        "apply_chain_rule",
        "compute_output_delta",
        "compute_hidden_delta",
        "compute_backward_sum",
        "get_backward_term",
    )

    def apply_options(self) -> None:
        if self.options.bias == "none":
            self.results = self.results[:-1]
        if any(probe.loss == "cross-entropy" for probe in self.probes.values()):
            self.activation_error = MAX_LOG_EPSILON

    @cached_property
    def probes(self) -> dict[str, Probe]:
        """The probes by name, except `at-zero`, where ReLU's derivative is a convention."""
        features = tuple(name for name in self.options.features if name in GRADIENT_FEATURES)
        options = self.options.model_copy(update={"features": features, "optimizer": None})
        probes = [
            probe
            for probe in build_probes(options)
            if not probe.rule.is_perceptron and not probe.name.endswith("at-zero")
        ]
        if not probes:
            raise InputError("output: the operation 'network' requires a differentiable activation")
        if not all(probe.is_fully_connected for probe in probes):
            raise InputError("scenario: the operation 'network' requires fully connected layers")
        return {probe.name: probe for probe in sorted(probes, key=lambda x: x.replay_cost)}

    def generate_cases(self) -> Iterator[Case]:
        for probe in self.probes.values():
            inputs, targets = map(np.vstack, zip(*probe.updates, strict=True))
            fields = {name: getattr(probe, name) for name in PROBE_FIELDS.split()}
            if probe.activations[-1] == "softmax":
                fields["labels"] = targets.argmax(axis=1)
            yield Case(**fields, inputs=inputs, targets=targets)

    def compute_reference(self, case: Case, builder: ReferenceBuilder) -> dict[str, Any]:
        """Return the results, and each layer's source, net, o, ∂E/∂o and ∂E/∂net for formulas."""
        probe, arithmetic = self.probes[case.name], builder.arithmetic
        network, variants = probe.network.copy(), builder.variants.union(probe.rule.variants)
        scheduler = builder.create_scheduler(replace(probe.rule, variants=tuple(variants)), network)
        totals = dict.fromkeys(probe.slots, arithmetic.zero)
        loss, rows = arithmetic.zero, []
        for equations in propagate_samples(scheduler, case.inputs, case.targets):
            loss += equations.compute_loss()
            for edge in scheduler.index.edges:
                totals[edge.u.name, edge.v.name] += equations.compute_gradient(edge.parameter)
            rows.append(
                {
                    u: (u.net, u.o, -equations.compute_backward_sum(u), -u.delta)
                    for u in network.computing_neurons
                }
            )
        results = {"loss": scale_loss(loss, variants, case.targets.shape)}
        source, sample_count = np.frompyfunc(arithmetic.make_number, 1, 1)(case.inputs), len(rows)
        for k, (layer, slots) in enumerate(
            zip(network.layers[1:], probe.matrix_slots, strict=True)
        ):
            matrix = np.array([[totals[slot] for slot in row] for row in slots])
            matrix = scheduler.equations.reduce_batch(matrix, sample_count)
            values = np.array([[row[u] for u in layer] for row in rows]).transpose(2, 0, 1)
            arrays = source, *values, matrix[:, :-1], matrix[:, -1]
            names = "source", "net", "o", "upstream", "delta", *self.layer_results
            results |= {f"{name}[{k}]": x for name, x in zip(names, arrays, strict=True)}
            results["output"] = source = values[1]
        return results

    def get_constants(self, case: Case) -> dict[str, float]:
        return {"B": len(case.inputs), "K": case.sizes[-1]}

    def get_symbols(self, case: Case, key: str) -> dict[str, Any]:
        layer = self.probes[case.name].network.layers[1 + _parse_layer_index(key)]
        return {"derivative": np.vectorize(layer[0].activation.phi_prime, [float])}

    def list_terms(self, key: str) -> Terms:
        if key in ("loss", "output"):
            return list_loss_terms("output") if key == "loss" else {}
        k = _parse_layer_index(key)
        errors, o, net = (f"upstream[{k}]", "(output - targets)"), f"o[{k}]", f"net[{k}]"
        factors = "", f"*{o}", f"*{net}", f"*(1 - {o})", f"*derivative({o})", f"*{o}*(1 - {o})"
        deltas = [f"delta[{k}]", *(f"({error}{factor})" for error in errors for factor in factors)]
        deltas.append(f"(upstream[{k}]*(upstream[{k}] > 0))")  # ReLU's mask from the gradient
        if key.startswith("bias"):
            terms = list_plain_terms(*(f"{delta}.sum(axis=0)" for delta in deltas))
            return terms | list_sum_terms(deltas[0]) | list_plain_terms(f"{deltas[0]}[-1]")
        return list_plain_terms(
            *(f"{delta}.T @ source[{k}]" for delta in deltas),
            f"outer({deltas[0]}[-1], source[{k}][-1])",
            f"weights[{k}]",
        )


def _parse_layer_index(key: str) -> int:
    return int(re.sub(r"\D", "", key) or 0)
