"""Checks the replies to an operation's cases, and explains the incorrect results."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, product

import numpy as np

from neurosim.oracle.operations.binding import BindingReply
from neurosim.oracle.operations.comparison import CaseResults, ResultMismatch
from neurosim.oracle.operations.faults import INPUT_MUTATION, WRONG_SHAPE
from neurosim.oracle.operations.formulas import ResultFormula, infer_result_formula
from neurosim.oracle.operations.report import OperationReport
from neurosim.oracle.operations.suite import CaseSuite, ReferenceSettings, list_subsets

DETECTABLE_ERROR = 0.1  # the relative error that a conclusive check must detect


def diagnose_operation(suite: CaseSuite, replies: Sequence[BindingReply]) -> OperationReport:
    """Return the report. `replies` has one reply for each case of `suite`."""
    return OperationDiagnoser(suite, replies).build_report()


class OperationDiagnoser:
    def __init__(self, suite: CaseSuite, replies: Sequence[BindingReply]) -> None:
        self.suite, self.operation = suite, suite.operation
        self.replies = [CaseResults(suite, index, reply) for index, reply in enumerate(replies)]
        self.yielded = [n for n in self.operation.results if any(n in x.keys for x in self.replies)]
        self.settings = self._select_settings()
        self.coarse_settings = self.settings._replace(precision=suite.options.precisions[-1])

    def build_report(self) -> OperationReport:
        differences = self._list_first_mismatches()
        mismatches = [*differences, *self._list_mutations()]
        parts = {name: self._get_result_status(name) for name in self.operation.results}
        parts |= {mismatch.result: False for mismatch in mismatches}
        incorrect_keys = dict.fromkeys(mismatch.key for mismatch in differences)
        formulas = list(filter(None, map(self._infer_formula, incorrect_keys)))
        named_keys = {formula.key for formula in formulas if formula.faults}
        mismatches = [
            replace(x, fault="") if x.fault == WRONG_SHAPE and x.key in named_keys else x
            for x in mismatches
        ]
        failed_reply = next((reply for reply in self.replies if reply.error), None)
        return OperationReport(
            operation=self.operation.label,
            cases=self.suite.cases,
            parts=parts,
            yielded=self.yielded,
            precision=self.settings.precision,
            accepted=sorted(self.settings.variants),
            variant_keys=self._find_variants(differences[0]) if differences else [],
            mismatches=mismatches,
            formulas=formulas,
            skipped_count=sum(not (reply.keys or reply.error) for reply in self.replies),
            error=failed_reply.error if failed_reply else None,
            error_case_index=failed_reply.case_index if failed_reply else 0,
            frames=failed_reply.reply.frames if failed_reply else [],
            timed_out=any(reply.reply.timed_out for reply in self.replies),
        )

    def _list_mismatches(self, name: str, settings: ReferenceSettings) -> Iterator[ResultMismatch]:
        return chain.from_iterable(x.list_mismatches(name, settings) for x in self.replies)

    def _is_correct(self, name: str, settings: ReferenceSettings) -> bool:
        return not any(self._list_mismatches(name, settings))

    def _select_settings(self) -> ReferenceSettings:
        """Return the first accepted settings with the fewest incorrect results."""
        precisions, variant_sets = (
            self.suite.options.precisions,
            self.suite.list_accepted_variants(),
        )
        error_counts: dict[ReferenceSettings, int] = {}
        for variants, precision in product(variant_sets, precisions):
            settings = ReferenceSettings(precision, variants)
            error_counts[settings] = sum(not self._is_correct(x, settings) for x in self.yielded)
            if not error_counts[settings]:
                break
        return min(error_counts, key=error_counts.__getitem__)

    def _list_first_mismatches(self) -> list[ResultMismatch]:
        """Return each array's first mismatch, and its first fault in a random mask."""
        first_mismatches: dict[tuple[str, bool], ResultMismatch] = {}
        for name in self.yielded:
            if not self._is_correct(name, self.settings):
                # At a higher precision, a rounding error could be the first mismatch.
                mismatches = self._list_mismatches(name, self.coarse_settings)
                for mismatch in sorted(mismatches, key=lambda x: x.key):
                    is_random = mismatch.fault not in ("", WRONG_SHAPE)
                    first_mismatches.setdefault((mismatch.key, is_random), mismatch)
        return list(first_mismatches.values())

    def _get_result_status(self, name: str) -> bool | None:
        """Return whether the result `name`, which has no mismatch, passes; None if untested."""
        if name not in self.yielded:
            return None
        if any(reply.error and name not in reply.keys for reply in self.replies):
            return False
        return any(self._is_sensitive(reply, name) for reply in self.replies) or None

    def _is_sensitive(self, reply: CaseResults, name: str) -> bool:
        """Return whether an error of DETECTABLE_ERROR in the result `name` would exceed a bound."""
        reference = reply.get_reference(self.settings)
        for key in reference.keys() & reply.keys.get(name, ()):
            values = self.operation.compute_left_side(reply.case, reference[key].values)
            if np.any(DETECTABLE_ERROR / 2 * abs(values) > reference[key].radii):
                return True
        return False

    def _list_mutations(self) -> list[ResultMismatch]:
        """Return a mismatch for the first result after each in-place change of a case's array."""
        mutations: dict[str, ResultMismatch] = {}
        for reply in () if self.suite.allows_mutation else self.replies:
            for field, name in reply.reply.changed_fields.items():
                if name in reply.keys and field in vars(reply.case):
                    predicate = f"comes from code that changes case.{field} in place"
                    mutation = ResultMismatch(reply.case_index, name, predicate, INPUT_MUTATION)
                    mutations.setdefault(field, mutation)
        return list(mutations.values())

    def _find_variants(self, mismatch: ResultMismatch) -> list[str]:
        """Return the fewest conventions, or one other variant, that reproduce every result."""
        precision, variants = self.coarse_settings
        conventions = [id for id in self.operation.conventions if id not in variants]
        fault_keys = [
            key for key in self.suite.variant_keys if key not in self.operation.conventions
        ]
        candidates = [*list_subsets(conventions), *((key,) for key in fault_keys)]
        for keys in sorted(filter(None, candidates), key=len):
            settings = ReferenceSettings(precision, variants.union(keys))
            if any(self.replies[mismatch.case_index].list_mismatches(mismatch.result, settings)):
                continue  # avoids computing the references of the other cases
            if all(self._is_correct(name, settings) for name in self.yielded):
                return list(keys)
        return []

    @np.errstate(over="ignore")
    def _infer_formula(self, key: str) -> ResultFormula | None:
        """Return the formula of `key`, using `coarse_settings` if all its values are float32."""
        arrays = (reply.arrays.get(key, np.zeros(0)) for reply in self.replies)
        is_float32 = all(np.array_equal(array, array.astype(np.float32)) for array in arrays)
        settings = self.coarse_settings if is_float32 else self.settings
        return infer_result_formula(self.replies, key, settings)
