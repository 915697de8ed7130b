"""Rewrites an update's derivations in terms of its gradients, preserving the assigned values."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from math import isclose
from operator import mul

from neurosim.core.arithmetic import to_float
from neurosim.core.neuron import Neuron
from neurosim.core.parameters import Edge, Parameter
from neurosim.core.quantities import Quantity
from neurosim.core.scheduler import Scheduler
from neurosim.tracing.derivations import Derivation
from neurosim.tracing.expressions import Expression, get_value, substitute_nodes, to_expression
from neurosim.tracing.signs import negate_deltas

OUTPUT_METHODS = ("compute_error", "compute_output_delta")
HIDDEN_METHODS = ("compute_hidden_delta", "compute_backward_sum", "get_backward_term")


class GradientRewriter:
    """Inserts each ∂E/∂W and rewrites the step with it, unless a variant overrides the equation.

    Args:
        scheduler: A scheduler on expressions, suspended after the derivation being rewritten.
        has_factors: Whether ∂E/∂o and ∂E/∂net are inserted too, and replace δ.
        frozen_siblings: Maps a parameter to the frozen parameters whose gradients complete its
            matrix. None except in matrix notation, which has no ∂net/∂W.
    """

    def __init__(
        self,
        scheduler: Scheduler,
        has_factors: bool,
        frozen_siblings: Mapping[Parameter, Sequence[Parameter]] | None = None,
    ) -> None:
        self.scheduler, self.equations = scheduler, scheduler.equations
        self.has_factors, self.frozen_siblings = has_factors, frozen_siblings
        self._has_plain_change = not self.equations.is_overridden("compute_change", "add_to_sum")
        self._chain_neurons: set[Neuron] = set()  # ∂E/∂net = ∂E/∂o·∂o/∂net holds for these
        self._partial_sums: dict[Quantity, list[Derivation]] = {}  # one per processed edge
        self._inlined_step: Expression | None = None  # the ΔW that the next W inlines

    def rewrite_derivations(self, derivations: Iterable[Derivation]) -> Iterator[Derivation]:
        for derivation in derivations:
            event = derivation.event
            match event.step, event.assigned.kind:
                case "forward", "E" if self.has_factors and self.frozen_siblings is None:
                    yield from self._split_loss(derivation)
                case "output" | "hidden", _:
                    rewrite = self._factor_net_gradient if self.has_factors else self._factor_delta
                    yield from rewrite(derivation, event.assigned.get_subject(self.scheduler))
                case "gradient", "grad_o" if self.has_factors:
                    if (u := event.assigned.get_subject(self.scheduler)) not in self._chain_neurons:
                        yield self._derive_neuron_gradient(derivation, u)
                case "gradient", "grad":
                    yield from self._derive_gradients(derivation)
                case "accumulate", _:
                    yield from self._rewrite_sum(derivation)
                case "update", "dW" if self.scheduler.rule.is_online:
                    yield from self._rewrite_step(derivation)
                case "update", "W" if self._inlined_step is not None:
                    operands = derivation.formula.operands[0], self._inlined_step
                    yield replace(derivation, formula=Expression(event.value, "+", operands))
                case _:
                    yield derivation

    def _read_leaf(self, kind: str, names: tuple[str, ...]) -> Expression:
        quantity = Quantity(kind, names)
        return Expression(get_value(quantity.read_from(self.scheduler)), name=quantity)

    def _build_derivation(
        self,
        origin: Derivation,
        kind: str,
        names: tuple[str, ...],
        formula: Expression | None = None,
    ) -> Derivation:
        """Return a derivation in the step of `origin`, by default with the equations' formula."""
        quantity = Quantity(kind, names)
        result = to_expression(quantity.read_from(self.scheduler))
        formula = replace(result if formula is None else formula, value=result.value)
        event = replace(origin.event, assigned=quantity, value=result.value)
        return Derivation(event, formula, origin.sample)

    def _split_loss(self, loss: Derivation) -> Iterator[Derivation]:
        outputs = self.scheduler.network.outputs[: self.equations.target_count]
        for u in outputs:
            yield replace(
                self._build_derivation(loss, "E_share", u.names), is_optional=not outputs[1:]
            )
        loss_terms = [self._read_leaf("E_share", u.names) for u in outputs]
        total = Expression(loss.event.value, "sum", loss_terms)
        yield replace(loss, formula=total) if outputs[1:] else loss

    def _factor_delta(self, delta: Derivation, u: Neuron) -> Iterator[Derivation]:
        """Yield the derivations of `u` for δ = (the error or the backward sum)·∂o/∂net."""
        step = delta.event.step
        is_cancelled = step == "output" and self.scheduler.rule.loss.includes_derivative
        if is_cancelled or self.equations.is_overridden(f"compute_{step}_delta"):
            yield delta
            return
        yield self._build_derivation(delta, "do/dnet", u.names)
        error = delta.formula.operands[1]
        error = error * u.mask if u in self.equations.dropout else error
        operands = error, self._read_leaf("do/dnet", u.names)
        yield replace(delta, formula=Expression(delta.event.value, "*", operands))

    def _factor_net_gradient(self, delta: Derivation, u: Neuron) -> Iterator[Derivation]:
        """Yield the derivations of `u` for ∂E/∂net = ∂E/∂o·∂o/∂net, except for softmax or ∞·0."""
        is_output, formula = delta.event.step == "output", None
        self._chain_neurons.discard(u)
        if not self.equations.is_overridden(*(OUTPUT_METHODS if is_output else HIDDEN_METHODS)):
            formula = self._read_leaf("grad_o", u.names) * self._read_leaf("do/dnet", u.names)
            expected = to_float(self._read_leaf("dE/dnet", u.names).value)
            if not u.activation.is_softmax and isclose(to_float(formula.value), expected):
                self._chain_neurons.add(u)
            elif is_output and self.scheduler.rule.loss.includes_derivative:
                formula = negate_deltas(delta.formula, assigns_delta=True)
            else:
                formula = None
            factors = (
                self._derive_neuron_gradient(delta, u),
                self._build_derivation(delta, "do/dnet", u.names),
            )
            yield from (replace(each, is_optional=u not in self._chain_neurons) for each in factors)
        yield replace(delta, is_optional=formula is not None and not self.scheduler.rule.variants)
        yield self._build_derivation(delta, "dE/dnet", u.names, formula)

    def _derive_neuron_gradient(self, origin: Derivation, u: Neuron) -> Derivation:
        """Return ∂E/∂o of `u`: Σ ∂E/∂net·W, or the derivative of the loss for an output."""
        if u in self.scheduler.network.outputs or self.equations.is_overridden(*HIDDEN_METHODS):
            return self._build_derivation(origin, "grad_o", u.names)

        def replace_delta(node: Expression) -> Expression | None:
            name = node.name
            return self._read_leaf("dE/dnet", name.names) if name and name.kind == "delta" else None

        total = substitute_nodes(self.equations.compute_backward_sum(u), replace_delta)
        formula = u.mask * total if u in self.equations.dropout else total
        return self._build_derivation(origin, "grad_o", u.names, formula)

    def _derive_gradients(self, origin: Derivation) -> Iterator[Derivation]:
        """Yield the derivations for ∂E/∂W = Σ ∂E/∂o·∂o/∂net·∂net/∂W over the parameter's edges."""
        subject = origin.event.assigned.get_subject(self.scheduler)
        for parameter in [subject, *(self.frozen_siblings or {}).get(subject, ())]:
            formula = None
            if self.has_factors:
                for edge in parameter.edges if self.frozen_siblings is None else ():
                    yield self._build_derivation(origin, "dnet/dW", (edge.u.name, edge.v.name))
                formula = Expression(None, "sum", list(map(self._build_chain, parameter.edges)))
            yield self._build_derivation(origin, "grad", parameter.names, formula)

    def _build_chain(self, edge: Edge) -> Expression:
        if self.frozen_siblings is not None:
            return to_expression(self._read_leaf("dE/dnet", edge.v.names) * edge.source.o)
        kinds = ["grad_o", "do/dnet"] if edge.v in self._chain_neurons else ["dE/dnet"]
        factors = [self._read_leaf(kind, edge.v.names) for kind in kinds]
        return reduce(mul, [*factors, self._read_leaf("dnet/dW", (edge.u.name, edge.v.name))])

    def _rewrite_step(self, step: Derivation) -> Iterator[Derivation]:
        """Yield `step` as ΔW = −σ·∂E/∂W + …. Without further terms, ΔW is inlined into W."""
        yield from self._derive_gradients(step)
        if self._has_plain_change:
            is_inlined = _is_change(step.formula)
            formula = self._substitute_gradient(step.formula, step.event.assigned)
            formula.value, self._inlined_step = step.event.value, formula if is_inlined else None
            step = replace(step, formula=formula, is_optional=is_inlined)
        yield step

    def _rewrite_sum(self, addition: Derivation) -> Iterator[Derivation]:
        """Yield one addition of the sample's gradient in place of the `addition` of each edge."""
        quantity = addition.event.assigned
        additions = self._partial_sums.setdefault(quantity, [])
        additions.append(addition)
        if not self._has_plain_change:
            yield addition
        if len(additions) < len(quantity.get_subject(self.scheduler).edges):
            return
        del self._partial_sums[quantity]
        yield from self._derive_gradients(addition)
        if self._has_plain_change:
            total, term = additions[0].formula.operands
            operands = total, self._substitute_gradient(term, quantity)
            yield replace(addition, formula=Expression(addition.event.value, "+", operands))

    def _substitute_gradient(self, formula: Expression, quantity: Quantity) -> Expression:
        """Return `formula` with −σ·∂E/∂W instead of (σ·o)·δ."""
        gradient = self._read_leaf("grad", quantity.names)
        scale = self.scheduler.rule.loss.gradient_scale

        def replace_change(node: Expression) -> Expression | None:
            is_negated = node.operator == "neg" and not node.name
            if not _is_change(change := node.operands[0] if is_negated else node):
                return None
            rates = [x for x in change.find_named_operands() if x.kind == "rate"]
            term = reduce(mul, [*rates, gradient])
            term = term if scale == 1 else term / scale
            return term if is_negated else -term

        return substitute_nodes(formula, replace_change)


def _is_change(node: Expression) -> bool:
    """Return whether `node` is (σ·o)·δ, or (σ·o)·(δ·partial) into a product or max neuron."""
    if node.name or node.operator != "*":
        return False
    right = node.operands[1]
    delta = right.operands[0] if not right.name and right.operator == "*" else right
    return delta.kind == "delta"
