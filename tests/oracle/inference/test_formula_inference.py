import json
from functools import partial

import formula_faults_development as faults
import formula_faults_held_out as held_out
import numpy as np
import pytest
from formula_scoring import evaluate_equations, list_fault_files, list_faults, score_fault
from method_net import Network
from oracle_helpers import check_reply_function, get_suite

from neurosim.oracle.catalogue import ENTRIES_BY_KEY
from neurosim.oracle.diagnosis.diagnoser import parse_weights
from neurosim.oracle.diagnosis.replay import simulate_reply
from neurosim.oracle.inference.evaluation import ModelEvaluator
from neurosim.oracle.inference.inferrer import infer_formulas
from neurosim.oracle.inference.model import EquationModel
from neurosim.oracle.inference.recording import ReplyRecording
from neurosim.oracle.options import CheckOptions
from neurosim.oracle.transport.protocol import ProgramError, RawReply, format_request, parse_reply

CONVENTION_KEYS = [key for key, entry in ENTRIES_BY_KEY.items() if entry.kind == "convention"]


def get_reply(fault, probe):
    return parse_reply(probe, fault.compute_reply(format_request(probe)).encode())


def infer_with_fresh_replies(fault, get_fresh_reply):
    options = CheckOptions.from_keywords(**fault.options)
    replies = list(parse_weights({probe: get_reply(fault, probe) for probe in get_suite(options)}))
    return infer_formulas(replies, [], options, get_fresh_reply)


def assert_traced_equations_match_scheduler(keys, **keywords):
    options = CheckOptions.from_keywords(
        features="batch,momentum,decay", layers="2-3-2-2", **keywords
    )
    probe = max(get_suite(options), key=lambda probe: (not probe.stress, len(probe.features)))
    recording = ReplyRecording(simulate_reply(probe, frozenset(keys)), frozenset(), probe.features)
    evaluator = ModelEvaluator(EquationModel(frozenset(keys)))
    assert recording.update_count > 1
    for layer in recording.layers:
        predicted_parameters = evaluator.predict_parameters(layer)
        np.testing.assert_allclose(
            predicted_parameters, layer.observed_parameters.value, atol=1e-12
        )


@pytest.mark.parametrize("key", CONVENTION_KEYS)
def test_traced_convention_matches_the_scheduler(key):
    assert_traced_equations_match_scheduler([key])


@pytest.mark.parametrize(
    "keywords",
    [
        {"optimizer": "adamw", "hidden": "gelu", "output": "softmax"},
        {"optimizer": "adam", "like": "sklearn", "hidden": "leaky-relu:0.1", "output": "linear"},
        {"optimizer": "adagrad", "like": "keras", "hidden": "elu", "output": "tanh"},
        {"optimizer": "rmsprop", "loss": "mse", "bias": "none"},
    ],
)
def test_traced_optimizer_matches_the_scheduler(keywords):
    assert_traced_equations_match_scheduler([], **keywords)


@pytest.mark.parametrize(
    ("fault", "mode"),
    [
        (faults.TransposedSquareGradient, "float32"),
        (faults.BiasMeanTwice, "six decimals"),
        (held_out.BiasAddedAfterActivation, "float64"),  # the fault has no effect on linear neurons
    ],
)
def test_inferred_formula_matches_fault(fault, mode):
    assert score_fault(fault, mode).outcome == "correct"


@pytest.mark.exhaustive
@pytest.mark.parametrize("fault", [x for name in list_fault_files() for x in list_faults(name)])
def test_inference_reports_no_incorrect_formula(fault):
    assert score_fault(fault, "six decimals").outcome != "incorrect"


def test_report_lists_expected_and_found_formulas_for_incorrect_groups_only():
    report = score_fault(faults.BackwardLoopStartsAtOne).report
    expected = "δ(v) = φ′(v)·Σ_w(δ(w)·W(v,w))"
    found_formula = "δ(v) = φ′(v)·Σ_w([#w ≠ 1]·δ(w)·W(v,w))"
    assert json.loads(json.dumps(report.as_json()))["inferred"] == [
        {"parameters": group, "expected": expected, "found": found_formula, "condition": None}
        for group in ("hidden weights", "hidden biases")
    ]
    assert f"  expected    {expected}\n  found       {found_formula}\n" in str(report)
    assert "Already right: output layer." in str(report)
    assert "#w is the index of w" in " ".join(str(report).split())


@pytest.mark.exhaustive
def test_faulty_undeclared_optimizer_report_includes_flags_and_formula():
    report = check_reply_function(faults.AdamCorrectsBothWithBeta1.compute_reply, search_budget=1)
    assert report.suggested_flags == ["--optimizer", "adam"]
    assert len(report.inferred) == 4
    assert all("√(v/(1 − β₁ᵗ))" in formula.found for formula in report.inferred)
    assert "Check it with these options" in " ".join(str(report).split())


def test_correct_program_passes_without_inferred_formula():
    report = check_reply_function(Network.compute_reply)
    assert (report.verdict, report.inferred) == ("pass", [])


class BiasStepDoubled(Network):
    """A fault with a small search space: only the bias equations are candidates."""

    options = {"layers": "3-2"}  # noqa: RUF012

    def compute_bias_descent(self, k):
        return 2 * super().compute_bias_descent(k)


def test_formula_that_fresh_probes_refute_is_not_reported():
    fault, probes = BiasStepDoubled, []

    def reply_correctly_after_search(probe):
        probes.append(probe)
        return get_reply(Network if probes[1:] else fault, probe)

    assert infer_with_fresh_replies(fault, reply_correctly_after_search) == []
    assert len(probes) > 1
    assert infer_with_fresh_replies(fault, partial(get_reply, fault))


def raise_program_error(probe):
    raise ProgramError("it exited with status 1")


@pytest.mark.parametrize("get_fresh_reply", [raise_program_error, lambda _: RawReply([])])
def test_formula_without_fresh_replies_is_not_reported(get_fresh_reply):
    assert infer_with_fresh_replies(BiasStepDoubled, get_fresh_reply) == []


def test_scoring_compares_formulas_algebraically():
    def evaluate_text(text):
        return evaluate_equations([("all", text)])

    assert evaluate_text("δ(v) = mean_w(δ(w))·2") == evaluate_text("δ(v) = Σ_w(2·δ(w))/n_next")
    assert evaluate_text("δ(v) = o(v)·(1 − o(v))") != evaluate_text("δ(v) = o(u)·(1 − o(v))")
