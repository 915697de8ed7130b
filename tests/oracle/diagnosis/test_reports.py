"""A verdict depends only on the answered probes, and a report's fields are consistent."""

import re
from functools import partial

import numpy as np
import pytest
import student_net
from oracle_helpers import check_reply_function, check_student, get_suite, mark_exhaustive
from probe_io import format_line, parse_probe

from neurosim.oracle.options import CheckOptions
from neurosim.oracle.transport.protocol import format_request


def skip_probes_where(predicate, bugs=""):
    return lambda text: (
        "skip" if predicate(parse_probe(text)) else student_net.compute_reply(text, bugs)
    )


def scale_steps(text, factor, fmt="%.17g", is_first_only=False):
    """Return a float64 reply whose rate, or only first weight's step, is scaled by `factor`."""
    lines = text.splitlines()
    if not is_first_only:
        lines[3] = f"{parse_probe(text).rate * factor} 0 0"
        return student_net.compute_reply("\n".join(lines), fmt=fmt)
    rows = np.array(
        [row.split()[1:] for row in student_net.compute_reply(text).splitlines()], float
    )
    rows[-1, 0] += (factor - 1) * (rows[-1, 0] - parse_probe(text).weights[0][0][0])
    return "".join(format_line("W", row, fmt) for row in rows.tolist())


def test_skipping_all_but_smallest_probe_is_inconclusive():
    report = check_reply_function(skip_probes_where(lambda probe: probe.sizes != [2, 2, 1]))
    assert report.verdict == "inconclusive"
    # With one output the backward sum has one term; with one sample nothing can be stale.
    assert {"last-term-only", "stale-net", "stale-gradient"} <= set(report.unexposed)
    assert "uphill" not in report.unexposed and "last-term-only" in str(report)
    assert report.parts["hidden layers"] is None


def test_skipping_a_declared_feature_is_inconclusive_for_only_that_part():
    report = check_reply_function(
        skip_probes_where(lambda probe: probe.momentum), features="momentum,batch"
    )
    assert report.verdict == "inconclusive" and "momentum-ignored" in report.unexposed
    assert "momentum" in report.untested and "batch" not in report.untested
    assert [part for part in report.parts if not report.parts[part]] == ["momentum", "decay"]


def test_skipping_a_redundant_probe_passes():
    assert check_reply_function(skip_probes_where(lambda probe: probe.sizes == [3, 2, 4]))


def test_skipped_part_of_failing_program_is_untested():
    report = check_reply_function(
        skip_probes_where(lambda probe: probe.sizes[-1] > 1, "bias-frozen")
    )
    assert (report.explanation, report.parts["hidden layers"]) == (["bias-frozen"], None)


@pytest.mark.parametrize("fmt", ["%.2f", mark_exhaustive("%.3f")])
def test_catalogued_faults_do_not_pass_at_low_output_precision(fmt):
    for bug in ("updated-weights", "stale-delta"):
        assert not check_reply_function(
            partial(student_net.compute_reply, bugs=bug, fmt=fmt), scenario="xor", search_budget=0
        )
        assert not check_reply_function(
            partial(student_net.compute_reply, bugs=bug, fmt=fmt), search_budget=0
        )


@pytest.mark.parametrize("fmt", ["%.17g", "%f"])
@pytest.mark.parametrize("is_first_only", [False, True])
def test_float16_is_not_suggested_for_faulty_float64_program(fmt, is_first_only):
    report = check_reply_function(
        partial(scale_steps, factor=1.01, fmt=fmt, is_first_only=is_first_only), search_budget=0
    )
    assert report.verdict == "fail" and "precision" not in report.suggested_options
    assert is_first_only or "activation_error" not in report.suggested_options


def test_float32_is_not_suggested_for_faulty_float64_program():
    compute_reply = partial(scale_steps, factor=1 + 1e-8, is_first_only=True)
    report = check_reply_function(compute_reply, precision="float64", search_budget=0)
    assert report.verdict == "fail" and "precision" not in report.suggested_options


@pytest.mark.parametrize("fmt", ["%.17g", "%f", "%s"])
def test_float16_is_suggested_for_float16_program(fmt):
    report = check_reply_function(
        partial(student_net.compute_reply, dtype="float16", fmt=fmt), search_budget=0
    )
    assert report.suggested_flags == ["--precision", "float16"]


@pytest.mark.parametrize("bug", ["first-term-skipped", "hidden-bias-frozen", "backward-mean"])
@pytest.mark.parametrize("only_with_momentum", [False, True])
def test_clues_and_parts_are_consistent(bug, only_with_momentum):
    def compute_reply(text):
        is_faulty = parse_probe(text).momentum or not only_with_momentum
        return student_net.compute_reply(text, bug if is_faulty else "")

    report = check_reply_function(compute_reply, features="momentum", search_budget=0)
    location_clues = " ".join(clue for clue in report.clues if clue.startswith(("Wrong", "Every")))
    assert bool(location_clues) != only_with_momentum
    assert ("biases" in location_clues) == (not report.parts["biases"])
    assert ("Already right" in str(report)) != only_with_momentum


@pytest.mark.parametrize("bug", ["bias-frozen", "shrinking-rate", "first-term-skipped"])
def test_expected_values_include_allowed_conventions(bug):
    report = check_student([bug, "factor-2"], allow="factor-2", search_budget=0)
    difference = report.first_difference
    probe = next(
        probe for probe in get_suite(CheckOptions()) if probe.name == difference.probe.name
    )
    rows = student_net.compute_reply(format_request(probe), "factor-2").splitlines()
    index = probe.slots.index(tuple(re.findall(r"\w\d|bias", difference.quantity)))
    assert difference.expected == pytest.approx(
        float(rows[difference.update - 1].split()[1 + index])
    )
    assert difference.variants == ["factor-2"] and re.search(r"with +factor-2", str(report))


@pytest.mark.parametrize("output", ["linear,softmax", "softmax,linear"])
def test_pytorch_conventions_are_identified_under_mixed_outputs(output):
    def compute_reply(text):
        is_softmax = parse_probe(text).activations[-1] == "softmax"
        return student_net.compute_reply(
            text, "batch-mean" + ",factor-2,mean-over-outputs" * (not is_softmax)
        )

    conventions = ["factor-2", "mean-over-outputs", "batch-mean"]
    report = check_reply_function(compute_reply, output=output, features="batch")
    assert (report.explanation, report.alternatives) == (conventions, [])
    assert list(report.remarks) == conventions[:2]  # in this order, for any hash seed
    assert check_reply_function(compute_reply, output=output, features="batch", allow=conventions)


def test_text_and_json_reports_have_equal_values():
    report = check_student(["updated-weights"], "six decimals")
    document, text = report.as_json(), report.text(500)
    difference = document["first_difference"]
    for label in ("expected", "found"):
        value, step = re.search(rf"{label} +(\S+) +a step of (\S+)", text).groups()
        assert float(value) == pytest.approx(difference[label], rel=1e-5)
        assert float(step) == pytest.approx(difference[label] - difference["before"], rel=1e-3)
    assert f"can account for {difference['bound']:.1g}" in text
    outcomes = list(document["probes"].values())
    assert f"Wrong on {outcomes.count('wrong')} of {len(outcomes)} probes" in text
