"""The named faults of array code, in addition to those in the catalogue of variants."""

from neurosim.variants import CATALOGUE

INPUT_MUTATION, WRONG_SHAPE = "input-changed-in-place", "wrong-shape"
ARRAY_FAULTS = {
    "wrong-axis": "A sum, a mean or a broadcast runs along the wrong axis.",
    "all-axes": "A sum or a mean runs over all axes; it lacks its `axis` argument.",
    "missing-transpose": "A matrix is transposed where it should not be, or the reverse.",
    "softmax-over-batch": "Softmax is normalized over the whole batch, not over each row.",
    WRONG_SHAPE: "The result has the wrong shape.",
    INPUT_MUTATION: "An argument is changed in place, which the caller sees. Change a copy.",
    "keep-probability": "drop_probability is used as the probability of keeping an element.",
    "drop-rate": "Elements are not dropped with the probability drop_probability.",
    "shared-mask": "The mask is broadcast; each element needs a random number of its own.",
    "different-mask": "The backward pass uses another mask. Store the forward mask and reuse it.",
}


def describe_fault(id: str) -> str:
    return ARRAY_FAULTS.get(id) or CATALOGUE[id].description
