"""The lecture pseudocode, one assignment at a time.

Each generator yields (step, quantity kind, neuron or parameter, value) just after it has made an
assignment. The numbers in the comments are the steps of the Linz notes.
"""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Literal, NamedTuple

from neurosim.core.arithmetic import Number
from neurosim.core.context import Context
from neurosim.core.equations import Equations
from neurosim.core.neuron import Neuron
from neurosim.core.parameters import Parameter
from neurosim.core.rule import Rule

Step = Literal["clear", "forward", "output", "hidden", "accumulate", "adapt", "update", "gradient"]
Assignments = Iterator[tuple[Step, str, Neuron | Parameter, Number]]


class Sample(NamedTuple):
    inputs: Sequence[Number]
    targets: Sequence[Number] = ()
    row: int = 0  # the sample's index in the data
    starts_sequence: bool = True  # if True, the context units are reset
    masks: Sequence[int] = ()  # 1 or 0 for each neuron under dropout; () drops no neuron


class Scheduler:
    def __init__(self, equations: Equations) -> None:
        """1. Given: a network with its initial weights, and the learning rate σ."""
        self.equations: Equations = equations
        self.rule: Rule = equations.rule
        self.network, self.index = equations.network, equations.index
        self.arithmetic = arithmetic = equations.arithmetic
        self.inputs, self.outputs = self.network.inputs, self.network.outputs
        self.context, self.sample = self.network.context, Sample(())
        self.computing_layers = self.network.layers[1:]
        self.reversed_hidden_layers = self.network.layers[-2:0:-1]
        self.mistakes = 0  # the number of samples that the perceptron has misclassified
        self.correct_streak = 0  # the number of correct samples since the last mistake
        zero, rate = arithmetic.make_number(0), arithmetic.make_number(self.rule.rate, "rate")
        for parameter in self.index.parameters:
            parameter.sum = parameter.previous = zero
            parameter.rate = rate
        for name in self.rule.optimizer.state:
            value = self.rule.optimizer.get_initial_state(name, self.rule.rate)
            for parameter in self.index.parameters:
                setattr(parameter, name, arithmetic.make_number(value, name, parameter))

    def run_update(self, batch: Sequence[Sample]) -> Assignments:
        """Run one weight update on `batch`. The caller repeats the call until training stops."""
        self.equations.update_count += 1
        if self.rule.is_gradient_only:
            return chain.from_iterable(chain(self.forward(each), self.backward()) for each in batch)
        if self.rule.is_online:
            return self.run_online(batch[0])
        groups = self.equations.split_batch(batch)
        if len(groups) == 1:  # a generator is faster to iterate than a chain
            return self.run_batch(groups[0])
        return chain.from_iterable(map(self.run_batch, groups))

    def run_online(self, sample: Sample) -> Assignments:
        """Run online backpropagation or the perceptron learning algorithm on `sample`."""
        equations = self.equations
        yield from self.forward(sample)  # 2.
        yield from self.backward()  # 3. and 4.
        for edge in self.index.trainable_edges:  # 5.
            parameter = edge.parameter
            change = equations.compute_change(edge, parameter.rate)
            step = equations.compute_step(parameter, change)
            yield "update", "dW", parameter, step
            parameter.previous = equations.compute_velocity(parameter, change, step)
            parameter.weight = weight = parameter.weight + step
            yield "update", "W", parameter, weight

    def run_batch(self, samples: Sequence[Sample]) -> Assignments:
        """Run the batch variant on `samples`."""
        equations, parameters = self.equations, self.index.trainable_parameters
        optimizer = equations.optimizer
        kind, sums_gradient = optimizer.sum_quantity[0], optimizer.sums_gradient
        sums_changes = kind == "dW"  # otherwise the terms are without σ
        for parameter in parameters:  # 2.
            parameter.sum = equations.clear_sum(parameter.sum)
            yield "clear", kind, parameter, parameter.sum
        for sample in samples:  # 3.
            yield from self.forward(sample)  # (a)
            yield from self.backward()  # (b) and (c)
            for edge in self.index.trainable_edges:  # (d)
                parameter = edge.parameter
                term = equations.compute_change(edge, parameter.rate if sums_changes else 1)
                total = equations.add_to_sum(parameter.sum, -term if sums_gradient else term)
                parameter.sum = total
                yield "accumulate", kind, parameter, total
        if optimizer.state or sums_gradient:
            yield from self.update_optimizer_state(len(samples))
        for parameter in parameters:  # 4.
            change = equations.compute_batch_change(parameter, len(samples))
            step = equations.compute_step(parameter, change)
            if step is not parameter.sum:  # otherwise ΔW has been assigned in (d)
                yield "update", "dW", parameter, step
            parameter.previous = equations.compute_velocity(parameter, change, step)
            parameter.weight = weight = parameter.weight + step
            yield "update", "W", parameter, weight

    def forward(self, sample: Sample, is_training: bool = True) -> Assignments:
        """Propagate `sample` through the network, layer by layer."""
        equations, self.sample = self.equations, sample
        if self.context:
            yield from self.update_context_units(self.context, is_training)
        self.load_sample(sample)
        masks = self.reset_masks(sample) if equations.dropout else {}
        for layer in self.computing_layers:
            for u in layer:
                u.net = equations.compute_net(u)
                yield "forward", "net", u, u.net
                if not u.activation.is_softmax:
                    u.o = equations.compute_output(u)
                    yield "forward", "o", u, u.o
                if u in masks:
                    u.mask = equations.compute_mask(u, masks[u])
                    yield "forward", "mask", u, u.mask
        if self.outputs[0].activation.is_softmax:  # softmax depends on every net of the layer
            for outputs in equations.output_groups:
                for u, o in zip(outputs, equations.compute_softmax(outputs), strict=True):
                    u.o = o
                    yield "forward", "o", u, u.o

    def backward(self) -> Assignments:
        """Assign δ of the outputs, then of the hidden layers from the last to the first."""
        equations = self.equations
        if self.rule.is_perceptron:
            yield from self.assign_perceptron_deltas()
            return
        for u in self.outputs[: equations.target_count]:
            u.delta = equations.compute_output_delta(u)
            yield "output", "delta", u, u.delta
        for u in self.outputs[equations.target_count :]:  # the padding of a short window
            u.delta = self.arithmetic.make_number(0)
            yield "output", "delta", u, u.delta
        for layer in self.reversed_hidden_layers:
            for u in layer:
                u.delta = equations.compute_hidden_delta(u)
                yield "hidden", "delta", u, u.delta

    def assign_perceptron_deltas(self) -> Assignments:
        """Assign δ = −1, 0 or 1 to each output, and count the sample as correct or a mistake."""
        for u in self.outputs:
            u.delta = self.equations.compute_perceptron_delta(u)
            yield "output", "delta", u, u.delta
        is_mistake = any(u.delta for u in self.outputs)
        self.mistakes += is_mistake
        self.correct_streak = 0 if is_mistake else self.correct_streak + 1

    def load_sample(self, sample: Sample) -> None:
        """Set o of the inputs, and y of the outputs for which `sample` has a target."""
        make_number = self.arithmetic.make_number
        for index, u in enumerate(self.inputs):
            u.o = make_number(sample.inputs[index], "o", u)
        for index, y in enumerate(sample.targets):
            u = self.outputs[index]
            u.y = make_number(y, "y", u)
        self.equations.target_count = len(sample.targets) or len(self.outputs)

    # Extensions that are not in the lecture notes

    def update_optimizer_state(self, batch_size: int) -> Assignments:
        """Add any coupled decay to each gradient, and update the optimizer's state variables."""
        equations, optimizer = self.equations, self.equations.optimizer
        for parameter in self.index.trainable_parameters:
            if (total := equations.complete_sum(parameter, batch_size)) is not parameter.sum:
                parameter.sum = total
                yield "adapt", optimizer.sum_quantity[0], parameter, total
            for name, value in optimizer.update_state(parameter, equations):
                setattr(parameter, name, value)
                yield "adapt", name, parameter, value

    def update_context_units(self, context: Context, is_training: bool) -> Assignments:
        """Copy the previous step into the context units, or reset them at a sequence start."""
        layer = self.network.layers[context.layer]
        for unit, u in zip(self.network.context_units, layer, strict=True):
            if self.sample.starts_sequence:
                unit.o = self.arithmetic.make_number(context.start)
            else:
                copied_value = u.y if context.forced and is_training else u.o
                unit.o = self.equations.compute_context(unit, copied_value, context.decay)
            yield "forward", "o", unit, unit.o

    def reset_masks(self, sample: Sample) -> dict[Neuron, int]:
        """Set each dropout mask to 1, and return the 1 or 0 that `sample` has for each neuron."""
        for u in self.equations.dropout:
            u.mask = 1
        return dict(zip(self.equations.dropout, sample.masks, strict=False))
