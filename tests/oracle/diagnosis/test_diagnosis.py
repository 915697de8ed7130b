"""A faulty program never passes or is misdiagnosed. tools/oracle_naming.py runs more cases."""

import random
from collections import Counter
from functools import partial
from itertools import combinations

import graph_net
import pytest
import student_net
from oracle_helpers import (
    CATALOGUED,
    PRECISION_MODES,
    check_reply_function,
    check_student,
    classify_diagnosis,
    mark_exhaustive,
)
from student_bugs import MODERN_BUGS, UNCATALOGUED

from neurosim.oracle.catalogue import ENTRIES_BY_ID

OPTIONS_BY_REQUIREMENT = {
    "batch": {"features": "batch"},
    "momentum": {"features": "momentum"},
    "decay": {"features": "batch,momentum,decay"},
    "beta": {"features": "beta"},
    "threshold": {"output": "sign,step"},
    "rectifier": {"hidden": "relu"},
    "not-logistic": {"hidden": "tanh"},
    "softmax": {"output": "softmax"},
}


def get_required_options(*ids):
    options = {}
    for id in ids:
        for key, names in OPTIONS_BY_REQUIREMENT.get(ENTRIES_BY_ID[id].requirement, {}).items():
            options[key] = f"{options.get(key, '')},{names}"
    return options | ({"output": options["output"] + ",logistic"} if "output" in options else {})


def test_fault_programs_cover_every_catalogue_variant():
    assert {*CATALOGUED, *MODERN_BUGS, *graph_net.BUGS} == set(ENTRIES_BY_ID)


@pytest.mark.parametrize(
    ("id", "mode"),
    [  # by default, each variant in one precision
        pytest.param(id, mode, marks=pytest.mark.exhaustive if (row + column) % 3 else ())
        for row, id in enumerate(CATALOGUED)
        for column, mode in enumerate(PRECISION_MODES)
    ],
)
def test_each_variant_is_identified(id, mode):
    report = check_student([id], mode, **get_required_options(id))
    assert (report.verdict, report.explanation, report.alternatives) == ("fail", [id], [])


def test_ignored_skip_edges_are_identified():
    compute_reply = partial(graph_net.compute_reply, bugs="skip-edges-ignored", fmt="%f")
    report = check_reply_function(compute_reply, format="json", features="graph")
    assert report.explanation == ["skip-edges-ignored"]


@pytest.mark.parametrize("pair_count", [4, mark_exhaustive(12)])
def test_variant_pairs_are_identified(pair_count):
    pairs = random.Random(1).sample(list(combinations(CATALOGUED, 2)), pair_count)
    results = Counter(
        classify_diagnosis(pair, "six decimals", **get_required_options(*pair)) for pair in pairs
    )
    assert results["named"] + results["named by an equivalent"] == len(pairs)


def test_two_faults_are_identified_combined_with_conventions_and_layout():
    bugs = {"factor-2", "batch-mean", "source-major", "updated-weights", "bias-frozen"}
    assert set(check_student(bugs, features="batch").explanation) == bugs


@pytest.mark.parametrize(
    "id", [next(iter(UNCATALOGUED)), *map(mark_exhaustive, list(UNCATALOGUED)[4::4])]
)
def test_uncatalogued_fault_fails_without_explanation(id):
    assert classify_diagnosis([id], "float32") == "unnamed"


@pytest.mark.parametrize(
    ("bug", "options", "clue"),
    [
        ("hidden-bias-frozen", {}, "Wrong: the hidden layers' biases."),
        ("backward-mean", {"layers": "1-2-2"}, "the expected step times 0.5."),
        ("shrinking-rate", {}, "starts at update 2"),
        ("", {"scenario": "mazur"}, "edges that are frozen"),
        ("", {"like": "pytorch"}, "The program follows the plain equations"),
    ],
)
def test_unexplained_fault_is_localized(bug, options, clue):
    assert clue in " ".join(check_student(bug, search_budget=0, **options).clues)


def test_equivalent_explanations_are_all_reported():
    report = check_student(["mean-over-outputs", "bias-frozen"], scenario="mazur")
    matching_sets = [report.explanation, *report.alternatives]
    # With two outputs and σ = 0.5, halving δ is equivalent to applying σ twice.
    assert {id for ids in matching_sets for id in ids} >= {"mean-over-outputs", "rate-twice"}
    assert "cannot distinguish" in str(report)


def test_subset_of_allowed_variants_passes():
    allow = "factor-2,flat-spot,batch-mean"
    assert check_student([], allow=allow).explanation == []
    report = check_student(["factor-2"], allow=allow, features="perceptron")
    assert (report.verdict, report.explanation) == ("pass", ["factor-2"])


def test_allowed_variants_that_differ_between_probes_fail():
    def compute_inconsistent_reply(text):
        return student_net.compute_reply(text, "factor-2" if text.startswith("3 3") else "")

    assert (
        check_reply_function(compute_inconsistent_reply, search_budget=0, allow="factor-2").verdict
        == "fail"
    )


@pytest.mark.parametrize(
    ("library", "bugs"),
    [
        ("pytorch", "batch-mean decay-on-bias factor-2 mean-over-outputs"),
        ("keras", "batch-mean decay-on-bias factor-2 mean-over-outputs decoupled-decay"),
        ("sklearn", "batch-mean nesterov decay-over-batch cross-entropy"),
    ],
)
def test_like_accepts_library_conventions(library, bugs):
    options = {"like": library, "features": "batch,momentum,decay"}
    assert check_student(bugs, **options)


def test_low_output_precision_or_all_probes_skipped_is_inconclusive():
    assert (
        check_reply_function(partial(student_net.compute_reply, fmt="%.1f")).verdict
        == "inconclusive"
    )
    assert check_reply_function(lambda text: "skip\n").verdict == "inconclusive"


@pytest.mark.parametrize(
    ("bugs", "incorrect_parts"),
    [
        ("updated-weights", {"hidden layers"}),
        mark_exhaustive("first-term-skipped", {"hidden layers"}),
        ("bias-frozen", {"biases"}),
        ("one-step-momentum", {"momentum"}),
        ("batch-last-only,no-hidden-slope", {"batches", "hidden layers"}),
        ("momentum-ignored,backward-mean", {"momentum", "hidden layers"}),
    ],
)
def test_fault_fails_only_affected_parts(bugs, incorrect_parts):
    parts = check_student(bugs, features="momentum,batch").parts
    assert parts.pop("decay") is None
    assert parts == {part: part not in incorrect_parts for part in parts}


def test_intermediate_values_affect_first_difference_but_not_verdict():
    def compute_verbose_reply(text, bugs):
        return student_net.compute_reply(text, bugs, prints_intermediates=True)

    difference = check_reply_function(
        partial(compute_verbose_reply, bugs="no-hidden-slope")
    ).first_difference
    assert (difference.quantity, difference.sample) == ("delta(h1)", 1)
    assert check_reply_function(
        lambda text: compute_verbose_reply(text, "").replace("net ", "net 9")
    )
