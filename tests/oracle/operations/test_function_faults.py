"""The report on an incorrect function contains exactly the expected fault id and formula."""

import json
from functools import partial
from random import Random
from types import SimpleNamespace

import numpy as np
import pytest
from function_faults import FAULTS, inject_faults
from function_styles import bind_network, cast_case

from neurosim import InputError, check_operation, operation_tests
from neurosim.oracle.assignments.plan import load_plan
from neurosim.oracle.operations.suite import get_suite

FUZZED_OPERATIONS = [(name, {}) for name in ("relu", "affine", "dropout", "adam", "mse")]
FUZZED_OPERATIONS.append(("network", {"layers": "2-3-2"}))


def check_part(name, source, dtype="float64"):
    namespace, part = {}, load_plan("functions", {}).assignment.parts[name]
    exec(source, namespace)
    np.random.seed(1)
    binding = partial(part.binding, SimpleNamespace(**namespace))
    return check_operation(part.operation, cast_case(binding, dtype), **part.options)


@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: f"{fault.part}-{fault.new}")
@pytest.mark.parametrize(
    "dtype", ["float64", pytest.param("float32", marks=pytest.mark.exhaustive)]
)
def test_report_identifies_fault_id_and_formula(fault, dtype):
    if dtype == "float32" and fault.name == "input-changed-in-place":
        pytest.skip("the function receives a converted copy of the case")
    report = check_part(fault.part, inject_faults(fault), dtype)
    assert report.verdict == "fail"
    assert next(name for name, is_correct in report.parts.items() if not is_correct) == fault.result
    assert report.explanation == [fault.name] * bool(fault.name)
    found_formulas = [each["found"] for each in report.inferred if each["result"] == fault.result]
    assert found_formulas == [fault.formula] * bool(fault.formula)
    assert all(each["expected"] for each in report.inferred)


def bind_relu(case):
    yield "output", np.maximum(case.inputs, 0)
    yield "input_gradient", case.output_gradient * (case.inputs > 0)


def bind_mean_bias_gradient(case):
    yield "output", case.inputs @ case.weights.T + case.biases
    yield "bias_gradient", case.output_gradient.mean(axis=0)


def test_formula_that_holds_only_on_the_largest_case_is_not_reported():
    def bind_case(case):
        factor = 2 if case.inputs.size > 30 else 3
        yield "output", factor * np.maximum(case.inputs, 0)

    report = check_operation("relu", bind_case)
    assert (report.verdict, report.inferred, report.explanation) == ("fail", [], [])


def test_results_before_an_exception_are_checked():
    def bind_case(case):
        yield next(bind_relu(case))
        raise SystemExit("<b>unfinished")

    report = check_operation("relu", bind_case)
    assert report.parts == {"output": True, "input_gradient": None}
    assert (report.verdict, report.credit) == ("error", 0.5)
    assert "&lt;b&gt;unfinished" in report._repr_html_()


def test_result_that_is_never_yielded_is_untested():
    report = check_operation("relu", lambda case: [next(bind_relu(case))])
    assert (report.verdict, report.untested, report.credit) == ("pass", ["input_gradient"], 1)
    assert check_operation("relu", lambda case: []).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        ([("output", None)], "output is not a number"),
        ([("output", [[1], [1, 2]])], "output is not a number"),
        ([("output", np.array([["1", "2"]]))], "output is not a number"),
        ([("outputs", 1)], "did you mean 'output'?"),
        ([("output", 1), ("output", 2)], "yielded output twice"),
        (None, "the binding must yield (name, value)"),
    ],
)
def test_malformed_results_do_not_pass(pairs, message):
    report = check_operation("relu", lambda case: pairs)
    assert not report and message in report.text(200)


def generate_value(random, depth=0):
    """Return a random scalar, array or non-numeric object, or a nested list of such values."""
    leaves = [None, "1", 1j, np.nan, -np.inf, 1e308, 10**400, True, {}, np.float16(2), object()]
    shape = [random.randrange(4) for _ in range(random.randrange(4))]
    leaves += [np.ones(shape, dtype) for dtype in (float, int, bool, complex, object, str)]
    if depth < 3 and random.random() < 0.4:
        return [generate_value(random, depth + 1) for _ in range(random.randrange(4))]
    return random.choice(leaves)


@pytest.mark.parametrize("trial_count", [10, pytest.param(600, marks=pytest.mark.exhaustive)])
def test_fuzzed_results_produce_serializable_report(trial_count):
    random = Random(1)
    for _ in range(trial_count):
        operation, options = random.choice(FUZZED_OPERATIONS)
        names = get_suite(operation, options).operation.results
        pairs = [(random.choice(names), generate_value(random)) for _ in range(random.randrange(5))]
        report = check_operation(operation, lambda case, pairs=pairs: pairs, **options)
        assert not report and report.text() and json.dumps(report.as_json()), pairs


def test_convention_is_identified_and_controlled_by_allow_and_require():
    def bind_sum(case):
        yield "bias_gradient", case.output_gradient.sum(axis=0)

    assert check_operation("affine", bind_mean_bias_gradient).explanation == ["batch-mean"]
    assert check_operation("affine", bind_mean_bias_gradient, allow="batch-mean").accepted
    assert check_operation("affine", bind_sum, allow="batch-mean")
    assert not check_operation("affine", bind_sum, require="batch-mean")


def test_input_mutation_fails_unless_allowed():
    def bind_case(case):
        yield "output", np.maximum(case.inputs, 0, out=case.inputs)

    assert check_operation("relu", bind_case).explanation == ["input-changed-in-place"]
    assert check_operation("relu", bind_case, allow=["input-changed-in-place"])


def test_incorrect_layer_of_a_network_is_located():
    def bind_case(case):
        results = dict(bind_network(0, False, case))
        results["bias_gradients"][0] = results["bias_gradients"][0] / len(case.inputs)
        return results.items()

    report = check_operation("network", bind_case, layers="2-3-2")
    assert report.first_difference["quantity"] == "bias_gradients[0][0]"
    expected = "delta[0].sum(axis=0)"
    assert report.inferred == [
        {"result": "bias_gradients[0]", "expected": expected, "found": f"{expected}/B"}
    ]


def test_reported_case_reproduces_the_difference():
    report, namespace = check_operation("affine", bind_mean_bias_gradient), {}
    exec(report.code, namespace)
    difference, gradient = report.first_difference, namespace["case"].output_gradient
    assert difference["quantity"] == "bias_gradient[0]" and len(gradient) == 2
    assert difference["found"] == gradient.mean(axis=0)[0]
    assert difference["expected"] == pytest.approx(gradient.sum(axis=0)[0])


def test_location_feedback_omits_formulas():
    report = check_operation("affine", bind_mean_bias_gradient, feedback="location")
    assert "bias_gradient[0] is" in str(report)
    assert "sum" not in str(report) + str(report.as_json())


@pytest.mark.parametrize(
    ("operation", "options", "message"),
    [
        ("afine", {}, "did you mean 'affine'"),
        ("affine:2", {}, "takes no parameter"),
        ("adam:beta=1", {}, "did you mean 'beta"),
        (None, {}, "expected the name of an operation"),
        ("network", {"scenario": "xor-shortcut", "format": "json"}, "fully connected layers"),
        ("relu", {"precison": "float32"}, "did you mean 'precision'"),
        ("relu", {"feedback": "none"}, "expected 'full' or 'location'"),
    ],
)
def test_invalid_arguments_are_rejected(operation, options, message):
    with pytest.raises(InputError, match=message):
        check_operation(operation, bind_relu, **options)


test_operation_tests_run_in_a_module = operation_tests("relu", bind_relu)


class TestOperationTests:
    test_cases_run_in_a_class = operation_tests("relu", bind_relu)

    def test_only_the_incorrect_result_fails(self):
        run_case = operation_tests("affine", bind_mean_bias_gradient)
        run_case("output")
        with pytest.raises(pytest.fail.Exception, match=r"bias_gradient\[0\] is"):
            run_case("bias_gradient")
        with pytest.raises(pytest.skip.Exception):
            run_case("input_gradient")
