"""pandas and polars frames as the inputs of `train`, `predict` and a model's `predict`."""

from importlib import import_module

import pytest

import neurosim
from neurosim import InputError, open_model


@pytest.fixture(params=["pandas", "polars"])
def make_frame(request):
    return import_module(request.param).DataFrame


@pytest.fixture
def network():
    return neurosim.load("mazur").network


def test_predict_matches_columns_to_neurons_by_name(make_frame, network):
    frame = make_frame({"note": ["a"], "I2": [0.1], "i1": [0.05]})
    expected = [pytest.approx([0.75136507, 0.772928465])]
    assert neurosim.predict(network, frame).tolist() == expected
    assert open_model("mazur").predict(frame)[0].rows == expected
    assert neurosim.predict(network, make_frame({"p": [0.05], "q": [0.1]})).tolist() == expected


def test_train_selects_inputs_and_targets_from_one_frame(make_frame, network):
    frame = make_frame({"o2": [0.99], "i2": [0.1], "o1": [0.01], "i1": [0.05]})
    reference_network = network.copy()
    neurosim.train(network, frame, frame, rate=0.5, epochs=2)
    neurosim.train(reference_network, [[0.05, 0.1]], [[0.01, 0.99]], rate=0.5, epochs=2)
    assert (
        neurosim.predict(network, [[1, 2]]) == neurosim.predict(reference_network, [[1, 2]])
    ).all()


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"i2": [1], "i3": [1]}, "expected one column named i1"),
        ({"i1": ["a", "b"], "i2": [1, None]}, "(?s)'i1' has a missing or non-numeric.*'i2'"),
    ],
)
def test_error_includes_invalid_column_names(make_frame, network, columns, message):
    with pytest.raises(InputError, match=message):
        neurosim.predict(network, make_frame(columns))


def test_frame_and_file_have_identical_predictions(cli, make_frame, tmp_path):
    rows = "".join(f"{k / 7},{['Oslo', 'Rome'][k % 2]},{k % 3 == 0},{k * k}.5\n" for k in range(20))
    (tmp_path / "t.csv").write_text("x,city,flag,y\n" + rows)
    (tmp_path / "new.csv").write_text('x,city,flag\n0.1,"Lima, Peru",true\n,Rome,false\n2,,true')
    cli("train", "t.csv", "--epochs", 3, "--save", "m.toml")
    columns = {
        "flag": [True, False, True],
        "city": ["Lima, Peru", "Rome", None],
        "x": [0.1, None, 2.0],
    }
    model = open_model("m.toml")
    assert model.predict(make_frame(columns)) == model.predict("new.csv")


def test_default_neurons_match_training_columns_by_name(make_frame):
    columns = {"age": [0.1, 0.9], "income": [0.7, 0.2]}
    inputs, reordered_inputs = make_frame(columns), make_frame(dict(reversed(columns.items())))
    targets = make_frame({"buys": [1, 0], "rents": [0, 1]})
    network = neurosim.Network.layered([2, 3, 2], "logistic")
    reference_network, arrays = network.copy(), (inputs.to_numpy(), targets.to_numpy())
    keys = {"rate": 0.5, "epochs": 3, "patience": 5}
    validation = reordered_inputs, targets[["rents", "buys"]]
    result = neurosim.train(network, inputs, targets, validation=validation, **keys)
    expected = neurosim.train(reference_network, *arrays, validation=arrays, **keys)
    assert result.history.validation_error.tolist() == expected.history.validation_error.tolist()
    assert (
        neurosim.predict(network.copy(), reordered_inputs)
        == neurosim.predict(reference_network, inputs)
    ).all()
    with pytest.raises(InputError, match="column named income, or an array of 2 columns"):
        neurosim.predict(network, make_frame({"tax": [1], "age": [1]}))


def test_zero_based_column_names_match_default_neurons(make_frame, tmp_path):
    network = neurosim.Network.layered([2, 3, 1], "tanh")
    network.to_onnx(tmp_path / "model.onnx")
    frame, expected = (
        make_frame({"x1": [0.9], "x0": [0.1]}),
        neurosim.predict(network, [[0.1, 0.9]]),
    )
    assert neurosim.predict(network, frame) == expected
    assert open_model(tmp_path / "model.onnx").predict(frame)[0].rows == [
        pytest.approx(expected[0])
    ]


def test_cell_above_the_field_limit_of_csv_raises_input_error(make_frame):
    frame = make_frame({"i1": [0.05], "i2": [0.1], "note": ["a," * 70_000]})
    with pytest.raises(InputError, match=r"^frame: .*field limit"):
        open_model("mazur").predict(frame)
