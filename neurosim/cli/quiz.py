"""The terminal interface of `neurosim trace --quiz`."""

import sys
from collections.abc import Callable

from neurosim.cli.console import DIM_STYLE, print_line
from neurosim.cli.flags import substitute_flags
from neurosim.cli.mark import MARKING_FLAGS, print_blocks
from neurosim.cli.summary import describe_network, describe_training, print_field, print_title
from neurosim.core.quantities import Quantity
from neurosim.render.weights import render_incoming_weights
from neurosim.scenario.scenario import Scenario
from neurosim.teaching.marking.quiz import Quiz
from neurosim.teaching.marking.solution.requirements import get_exercise_config
from neurosim.tracing.formatter import FormulaFormatter
from neurosim.training.run import Run


def _read_line(prompt: str) -> str:
    text = input(prompt)
    if not sys.stdin.isatty():  # only a terminal echoes the input
        print_line(text)
    return text


@substitute_flags(MARKING_FLAGS)
def run_quiz(
    scenario: Scenario,
    run: Run,
    update_count: int,
    is_selected: Callable[[Quantity], bool],
    formatter: FormulaFormatter,
) -> int:
    exercise = get_exercise_config(scenario)
    decimals = exercise.decimals if exercise else None
    quiz = Quiz(run, update_count, is_selected, formatter, decimals)
    print_title(scenario)
    print_field("network", describe_network(run.network))
    print_field("training", describe_training(scenario))
    if constants := run.rule.optimizer.get_constants():
        equations = (formatter.format_equality(Quantity(key), x) for key, x in constants.items())
        print_field("constants", ", ".join(equations))
    network, hint = run.network, "see `neurosim show`"
    for line in render_incoming_weights(
        network, network.computing_neurons, formatter.format_value, hint
    ):
        print_line(line)
    if decimals:
        print_line(quiz.key.calculation.precision_instruction)
    print_line("Type each value. Enter alone shows it, and q stops.", DIM_STYLE)
    print_blocks(quiz.generate_dialog(_read_line))
    return int(not quiz.has_passed)
