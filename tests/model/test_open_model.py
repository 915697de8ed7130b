"""`open_model` and the `predict` method of its result."""

import pytest

from neurosim import InputError, open_model


@pytest.fixture
def input_file(tmp_path):
    path = tmp_path / "inputs.csv"
    path.write_text("i1,i2\n0.05,0.1\n")
    return path


def test_predict_returns_the_outputs_of_mazurs_example(input_file):
    table, _ = open_model("mazur").predict(input_file)
    assert table.header == ["o1", "o2"]
    assert table.rows == [pytest.approx([0.75136507, 0.772928465])]


@pytest.mark.parametrize("value", [3, [], [None], object()])
@pytest.mark.parametrize("parameter", ["scenario", "overrides", "engine", "on_progress"])
def test_open_model_rejects_an_invalid_argument_type(parameter, value):
    with pytest.raises(InputError, match=f"^{parameter}: "):
        open_model(**{"scenario": "mazur", parameter: value})


@pytest.mark.parametrize("value", [3, [], [[0.05, 0.1]], object(), "a\0b"])
@pytest.mark.parametrize("parameter", ["file", "config", "route", "outputs", "engine"])
def test_predict_rejects_an_invalid_argument_type(input_file, parameter, value):
    with pytest.raises(InputError, match=f"^{parameter}: "):
        open_model("mazur").predict(**{"file": input_file, parameter: value})
