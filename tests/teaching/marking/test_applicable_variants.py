"""The variant search skips only forms that cannot affect its result."""

import pytest

import neurosim
from neurosim.teaching.marking.solution.answer_key import AnswerKey
from neurosim.teaching.marking.solution.calculation import HandCalculation
from neurosim.variants import FORMS, list_applicable_forms


@pytest.mark.parametrize(
    "name",
    [
        *("mazur", "perceptron-and", "softmax", "aima-momentum", "sklearn-test-fit"),
        *("adam-by-hand", "dropout-by-hand", "convolution-by-hand", "pdp-xor"),
    ],
)
def test_skipped_form_equals_the_plain_equations_or_a_searched_form(name):
    run = neurosim.load(name).start("objects")
    key, applicable_forms = (
        AnswerKey(HandCalculation(run, 2)),
        list_applicable_forms(run.network, run.rule),
    )
    assert len(applicable_forms) < len(FORMS)
    for form in FORMS.keys() - applicable_forms:
        sibling_forms = [each for each in applicable_forms if FORMS[each].id == FORMS[form].id]
        searched_values = [key.values, *(key.get_extension(each).values for each in sibling_forms)]
        actual = key.get_extension(form).values
        assert any(actual == pytest.approx(values, abs=1e-12) for values in searched_values), form
