"""The bug ids that student_net.py accepts."""

CONVENTIONS = (
    "factor-2",
    "mean-over-outputs",
    "batch-mean",
    "cross-entropy",
    "flat-spot",
    "relu-slope-1",
    "clipped-slope",
    "fires-at-zero",
    "tie-is-mistake",
    "nesterov",
    "damped-momentum",
    "momentum-skips-bias",
    "decay-on-bias",
    "decay-over-batch",
    "decoupled-decay",
)
LAYOUTS = ("bias-first", "bias-subtracted", "source-major")
# The remaining catalogue fault, skip-edges-ignored, is implemented in graph_net.py.
FAULTS = (
    "updated-weights",
    "raw-error-back",
    "slope-of-output",
    "output-form-on-net",
    "no-hidden-slope",
    "logistic-slope-everywhere",
    "missing-beta",
    "softmax-diagonal",
    "bias-frozen",
    "bias-ignored",
    "bias-uphill",
    "bias-without-rate",
    "bias-per-input",
    "transposed-backward",
    "last-term-only",
    "stale-net",
    "stale-delta",
    "stale-gradient",
    "batch-last-only",
    "online-in-batch",
    "uphill",
    "rate-twice",
    "missing-input-factor",
    "net-for-output",
    "momentum-ignored",
    "one-step-momentum",
    "momentum-times-rate",
    "decay-ignored",
    "decay-uphill",
)
# Maps each bug id to the check options under which the bug has an effect.
MODERN_BUGS = {
    "epsilon-before-correction": {"optimizer": "adam"},
    "epsilon-inside-root": {"optimizer": "rmsprop"},
    "delayed-rprop-step": {"optimizer": "rprop"},
    "no-bias-correction": {"optimizer": "adam"},
    "constant-bias-correction": {"optimizer": "adam"},
    "update-count-off-by-one": {"optimizer": "adam"},
    "corrected-moments-stored": {"optimizer": "adam"},
    "swapped-betas": {"optimizer": "adam"},
    "coupled-decay": {"optimizer": "adamw"},
    "unweighted-square": {"optimizer": "rmsprop"},
    "swapped-rho": {"optimizer": "rmsprop"},
    "missing-root": {"optimizer": "adagrad"},
    "optimizer-state-reset": {"optimizer": "adam"},
    "leaky-slope-0": {"hidden": "leaky-relu"},
    "leaky-slope-times-net": {"hidden": "leaky-relu"},
}
ADAM_FORMS = {
    "FirstMomentUncorrected": "first-moment-uncorrected",
    "SecondMomentUncorrected": "second-moment-uncorrected",
}
# Each bug affects a logistic network with one hidden layer, several outputs and several updates.
UNCATALOGUED = {
    "first-layer-frozen": "the loop over the layers to update starts at 1",
    "last-input-skipped": "the loop over a neuron's weights omits the last index",
    "first-term-skipped": "the backward sum starts at 1",
    "backward-mean": "the backward sum is divided by its length",
    "slope-twice": "the update multiplies δ by φ′ again",
    "slope-sign-slip": "o(1+o) and 1+o²",
    "squared-error": "(y−o)² for y−o",
    "first-target-only": "every output is compared with the first target",
    "own-output-in-step": "o_v for o_u in the step",
    "shared-bias-step": "each bias is incremented by the sum of its layer's δ",
    "hidden-bias-frozen": "only the output biases are updated",
    "clipped-gradient": "gradients are clipped to ±0.05",
    "shrinking-rate": "the rate is multiplied by 0.9 after each update",
    "rough-e": "2.72 for e in the logistic function",
}
BUG_IDS = frozenset([*CONVENTIONS, *LAYOUTS, *FAULTS, *UNCATALOGUED])


def parse_bug_ids(bugs):
    """Return the set of ids in `bugs`, a list or a comma-separated string."""
    ids = frozenset(bugs.replace(",", " ").split() if isinstance(bugs, str) else bugs)
    if unknown_ids := ids - BUG_IDS - {*MODERN_BUGS, *ADAM_FORMS.values()}:
        raise ValueError(f"unknown bugs: {', '.join(sorted(unknown_ids))}")
    return ids
