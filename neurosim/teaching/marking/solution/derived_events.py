"""Events for quantities that the scheduler does not assign: gradients, their factors, E_share.

In interval arithmetic, later steps use each event's value, so that errors propagate.
"""

from collections.abc import Collection, Generator, Iterable, Iterator
from dataclasses import replace
from functools import reduce
from operator import add

from neurosim.core.arithmetic import Number
from neurosim.core.equations import Equations
from neurosim.core.events import Event
from neurosim.core.losses import HALF_SSE
from neurosim.core.neuron import Neuron
from neurosim.core.parameters import Edge, Parameter
from neurosim.core.quantities import Quantity
from neurosim.core.scheduler import Scheduler
from neurosim.teaching.marking.intervals import Interval, compute_hull

GRADIENT_KINDS = ("grad_o", "do/dnet", "dE/dnet", "dnet/dW", "grad")

type ValueGenerator = Generator[Event, None, Number | None]  # returns None if it yields nothing


class IntervalEquations(Equations):
    """Encloses equivalent formulas that round differently.

    ΔW is σ·o·δ in any association order, or is computed from `gradients`; E may halve each term.
    """

    gradients: dict[Parameter, Interval]  # of the current sample, if requested

    def compute_change(self, edge: Edge, rate: Number) -> Number:
        if (parameter := edge.parameter) in self.gradients:
            if edge is not parameter.edges[0]:  # the gradient is already the sum over the edges
                return self.arithmetic.make_number(0)
            return -self.gradients[parameter] / self.rule.loss.gradient_scale * rate
        o, delta = edge.source.o, edge.target.delta
        return compute_hull(
            super().compute_change(edge, rate), rate * (o * delta), o * (rate * delta)
        )

    def compute_loss(self) -> Number:
        if self.rule.loss != HALF_SSE:
            return super().compute_loss()
        errors = [u.y - u.o for u in self.network.outputs]
        return compute_hull(
            super().compute_loss(), self.arithmetic.dot((e * e, 0.5) for e in errors)
        )


class DerivedEventInserter:
    def __init__(self, scheduler: Scheduler, quantities: Collection[Quantity]) -> None:
        self.scheduler, self.equations, self.quantities = (
            scheduler,
            scheduler.equations,
            quantities,
        )
        self.is_replay = isinstance(self.equations, IntervalEquations)
        self.scale = scheduler.rule.loss.gradient_scale
        kinds = {quantity.kind for quantity in quantities}
        self.has_gradients = scheduler.rule.is_gradient_only or not kinds.isdisjoint(GRADIENT_KINDS)
        self.gradients: dict[Parameter, Number] = {}
        if isinstance(self.equations, IntervalEquations):
            self.equations.gradients = self.gradients

    def insert_events(self, events: Iterable[Event]) -> Iterator[Event]:
        """Yield `events`, with each requested quantity inserted before its dependents."""
        first_layer = self.scheduler.network.layers[1]
        for event in events:
            if event.step == "gradient":  # already yielded by `_generate_value`
                continue
            if event.assigned.kind == "E":
                yield from self._generate_loss(event)
            elif event.assigned.kind == "delta" and self.has_gradients:
                u = event.assigned.get_subject(self.scheduler)
                yield from self._generate_delta(event, u)
                if u is first_layer[-1]:  # the sample's last δ
                    yield from self._generate_gradients(event)
            else:
                yield event

    def _generate_loss(self, event: Event) -> Iterator[Event]:
        outputs, shares = self.scheduler.network.outputs, {}
        for u in outputs:
            if (share := (yield from self._generate_value(event, "E_share", u))) is not None:
                shares[u] = share
        if shares and self.is_replay:
            terms = (shares.get(u, self.equations.compute_loss_share(u)) for u in outputs)
            event.value = reduce(add, terms)
        yield event

    def _generate_delta(self, event: Event, u: Neuron) -> Iterator[Event]:
        """δ_u = −∂E/∂net_u = −∂E/∂o_u · ∂o_u/∂net_u"""
        rule, equations = self.scheduler.rule, self.equations
        if rule.is_perceptron:
            yield event
            return
        gradient = yield from self._generate_value(event, "grad_o", u)
        derivative = yield from self._generate_value(event, "do/dnet", u)
        is_product = not (rule.loss.includes_derivative and u in self.scheduler.network.outputs)
        if self.is_replay and is_product and not (gradient is None and derivative is None):
            gradient = equations.compute_neuron_gradient(u) if gradient is None else gradient
            derivative = equations.compute_derivative(u) if derivative is None else derivative
            event.value = u.delta = derivative * -gradient / self.scale
        yield event
        net_gradient = yield from self._generate_value(event, "dE/dnet", u)
        if self.is_replay and net_gradient is not None:
            u.delta = -net_gradient / self.scale

    def _generate_gradients(self, event: Event) -> Iterator[Event]:
        """∂E/∂W = Σ ∂E/∂net_v · ∂net_v/∂W, over the parameter's edges"""
        self.gradients.clear()
        if not self.scheduler.rule.is_perceptron:
            for u in self.scheduler.network.layers[0]:
                yield from self._generate_value(event, "grad_o", u)
        for parameter in self.scheduler.index.parameters:
            factors, gradient = {}, None
            for edge in parameter.edges:
                if (quantity := Quantity("dnet/dW", (edge.u.name, edge.v.name))) in self.quantities:
                    factors[edge] = self._ensure_interval(
                        self.equations.compute_net_derivative(edge)
                    )
                    yield replace(event, assigned=quantity, value=factors[edge])
            if factors and self.is_replay:
                terms = [
                    (factors.get(edge, self.equations.compute_net_derivative(edge)), edge.v.delta)
                    for edge in parameter.edges
                ]
                gradient = -self.scale * self.scheduler.arithmetic.dot(terms)
                self.gradients[parameter] = gradient
            gradient = yield from self._generate_value(event, "grad", parameter, gradient)
            if gradient is not None:
                self.gradients[parameter] = gradient

    def _generate_value(
        self, event: Event, kind: str, subject: Neuron | Parameter, value: Number | None = None
    ) -> ValueGenerator:
        """Yield an event for `kind` of `subject`, if it is requested or is a result of the run."""
        quantity = Quantity(kind, subject.names)
        is_result = (
            self.scheduler.rule.is_gradient_only
            and kind in ("grad", "grad_o")
            and not getattr(subject, "frozen", False)
        )
        if not (is_result or quantity in self.quantities):
            return None
        value = self._ensure_interval(
            quantity.read_from(self.scheduler) if value is None else value
        )
        step = "gradient" if is_result else event.step
        yield replace(event, step=step, assigned=quantity, value=value)
        return value

    def _ensure_interval(self, value: Number) -> Number:
        """Return `value`, as a mutable `Interval` in a replay even if constant (∂net/∂b = 1)."""
        if self.is_replay and not isinstance(value, Interval):
            return self.scheduler.arithmetic.make_number(value)
        return value
