"""The pseudocode as text, numbered as in the Linz notes, with the scheduler step of each line."""

from typing import NamedTuple

from neurosim.core.rule import Rule
from neurosim.core.scheduler import Step


class PseudocodeLine(NamedTuple):
    label: str
    text: str
    step: Step | None = None  # None if the line has no assignment


GIVEN = PseudocodeLine("1.", "Given: samples, a learning rate, initial weights")
FORWARD = "Propagate the sample forward"
OUTPUT = "δ of each output neuron"
HIDDEN = "δ of each hidden neuron, last layer first"
UPDATE = "Update each weight"
REPEAT = "Unless it is time to stop, return to 2"

ONLINE = [
    GIVEN,
    PseudocodeLine("2.", FORWARD, "forward"),
    PseudocodeLine("3.", OUTPUT, "output"),
    PseudocodeLine("4.", HIDDEN, "hidden"),
    PseudocodeLine("5.", UPDATE, "update"),
    PseudocodeLine("6.", REPEAT),
]

PERCEPTRON = [
    GIVEN,
    PseudocodeLine("2a.", "Take a sample, and see which units fire", "forward"),
    PseudocodeLine("2b.", "Compare each output with its target", "output"),
    PseudocodeLine("2c.", "Move the weights of those that were wrong", "update"),
    PseudocodeLine("3.", REPEAT),
]

BATCH_SUMS = [
    GIVEN,
    PseudocodeLine("2.", "Clear the sum of each weight", "clear"),
    PseudocodeLine("3.", "For each sample of the batch:"),
    PseudocodeLine("3a.", FORWARD, "forward"),
    PseudocodeLine("3b.", OUTPUT, "output"),
    PseudocodeLine("3c.", HIDDEN, "hidden"),
    PseudocodeLine("3d.", "Add the sample's share to each sum", "accumulate"),
]


def get_pseudocode(rule: Rule) -> list[PseudocodeLine]:
    if rule.is_gradient_only:
        return [
            GIVEN._replace(text="Given: samples and weights"),
            *ONLINE[1:4],
            PseudocodeLine("5.", "The gradient of each neuron and weight", "gradient"),
        ]
    if rule.is_online:
        return PERCEPTRON if rule.is_perceptron else ONLINE
    update_lines = [PseudocodeLine("4.", UPDATE, "update")]
    if rule.optimizer.state or rule.optimizer.sums_gradient:
        adapt_line = PseudocodeLine("4a.", rule.optimizer.pseudocode, "adapt")
        update_lines = [adapt_line, PseudocodeLine("4b.", UPDATE, "update")]
    return [*BATCH_SUMS, *update_lines, PseudocodeLine("5.", REPEAT)]


def get_pseudocode_line(rule: Rule, step: Step) -> PseudocodeLine:
    return next(line for line in get_pseudocode(rule) if line.step == step)
