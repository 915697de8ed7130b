"""The tasks that read users' files: words, strings and tables of steps."""

import csv
from pathlib import Path

import numpy as np
import pytest

from neurosim import InputError, load
from neurosim.scenario.runner import run_scenario
from neurosim.sources.paths import BUNDLED_DIRECTORY

RECURRENT_SCENARIO = """
network = { hidden = 6, activation = "logistic", context = {} }
training = { rate = 0.5, epochs = 600, shuffle = true }
[data]
"""


def write_file(name, text):
    Path(name).write_text(text, "utf-8")
    return name


def parse_csv_output(result):
    assert result.status == 0, result.err
    return list(csv.reader(result.out.splitlines()))


def test_nettalk_holds_out_every_fifth_word_and_stores_uint8():
    lines = (BUNDLED_DIRECTORY / "data" / "lexicon.txt").read_text().splitlines()[3:]
    word_lengths = [len(line.split()[0]) for line in lines]
    dataset = load("nettalk", {"network.hidden": 1}).dataset
    assert (len(dataset.test), len(dataset.samples)) == (
        sum(word_lengths[4::5]),
        sum(word_lengths) - sum(word_lengths[4::5]),
    )
    assert dataset.samples.inputs.dtype == dataset.samples.targets.dtype == np.uint8


def test_small_nettalk_generalizes_to_test_words():
    overrides = {"data.words": 1000, "network.hidden": 30, "training.epochs": 8}
    assert run_scenario(load("nettalk", overrides)).test.accuracy > 0.75


def test_saved_nettalk_model_predicts_without_lexicon_file(cli):
    write_file("lexicon.txt", "cat\tk@t\ncity\tsIti\nknit\t-nIt\n")
    keys = ["data.file=lexicon.txt", "network.hidden=10", "training.epochs=500", "expect=[]"]
    assert cli("run", "nettalk", *(f"--set={key}" for key in keys), "--save", "t.toml").status == 0
    assert [word for word, _ in parse_csv_output(cli("predict", "t.toml", "lexicon.txt"))[1:]] == [
        "cat",
        "city",
        "knit",
    ]
    Path("lexicon.txt").unlink()
    rows = parse_csv_output(cli("predict", "t.toml", write_file("input.txt", "City, cat!\r\n")))
    assert rows == [["word", "phonemes"], ["City", "sIti"], ["cat", "k@t"]]
    result = cli("predict", "t.toml", write_file("input.txt", "cat\ncafé\n"))
    assert result.status == 2
    assert "line 2: cannot encode 'café'" in result.err


@pytest.mark.parametrize("separator", ["", " "])
def test_strings_model_predicts_next_symbol_from_context(cli, separator):
    write_file("user.txt", "\n".join(separator.join(string) for string in ("axb", "", "cxd")))
    keys = f'task = "strings"\nfile = "user.txt"\nwords = {str(bool(separator)).lower()}'
    assert (
        cli(
            "run", write_file("user.toml", RECURRENT_SCENARIO + keys), "--save", "model.toml"
        ).status
        == 0
    )
    Path("user.txt").unlink()
    rows = parse_csv_output(
        cli("predict", "model.toml", write_file("input.txt", f"a{separator}x\nc{separator}x\nc\n"))
    )
    assert [row[1] for row in rows] == ["next", "b", "d", "x"]


def test_sequences_model_trains_and_predicts_per_sequence(cli):
    bits = np.random.RandomState(1).randint(2, size=(40, 4))
    lines = [
        f"s{index},{bit},{'yes' if t and row[t - 1] else 'no'}"
        for index, row in enumerate(bits)
        for t, bit in enumerate(row)
    ]
    write_file("user.csv", "\n".join(["run,bit,before", *lines]))
    write_file(
        "user.toml", RECURRENT_SCENARIO + 'task = "sequences"\nfile = "user.csv"\nsequence = "run"'
    )
    dataset = load("user.toml").dataset
    assert np.flatnonzero(dataset.test.starts).tolist() == list(range(0, 32, 4))
    assert cli("run", "user.toml", "--save", "model.toml", "--json").json["test"]["accuracy"] == 1
    assert cli("run", "model.toml", "--json").json["test"]["accuracy"] == 1
    rows = parse_csv_output(
        cli("predict", "model.toml", write_file("input.csv", "bit,run\n1,a\n1,a\n0,b\n1,b\n"))
    )
    assert rows == [["before"], ["no"], ["yes"], ["no"], ["no"]]


def test_next_key_shifts_targets_by_one_step_within_each_sequence(cli):
    write_file("user.csv", "run,x\na,1.5\na,2.5\na,3.5\nb,4.5\nb,5.5\n")
    keys = (
        'task = "sequences"\nfile = "user.csv"\nsequence = 1\nnext = true\nscale = "none"\ntest = 0'
    )
    write_file("user.toml", RECURRENT_SCENARIO + keys)
    samples = load("user.toml").dataset.samples
    assert samples.inputs.ravel().tolist() == [1.5, 2.5, 4.5]
    assert samples.targets.ravel() == pytest.approx([0.3, 0.5, 0.9])  # 1.5 to 5.5 as 0.1 to 0.9
    assert samples.starts.tolist() == [True, False, True]
    assert cli("run", "user.toml", "--save", "model.toml").status == 0
    assert load("model.toml").dataset.samples.targets.tolist() == samples.targets.tolist()


def test_unknown_symbol_in_a_prefix_is_reported_with_its_file(cli):
    result = cli("predict", "reber", write_file("in.txt", "BTQ\n"), "--set", "training.epochs=0")
    assert result.status == 2
    assert "error: in.txt: unknown symbols Q" in result.err


def test_comma_separates_the_columns_of_a_sequence_table():
    write_file("user.csv", "x,y,a,b\n1.5,2.5,?,0\n2.5,0.5,1,?\n3.5,1.5,1,0\n")
    keys = 'task = "sequences"\nfile = "user.csv"\nnext = true\ntarget = "x,y"\nignore = "a,b"'
    assert load(write_file("user.toml", RECURRENT_SCENARIO + keys)).dataset.widths == (2, 2)


@pytest.mark.parametrize(
    ("data", "text", "message"),
    [
        ({"task": "strings"}, "ab\nc\n", "line 2 has one symbol"),
        ({"task": "strings"}, "\n\n", "is empty"),
        (
            {"task": "sequences"},
            "x,y\n1,2\n?,3\n2,4\n",
            r"line 3, column 1 \(x\): .* cannot skip a step",
        ),
        (
            {"task": "sequences", "sequence": "s"},
            "s,x,y\na,1,2\nb,2,3\na,2,4\n",
            "line 4, .* 'a' are not contiguous",
        ),
    ],
)
def test_invalid_data_file_is_rejected(cli, data, text, message):
    data = data | {"file": write_file("user.txt", text)}
    with pytest.raises(InputError, match=message):
        load(write_file("user.toml", RECURRENT_SCENARIO), {"data": data})


@pytest.mark.parametrize(
    ("keys", "text", "override"),
    [
        ('task = "sequences"', "x,y\n" + "1.5,a\n2.5,b\n4,a\n" * 7, {"data.test": 0.5}),
        ('task = "strings"', "abc\ncab\nbca\n" * 4, {"data.test_every": 2}),
    ],
)
def test_saved_model_has_no_test_part_after_its_split_changes(cli, keys, text, override):
    write_file(
        "scenario.toml", f'{RECURRENT_SCENARIO}{keys}\nfile = "{write_file("data.txt", text)}"'
    )
    cli("run", "scenario.toml", "--set", "training.epochs=1", "--save", "model.toml")
    assert load("model.toml").dataset.test
    assert load("model.toml", override).dataset.test is None
    with pytest.raises(InputError, match=r"test\.error: no test score: .* split have changed"):
        load("model.toml", override | {"expect": [{"test.error": "< 1"}]})


def test_sequence_with_na_target_is_rejected(cli):
    write_file("steps.csv", "x,y\n" + "1.5,a\n2.5,b\n4,NA\n" * 7)
    write_file("scenario.toml", f'{RECURRENT_SCENARIO}task = "sequences"\nfile = "steps.csv"')
    assert "the target is NA in 7 of 21 rows" in cli("run", "scenario.toml").err


def test_target_name_identifies_the_header_of_a_sequence_table(cli):
    write_file("steps.csv", "key,state\n" + "up,on\ndown,off\n" * 4)
    keys = 'task = "sequences"\nfile = "steps.csv"\ntarget = "state"\ntest = 0'
    assert len(load(write_file("steps.toml", RECURRENT_SCENARIO + keys)).dataset.samples) == 8
