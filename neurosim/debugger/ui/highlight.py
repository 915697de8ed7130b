"""The neuron and the edges that the diagram highlights for the last assignment."""

from typing import NamedTuple

from neurosim.core.arithmetic import Number
from neurosim.core.neuron import Neuron
from neurosim.debugger.frame import UpdateFrame

FORWARD_STYLE, BACKWARD_STYLE, UPDATE_STYLE = "bold blue", "bold magenta", "bold green"


class DiagramHighlight(NamedTuple):
    kind: str  # the assigned quantity's kind; empty before the first assignment
    neuron: Neuron | None
    weights: dict[Neuron, Number]  # keyed by the other endpoint of each highlighted edge
    style: str
    is_backward: bool = False  # whether the edges leave `neuron`


def find_highlight(frame: UpdateFrame) -> DiagramHighlight:
    if not (event := frame.last_event):
        return DiagramHighlight("", None, {}, FORWARD_STYLE)
    quantity, index = event.assigned, frame.scheduler.index
    subject = quantity.get_subject(frame.scheduler)
    if quantity.is_per_parameter:
        # A shared parameter is shown at the neuron of the first δ in its formula.
        operands = (
            each.name for each in frame.recent_derivations[-1].formula.find_named_operands()
        )
        targets = (frame.network[q.names[0]] for q in operands if q and q.kind == "delta")
        v = next(targets, subject.edges[0].v)
        weights = {edge.u: edge.weight for edge in subject.edges if edge.v is v}
        return DiagramHighlight(quantity.kind, v, weights, UPDATE_STYLE)
    if event.step == "hidden":
        weights = {edge.v: edge.weight for edge in index.outgoing[subject]}
        return DiagramHighlight(quantity.kind, subject, weights, BACKWARD_STYLE, is_backward=True)
    edges = index.incoming[subject] if quantity.kind == "net" else []
    style = BACKWARD_STYLE if quantity.stage == "backward" else FORWARD_STYLE
    return DiagramHighlight(quantity.kind, subject, {edge.u: edge.weight for edge in edges}, style)
