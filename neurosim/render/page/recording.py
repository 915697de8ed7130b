"""Records the derivations of a trace for each view, within the page's size limits."""

from contextlib import suppress
from dataclasses import replace
from itertools import product
from math import inf, prod

from neurosim.core.matrix_form import MatrixForm
from neurosim.errors import InputError, format_key
from neurosim.render.selection import TraceView
from neurosim.tracing.arrays import ArrayValue
from neurosim.tracing.derivations import Derivation
from neurosim.tracing.expressions import Expression
from neurosim.tracing.notation import GRAPH, MATRIX
from neurosim.tracing.views import derive_view
from neurosim.training.run import Run

MAX_LINES, MAX_UPDATES = 20_000, 1000
MAX_EDGE_VISITS = 300_000  # edges × samples; scalar notations derive filtered lines too
MAX_ALTERNATIVE_LINES = 1000  # per view other than the requested view
MAX_FORWARD_SAMPLES = 32  # for a scenario without training
TERMS_PER_LINE = 10  # unabbreviated terms or matrix elements that count as one line


class RecordedView:
    """The unfiltered derivations of `view`. Beyond MAX_LINES, hidden formulas are omitted.

    Recording advances `run`, and stops with `is_within_limits` set to False if the shown lines
    exceed MAX_LINES or all lines exceed `max_total_size`.
    """

    def __init__(self, run: Run, view: TraceView, max_total_size: float = inf) -> None:
        self.view, self.initial_update_count, self.is_within_limits = view, run.updates, True
        self.derivations: list[Derivation] = []
        self.shown_indices: list[int] = []
        self.omitted_indices: set[int] = set()  # derivations without a formula
        is_full, shown_size, total_size = view.formatter.shows_all_terms, 0, 0
        derivations = derive_view(run, view.update_count, view.formatter, view.gradients)
        for index, derivation in enumerate(derivations):
            if not run.is_training and (derivation.event.sample or 0) > MAX_FORWARD_SAMPLES:
                break
            size = 1 + (_count_terms(derivation) // TERMS_PER_LINE if is_full else 0)
            total_size += size
            if view.selection.is_shown(derivation):
                self.shown_indices.append(index)
                shown_size += size
            elif total_size > MAX_LINES:
                self.omitted_indices.add(index)
                derivation = replace(derivation, formula=Expression(derivation.event.value))
            if shown_size > MAX_LINES or total_size > max_total_size:
                self.is_within_limits = False
                break
            self.derivations.append(derivation)


def record_views(run: Run, view: TraceView) -> list[RecordedView]:
    """Advance `run`. Return recordings of `view` and of each alternative within the line limit."""
    start_checkpoint, recordings = run.create_checkpoint(), [RecordedView(run, view)]
    if not recordings[0].is_within_limits:
        limit = f"{MAX_LINES:,} lines, got at least {MAX_LINES + 1:,}"
        raise _build_size_error(run, view, limit, can_filter=True)
    end_checkpoint = run.create_checkpoint()
    is_small = run.scheduled_network.graph.number_of_edges() <= MAX_ALTERNATIVE_LINES
    for notation, gradients in product((GRAPH, MATRIX) if is_small else (MATRIX,), (False, True)):
        if (notation.is_by_layer, gradients) == (
            view.formatter.notation.is_by_layer,
            view.gradients,
        ):
            continue
        run.restore_checkpoint(start_checkpoint)
        formatter = replace(view.formatter, notation=notation)
        alternative_view = view._replace(formatter=formatter, gradients=gradients)
        with suppress(InputError):  # the scenario does not support this view
            recording = RecordedView(run, alternative_view, MAX_ALTERNATIVE_LINES)
            if recording.is_within_limits and recording.shown_indices:
                recordings.append(recording)
    run.restore_checkpoint(end_checkpoint)
    return recordings


def check_page_size(run: Run, view: TraceView) -> None:
    """Raise InputError if `view` of `run` exceeds MAX_UPDATES or MAX_EDGE_VISITS."""
    if run.is_training:
        update_count = min(view.update_count, run.max_updates - run.updates)
        sample_count = update_count * run.sampler.batch_size
    else:
        update_count, sample_count = 0, min(len(run.samples), MAX_FORWARD_SAMPLES)
    if update_count > MAX_UPDATES:
        raise _build_size_error(run, view, f"{MAX_UPDATES:,} updates, got {update_count:,}")
    edge_count = run.scheduled_network.graph.number_of_edges()
    is_pruned = view.formatter.notation.is_by_layer and not view.formatter.shows_all_terms
    if edge_count * sample_count > MAX_EDGE_VISITS and not is_pruned:
        limit = f"{MAX_EDGE_VISITS:,} edges × samples, got {edge_count:,} × {sample_count:,}"
        raise _build_size_error(run, view, limit)


def _build_size_error(
    run: Run, view: TraceView, limit: str, can_filter: bool = False
) -> InputError:
    """Return the error for exceeding `limit`. With `can_filter`, the message suggests `only`."""
    suggestions, network = [], run.scheduled_network
    if view.update_count > 1:
        suggestions.append(f"fewer {format_key('updates')}")
    if not view.formatter.notation.is_by_layer:
        with suppress(InputError):
            MatrixForm(network)
            suggestions.append(format_key("notation", "matrix"))
    if can_filter:
        suggestions.append(f"{format_key('only')} (for example, the neuron {network.outputs[0]})")
    if run.sampler.batch_size > 1:
        suggestions.append(format_key("training.batch", 1))
    if view.formatter.shows_all_terms:
        suggestions.append(f"no {format_key('full', True)}")
    return InputError(
        f"{format_key('html')}: expected at most {limit};"
        f" reduce the trace with {' or '.join(suggestions) or 'a smaller network'}"
    )


def _count_terms(derivation: Derivation) -> int:
    values = [derivation.event.value, *(x.value for x in derivation.formula.find_named_operands())]
    return sum(prod(x.shape) if isinstance(x, ArrayValue) else 1 for x in values)
