"""A message names the keyword argument in Python, and the flag on the command line."""

from pathlib import Path

import pytest
import student_net
from oracle_helpers import check_reply_function, check_student, mark_exhaustive

import neurosim
from neurosim.variants import FORMS


def join_lines(text):
    return " ".join(str(text).split())


@pytest.mark.parametrize(
    ("bugs", "options", "flags", "keywords"),
    [
        ("factor-2", {}, "add --allow factor-2", "add allow='factor-2'"),
        ("bias-ignored", {}, "add --bias none", "add bias='none'"),
        ("bias-ignored,bias-frozen", {}, ": --bias none", "with: bias='none'"),
        mark_exhaustive("", {"like": "pytorch"}, "--like pytorch requires", "like='pytorch' req"),
        ("", {}, "large-logits (--with)", "large-logits (features)"),
    ],
)
def test_report_formats_option_as_flag_or_keyword(cli, bugs, options, flags, keywords):
    options = options | {"layers": "2-3"}
    text = join_lines(check_student(bugs, **options))
    assert keywords in text and "--" not in text
    cli("vectors", *(f"--{key}={value}" for key, value in options.items()), "--out", "board")
    for path in Path("board").glob("*.txt"):
        path.with_suffix(".log").write_text(student_net.compute_reply(path.read_text(), bugs))
    assert flags in join_lines(cli("check", "--replies", "board").out)


@pytest.mark.parametrize(
    ("reply", "keywords"), [("skip", "hidden, output, layers or loss"), ("", "layers='2-3-1'")]
)
def test_report_without_weights_includes_keyword_names(reply, keywords):
    assert keywords in join_lines(check_reply_function(lambda text: reply))


def test_conflict_error_includes_keyword_names():
    with pytest.raises(neurosim.InputError, match=r"^features: .* requires format='json'$"):
        neurosim.check(lambda probe: "skip", features="graph")


def test_variant_descriptions_contain_no_flags():
    assert [key for key, form in FORMS.items() if "--" in form.description + form.fix] == []
