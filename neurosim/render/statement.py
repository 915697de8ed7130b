"""Text descriptions of a network, its learning rule and the initial values of a trace."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from neurosim.core.aggregations import AGGREGATIONS, SUM
from neurosim.core.arithmetic import Number
from neurosim.core.layers import Convolution, MaxPooling, compute_shapes
from neurosim.core.matrices import name_pooling_weight
from neurosim.core.network import Network
from neurosim.core.neuron import Neuron
from neurosim.core.quantities import Quantity
from neurosim.core.rule import Rule
from neurosim.formatting import format_count, join_words
from neurosim.tracing.formatter import format_number, format_shape
from neurosim.tracing.notation import Notation
from neurosim.training.run import Run
from neurosim.variants import CATALOGUE

MAX_LISTED_NAMES = 12


def describe_problem(run: Run, notation: Notation) -> str:
    """Return a paragraph about the network and, if `run` trains, its learning rule."""
    rule_sentences = _describe_rule(run, notation) if run.is_training else ()
    return " ".join([*_describe_architecture(run.network, notation), *rule_sentences])


def describe_leaf(quantity: Quantity, update_count: int) -> str:
    """Return a description of the leaf `quantity`, or "" if its kind does not determine one."""
    if quantity.definition and quantity.definition.description:
        return quantity.definition.description
    if not (quantity.is_per_parameter and quantity.stage == "stored"):
        return ""
    noun = "weight" if quantity.kind == "W" else "value"
    return f"after update {update_count:,}" if update_count else f"the initial {noun}"


def _describe_architecture(network: Network, notation: Notation) -> Iterator[str]:
    yield from _describe_activations(network)
    if (phi := network.outputs[0].activation).is_threshold:
        condition = "0 or more" if phi.fires_at_zero else "above 0"
        yield f"A unit gives 1 where its net input is {condition}, and {phi.low:g} elsewhere."
    yield from _describe_image_layers(network)
    for aggregation in AGGREGATIONS.values():
        neurons = [u for u in network.computing_neurons if u.aggregation == aggregation]
        if neurons and aggregation != SUM:
            subject = "each of " * (len(neurons) > 1) + _join_names(neurons)
            yield f"The net input of {subject} is {aggregation.description}."
    if not network.layer_specs:
        yield from _describe_parameters(network, notation)
    if notation.is_by_layer:
        yield (
            "Layer 0 is the input. Vectors are columns, a layer's W has a row for each of its"
            " neurons, and ⊙ and all functions but softmax apply to each element."
        )
    if network.graph.succ[network.bias] and not notation.is_target_first:
        yield f"The bias node {notation.bias_name} always gives 1."
    if context := network.context:
        decay_text = f", plus {format_number(context.decay)} times their own" * bool(context.decay)
        yield (
            f"The context units ({_join_names(network.context_units)}) start at"
            f" {format_number(context.start)}, and then hold the previous step's"
            f" {'targets' if context.forced else 'outputs'} of"
            f" {_join_names(network.layers[context.layer])}{decay_text}."
        )
    if any(edge.get("frozen") for *_, edge in network.iterate_edges()):
        yield "The weights of dashed edges never change."


def _describe_activations(network: Network) -> Iterator[str]:
    """Yield a sentence with each layer's most common activation, then one per exception."""
    labels, exceptions = [], defaultdict(list)
    for layer in network.layers[1:]:
        neuron_labels = {
            u: u.activation.label + f" with β = {format_number(u.beta)}" * (u.beta != 1)
            for u in layer
        }
        labels.append(Counter(neuron_labels.values()).most_common(1)[0][0])
        for u, label in neuron_labels.items():
            if label != labels[-1]:
                exceptions[label].append(u)
    activations = labels[0] if len(set(labels)) == 1 else ", then ".join(labels)
    yield f"The network is {network.shape}, and its activation is {activations}."
    for label, neurons in exceptions.items():
        yield f"As an exception, the activation of {_join_names(neurons)} is {label}."


def _describe_image_layers(network: Network) -> Iterator[str]:
    specs = network.layer_specs
    for index, (spec, shape) in enumerate(zip(specs, compute_shapes(specs), strict=False)):
        subject = f"Layer {index} ({format_shape(shape)})"
        match spec:
            case Convolution(convolution=kernel, stride=stride, padding=padding):
                yield (
                    f"{subject} is a {format_shape(kernel)} convolution with stride {stride} and"
                    f" padding {padding}, whose neurons share the weights"
                    f" K{index}[out,in,row,column] and any biases b{index}[out]."
                )
            case MaxPooling(max_pool=window):
                yield (
                    f"{subject} is {format_shape(window)} max pooling, whose edges share the weight"
                    f" {name_pooling_weight(index)}."
                )
            case _:
                yield f"The input is {format_shape(shape)}, numbered by channel, row and column."


def _describe_parameters(network: Network, notation: Notation) -> Iterator[str]:
    aliases, edge_notation = [], replace(notation, parameter_names=None)
    for name, edges in network.named_parameters.items():
        weights = [edge_notation.format_quantity(Quantity("W", (u.name, v.name))) for u, v in edges]
        if edges[1:]:
            yield f"{join_words(weights)} share the parameter {name}."
        elif notation.parameter_names is not None:
            aliases.append(f"{name} is {weights[0]}")
    if aliases:
        yield f"Of the weights, {join_words(aliases)}."


def _describe_rule(run: Run, notation: Notation) -> Iterator[str]:
    rule, loss_symbol = run.rule, notation.format_quantity(Quantity("E"))
    batch_size = run.sampler.batch_size
    mode = (
        f"summed over batches of {batch_size:,} samples" if batch_size > 1 else "after each sample"
    )
    algorithm = "the perceptron rule" if rule.is_perceptron else "backpropagation"
    if rule.is_gradient_only:
        yield "Backpropagation gives the gradients, and no weight changes."
    else:
        yield f"It learns by {algorithm}, {mode}."
    if run.scheduled_network is not run.network:
        step_count, u = run.scheduled_network.step_count, run.network.computing_neurons[0]
        yield (
            f"A sample is a window of {format_count(step_count, 'step')}, over which {loss_symbol}"
            f" is summed and δ goes back through time; {u}@1 is {u} in its first step, and all"
            " steps share the weights."
        )
    if not rule.is_perceptron:
        sign = "minus " * (notation.delta_sign > 0)
        scale = "half of " * (rule.loss.gradient_scale == 2)
        yield f"{loss_symbol} is {rule.loss.description}."
        yield f"A neuron's δ is {sign}the derivative of {scale}{loss_symbol} by its net input."
    if probabilities := list(map(format_number, run.settings.list_dropout(run.network))):
        values = probabilities[0] if len(set(probabilities)) == 1 else ", then ".join(probabilities)
        yield (
            f"Dropout drops hidden neurons with the probability p = {values}: each sends its output"
            " times its mask, which is 0 if it is dropped and otherwise 1/(1 − p)."
        )
    if rule.decay and "decay-on-bias" not in rule.variants:
        yield "Biases do not decay."
    yield from (CATALOGUE[variant_id].description for variant_id in rule.variants)


def list_rule_constants(rule: Rule) -> list[tuple[Quantity, Number]]:
    """Return the nonzero values among the learning rate, momentum and weight decay of `rule`."""
    values = {"rate": rule.rate, "momentum": rule.momentum, "decay": rule.decay}
    return [(Quantity(name), value) for name, value in values.items() if value]


def _join_names(neurons: Sequence[Neuron]) -> str:
    """Return the names of `neurons` as "a, b and c", elided above MAX_LISTED_NAMES."""
    if len(neurons) > MAX_LISTED_NAMES:
        return f"{neurons[0]}, {neurons[1]}, …, {neurons[-1]}"
    return join_words(map(str, neurons))
