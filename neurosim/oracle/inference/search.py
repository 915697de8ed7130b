"""Searches for the fewest edits under which the equations predict every recording.

The search patches the simplest mispredicted layer, testing edits in order of cost, and recurses on
the remaining mispredicted layers.
"""

from collections.abc import Iterator
from itertools import islice, product, starmap

from neurosim.oracle.inference.conditions import OTHER_CONDITIONS, PROBE_CONDITIONS, iterate_scopes
from neurosim.oracle.inference.model import EquationModel
from neurosim.oracle.inference.scan import LayerScan, Patch
from neurosim.oracle.inference.tester import ModelTester, get_stage

MAX_EDITS = 3
MAX_MODELS = 4  # models that fit all recordings and are passed to the confirmation
MAX_INCOMPLETE_PATCHES = 5  # patches that are retried with a condition or with further edits
MAX_BRANCHES = 2
BRANCH_FRACTION = 0.5  # of the remaining work budget


class ModelSearch:
    """Extends `model` by patches of `failures[0]`, the simplest mispredicted layer."""

    def __init__(self, tester: ModelTester, model: EquationModel) -> None:
        self.tester, self.model, self.failures = tester, model, tester.find_failures(model)

    def find_models(self, is_one_patch: bool = False) -> list[EquationModel]:
        """Return the extensions that fit all recordings, the most plausible first.

        With `is_one_patch`, only extensions by one patch are tested.
        """
        if not self.failures:
            return [self.model]
        scan, incomplete_patches = LayerScan(self.tester, self.model, self.failures[0]), []
        for patches in scan.generate_common_patches():
            if models := self._select_complete_models(patches):
                return models
            incomplete_patches += patches[:MAX_INCOMPLETE_PATCHES]
        if not is_one_patch and (models := self._extend_patches(incomplete_patches)):
            return models
        for patches in scan.generate_rare_patches():
            if models := self._select_complete_models(patches):
                return models
            if not is_one_patch and (models := self._extend_patches(patches)):
                return models
        return []

    def _iterate_models(self, model: EquationModel, patch: Patch) -> Iterator[EquationModel]:
        """Yield `model` with `patch` in each scope that includes `failures[0]`, widest first."""
        scopes = product(*(iterate_scopes(edit, self.failures[0]) for edit in patch))
        return starmap(model.add_edits, scopes)

    def _select_complete_models(self, patches: list[Patch]) -> list[EquationModel]:
        """Return a model for each of `patches` that fits all recordings in some scope.

        If no patch fits, retry with other allowed conventions, and then with a condition.
        """
        unconditional_families = (self._iterate_models(self.model, patch) for patch in patches)
        alternative_families = (
            self._iterate_models(EquationModel(conventions, self.model.edits), patch)
            for patch in patches[:MAX_BRANCHES]
            for conventions in self.tester.alternatives
        )
        conditional_families = (
            self._iterate_models(self.model, (patch[0].add_conditions(condition),))
            for patch in patches[:MAX_INCOMPLETE_PATCHES]
            for condition in (*OTHER_CONDITIONS, *PROBE_CONDITIONS)
            if len(patch) == 1 and condition.predicate(self.failures[0])
        )
        for families in (unconditional_families, alternative_families, conditional_families):
            matches = (next(filter(self.tester.is_predicted, family), None) for family in families)
            if models := list(islice(filter(None, matches), MAX_MODELS)):
                return models
        return []

    def _extend_patches(self, patches: list[Patch]) -> list[EquationModel]:
        """Apply the `patches` that leave the fewest failures, and recurse."""
        # A patch that leaves errors in a layer of the same stage is a spurious fit.
        stage = get_stage(self.failures[0])
        later_failures = {layer for layer in self.failures if get_stage(layer) != stage}
        candidates = [
            (len(remaining_failures), model)
            for patch in patches[:MAX_INCOMPLETE_PATCHES]
            for model in self._iterate_models(self.model, patch)
            if len(model.edits) < MAX_EDITS
            and (remaining_failures := self.tester.find_mispredicted_layers(model, later_failures))
        ]
        for _, model in sorted(candidates, key=lambda pair: pair[0])[:MAX_BRANCHES]:
            with self.tester.limit_work(BRANCH_FRACTION):
                if models := ModelSearch(self.tester, model).find_models():
                    return models
        return []
