"""Messages contain the flag if the command defines one, and otherwise the configuration key."""

from pathlib import Path

import pytest

import neurosim

WORKBOOK = Path(__file__).parents[1] / "data" / "table" / "sheets.xlsx"
ROWS = "".join(f"{k},{k / 7},{k % 2}\n" for k in range(20))
SCENARIO = 'network = { hidden = 2, activation = "tanh" }\ndata.file = "table.csv"\n'


@pytest.fixture(autouse=True)
def write_files(cli):
    Path("table.csv").write_text("id,x,y\n" + ROWS)
    Path("scenario.toml").write_text(SCENARIO)


def test_note_contains_flag_or_key_depending_on_command(cli):
    assert "give --keep 1" in cli("train", "table.csv", "--epochs", 1).out
    assert "give data.keep = 1" in cli("run", "scenario.toml").out
    assert "give --keep 1" in cli("sweep", "table.csv", "--set=training.epochs=1", "--jobs", 1).out
    assert "give data.keep = 1" in neurosim.load("scenario.toml").dataset.notes[0]


def test_table_cache_does_not_leak_flags_between_commands(cli):
    Path("scenario.toml").write_text(SCENARIO.replace("table.csv", WORKBOOK.as_posix()))
    assert "--sheet selects" in cli("train", WORKBOOK, "--epochs", 1).out
    assert "data.sheet selects" in cli("run", "scenario.toml", "--set=data.inference_version=2").out


def test_predict_error_contains_flags_only_for_input_table(cli):
    Path("new.csv").write_text("id,x\n1,?\n")
    result = cli("predict", "scenario.toml", "new.csv", "--missing", "error")
    assert "give --missing drop" in result.err
    Path("table.csv").write_text("a,b\nc,d\ne,f\n")
    result = cli("predict", "scenario.toml", "new.csv")
    assert "give data.header = true or data.header = false" in result.err
    assert "give --header or --no-header" in cli("train", "table.csv").err


def test_cell_text_matching_a_key_is_not_substituted(cli):
    Path("table.csv").write_text("id,data.target,y\n" + ROWS + "20,data.ignore = 2,1\n")
    message = cli("train", "table.csv").err
    assert "(data.target): 'data.ignore = 2' is not a finite number" in message
    assert "give --ignore 2 or --categorical 2" in message


@pytest.mark.parametrize("command", ["check", "grade"])
def test_assignment_error_contains_specified_flag_or_keyword(cli, command):
    Path("student.py").write_text("")
    Path("hw.py").write_text(
        "import neurosim\nassignment = neurosim.Assignment()\n"
        "assignment.part('relu', seed=-1, allow='factor-2')(print)\n"
    )
    message = cli(command, "--assignment", "hw.py", "--allow", "bogus", "student.py").err
    assert "part relu: --allow: 'bogus'" in message
    assert "part relu: seed: -1" in message
