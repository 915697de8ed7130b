"""Scripts piped into `neurosim debug`. Expected values for mazur are from Mazur's article."""

from pathlib import Path

import pytest
from pytest import approx

import neurosim

FILE_WRITING_COMMANDS = [
    ("run", "odd.svg", "--plot"),
    ("show", "odd.svg", "--picture"),
    ("show", "odd.svg", "--graphml"),
]


def test_print_outputs_one_line_at_full_precision(debug):
    out = debug("mazur", "goto update 1; print W(h1,o1)").out
    assert out == "After 1 update (1 epoch)\nW(h1,o1) = 0.35891647971788465\n"


def test_step_prints_position_and_derivation(debug):
    assert debug("mazur", "step").out.splitlines() == [
        "Update 1, epoch 1, sample 1: 2. Propagate the sample forward",
        "  net(h1) = o(i1)·W(i1,h1) + o(i2)·W(i2,h1) + W(ũ,h1)"
        " = 0.05·0.15 + 0.1·0.2 + 0.35 = 0.3775",
    ]


def test_next_completes_one_pseudocode_step(debug):
    lines = debug("xor", "n; n; n; n; n; n; n", "--set", "training.batch=2").out.splitlines()
    labels = [line.split(": ")[1].split()[0] for line in lines[::2]]
    assert labels == ["2.", "3a.", "3b.", "3c.", "3d.", "3a.", "3b."]


def test_last_sample_of_batch_ends_with_update(debug):
    lines = debug("xor", "sample; sample", "--set", "training.batch=2").out.splitlines()
    assert "3d." in lines[0] and "Update 1, epoch 1: 4." in lines[2]


def test_epoch_completes_the_current_epoch(debug):
    assert debug("xor", "step 30; epoch; epoch 2").out.splitlines()[-2:] == [
        "After 4 updates (1 epoch)",
        "After 12 updates (3 epochs)",
    ]


def test_print_reports_pending_values_with_a_note(debug):
    result = debug("mazur", "step; p delta(o1); p W(h1,o1); p dW(h1,o1); p grad(h1,o1)")
    assert result.values == approx([-0.138498562, 0.4, -0.5 * 0.082167041, 0.082167041])
    assert result.err.count("not been computed yet") == 3


def test_back_restores_the_previous_weight(debug):
    result = debug("mazur", "b W(h1,o1); c; p W(h1,o1); back; p W(h1,o1); back 999; p E")
    assert result.values == approx([0.35891648, 0.4, 0.298371109])


@pytest.mark.parametrize("move", ["goto update 30", "epoch 30", "sample 30"])
def test_edits_at_start_match_scenario_overrides(debug, cli, move):
    overrides = ["--set", "network.weights.o1.h1=-1", "--set", "training.rate=2"]
    report = cli("run", "mazur", "--json", "--set", "training.epochs=30", *overrides).json
    result = debug("mazur", f"set W(h1,o1) = -1; set rate = 2; {move}; p W(i1,h1); p error")
    assert result.values == [report["weights"]["h1"]["i1"], report["error"]]


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("n 2; set delta(o1) = 0", 0.4),
        ("n 2; set rate = 1", 0.4 - 0.082167041),
        ("n 2; set o(h1) = 1", 0.4 - 0.5 * 0.138498562),
        ("b dW(h1,o1); c; set dW(h1,o1) = 1/4", 0.65),
        ("set y(o1) = 0.75136507", 0.4),
    ],
)
def test_edit_within_update_affects_later_assignments(debug, script, expected):
    result = debug("mazur", f"{script}; goto update 5; goto update 1; p W(h1,o1)")
    assert result.values == approx([expected])


def test_back_reverts_edits_after_target_position(debug):
    print_commands = "goto update 9; p W(h1,o1)"
    moves = ["", "goto update 3; set rate = 5", "goto update 3", "back 200"]
    script = "; ".join(f"{move}; {print_commands}" for move in moves)
    result = debug("mazur", script)
    original_weight, edited_weight, retained_weight, restored_weight = result.values
    assert original_weight == restored_weight != edited_weight == retained_weight
    assert "Undid the change to σ" in result.out


def test_inputs_can_be_set_without_training(debug):
    script = "set o(x1) = 1; set o(x2) = 1; sample; p o(carry); back 99; sample; p o(carry); c"
    result = debug("nielsen-adder", script)
    assert result.values == [1, 0]
    assert "the last sample" in result.out


def test_edit_preserves_exact_perceptron_arithmetic(debug):
    scenario = neurosim.load("perceptron-and")
    x, y = scenario.network.inputs[0], scenario.network.outputs[0]
    script = f"set W({x},{y}) = 0.1; set theta({y}) = -0.2; set o({x}) = 1; p net({y})"
    assert debug("perceptron-and", script).values == [0.3]  # not 0.30000000000000004


def test_measure_breakpoint_continues_past_stopping_criterion(debug):
    result = debug("xor", "break error < 0.01; c; p error")
    assert 0.01 > result.values[0] > 0.0099
    assert "Breakpoint 1: error < 0.01\nThis is past the run's end" in result.out


def test_unmet_measure_breakpoint_returns_to_end_of_run(debug, cli):
    result = debug("xor", "break error < 1e-9; c; p error")
    assert result.values == [cli("run", "xor", "--json").json["error"]]
    assert "The run ends here" in result.out


def test_search_past_end_of_run_is_bounded(debug):
    assert "No breakpoint held in" in debug("xor", "b 1e-99 > error; c; c").out


def test_delete_removes_breakpoints_and_watches(debug):
    out = debug("mazur", "b delta; watch E; c; c; delete 1 2; c").out
    assert out.count("\nBreakpoint 1: delta") == 2 == out.count("watch 2: E = 0.298371")
    assert out.count("The run ends here") == 1


def test_delete_deduplicates_ids(debug):
    assert debug("mazur", "watch E; delete 1 1").out.count("Deleted") == 1


def test_why_expands_to_the_given_depth(debug):
    shallow_output, deep_output = (
        debug("mazur", f"goto update 1; why W(h1,o1) {depth}").out for depth in (1, 9)
    )
    assert "0.4 + (-0.0410835) = 0.358916" in shallow_output and "δ(o1)" not in shallow_output
    assert (
        "o(i1) = 0.05  an input" in deep_output
        and "as above" in deep_output
        and "deeper" not in deep_output
    )


def test_why_defaults_to_the_last_assignment(debug):
    assert debug("mazur", "n 2; why 3").out == debug("mazur", "n 2; why delta(o2) 3").out


def test_notation_applies_to_input_and_output(debug):
    result = debug("mazur", "p z(h1); p w(o1,h2); p b(h1); p δ(o1); p C", "--notation", "nielsen")
    assert result.values == approx([0.3775, 0.45, 0.35, 0.138498562, 0.298371109])
    result = debug(
        "mazur", "b delta(o1) > 0.1; c; set δ(o1) = 1; sample; p W(h1,o1)", "--notation=nielsen"
    )
    assert result.values == approx([0.4 - 0.5 * 0.593269992])


def test_diverging_run_stops_at_first_non_finite_value(debug, cli):
    diverging_options = ["--set", "network.activation=linear", "--set", "training.rate=9"]
    divergence = cli("run", "xor", "--json", *diverging_options).json["divergence"]
    for move in ("c", "goto update 5000; n 9", "step 99999", "b E < 0; c"):
        out = debug(
            "xor", f"watch W(x1,h1); watch E; {move}; plot error; back; step", *diverging_options
        ).out
        assert (
            f"diverged in update {divergence['update']}: {divergence['quantity']} became"
            in out.splitlines()[-1]
        )


def test_save_writes_current_weights_and_rate(debug):
    result = debug("mazur", "set rate = 2; b W(h1,o1); c; p W(h1,o1); save now.toml")
    saved_scenario = neurosim.load("now.toml")
    assert [saved_scenario.network.weight("h1", "o1")] == result.values
    assert (saved_scenario.network.weight("h2", "o2"), saved_scenario.settings.rate) == (0.55, 2)


def test_plot_preserves_the_position(debug):
    script = "goto epoch 900; step 3; plot error; plot o(y1); plot surface; plot W(x1,h1) w.png; l"
    result = debug("xor", script)
    assert result.out.count("┌") == 3 and not result.err
    assert result.out.count("Update 3,601") == 2 and Path("w.png").exists()


@pytest.mark.parametrize(
    ("command", "expected_message"),
    [
        ("stpe", "did you mean 'step'?"),
        ("step -1", "expected an integer count"),
        ("goto 5", "goto update N"),
        ("goto update 1e50", "exceeds the maximum"),
        ("print W(h1,o3)", "no neuron 'o3'"),
        ("print W(o1,h1)", "no edge from o1 to h1"),
        ("print", "expected a quantity"),
        ("print h1", "o(h1)"),
        ("print accuracy", "requires targets"),
        ("break __import__('os').getpid() > 1", "not a quantity"),
        ("break E < nan", "expected a finite number"),
        ("break error", "requires a condition"),
        ("break W(bias,h1)", "never assigned"),
        ("set delta(h1) = 1", "not been computed"),
        ("set rate = -1", "negative"),
        ("set error = 0", "is read-only"),
        ("set W(h1,o1) = 1/0", "expected a finite number"),
        ("delete 7", "no breakpoint"),
        ("plot error", "at least 1 update, got 0"),
        ("save nowhere/x.toml", "the directory nowhere does not exist"),
        ("save a\0b", "printable characters"),
        ("plot error run.jpg", "must end in .svg"),
        ("break E <", "not a quantity"),
        ("help nxt", "did you mean 'next'?"),
    ],
)
def test_invalid_command_reports_error_and_preserves_position(debug, command, expected_message):
    result = debug("mazur", f"step 2; {command}; step")
    assert expected_message in result.err
    assert result.out.splitlines()[-1].startswith("  net(h2) =")


def test_neuron_name_may_contain_comparison_operators(debug):
    layers = ["--set", 'network.layers=[["a", "b"], ["age<=3", "c=(d)"], ["y"]]']
    script = "b o(age<=3) > 0; b 0 < o(c=(d)); b net(age<=3); c; c; c"
    stops = [line for line in debug("xor", script, *layers).out.splitlines() if line[:2] == "Br"]
    assert [line.split(":")[0][-1] for line in stops[3:]] == ["3", "1", "2"]


def test_file_commands_reject_scenario_path_as_output(debug, cli):
    text = cli("new", "--like", "xor").out
    Path("odd.svg").write_text(text, "utf-8")
    result = debug("odd.svg", 'epoch; save odd.svg; plot error odd.svg; plot "my plot.svg"')
    errors = [result.err, *(cli(*arguments, "odd.svg").err for arguments in FILE_WRITING_COMMANDS)]
    assert "".join(errors).count("this is an input") == 5
    assert Path("odd.svg").read_text("utf-8") == text and Path("my plot.svg").exists()


def test_script_parser_accepts_bom_and_crlf(debug):
    script = "\ufeff# first\r\n\r\n  step\t2 \r\n\r\np δ(o1)\r\nQUIT\r\nstep".encode()
    assert debug("mazur", script).out == debug("mazur", "step 2; p δ(o1)").out


def test_help_lists_the_quantities_of_the_optimizer(debug):
    assert "trend(u,v)" in debug("delta-bar-delta", "help").out
    assert "trend(u,v)" not in debug("mazur", "help").out
