"""Checks the programs of tests/programs in this process, for the tests and for tools/."""

import functools
import subprocess
from pathlib import Path

import numpy as np
import pytest
import student_bugs
import student_net

from neurosim.oracle.diagnosis.diagnoser import SEARCH_BUDGET
from neurosim.oracle.options import CheckOptions
from neurosim.oracle.probes.suite import build_probes
from neurosim.oracle.runner import run_probes
from neurosim.oracle.transport.clients import call_function
from neurosim.oracle.transport.protocol import format_request, parse_reply

PROGRAM_DIRECTORY = Path(student_net.__file__).parent
CATALOGUED = (*student_bugs.CONVENTIONS, *student_bugs.LAYOUTS, *student_bugs.FAULTS)
ALL_FEATURE_OPTIONS = {
    "hidden": "logistic,tanh,relu,linear",
    "output": "logistic,tanh,linear,softmax",
    "features": "deep,batch,momentum,decay,beta,perceptron",
}
# The precisions at which a fault must be identified, as keywords of `compute_reply`.
PRECISION_MODES = {"float64": {}, "float32": {"dtype": "float32"}, "six decimals": {"fmt": "%f"}}

_build_cached_probes = functools.lru_cache(maxsize=32)(build_probes)
format_cached_request = functools.lru_cache(maxsize=256)(format_request)


def mark_exhaustive(*values):
    return pytest.param(*values, marks=pytest.mark.exhaustive)


def get_suite(options):
    """Return the cached probes for `options`. Among precisions, only bfloat16 adds probes."""
    precision = "bfloat16" if options.precision == "bfloat16" else None
    return _build_cached_probes(options.model_copy(update={"precision": precision, "allow": ()}))


def check_reply_function(
    compute_reply, search_budget=SEARCH_BUDGET, has_wide_probes=False, **keywords
):
    """Return the report on a function from a request's text to a reply's text.

    A `search_budget` of 0 saves most of a second in tests that need no explanation. The wide
    probes take half of the time of a check that passes.
    """

    def get_reply(probe):
        return parse_reply(probe, compute_reply(format_cached_request(probe)).encode())

    options = CheckOptions.from_keywords(**keywords)
    probes = [probe for probe in get_suite(options) if has_wide_probes or probe.stress != "wide"]
    return run_probes(get_reply, probes, options, search_budget)


def check_without_wide_probes(function, **keywords):
    """Return the report of `check(function, **keywords)` on all but the wide probes."""
    options = CheckOptions.from_keywords(**keywords)
    probes = [probe for probe in get_suite(options) if probe.stress != "wide"]
    return run_probes(functools.partial(call_function, function), probes, options)


def check_without_search(function, **keywords):
    """Return the report of `check(function, **keywords)` with a `search_budget` of 0."""
    options = CheckOptions.from_keywords(**keywords)
    get_reply = functools.partial(call_function, function)
    return run_probes(get_reply, get_suite(options), options, search_budget=0)


def check_student(bugs, mode="float64", **options):
    """Return the report on student_net.py with `bugs`, in precision `mode`."""
    keywords = PRECISION_MODES[mode] | {"optimizer": options.get("optimizer", "sgd")}
    return check_reply_function(
        lambda text: student_net.compute_reply(text, bugs, **keywords), **options
    )


def compile_c(source, target, *flags):
    subprocess.run(["cc", source, *flags, "-o", target, "-lm"], check=True)
    return str(target)


def have_equal_weights(bugs, other_bugs, **options):
    """Return whether both sets of bugs produce equal weights on the probes of seed 99."""
    for probe in get_suite(CheckOptions.from_keywords(**options, seed=99)):
        replies = (
            student_net.compute_reply(format_request(probe), ids) for ids in (bugs, other_bugs)
        )
        weights, other_weights = (
            np.array(reply.replace("W", "").split(), float) for reply in replies
        )
        if not np.allclose(weights, other_weights, rtol=1e-9, atol=1e-9, equal_nan=True):
            return False
    return True


def classify_diagnosis(bugs, mode="float64", **options):
    """Classify the diagnosis of `bugs`. One bug may mask another, so a subset can be correct."""
    report = check_student(bugs, mode, **options)
    if report.suggested_options and not report.explanation:
        return "right under " + " ".join(report.suggested_flags)
    if report.verdict == "fail" and not report.explanation:
        return "unnamed"
    if set(report.explanation) == set(bugs) and report.verdict == "fail":
        return "named"
    if set(bugs) in map(set, report.alternatives):
        return "named among those that fit"
    if report.verdict in ("pass", "fail") and have_equal_weights(
        bugs, report.explanation, **options
    ):
        return "named by an equivalent"
    if report.verdict == "fail" and set(report.explanation) < set(bugs):
        return "partly named"
    return "misnamed" if report.verdict == "fail" else report.verdict
