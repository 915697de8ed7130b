"""Files and exit statuses do not depend on the state of standard output or standard error."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import neurosim

pytestmark = pytest.mark.skipif(os.name != "posix", reason="uses POSIX pipes and redirections")

NEUROSIM_COMMAND = [sys.executable, "-m", "neurosim"]
FAILING_RUN = "run hagan --set training.rate=0.2 --save model.toml"
DIVERGING_ARGUMENTS = "hagan --set training.rate=50 --set training.epochs=999"
UNBOUNDED_TRACE = "mazur --set training.epochs=1000000000 --set expect=[] --updates 1000000000"


@pytest.fixture
def run_into_closed_pipe():
    read_fd, write_fd = os.pipe()
    os.close(read_fd)

    def run_command(line, close_stderr=False, **options):
        stderr = write_fd if close_stderr else subprocess.PIPE
        command = [*NEUROSIM_COMMAND, *line.split()]
        return subprocess.run(command, stdout=write_fd, stderr=stderr, timeout=120, **options)

    yield run_command
    os.close(write_fd)


@pytest.mark.parametrize("unbuffered", ["", pytest.param("1", marks=pytest.mark.exhaustive)])
def test_closed_stdout_preserves_exit_status_and_output_files(run_into_closed_pipe, unbuffered):
    environment = os.environ | {"PYTHONUNBUFFERED": unbuffered}
    process = run_into_closed_pipe(f"{FAILING_RUN} --plot run.svg", env=environment)
    assert process.returncode == 1
    assert b"Error" not in process.stderr
    assert Path("model.toml").exists() and Path("run.svg").exists()


def test_sweep_writes_model_and_csv_with_closed_stdout(run_into_closed_pipe):
    line = "sweep xor --seeds 3 --jobs 1 --save best.toml --out rows.csv"
    process = run_into_closed_pipe(line, env=os.environ | {"PYTHONUNBUFFERED": "1"})
    assert (process.returncode, process.stderr) == (0, b"")
    assert neurosim.load("best.toml").network.shape == "2-2-1"
    assert len(Path("rows.csv").read_text().splitlines()) == 1 + 3


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("run missing.toml", 2),
        pytest.param(f"run {DIVERGING_ARGUMENTS}", 1, marks=pytest.mark.exhaustive),
        pytest.param("check -- false", 1, marks=pytest.mark.exhaustive),
        ("--help", 0),
    ],
)
def test_exit_status_is_preserved_with_closed_stdout_and_stderr(run_into_closed_pipe, line, status):
    assert run_into_closed_pipe(line, close_stderr=True).returncode == status


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ("mazur --updates 1000000", 0),
        (f"{DIVERGING_ARGUMENTS} --updates 999", 1),
        (UNBOUNDED_TRACE, 141),
        pytest.param("mazur --updates 1000000 --json", 0, marks=pytest.mark.exhaustive),
        pytest.param("mazur --updates 1000000 --format latex", 0, marks=pytest.mark.exhaustive),
        ("mazur --after 20000 --updates 5000 --format markdown", 0),
        pytest.param(
            "perceptron-xor --table --after 2000 --updates 1000000000",
            141,
            marks=pytest.mark.exhaustive,
        ),
    ],
)
def test_trace_exit_status_reports_divergence_with_closed_stdout(
    run_into_closed_pipe, arguments, status
):
    process = run_into_closed_pipe(f"trace {arguments}")
    assert process.returncode == status
    assert b"Traceback" not in process.stderr


def test_debugger_executes_last_save_with_closed_stdout(run_into_closed_pipe):
    script = b"step\n" * 300 + b"goto update 1\nsave model.toml\n" + b"epoch 1000000\n" * 1000
    assert run_into_closed_pipe("debug mazur", input=script).returncode == 0
    assert neurosim.load("model.toml").network.weight("h1", "o1") == pytest.approx(0.35891648)


def test_infinite_debugger_script_terminates(run_into_closed_pipe):
    with subprocess.Popen(["yes", "step"], stdout=subprocess.PIPE) as script:
        assert run_into_closed_pipe("debug mazur", stdin=script.stdout).returncode == 0


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize(
    ("line", "redirection", "status"),
    [
        ("run hagan --save model.toml", ">&- 2>&-", 0),
        ("run hagan --save model.toml", ">/dev/full", 2),
        pytest.param(FAILING_RUN, ">/dev/full 2>/dev/full", 1, marks=pytest.mark.exhaustive),
    ],
)
def test_model_is_saved_when_streams_are_unwritable(tmp_path, line, redirection, status):
    command = ["sh", "-c", f'"$@" {redirection}', "sh", *NEUROSIM_COMMAND, *line.split()]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True)
    assert process.returncode == status
    assert (b"standard output: cannot be written" in process.stderr) == (status == 2)
    assert (tmp_path / "model.toml").exists()
