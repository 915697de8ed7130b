"""The test set of tasks that read a file, which is omitted if a saved model's split changes."""

import hashlib
from collections.abc import Callable, Sequence, Sized
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from neurosim.data.samples import Samples
from neurosim.errors import InputError
from neurosim.sources.source import NO_TEST_SCORE, Dataset
from neurosim.sources.tasks.task import TaskSource

CHANGED_DIGEST = "changed"  # stored once a model may have been trained on any row
CHANGED_NOTE = (
    f"{NO_TEST_SCORE}: the data or the split have changed since the model was saved, so it may"
    " have been trained on the test samples"
)


class HoldoutTask(TaskSource):
    """A task that holds out every n-th entry of a file for the test."""

    test_every: Literal[0] | Annotated[int, Field(ge=2)] = Field(
        default=5,
        description="5 to test on every fifth entry, another number from 2, or 0 for none",
    )
    split_digest: str | None = None  # the SHA-256 of both parts' samples; written by `save`

    def split_entries[T](self, entries: Sequence[T]) -> tuple[list[T], list[T]]:
        """Return the training entries and the test entries."""
        training_entries, test_entries = list(entries), []
        if step := self.test_every:
            test_entries = training_entries[step - 1 :: step]
            del training_entries[step - 1 :: step]
        return training_entries, test_entries


def make_mismatch_error(key: str) -> InputError:
    """Return the error for a saved model whose symbols do not match its layer sizes."""
    return InputError(f"data.{key}: does not match the network's layers; save the model again")


def build_holdout_dataset[T: Sized](
    build_samples: Callable[[T], Samples],
    parts: tuple[T, T],
    saved_digest: str | None,
    notes: Sequence[str] = (),
    **fitted_keys: Any,
) -> Dataset:
    """Return the samples of the training and test `parts`, with their digest as a fitted key.

    The test set is omitted if that digest differs from `saved_digest`.
    """
    training_samples = build_samples(parts[0])
    test_samples = build_samples(parts[1]) if len(parts[1]) else None
    digest = hashlib.sha256()
    for samples in filter(None, (training_samples, test_samples)):
        for rows in (samples.inputs, samples.targets):
            digest.update(np.ascontiguousarray(rows).data)
    fitted_keys["split_digest"] = digest.hexdigest()
    if saved_digest not in (None, digest.hexdigest()):
        fitted_keys["split_digest"] = CHANGED_DIGEST
        if test_samples:
            test_samples, notes = None, [*notes, CHANGED_NOTE]
    return Dataset(training_samples, test_samples, fitted_keys=fitted_keys, notes=notes)
