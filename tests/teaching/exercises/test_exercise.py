"""Exercise generation: reproducibility, one-decimal weights and fault detectability."""

from pathlib import Path

import pytest

import neurosim

SUBTLE_FAULTS = ["updated-weights", "slope-of-output", "transposed-backward", "last-term-only"]


def read_files(directory):
    return {p.relative_to(directory): p.read_bytes() for p in Path(directory).rglob("*.*")}


def test_same_seed_generates_identical_files(cli):
    for directory, seed in (("a", 5), ("b", 5), ("c", 6)):
        assert (
            cli("exercise", "mazur", "--count", 2, "--seed", seed, "--out", directory).status == 0
        )
    assert read_files("a") == read_files("b") != read_files("c")
    assert len(read_files("a")) == 10


def test_subtle_faults_change_rounded_weights_in_every_version(cli):
    report = cli("exercise", "mazur", "--count", 4, "--out", "set", "--json").json

    def compute_new_weights(path, *faults):
        events = neurosim.load(path, {"training.variants": list(faults)}).steps()
        return [round(e.value, report["decimals"]) for e in events if e.assigned.kind == "W"]

    for path in (Path(directory, "scenario.toml") for directory in report["versions"]):
        assert all(
            compute_new_weights(path, fault) != compute_new_weights(path) for fault in SUBTLE_FAULTS
        )
        assert all(
            round(e["weight"], 1) == e["weight"]
            for *_, e in neurosim.load(path).network.iterate_edges()
        )


@pytest.mark.parametrize(
    "template",
    [
        ["perceptron-and"],
        ["aima-momentum"],
        ["xor", "--set", "training.batch=2"],
        ["mazur", "--set", "training.optimizer=delta-bar-delta"],
    ],
)
def test_blank_sheet_lists_exactly_the_required_lines(cli, template):
    cli("exercise", *template, "--out", "set", "--notation", "haykin")
    result = cli("mark", "set/001/scenario.toml", "set/001/sheet.txt", "--complete", "--json").json
    assert not result["unread"]
    assert all(line["line"] and line["verdict"] == "blank" for line in result["lines"])


def test_output_directory_is_empty_after_write_error(cli, monkeypatch):
    def write_text(path, *_):
        if path.parent.name == "002":
            raise OSError(28, "No space left on device")
        path.touch()

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_text", write_text)
        output = cli("exercise", "mazur", "--count", 2, "--out", "set")
    assert "set: cannot be written: No space" in output.err
    assert (output.status, list(Path("set").iterdir())) == (2, [])


def test_nonempty_output_directory_is_rejected_and_unchanged(cli):
    cli("exercise", "mazur", "--out", "set")
    Path("set/001/sheet.txt").write_text("my answers")
    assert cli("exercise", "mazur", "--out", "set").status == 2
    assert Path("set/001/sheet.txt").read_text() == "my answers"


@pytest.mark.exhaustive  # test_modern_exercises.py has a template of each kind
@pytest.mark.parametrize(
    "name",
    ["adam-by-hand", "bptt-by-hand", "convolution-by-hand", "dropout-by-hand", "product-gate"],
)
def test_bundled_scenario_is_accepted_as_template(cli, name):
    assert len(cli("exercise", name, "--count", 2, "--out", "set", "--json").json["versions"]) == 2
