"""`check --assignment` on modules, packages and notebooks, including ones that crash or hang."""

import json
import textwrap
from contextlib import suppress
from pathlib import Path
from random import Random

import classes_solution
import pytest
from function_faults import FAULTS, inject_faults

import neurosim
from neurosim.oracle.assignments.loader import SubmissionSource
from neurosim.oracle.assignments.plan import load_plan

ASSIGNMENT = """
import neurosim
assignment = neurosim.Assignment(memory_limit=512)

def bind(student, case):
    yield "output", student.forward(case.inputs)
    yield "input_gradient", student.backward(case.inputs, case.output_gradient)

assignment.part("relu", points=2)(bind)
"""
FORWARD = "def forward(x):\n    return x * (x > 0)\n"
BACKWARD = "def backward(x, dout):\n    return dout * (x > 0)\n"


def check_files(cli, files, *flags):
    """Write `files`, and check the top directory or the file of its first entry."""
    for name, content in ({"hw.py": ASSIGNMENT} | files).items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(content)
    submission = Path(next(iter(files))).parts[0]
    return cli("check", "--assignment", "hw.py", submission, "--json", *flags).json


def format_notebook(*sources):
    cells = [{"cell_type": "code", "source": source.splitlines(True)} for source in sources]
    return json.dumps({"cells": [{"cell_type": "markdown", "source": "# Title"}, *cells]})


def test_bundled_assignment_feedback_includes_runnable_reproduction_code(cli, capsys):
    Path("hw.py").write_text(cli("assignment", "functions").out)
    Path("mine.py").write_text(source := inject_faults(FAULTS[2]))
    result = cli("check", "--assignment", "hw.py", "mine.py")
    assert result.status == 1 and result.out.startswith("FAIL  31 of 32 points.")
    assert "bias_gradient = output_gradient.sum(axis=0)/B" in result.out
    actual_value = result.out.split("bias_gradient[0] is ")[1].split(";")[0]
    exec(source + result.out.split("shows this:")[1], {})
    assert f"bias_gradient [{actual_value}" in capsys.readouterr().out


def test_bundled_classes_pass_in_process():
    report = load_plan("classes", {}).assignment.check(classes_solution)
    assert report and report.points == report.max_points == 25


@pytest.mark.parametrize(
    "files",
    [
        {
            "pkg/__init__.py": "from .a import forward\nfrom pkg.b import backward",
            "pkg/a.py": FORWARD,
            "pkg/b.py": BACKWARD,
        },
        {
            "Ann Lee/hw/a.py": "\ufeff" + FORWARD.replace("\n", "\r\n"),
            "Ann Lee/hw/b.py": "import a\n" + BACKWARD,
            "Ann Lee/hw/train.py": "while True: pass",
        },
    ],
    ids=["package", "directory"],
)
def test_directories_are_loaded(cli, files):
    assert check_files(cli, files)["points"] == 2


def test_submission_import_does_not_resolve_to_instructor_module(cli):
    files = {
        "class/hw.ipynb": format_notebook("from layers import *"),
        "class/layers.py": FORWARD,
        "layers.py": FORWARD + BACKWARD,
        "hw.py": "import layers\n" + ASSIGNMENT,
    }
    assert check_files(cli, files)["points"] == 1


def test_notebook_skips_magics_and_continues_after_failing_cells(cli):
    notebook = format_notebook(
        "%matplotlib inline\n!pip install x\nZERO = (4\n% 2)\nif ZERO:\n    !ls\nlen?",
        "pip install x",
        "  get_ipython().run_line_magic('matplotlib', 'inline')\n  display(ZERO)",
        "%%bash\nls -l",
        "%%time\n" + FORWARD.replace("0", "ZERO") + "while True: print(1)",
        "import os\nos._exit(0)",
        "1 / 0\n" + BACKWARD,
    )
    report = check_files(cli, {"hw.ipynb": notebook}, "--timeout", 0.3)
    assert report["parts"]["relu"]["parts"] == {"output": True, "input_gradient": None}
    assert list(report["load_errors"]) == [f"hw.ipynb, cell {number}" for number in (5, 6, 7)]
    assert "ZeroDivisionError" in report["load_errors"]["hw.ipynb, cell 7"]


@pytest.mark.parametrize(
    ("statement", "error"),
    [
        ("while True: print('x' * 1000)", "did not finish within 0.3 s"),
        ("import os; os._exit(3)", "exit status 3"),
        ("bytearray(600 << 20)", "MemoryError"),
        pytest.param("sum(range(10**12))", "did not finish", marks=pytest.mark.exhaustive),
    ],
)
def test_fatal_backward_error_preserves_forward_and_other_part_credit(cli, statement, error):
    second_part = 'assignment.part("linear")(lambda student, case: [("output", case.inputs)])'
    files = {
        "mine.py": f"{FORWARD}def backward(x, dout):\n    {statement}\n",
        "hw.py": ASSIGNMENT + second_part,
    }
    report = check_files(cli, files, "--timeout", 0.3)
    assert [part["points"] for part in report["parts"].values()] == [1, 1]
    assert report["verdict"] == "error" and error in report["error"]


def test_optimizer_exit_in_later_update_is_error_without_explanation(cli):
    assignment = """
        import neurosim
        assignment = neurosim.Assignment()

        @assignment.part("sgd")
        def bind_sgd(student, case):
            for index, gradient in enumerate(case.gradients):
                case.weights -= case.rate * gradient
                yield "weights", case.weights if index < 2 else student.os._exit(3)
    """
    report = check_files(cli, {"mine.py": "import os", "hw.py": textwrap.dedent(assignment)})
    assert (report["verdict"], report["explanation"], report["points"]) == ("error", [], 0)


@pytest.mark.exhaustive
def test_large_records_do_not_truncate_later_results(cli):
    """The output is incorrect, and its records total about 40 MB."""
    forward = "import numpy\ndef forward(x):\n    return numpy.random.rand(100_000)\n"
    report = check_files(cli, {"mine.py": forward + BACKWARD}, "--timeout", 100)
    assert (report["points"], report["error"]) == (1, None)


def test_report_supports_extreme_limits_and_surrogate_in_message(cli):
    Path("hw.py").write_text(ASSIGNMENT.replace("512", "10**15").replace("=2", "=10**6"))
    Path("mine.py").write_text(FORWARD + BACKWARD + r"raise ValueError('a\udc80b')")
    result = cli("check", "--assignment", "hw.py", "mine.py", "--timeout", 1e300)
    assert result.out.startswith("ERROR  1000000 of 1000000 points.")
    assert "It raised ValueError: a?b" in result.out


CELL_FRAGMENTS = ["%", "!", "?", "%%time", "x = ", "ls", "(", ")", "'", '"""', "\\", "if 1:", "  "]
CELL_FRAGMENTS += ["\n", "\n", "\r", "\r\n", "\t", "\0", "\f", "#", "1", "pip install ", "é"]


@pytest.mark.filterwarnings("ignore::SyntaxWarning")
@pytest.mark.parametrize("count", [300, pytest.param(50_000, marks=pytest.mark.exhaustive)])
def test_arbitrary_cell_compiles_or_raises_syntax_error(count):
    random, compiled_count = Random(1), 0
    for _ in range(count):
        text = "".join(random.choices(CELL_FRAGMENTS, k=random.randrange(12)))
        with suppress(SyntaxError):
            compiled_count += bool(SubmissionSource("cell", text).compile_code())
    assert 0 < compiled_count < count


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_magic_is_skipped_with_any_line_ending(newline):
    namespace = {}
    exec(
        SubmissionSource("cell", newline.join(["x = 1", "!ls", "x += 1"])).compile_code(), namespace
    )
    assert namespace["x"] == 2


def test_module_error_preserves_points_and_sets_error_verdict(cli):
    report = check_files(cli, {"mine.PY": FORWARD + BACKWARD + "input()"})
    assert (report["verdict"], report["points"]) == ("error", 2)
    assert report["error"].startswith("mine.PY: it raised EOFError")


def test_submission_process_imports_no_reference_module(cli):
    source = "import sys\nraise ValueError([m for m in sys.modules if 'references' in m])"
    assert check_files(cli, {"mine.py": source})["error"].endswith("ValueError: []")


@pytest.mark.parametrize(
    ("assignment", "arguments", "message"),
    [
        ("x = 1", ["hw.py"], "expected one neurosim.Assignment"),
        ("\n1 / 0", ["hw.py"], "hw.py: line 2: ZeroDivisionError"),
        (ASSIGNMENT.replace("relu", "rellu"), ["hw.py"], "part rellu: operation: 'rellu' is unk"),
        (ASSIGNMENT.replace("=2", "=-2"), ["hw.py"], "points: expected a number"),
        (ASSIGNMENT, ["absent.py"], "'absent.py' does not exist"),
        (ASSIGNMENT, [], "expected one submission"),
        (ASSIGNMENT, ["hw.py", "--save", "probe.toml"], "--save: applies to programs"),
    ],
)
def test_invalid_input_is_rejected(cli, assignment, arguments, message):
    Path("hw.py").write_text(assignment)
    result = cli("check", "--assignment", "hw.py", *arguments)
    assert result.status == 2 and message in result.err


def test_pytest_case_fails_only_for_the_incorrect_part(tmp_path):
    (tmp_path / "mine.py").write_text(inject_faults(FAULTS[2]))
    run_case = neurosim.assignment_tests("functions", tmp_path / "mine.py")
    run_case("relu")
    with pytest.raises(pytest.fail.Exception, match=r"bias_gradient\[0\] is"):
        run_case("affine")


def test_deeply_nested_result_is_reported_as_not_an_array(cli):
    forward = "def forward(x):\n    for _ in range(300):\n        x = [x]\n    return x\n"
    report = check_files(cli, {"mine.py": forward + BACKWARD})
    assert (report["verdict"], report["error"], report["points"]) == ("fail", None, 1)
    assert "is not a number or an array of numbers" in json.dumps(report)
