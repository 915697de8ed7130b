"""The derivations that a trace shows: by assignment, by the chain rule, or by layer."""

from collections.abc import Collection, Iterator
from functools import cache

from neurosim.core.events import Event
from neurosim.core.quantities import Quantity
from neurosim.core.scheduler import Scheduler
from neurosim.errors import InputError, format_key
from neurosim.tracing.derivations import Derivation, derive_events
from neurosim.tracing.expressions import ExpressionArithmetic, get_value
from neurosim.tracing.formatter import FormulaFormatter
from neurosim.training.run import Run
lazy from neurosim.core.matrix_form import MatrixForm
lazy from neurosim.tracing.chain_rule import GradientRewriter
lazy from neurosim.tracing.matrix_notation import LayerGrouper, list_shown_quantities
lazy from neurosim.tracing.pruning import ComputedUpdate, PrunedUpdate, PruningEngine, can_prune


def derive_view(
    run: Run,
    update_count: int | None,
    formatter: FormulaFormatter,
    gradients: bool = False,
    quantities: Collection[Quantity] | None = None,
) -> Iterator[Derivation]:
    """Advance `run` by `update_count` updates (None: all), yielding derivations until it diverges.

    Derivations use the notation of `formatter` and, with `gradients`, the chain rule. In matrix
    notation, names are `ArrayQuantity` and values are `ArrayValue`. The caller drops the
    derivations that are `is_optional`, unless they were requested. If `quantities` is given,
    the other derivations of a large network are missing or incomplete.
    """
    if gradients and run.rule.is_perceptron:
        raise InputError(f"{format_key('gradients')}: the perceptron rule has no gradient")
    if gradients and not run.is_training:
        raise InputError(
            f"{format_key('gradients')}: the scenario does not train; set targets and training.rate"
        )
    form = MatrixForm(run.scheduled_network) if formatter.notation.is_by_layer else None
    is_full = formatter.shows_all_terms
    if form:
        quantities = None if is_full else list_shown_quantities(form)

    @cache
    def get_pruner() -> PruningEngine:
        return PruningEngine(
            run.scheduled_network, run.rule, run.arithmetic, run.engine.name == "fast"
        )

    def prune_update() -> PrunedUpdate | None:
        if quantities is None or not can_prune(run):
            return None
        update = ComputedUpdate(get_pruner(), run, run.get_next_batch() if run.is_training else ())
        factors = _list_factors(update.pruner, quantities) if gradients else ()
        return PrunedUpdate(update, [*quantities, *factors]) if update.end else None

    def derive_update() -> Iterator[Derivation]:
        if pruned_update := prune_update():
            scheduler = pruned_update.scheduler
            events = pruned_update.substitute_engine_values(_generate_finite_events(run, scheduler))
        else:
            scheduler = run.clone_scheduler(ExpressionArithmetic(run.arithmetic))
            events = _generate_finite_events(run, scheduler)
        derivations = derive_events(scheduler, events)
        if form:
            return LayerGrouper(form, scheduler, is_full).group_derivations(derivations, gradients)
        if gradients:
            return GradientRewriter(scheduler, has_factors=True).rewrite_derivations(derivations)
        return derivations

    def derive_updates() -> Iterator[Derivation]:
        end_update = None if update_count is None else run.updates + update_count
        if not run.is_training:
            yield from derive_update()
        while not run.stopped and run.updates != end_update:
            yield from derive_update()
            run.advance(1)

    return derive_updates()


def _generate_finite_events(run: Run, scheduler: Scheduler) -> Iterator[Event]:
    """Yield the events of the next update of `run`, ending at the first non-finite value."""
    is_finite, is_training = run.arithmetic.is_finite, run.is_training
    for event in run.generate_events(scheduler):
        yield event
        if is_training and event.assigned.names and not is_finite(get_value(event.value)):
            return


def _list_factors(pruner: PruningEngine, quantities: Collection[Quantity]) -> Iterator[Quantity]:
    """Yield each ∂E/∂o that the chain rule needs for `quantities`."""
    for quantity in quantities:
        if quantity.is_per_parameter:
            edges = pruner.list_group_edges(Quantity("W", quantity.names))
            yield from (Quantity("grad_o", v.names) for _, v in edges)
        elif quantity.names:
            yield Quantity("grad_o", quantity.names)
