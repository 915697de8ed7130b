"""Finds the smallest sets of variants that reproduce every reply.

There are too many sets to enumerate, so the first mismatch directs the search. A set is extended
only by variants that change the values at its first mismatch and keep all earlier values correct.
A prefilter in plain floats rejects most extensions before they are replayed with bounds.
"""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from heapq import heappop, heappush
from itertools import combinations, count, islice, product
from typing import NamedTuple

from neurosim.core.arithmetic import FLOAT64
from neurosim.oracle.catalogue import ENTRIES_BY_KEY, is_applicable
from neurosim.oracle.diagnosis.replay import (
    ParsedReply,
    Tolerance,
    VariantKeys,
    WeightComparison,
    compare_updates,
)

MAX_FAULTS = 2
# A program passes φ′ either net or o. These faults cancel, and would mask a third fault.
CANCELLING_FAULTS = {"output-form-on-net", "slope-of-output"}
# Under an adaptive optimizer, each of these only scales ε relative to the gradient.
EPSILON_CONVENTIONS = {
    "factor-2", "mean-over-outputs", "batch-mean",
    "epsilon-before-correction", "epsilon-inside-root",
}  # fmt: skip
DIVERGED_WEIGHT = 1e3  # above this magnitude, an overflow does not refute a hypothesis
# The budget's unit is one weight for one sample, in plain floats.
REPLAY_SETUP_COST, BOUNDED_COST_FACTOR, ADAPTIVE_COST_FACTOR = 60, 6, 4
# The prefilter's margin. It is large, since the bounds come from another hypothesis.
PREFILTER_BOUNDS, PREFILTER_STEP_FRACTION = 4, 0.02


class SearchBudgetError(Exception):
    """The search exhausted its budget before it had evaluated every candidate set."""


class FirstMismatch(NamedTuple):
    """The first values of the replies that a hypothesis does not reproduce."""

    position: tuple[int, int, int]  # the index of the reply, the update and the level
    comparisons: dict[int, WeightComparison]  # up to that level, by index within the update


def _get_level(comparison: WeightComparison) -> int:
    """Return 0 for output weights, 1 for output biases, and 2 for the hidden layers.

    Each level depends on more equations than the one before.
    """
    return 2 if comparison.depth else comparison.group.is_bias


def _find_mismatch(
    reply: ParsedReply, reply_index: int, keys: VariantKeys, tolerance: Tolerance
) -> FirstMismatch | None:
    for update, comparisons in enumerate(compare_updates(reply, keys, tolerance), 1):
        levels = [_get_level(each) for each in comparisons if not each.is_correct]
        if levels and not _is_divergence(comparisons):
            level = min(levels)
            subset = {k: c for k, c in enumerate(comparisons) if _get_level(c) <= level}
            return FirstMismatch((reply_index, update, level), subset)
    return None


def _is_divergence(comparisons: list[WeightComparison]) -> bool:
    has_overflow = not all(math.isfinite(comparison.actual) for comparison in comparisons)
    return has_overflow and not all(
        abs(comparison.before) + abs(comparison.expected) < DIVERGED_WEIGHT
        for comparison in comparisons
    )


def explains_replies(replies: list[ParsedReply], keys: VariantKeys, tolerance: Tolerance) -> bool:
    """Whether the variants in `keys` reproduce every reply."""
    return not any(_find_mismatch(reply, 0, keys, tolerance) for reply in replies)


def extend_keys(base_keys: VariantKeys, new_keys: Collection[str]) -> VariantKeys:
    """Return the union of both sets. A form in `new_keys` replaces any other form of its id."""
    ids = {ENTRIES_BY_KEY[key].id for key in new_keys}
    return frozenset([*new_keys, *(key for key in base_keys if ENTRIES_BY_KEY[key].id not in ids)])


@dataclass
class SearchNode:
    keys: VariantKeys
    mismatch: FirstMismatch
    effective_keys: list[str] = field(default_factory=list)  # keys that affect `mismatch`
    dependent_keys: list[str] = field(default_factory=list)  # effective only with another key
    fitting_additions: list[set[str]] = field(default_factory=list)  # key sets that fix `mismatch`


@dataclass
class VariantSearch:
    """A best-first search among `candidates`. Only a finite `budget` enables the prefilter.

    Faults in `allowed` do not count toward MAX_FAULTS.
    """

    replies: list[ParsedReply]
    tolerance: Tolerance
    candidates: Collection[str]
    allowed: Collection[str]
    budget: float = math.inf

    def __post_init__(self) -> None:
        kinds = {key: ENTRIES_BY_KEY[key].kind for key in self.candidates}
        self.faults = {key for key in kinds if kinds[key] == "fault" and key not in self.allowed}
        self.has_solution = False
        self._replay_reply = cache(self._replay_with_bounds)

    def find_minimal_sets(self, base_keys: VariantKeys = frozenset()) -> list[VariantKeys]:
        """Return all smallest extensions of `base_keys` that fit, or raise SearchBudgetError."""
        if not (mismatch := self._find_first_mismatch(base_keys)):
            return [base_keys]
        # An entry represents all sets that add `added_count` keys to `node.keys`.
        order, solutions, visited_sets = count(), list[VariantKeys](), {base_keys}
        queue = [(len(base_keys), next(order), SearchNode(base_keys, mismatch), 0)]
        while queue and not (solutions and queue[0][0] > min(map(len, solutions))):
            size, _, node, added_count = heappop(queue)
            if not added_count:
                self._classify_candidates(node)
            if added_count <= len(node.effective_keys):
                heappush(queue, (size + 1, next(order), node, added_count + 1))
            for keys, mismatch in self._generate_extensions(node, added_count):
                if keys not in visited_sets and mismatch:
                    heappush(queue, (len(keys), next(order), SearchNode(keys, mismatch), 0))
                elif keys not in visited_sets:
                    solutions.append(keys)
                    self.has_solution = True
                visited_sets.add(keys)
        return [keys for keys in solutions if len(keys) == min(map(len, solutions))]

    def _classify_candidates(self, node: SearchNode) -> None:
        reply = self.replies[node.mismatch.position[0]]
        bounds = [comparison.bound for comparison in node.mismatch.comparisons.values()]
        baseline = self._predict_values(node.keys, node.mismatch)
        is_adaptive = reply.probe.rule.optimizer.sums_gradient
        predictions: dict[str, list[list[float]]] = {}  # by id, one per distinct form
        for key in self.candidates:
            keys, id = extend_keys(node.keys, [key]), ENTRIES_BY_KEY[key].id
            if keys == node.keys or not is_applicable(key, reply.probe):
                continue
            prediction = self._predict_values(keys, node.mismatch)
            distinct_predictions = predictions.setdefault(id, [baseline])
            is_new = key == id and len(keys) > len(node.keys)
            if is_new and (key in self.allowed or (is_adaptive and key in EPSILON_CONVENTIONS)):
                node.effective_keys.append(key)  # `key` may take effect only with another variant
                if self._reaches_mismatch(keys, node):
                    distinct_predictions.append(prediction)
            elif not any(_are_close(prediction, other, bounds) for other in distinct_predictions):
                cancelling_keys = [[], *([k] for k in self.candidates if _may_cancel(id, k))]
                if any(
                    self._reaches_mismatch(extend_keys(keys, each), node)
                    for each in cancelling_keys
                ):
                    distinct_predictions.append(prediction)
                    node.effective_keys.append(key)
            elif is_new:
                node.dependent_keys.append(key)

    def _reaches_mismatch(self, keys: VariantKeys, node: SearchNode) -> bool:
        """Whether `keys` reproduce every value before `node.mismatch`."""
        position = node.mismatch.position
        if position == (0, 1, 0):
            return True
        mismatch = self._find_first_mismatch(keys, position[0] + 1)
        return not mismatch or mismatch.position >= position

    def _generate_extensions(
        self, node: SearchNode, added_count: int
    ) -> Iterator[tuple[VariantKeys, FirstMismatch | None]]:
        """Yield each extension that fixes `node.mismatch`, with the extension's first mismatch."""
        for new_keys in self._generate_additions(node, added_count):
            keys = extend_keys(node.keys, new_keys)
            fault_ids = {ENTRIES_BY_KEY[key].id for key in keys & self.faults}
            if (
                len({ENTRIES_BY_KEY[key].id for key in new_keys}) == added_count
                and len(fault_ids) <= MAX_FAULTS
                and fault_ids != CANCELLING_FAULTS
                and not any(addition.issubset(new_keys) for addition in node.fitting_additions)
                and self._passes_prefilter(keys, node.mismatch)
            ):
                mismatch = self._find_first_mismatch(keys)
                if not mismatch or mismatch.position > node.mismatch.position:
                    node.fitting_additions.append(set(new_keys))
                    yield keys, mismatch

    def _generate_additions(self, node: SearchNode, added_count: int) -> Iterator[tuple[str, ...]]:
        faults = [key for key in node.effective_keys if key in self.faults]
        other_keys = [key for key in node.effective_keys if key not in self.faults]
        for fault_count in range(min(MAX_FAULTS, added_count) + 1 if added_count else 0):
            choices = (
                combinations(faults, fault_count),
                combinations(other_keys, added_count - fault_count),
            )
            yield from (first + second for first, second in product(*choices))
        if added_count == 2:
            yield from product(faults, node.dependent_keys)

    def _passes_prefilter(self, keys: VariantKeys, mismatch: FirstMismatch) -> bool:
        if self.budget == math.inf:
            return True
        comparisons = mismatch.comparisons.values()
        reply, update = self.replies[mismatch.position[0]], mismatch.position[1]
        observations = reply.list_observations(keys)[update - 1]  # a layout permutes them
        max_bound = max((c.bound for c in comparisons if c.bound < math.inf), default=0.0)
        for (index, comparison), expected in zip(
            mismatch.comparisons.items(), self._predict_values(keys, mismatch), strict=True
        ):
            actual, step = observations[index].actual, observations[index].actual_step
            margin = PREFILTER_BOUNDS * (comparison.bound + max_bound)
            if abs(actual - expected) > margin + PREFILTER_STEP_FRACTION * abs(step):
                return False
        return True

    def _predict_values(self, keys: VariantKeys, mismatch: FirstMismatch) -> list[float]:
        """Return the float64 predictions under `keys` for `mismatch.comparisons`."""
        reply, update = self.replies[mismatch.position[0]], mismatch.position[1]
        self._charge_budget(reply, update, 1)
        try:
            values = next(islice(reply.predict_updates(keys, FLOAT64), update - 1, None))
        except ArithmeticError:
            return [math.nan] * len(mismatch.comparisons)
        return [values[index] for index in mismatch.comparisons]

    def _find_first_mismatch(
        self, keys: VariantKeys, stop: int | None = None
    ) -> FirstMismatch | None:
        for index, reply in enumerate(self.replies[:stop]):
            applicable_keys = frozenset(key for key in keys if is_applicable(key, reply.probe))
            if mismatch := self._replay_reply(index, applicable_keys):
                return mismatch
        return None

    def _replay_with_bounds(self, index: int, keys: VariantKeys) -> FirstMismatch | None:
        reply = self.replies[index]
        mismatch = _find_mismatch(reply, index, keys, self.tolerance)
        # A matching replay advances the search, so it costs only one unbounded update.
        update_count, factor = (mismatch.position[1], BOUNDED_COST_FACTOR) if mismatch else (1, 1)
        self._charge_budget(reply, update_count, factor)
        return mismatch

    def _charge_budget(self, reply: ParsedReply, update_count: int, factor: int) -> None:
        sample_count = sum(map(len, reply.probe.batches[:update_count]))
        if reply.probe.rule.optimizer.sums_gradient:
            factor *= ADAPTIVE_COST_FACTOR
        self.budget -= REPLAY_SETUP_COST + factor * len(reply.probe.edges) * sample_count
        if (
            self.budget < 0 and not self.has_solution
        ):  # after a solution, finish all sets of its size
            raise SearchBudgetError


def _may_cancel(id: str, key: str) -> bool:
    """Return whether `id` and `key` combine to the factor 2/K, which is 1 for K = 2 outputs."""
    return {id, ENTRIES_BY_KEY[key].id} == {"factor-2", "mean-over-outputs"}


def _are_close(first: Sequence[float], second: Sequence[float], bounds: Sequence[float]) -> bool:
    return all(abs(a - b) <= bound / 4 for a, b, bound in zip(first, second, bounds, strict=True))
