"""Identifying rows by their values, independent of row order and file formatting.

Saved models store these hashes, so the functions that compute them must never change.
"""

import base64
import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from neurosim.data.samples import Floats

Hashes = NDArray[np.uint64]


def hash_rows(columns: Sequence[Floats]) -> Hashes:
    """Return a 64-bit hash of each row. Equal rows have equal hashes."""
    hashes = np.zeros(len(columns[0]), dtype=np.uint64)
    for values in columns:
        canonical_values = values + 0.0  # normalizes −0.0 to 0.0
        canonical_values[np.isnan(canonical_values)] = np.inf  # one bit pattern for every NaN
        hashes = _mix_bits(hashes ^ canonical_values.view(np.uint64))
    return hashes


def compute_fingerprints(hashes: Hashes) -> Hashes:
    """Return `hashes` made unique by mixing in each hash's occurrence index."""
    if np.diff(np.sort(hashes)).all():
        return _mix_bits(hashes)
    order = np.argsort(hashes, kind="stable")
    sorted_hashes, occurrences = hashes[order], np.empty_like(hashes)
    occurrences[order] = np.arange(len(hashes)) - np.searchsorted(sorted_hashes, sorted_hashes)
    return _mix_bits(hashes ^ occurrences)


def _mix_bits(state: Hashes) -> Hashes:
    """Apply one step of SplitMix64."""
    state = state + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        state ^= state >> np.uint64(shift)
        state *= np.uint64(factor)
    state ^= state >> np.uint64(31)
    return state


def estimate_match_probability(columns: Sequence[Floats]) -> float:
    """Return the probability that two different rows are equal, if the columns are independent."""
    pair_count = max(len(columns[0]) * (len(columns[0]) - 1), 1)
    counts = (np.unique(values, return_counts=True)[1] for values in columns)
    return math.prod(float(each @ (each - 1)) / pair_count for each in counts)


def encode_fingerprints(fingerprints: Hashes) -> str:
    """Return the sorted unique `fingerprints` as little-endian bytes in Base64."""
    values = np.unique(fingerprints, return_counts=True)[0]  # sorts: ten times as fast as hashing
    return base64.b64encode(values.astype("<u8").tobytes()).decode()


def decode_fingerprints(text: str) -> Hashes:
    """Invert `encode_fingerprints`; raise ValueError if `text` is malformed."""
    return np.frombuffer(base64.b64decode(text, validate=True), dtype="<u8")
