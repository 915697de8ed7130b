"""Sheets for Mazur's example in various input formats. Expected values are from Mazur's post."""

import math
import re
from contextlib import suppress
from pathlib import Path
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import neurosim
from neurosim.teaching.marking.marker import mark_sheet
from neurosim.teaching.marking.parsing.sheet import SheetParser
from neurosim.tracing.notation import GRAPH

DATA_DIRECTORY = Path(__file__).parents[1] / "data"
RUN = neurosim.load("mazur").start("objects")
# By sheet name: the answer count, one number literal in the sheet, and that literal's quantity.
SHEETS = {
    "mazur_dw_is_gradient": (11, "0.0827", "grad(h2,o1)"),
    "mazur_informal": (11, "0.511", "W(h1,o2)"),
    "mazur_latex": (5, "0.0822", "grad(h1,o1)"),
    "mazur_matrices": (25, "0.4087", "W(h2,o1)"),
    "mazur_named_weights": (13, "0.186815602", "do/dnet(o1)"),
    "styles/chain_rule": (16, "0.02356", "E(o2)"),
    "styles/latex_align": (21, "8.771", "grad(i2,h1)"),
    "styles/markdown_tables": (17, "0.5614", "W(h2,o2)"),
    "styles/matlab": (17, "0.4977", "grad(i1,h2)"),
    "styles/numpy_session": (25, "0.08266763", "grad(h2,o1)"),
    "styles/row_vectors": (18, "0.5113", "W(h1,o2)"),
    "styles/unicode_nielsen": (18, "0.1755", "do/dnet(o2)"),
}


def read_sheet(name):
    return (DATA_DIRECTORY / f"{name}.txt").read_text("utf-8")


def mark_text(text, run=RUN, **options):
    return mark_sheet(run, text, explain=False, **options).to_json()


def list_verdicts(text):
    return [line["verdict"] for line in mark_text(text)["lines"]]


@pytest.mark.parametrize("name", SHEETS)
def test_correct_sheet_has_full_score_and_single_error_fails_one_element(name):
    count, number, quantity = SHEETS[name]
    text = read_sheet(name)
    result = mark_text(text)
    assert (result["credit"], result["out_of"]) == (count, count)
    erroneous_result = mark_text(
        text.replace(number, f"{1.1 * float(number):.{len(number) - 2}f}", 1)
    )
    assert (erroneous_result["credit"], erroneous_result["wrong"]) == (count - 1, [quantity])
    assert erroneous_result["readings"] == result["readings"]


@pytest.mark.parametrize(
    ("text", "key", "expected"),
    [
        ("W2 = [0.3589 0.4087; 0.5113 0.5614]", "matrices", "enter one neuron"),
        ("W2 = [0.3589 0.5113; 0.4087 0.5614]", "matrices", "leave one neuron"),
        ("W2^T = [0.3589 0.5113; 0.4087 0.5614]", "matrices", "enter one neuron"),
        ("z2 = [1.1059, 1.2249]", "layers", "z1"),
        ("z2 = [0.3775, 0.3925]", "layers", "z2"),
        ("dw5 = 0.0822\nΔw5 = -0.0411", "dW", "gradient"),
        ("dw5 = -0.0411", "dW", "step"),
        ("delta2 = [0.1385, -0.0381]", "delta", "of ∂E/∂net"),
        ("delta2 = [-0.1385, 0.0381]", "delta", "of −∂E/∂net"),
    ],
)
def test_report_includes_inferred_conventions(cli, text, key, expected):
    result = mark_text(text)
    assert (result["score"], expected in result["readings"][key]) == (1, True)
    Path("sheet.txt").write_text(text, "utf-8")
    assert result["readings"][key] in cli("mark", "mazur", "sheet.txt").out


@pytest.mark.parametrize(
    ("text", "credit"),
    [
        ("W2 = [0.3589 0.4087; 0.5113 0.5614]\nW1 = [0.1498 0.2498; 0.1996 0.2995]", 6),
        ("dw5 = 0.0822\ndw6 = 0.0827\ndw7 = 0.0113", 2),
        ("z1 = [0.3775, 0.3925]\na1 = [0.5933, 0.5969]\na3 = [0.7514, 0.7729]", 4),
        ("Δw5 = 0.0822", 0),
        ("dE/dnet_o1 = -0.1385", 0),
    ],
)
def test_single_interpretation_applies_to_all_lines(text, credit):
    assert mark_text(text)["credit"] == credit


def test_fabricated_sheet_uses_default_interpretation():
    assert mark_text("dW2 = [0.0822 0.31; 0.47 0.29]\ndW1 = [0.6 0.11; 0.83 0.21]")["credit"] == 0


@pytest.mark.parametrize(
    "text",
    [
        "E_o1 = 0.3748\nE = 0.3984",
        "dout_o1/dnet_o1 = 0.2868\ndE/dw5 = 0.1261\nw5 = 0.3369",  # 0.7414·0.2868·0.5933
        "dE/dout_o1 = 0.6414\ndelta_o1 = 0.1198",
        "dE/dnet_o1 = 0.2385\ndE/dw5 = 0.1415",
        "dnet_o1/dw5 = 0.4\ndE/dw5 = 0.0554",
        "dnet_o1/dw5 = 0.4\nw5 = 0.3723",
    ],
)
def test_error_in_a_factor_propagates(text):
    assert list_verdicts(text) == ["wrong", *["follows"] * text.count("\n")]


def test_bias_derivative_error_propagates():
    run = neurosim.load("han-kamber").start("objects")  # the book has δ(n6) = 0.1311 and rate 0.9
    lines = mark_text("dnet/dW(bias,n6) = 2.000\nW(bias,n6) = 0.336", run)["lines"]
    assert [line["verdict"] for line in lines] == ["wrong", "follows"]


def test_error_in_an_element_propagates_to_other_arrays():
    # logistic(0.4775) = 0.6172; 0.4·0.6172 + 0.45·0.5969 + 0.6 = 1.1155
    text = "z1 = [0.4775, 0.3925]\na1 = [0.6172, 0.5969]\nz2 = [1.1155, 1.2369]"
    assert list_verdicts(text) == ["wrong", "follows", "right", "right", "follows", "follows"]


@pytest.mark.parametrize(
    ("line", "credit", "out_of", "reason"),
    [
        ("a1 = [0.5933, 0.59b9]", 2, 3, "a1[2]: '0.59b9' is not a number"),
        ("a1 = [0.5933, 0.5969, 1]", 1, 4, "expected 2 elements, got 3"),
        ("W2 = [0.3589, 0.4087; 0.5113]", 1, 4, "expected a 2×2 matrix, got rows of 2, 1"),
        ("z7 = [0.1, 0.2]", 1, 3, "expected a layer from 1 to 2, got 7"),
        ("a1 = [0.5933, 0.5969", 1, 2, "expected 2 elements"),
        ("w_{13}^{(1)} = 0.15", 1, 2, "expected an index from 1"),
        ("dE_o1/dout_h1 = 0.0554", 1, 1, "an intermediate result"),
        ("-dE/dw5 = 0.0822", 1, 1, "is negated"),
        ("−net_h1 = −0.3775", 1, 1, "is negated"),
        ("w5 += -0.0411", 1, 1, "is an increment"),
        ("w5 -= 0.0411", 1, 1, "is an increment"),
        ("w5_old = 0.4", 1, 1, "before the update"),
    ],
)
def test_skipped_line_reports_reason_and_next_line_is_parsed(line, credit, out_of, reason):
    result = mark_text(f"{line}\nE = 0.2984")
    assert (result["credit"], result["out_of"]) == (credit, out_of)
    assert reason in result["unread"][0]["why"]


@pytest.mark.parametrize("text", ["- w5 = 0.3589\nw6+= 0.4087", "-w5 = 0.3589\n-dE/dw6 = 0.0827"])
def test_list_bullet_is_not_parsed_as_minus_sign(text):
    assert list_verdicts(text) == ["right", "right"]


@pytest.mark.parametrize(
    ("text", "answer_count"),
    [
        ("w6 = 0.45 + Δw6 = 0.4087", 1),
        ("w6 = 0.45\n  + Δw6 = 0.4087", 1),
        ("- w6 = 0.45 - dw6 = 0.4087", 1),
        ("E = 0.2748 + E_o2 = 0.2984", 1),
        ("dE/dw5 = 0.1385 * out_h1 = 0.0822", 1),
        ("dE/dw5 = 0.1385 out_h1 = 0.0822", 1),
        ("W2 = [0.4 0.45; 0.5 0.55] + ΔW2 = [0.3589 0.4087; 0.5113 0.5614]", 4),
        ("dW2 = [0.1385; -0.0381] a1^T = [0.0822 0.0827; -0.0226 -0.0227]", 4),
        ("net_h1 = 0.3775 out_h1 = 0.5933", 2),
        ("+ w5 = 0.3589\n+ w6 = 0.4087", 2),
        ("dE/dw5 = 0.0822, -dE/dw7 = 0.0226", 1),
    ],
)
def test_symbol_after_number_is_parsed_as_operand_or_statement(text, answer_count):
    assert list_verdicts(text) == ["right"] * answer_count


def test_matrix_with_only_incorrect_elements_is_not_skipped():
    assert list_verdicts("W2 = [0.91 0.82; 0.73 0.77]") == ["wrong"] * 4


@pytest.mark.parametrize(
    "text",
    [
        "\x1b[32mh1\x1b[0m = 0.5933\nError = 0.2984 = total error",
        "Updated weights W2 = [0.3589 0.4087;\n 0.5113 0.5614];\n[0.05 0.1] are my inputs",
        "h1 = 0.5933\ne^-0.3775 = 0.6856\n0.7514 - 0.01 = 0.7414",
        "\\begin{tabular}{lr}\n$net_{h1}$ & 0.3775 \\\\ \\hline\n\\end{tabular}",
        "b1 = 0.35\nw1 = 0.15\nw5 = 0.4\nnet_h1 = 0.3775\nw5 = 0.3589",
    ],
)
def test_non_answer_text_is_not_penalized(text):
    assert mark_text(text)["score"] == 1


def test_non_square_matrix_orientation_is_inferred_from_shape():
    run = neurosim.load("han-kamber").start("objects")  # the book's table of new weights
    for matrix in ("0.192 0.4 -0.508; -0.306 0.1 0.194", "0.192 -0.306; 0.4 0.1; -0.508 0.194"):
        result = mark_text(f"W1 = [{matrix}]\nW2 = [-0.261; -0.138]\nb2 = 0.218", run)
        assert (result["credit"], result["out_of"]) == (9, 9)


def test_net_gradient_substitutes_for_delta_in_complete_sheet():
    result = mark_text("dZ2 = [0.1385, -0.0381]", is_complete=True)
    assert (result["credit"], result["out_of"]) == (2, 21)


def test_variant_is_identified_from_matrix_sheet():
    text = "delta2 = [0.1385, -0.0381]\ndelta1 = [0.007294, 0.008473]"
    assert neurosim.mark("mazur", text).explanation == ["updated-weights"]


def test_html_repr_escapes_sheet_text():
    result = neurosim.mark("mazur", "Name: <i onclick=x>\n<script>alert(1)</script>\nh1 = 0.5933")
    html = result._repr_html_()
    assert not re.search("<script|<i ", html)
    assert ("&lt;script&gt;" in html, "Score: 1 of 1" in html) == (True, True)
    assert "Score: 1 of 1" in repr(result)


@pytest.mark.parametrize(
    ("text", "is_accepted"),
    [
        ("\n" * 4999 + "E = 0.2984", True),
        ("\n" * 5000 + "E = 0.2984", False),
        ("E = 0.2984 #".ljust(2000, "x"), True),
        ("E = 0.2984 #".ljust(2001, "x"), False),
        ("E = 0.2984 " + "\ufdfa" * 200, False),  # each has 18 characters in normal form
        ("E = 0.2984\n" + f"#{'=' * 1000}\n" * 20, False),
    ],
    ids=["5000 lines", "5001 lines", "2000 columns", "2001 columns", "ligatures", "20001 signs"],
)
def test_sheet_size_limits_are_enforced(text, is_accepted):
    if is_accepted:
        assert mark_text(text)["score"] == 1
    else:
        with pytest.raises(neurosim.InputError, match="at most"):
            mark_text(text)


FRAGMENTS = [
    *"[]();,&|=^_'+-/{}$\t\n\n\n ",
    *("W2", "w5", "z", "a1", "b", "δ", "dE/d", "∇", "h1", "L", "²", "₁", "^T", "new", " = ", "[0]"),
    *("0.38", "1e99", "0,5", "10^-3", "1/0", "\\\\", r"\frac{", r"\begin{bmatrix}", "Update 2"),
]


def mutate_sheet(name, seed):
    random, text = Random(seed), read_sheet(name)
    for _ in range(12):
        index = random.randrange(len(text))
        inserted_text = "".join(random.choices(FRAGMENTS, k=random.randrange(5)))
        text = text[:index] + inserted_text + text[index + random.randrange(4) :]
    return text


@settings(max_examples=20)
@given(st.sampled_from(list(SHEETS)), st.integers(0, 2**32))
def test_mutated_sheet_parses_to_finite_values_or_skip_reasons(name, seed):
    text = mutate_sheet(name, seed)
    for sheet in SheetParser(text, RUN, [GRAPH]).list_interpretations():
        assert all(math.isfinite(line.number.value) for line in sheet.lines if line.number)
        assert all(0 < u.line_number <= text.count("\n") + 1 and u.reason for u in sheet.skipped)


@pytest.mark.exhaustive
@given(st.sampled_from(list(SHEETS)), st.integers(0, 2**32))
def test_mutated_sheet_is_marked_or_raises_input_error(name, seed):
    with suppress(neurosim.InputError):
        assert 0 <= mark_text(mutate_sheet(name, seed))["score"] <= 1


@given(
    st.lists(st.integers(-9999, 9999), min_size=4, max_size=4),
    st.sampled_from(["W2", "$W^{[2]}$", "- **W**⁽²⁾", r"\mathbf{W}_2^{new}"]),
    st.sampled_from(["=", " = W2 - 0.5 G = ", " =\n\n", r" &\approx "]),
    st.sampled_from(
        [
            "[[%s, %s], [%s, %s]]",
            "array([[%s %s]\n [%s %s]])",
            "[%s %s; %s %s]",
            "\\begin{pmatrix}\n%s & %s \\\\\n%s & %s\n\\end{pmatrix}",
            "((%s, %s), (%s, %s))",
        ]
    ),
    st.sampled_from(["", " (rounded)", " ✓", ";", " % done"]),
)
def test_matrix_syntaxes_parse_to_identical_elements(integers, symbol, equals, layout, remark):
    numbers = tuple(f"{each / 1000:.3f}" for each in integers)
    text = symbol + equals + layout % numbers + remark
    sheet = SheetParser(text, RUN, [GRAPH]).list_interpretations()[0]
    actual = [(str(line.quantity), line.text) for line in sheet.lines]
    assert actual == list(
        zip(("W(h1,o1)", "W(h2,o1)", "W(h1,o2)", "W(h2,o2)"), numbers, strict=True)
    )
