"""Estimates the activations, the optimizer and their constants that a program has hard-coded.

It compares steps in plain floats and up to a constant factor, so that an unrelated fault does not
mask the hard-coded values. The caller must verify an estimate by checking the program with it.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import product
from typing import Any

import numpy as np

from neurosim.core.activations import get_activation
from neurosim.core.arithmetic import FLOAT64
from neurosim.core.neuron import BIAS
from neurosim.core.optimizers import Optimizer
from neurosim.oracle.catalogue import ENTRIES_BY_KEY, is_applicable
from neurosim.oracle.diagnosis.constants import Constants, fit_constants, measure_complexity
from neurosim.oracle.diagnosis.findings import has_uniform_steps
from neurosim.oracle.diagnosis.replay import ParsedReply, VariantKeys
from neurosim.oracle.diagnosis.search import extend_keys
from neurosim.oracle.libraries import LIBRARIES
from neurosim.oracle.options import (
    HIDDEN_ACTIVATIONS,
    CheckOptions,
    format_optimizer_label,
)
from neurosim.oracle.probes.probe import Array
from neurosim.oracle.probes.suite import adapt_rule, assign_activations
from neurosim.oracle.support import PROTOCOL_OPTIMIZERS

# A distance is the sum of the errors divided by the sum of the steps.
EXACT_DISTANCE, CLOSE_DISTANCE, MAX_DISTANCE = 1e-5, 3e-4, 0.05
MIN_IMPROVEMENT = 10  # the factor by which an estimate must reduce the distance
EQUIVALENT_DISTANCE_RATIO = 3  # the simpler model is preferred within this distance ratio
FITTED_MODEL_COUNT = 3
MAX_ACTIVATION_PAIRS = 12  # pairs of activations that are replayed beyond the first updates
REPLIES_PER_PAIR, MAX_REPLAY_COST = 2, 3000
UNOBSERVED_CONSTANTS = ("epsilon", "min_step", "max_step")  # no effect on the output layer's steps
EPSILON_CANDIDATES = ((), ("epsilon-inside-root",), ("epsilon-before-correction",))
LOSS_CANDIDATES = ((), ("factor-2",), ("mean-over-outputs",), ("factor-2", "mean-over-outputs"))


@dataclass(frozen=True)
class ProgramModel:
    """A hypothesis of the program's hard-coded activations, optimizer, constants and variants."""

    hidden: tuple[str, ...]  # names, without parameters
    output: tuple[str, ...]
    optimizer: str
    constants: Constants = field(hash=False)  # by optimizer field or by activation name
    keys: VariantKeys

    def get_labels(self, names: Iterable[str]) -> list[str]:
        return [f"{n}:{self.constants[n]!r}" if n in self.constants else n for n in names]

    def with_keys(self, keys: Iterable[str]) -> ProgramModel:
        return replace(self, keys=extend_keys(self.keys, list(keys)))


class ModelEstimator:
    """Searches for the `ProgramModel` whose steps are nearest to those of the replies."""

    def __init__(self, replies: list[ParsedReply], options: CheckOptions, keys: VariantKeys):
        self.options, self.is_adaptive = options, options.optimizer_name != "sgd"
        self.has_uniform_steps = has_uniform_steps(replies)
        # Private copies of the probes, whose activations `_compute_residuals` modifies.
        self.replies = [
            replace(each, probe=replace(each.probe)) for each in _select_replies(replies)
        ]
        self.includes_hidden = False
        self._get_residuals = cache(self._compute_residuals)
        names = options.optimizer_name, *LIBRARIES[options.like or "optax"].optimizers
        self.optimizers = {
            name: options.with_keywords(optimizer=name).get_optimizer()
            for name in PROTOCOL_OPTIMIZERS
            if name in names
        }
        hidden = list(map(get_activation, options.hidden_labels))
        output = list(map(get_activation, options.differentiable_outputs))
        constants = {x.name: x.parameter for x in hidden + output if x.parameter is not None}
        self.declared_model = ProgramModel(
            tuple(x.name for x in hidden),
            tuple(x.name for x in output or hidden),
            options.optimizer_name,
            constants | dict(options.get_optimizer()),
            keys,
        )

    def estimate_keywords(self) -> dict[str, Any]:
        """Return the `check` keywords of a model MIN_IMPROVEMENT times nearer than declared."""
        if not self.replies:
            return {}
        model = (
            self._estimate_epsilon(self.declared_model) if self.is_adaptive else self.declared_model
        )
        self.includes_hidden = False
        if self._measure_distance(model) > EXACT_DISTANCE:
            model = self._estimate_model(self.declared_model)
            is_near = self._measure_distance(model) < MAX_DISTANCE
            if is_near and self.is_adaptive and model.optimizer == self.declared_model.optimizer:
                model = self._estimate_epsilon(model)
        else:
            self.includes_hidden = self.is_adaptive
        distance, declared_distance = map(self._measure_distance, (model, self.declared_model))
        is_better = distance < min(MAX_DISTANCE, declared_distance / MIN_IMPROVEMENT)
        if is_better:
            return self._build_keywords(model)
        is_newly_adaptive = self.has_uniform_steps and not self.is_adaptive
        return {"optimizer": model.optimizer} if is_newly_adaptive else {}

    def _estimate_model(self, model: ProgramModel) -> ProgramModel:
        """Return `model` after coordinate descent on the optimizer, activations and a variant."""
        for vary_model in (self._vary_optimizer, self._vary_activations, self._vary_optimizer):
            model = self._select_fitted_model(vary_model(model))
            if self._measure_distance(model) < CLOSE_DISTANCE:
                return model
        model = self._select_simplest_model(self._vary_variant(model))
        return self._select_fitted_model(self._vary_activations(model))

    def _estimate_epsilon(self, model: ProgramModel) -> ProgramModel:
        """Fit ε on the hidden weights, whose gradients are near ε if the inputs are small."""
        self.includes_hidden = True
        for conventions in (EPSILON_CANDIDATES, LOSS_CANDIDATES):
            model = self._select_simplest_model(
                self._fit_constants(model.with_keys(keys)) for keys in conventions
            )
        if self._measure_distance(model) > EXACT_DISTANCE:
            model = self._fit_constants(self._select_simplest_model(self._vary_variant(model)))
        return model

    def _vary_optimizer(self, model: ProgramModel) -> Iterator[ProgramModel]:
        if model is not self.declared_model:
            yield model
        base = replace(model, keys=self.declared_model.keys | model.keys & {"cross-entropy"})
        is_declared_plausible = self.is_adaptive or not self.has_uniform_steps
        for name in self.optimizers if self.replies[0].weights else ["sgd"]:
            candidate = replace(base, optimizer=name)
            if name != self.declared_model.optimizer:
                constants = {**model.constants, **dict(self.optimizers[name])}
                candidate = replace(candidate, constants=constants)
            if name == "adagrad" and not self.has_uniform_steps:
                yield replace(candidate, constants={**candidate.constants, "initial": 0.1})
            elif name == self.declared_model.optimizer and is_declared_plausible:
                yield candidate
            elif name != "adamw" and (name != "sgd") == self.has_uniform_steps:
                yield candidate
                yield from (candidate.with_keys([key]) for key in _list_optimizer_faults(name))

    def _vary_activations(self, model: ProgramModel) -> Iterator[ProgramModel]:
        """Yield `model` and, if it has one activation pair, the nearest models with other pairs."""
        yield model
        if len(model.hidden) == len(model.output) == 1:
            has_hidden = len(self.options.layers) != 2
            constants = {"leaky-relu": 0.1, "elu": 1.0, **model.constants}
            base = replace(model, constants=constants, keys=model.keys - {"cross-entropy"})
            candidates = [
                replace(base, hidden=(hidden,), output=(output,)).with_keys(keys)
                for hidden in (HIDDEN_ACTIVATIONS if has_hidden else model.hidden)
                for output in (*HIDDEN_ACTIVATIONS, "softmax")
                for keys in (((), ("cross-entropy",)) if output == "logistic" else ((),))
            ]
            # An adaptive optimizer's first step depends only on the gradient's sign.
            update_count = 1 if model.optimizer == "sgd" else 3
            candidates.sort(key=lambda each: self._measure_distance(each, update_count))
            yield from candidates[:MAX_ACTIVATION_PAIRS]

    def _vary_variant(self, model: ProgramModel) -> Iterator[ProgramModel]:
        yield model
        probe = self.replies[0].probe.with_rule(optimizer=self.optimizers[model.optimizer])
        for key, entry in ENTRIES_BY_KEY.items():
            if key == entry.id and is_applicable(key, probe):
                yield model.with_keys([key])

    def _select_fitted_model(self, models: Iterable[ProgramModel]) -> ProgramModel:
        """Fit the nearest `models` and each fault-free optimizer, and return the simplest."""
        ranked_models = sorted(models, key=self._measure_distance) or [self.declared_model]
        if self._measure_distance(ranked_models[0]) < EXACT_DISTANCE:  # rounding error only
            return self._select_simplest_model(map(self._fit_constants, ranked_models[:2]))
        plain_models = {
            x.optimizer: x for x in ranked_models[::-1] if x.keys <= self.declared_model.keys
        }
        nearest_models = ranked_models[:FITTED_MODEL_COUNT]
        candidates = nearest_models + [x for x in plain_models.values() if x not in nearest_models]
        return self._select_simplest_model(map(self._fit_constants, candidates))

    def _select_simplest_model(self, models: Iterable[ProgramModel]) -> ProgramModel:
        scored_models = [(self._measure_distance(model), model) for model in models]
        limit = EQUIVALENT_DISTANCE_RATIO * min(distance for distance, _ in scored_models) + 1e-9

        def rank_model(model: ProgramModel) -> tuple[int, int]:
            return measure_complexity(model.constants, self._get_defaults(model)), len(model.keys)

        return min((x for distance, x in scored_models if distance <= limit), key=rank_model)

    def _get_defaults(self, model: ProgramModel) -> Constants:
        """Return the default of each constant that the replies can determine."""
        constants = dict(self.optimizers[model.optimizer])
        if self.includes_hidden:
            return {key: constants[key] for key in constants.keys() & {"epsilon"}}
        activations = map(get_activation, (*model.hidden, *model.output))
        defaults = {x.name: x.parameter for x in activations if x.parameter is not None}
        return defaults | {k: x for k, x in constants.items() if k not in UNOBSERVED_CONSTANTS}

    def _fit_constants(self, model: ProgramModel) -> ProgramModel:
        def compute_residuals(constants: Constants) -> Array:
            return self._get_residuals(
                replace(model, constants=constants), self.includes_hidden, None
            )

        constants = fit_constants(compute_residuals, model.constants, self._get_defaults(model))
        return replace(model, constants=constants)

    def _measure_distance(self, model: ProgramModel, update_count: int | None = None) -> float:
        residuals = self._get_residuals(model, self.includes_hidden, update_count)
        distance = float(np.abs(residuals).sum())
        return distance if math.isfinite(distance) else math.inf

    @np.errstate(all="ignore")
    def _compute_residuals(
        self, model: ProgramModel, includes_hidden: bool, update_count: int | None
    ) -> Array:
        """Return the errors of the non-bias steps, relative to the sum of all actual steps."""
        optimizer = self._build_optimizer(model)
        hidden, output = model.get_labels(model.hidden), model.get_labels(model.output)
        residuals, total = [], 0.0
        for reply in self.replies:
            label = assign_activations(reply.probe.scratch_network, reply.probe, hidden, output)
            rule = adapt_rule(reply.probe.rule, optimizer, label, self.options)
            rows = zip(
                reply.list_observations(model.keys)[:update_count],
                reply.predict_updates(model.keys, FLOAT64, rule),
                strict=False,
            )
            try:
                steps = [
                    (each.actual_step, value - each.before)
                    for observations, values in rows
                    for each, value in zip(observations, values, strict=True)
                    if each.source != BIAS and (includes_hidden or not each.depth)
                ]
            except ArithmeticError:
                return np.array([math.inf])
            actual, expected = np.array(steps).T
            residuals.append(actual - expected * (actual @ expected / (expected @ expected or 1)))
            total += np.abs(actual).sum()
        return np.concatenate(residuals) / total

    def _build_optimizer(self, model: ProgramModel) -> Optimizer:
        defaults = self.optimizers[model.optimizer]
        return defaults.model_copy(update={key: model.constants[key] for key, _ in defaults})

    def _build_keywords(self, model: ProgramModel) -> dict[str, Any]:
        keywords: dict[str, Any] = {}
        base, defaults = self.declared_model, self.optimizers[model.optimizer]
        hidden, output = model.get_labels(model.hidden), model.get_labels(model.output)
        if [hidden, output] != list(map(base.get_labels, (base.hidden, base.output))):
            keywords |= {"hidden": hidden, "output": [*output, *self.options.threshold_outputs]}
        constants = dict(self._build_optimizer(model))
        if (model.optimizer, constants) != (base.optimizer, dict(self.options.get_optimizer())):
            overrides = {key: x for key, x in constants.items() if x != getattr(defaults, key)}
            keywords["optimizer"] = format_optimizer_label(model.optimizer, overrides)
        return keywords


def _list_optimizer_faults(name: str) -> list[str]:
    """Return the keys of the faults that only an adaptive optimizer called `name` can have."""
    return [
        key
        for key, entry in ENTRIES_BY_KEY.items()
        if name != "sgd" and entry.kind == "fault" and entry.requirement in (name, "optimizer")
    ]


def _select_replies(replies: list[ParsedReply]) -> list[ParsedReply]:
    """Return, for each pair of activations, the replies that best determine the optimizer."""
    groups: dict[tuple[str, ...], list[ParsedReply]] = {}
    for reply in replies:
        probe = reply.probe
        is_plain = probe.features.isdisjoint(["batch", "momentum", "decay", "beta", "perceptron"])
        if is_plain and not probe.stress and reply.is_finite:
            groups.setdefault((probe.activations[0], probe.activations[-1]), []).append(reply)
    for group in groups.values():
        group.sort(key=lambda r: ("small-gradients" not in r.probe.name, -len(r.probe.batches)))
    selected_replies, cost = list[ParsedReply](), 0
    for rank, group in product(range(REPLIES_PER_PAIR), groups.values()):
        if rank < len(group) and (not selected_replies or cost < MAX_REPLAY_COST):
            selected_replies.append(group[rank])
            cost += group[rank].probe.replay_cost
    return selected_replies if cost < 2 * MAX_REPLAY_COST else []
