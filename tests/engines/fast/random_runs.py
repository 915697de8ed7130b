"""Networks, samples and settings generated from a seed, to cover every branch of the kernels."""

import random
from dataclasses import replace
from types import SimpleNamespace

import numpy as np

from neurosim.core.activations import get_activation, make_fire_at_zero
from neurosim.core.aggregations import MAX
from neurosim.core.context import Context
from neurosim.core.network import Network
from neurosim.core.neuron import Neuron
from neurosim.data.samples import Samples

DIFFERENTIABLE_ACTIVATIONS = ["logistic", "tanh", "linear", "relu"]
MODERN_ACTIVATIONS = [
    *("leaky-relu", "leaky-relu:0.3", "leaky-relu:-0.0", "elu", "elu:1.7"),
    *("gelu", "gelu-tanh", "silu", "softplus"),
]


def generate_run(seed, is_extreme=False):
    """Return a network, samples and settings. Extreme runs saturate, underflow and overflow."""
    rng = random.Random(seed)
    is_perceptron = rng.random() < 0.12
    network = _generate_network(rng, is_perceptron, is_extreme)
    return (
        network,
        _generate_samples(rng, network, is_extreme),
        _generate_settings(rng, network, is_perceptron, is_extreme),
    )


def generate_modern_run(seed, is_extreme=False):
    """Return a backpropagation run with a random subset of the features in `FEATURE_ADDERS`."""
    rng = random.Random(seed)
    network = _generate_network(rng, False, is_extreme, context_probability=0.45)
    run = SimpleNamespace(
        network=network,
        samples=_generate_samples(rng, network, is_extreme),
        settings=_generate_settings(rng, network, False, is_extreme),
    )
    for add_feature in FEATURE_ADDERS:
        if rng.random() < 0.5:
            add_feature(rng, run)
    return run.network, run.samples, run.settings


def _generate_layer(rng, k, width, choices):
    is_mixed, activation, beta = rng.random() < 0.2, rng.choice(choices), rng.choice([1, 1, 0.7])
    activations = [
        get_activation(rng.choice(choices) if is_mixed else activation) for _ in range(width)
    ]
    return [
        Neuron(
            f"n{k}.{j}",
            make_fire_at_zero(base_activation) if rng.random() < 0.5 else base_activation,
            rng.choice([1, 2.5]) if is_mixed else beta,
        )
        for j, base_activation in enumerate(activations)
    ]


def _generate_network(rng, is_perceptron, is_extreme, context_probability=0.2):
    widths = [rng.choice([1, 2, 3, 4, 5, 7, 8, 9, 13, 17]) for _ in range(rng.randint(2, 5))]
    if rng.random() < 0.15:
        widths = [rng.choice([2, 9]), rng.choice([31, 67, 121]), rng.choice([1, 3])]
    elif rng.random() < 0.2:
        widths[0] += 16  # at least MIN_SKIPPING_SOURCES, so that zero inputs are skipped
    context = None
    if rng.random() < context_probability:
        context_layer = rng.choice([1, -1])
        context = Context(context_layer, rng.choice([0, 0.5]), rng.random(), rng.random() < 0.5)
        widths[0] += widths[context_layer]
    hidden_choices = ["sign", "step", "tanh"] if is_perceptron else DIFFERENTIABLE_ACTIVATIONS
    output_choices = ["sign", "step"] if is_perceptron else DIFFERENTIABLE_ACTIVATIONS
    if not is_perceptron and widths[-1] > 1 and rng.random() < 0.25:
        output_choices = ["softmax"]
    layers = [_generate_layer(rng, k, width, hidden_choices) for k, width in enumerate(widths[:-1])]
    layers.append(_generate_layer(rng, len(layers), widths[-1], output_choices))
    network = Network(layers, _generate_edges(rng, layers, is_extreme), context)
    frozen_fraction = rng.choice([0, 0, 0, 0.2])
    for u, v, _ in network.iterate_edges():
        if rng.random() < frozen_fraction or (is_perceptron and v not in network.outputs):
            network.freeze(u.name, v.name)
    return network


def _generate_edges(rng, layers, is_extreme):
    special_weights = (
        [0.0, -0.0, 5e-324, 900.0, -900.0, 1e150, -1e300] if is_extreme else [0.0, -0.0]
    )
    special_fraction, edges = rng.choice([0, 0, 0.1]), []
    for k, layer in enumerate(layers[1:], 1):
        density = rng.choice([1, 1, 1, 0.8, 0.15])
        source_layers = rng.choice([layers[k - 1 : k]] * 3 + [layers[:k], layers[:1]])
        sources = [u.name for source_layer in source_layers for u in source_layer] + ["bias"] * (
            rng.random() < 0.8
        )
        for v in layer:
            for u in [u for u in sources if rng.random() < density] or [rng.choice(sources)]:
                weight = (
                    rng.choice(special_weights)
                    if rng.random() < special_fraction
                    else rng.uniform(-0.6, 0.6)
                )
                edges.append((u, v.name, weight))
    rng.shuffle(edges)
    return edges


def _generate_samples(rng, network, is_extreme):
    generator = np.random.RandomState(rng.getrandbits(32))
    row_count = rng.choice([1, 3, 6, 11, 11, 37 if network.graph.size() < 200 else 5])
    shape = row_count, len(network.inputs)
    is_nonzero = generator.random_sample(shape) < rng.choice([1, 1, 0.5, 0.1])
    scale = rng.choice([1, 1e3, 1e-160, 1e120]) if is_extreme else 1
    inputs = (
        is_nonzero.astype(np.uint8)
        if rng.random() < 0.3
        else is_nonzero * generator.randn(*shape) * scale
    )
    targets = np.eye(len(network.outputs))[generator.randint(len(network.outputs), size=row_count)]
    if network.outputs[0].activation.is_threshold:
        targets = np.where(targets, 1.0, [u.activation.low for u in network.outputs])
    elif rng.random() < 0.3:
        targets = targets.astype(np.uint8)
    starts = generator.random_sample(row_count) < 0.3
    starts[0] = True
    return Samples(inputs, targets, starts if network.context and rng.random() < 0.7 else None)


def _generate_settings(rng, network, is_perceptron, is_extreme):
    def choose_or_none(probability, *values):
        return rng.choice(values) if rng.random() < probability else None

    outputs = {u.activation.name for u in network.outputs}
    losses = ["half-sse", "sse", "sse-half-step", "mse"]
    losses += ["cross-entropy"] * 3 * (outputs == {"logistic"})
    settings = {
        "rule": "perceptron" if is_perceptron else "backprop",
        "rate": rng.choice([0.1, 30, 1e20, 1e200] if is_extreme else [0.01, 0.1, 0.3]),
        "epochs": rng.randint(1, 4),
        "batch": choose_or_none(0.45, 2, 5, 9, "all"),
        "momentum": choose_or_none(0.4, 0.3, 0.9),
        "decay": choose_or_none(0.25, 0.01),
        "shuffle": choose_or_none(0.5, True),
        "noise": choose_or_none(0.1, 0.1),
        "loss": None if outputs == {"softmax"} else rng.choice(losses),
        "variants": [
            name for name in ("batch-mean", "factor-2", "flat-spot") if rng.random() < 0.2
        ],
        "delta_bar_delta": choose_or_none(0.15, {"kappa": 0.02}),
        "stop_error": choose_or_none(0.2, 0.3, 3.0),
        "stop_within": choose_or_none(0.2, 0.5, 0.9),
    }
    return {key: value for key, value in settings.items() if value is not None}


def _add_optimizer(rng, run):
    name = rng.choice(["adam", "adamw", "rmsprop", "adagrad", "rprop"])
    constants = {
        "rmsprop": {"rho": 0.8, "epsilon": 1e-3},
        "adagrad": {"initial": 0.1, "epsilon": 1e-3},
        "rprop": {"increase": 1.5, "decrease": 0.3, "min_step": 0.02, "max_step": 0.2},
    }.get(name, {"beta1": rng.choice([0, 0.01, 0.5]), "beta2": 0.01, "epsilon": 1e-3})
    run.settings["optimizer"] = {"name": name} | rng.choice([{}, constants])
    run.settings["decay"] = rng.choice([0, 0.01])
    for key in "momentum", "delta_bar_delta":
        run.settings.pop(key, None)


def _add_variants(rng, run):
    names = "decay-on-bias", "epsilon-before-correction", "epsilon-inside-root"
    run.settings["variants"] += [name for name in names if rng.random() < 0.6]


def _add_shared_parameters(rng, run):
    """Share parameters among random edges, of one layer or of all."""
    network, fraction = run.network, rng.choice([0.1, 0.5, 1])
    destinations = set(rng.choice([network.computing_neurons, *network.layers[1:]]))
    edges, parameters, frozen_edges = [], {}, []
    for u, v, attributes in network.iterate_edges():
        weight = attributes["weight"]
        if v in destinations and rng.random() < fraction:
            weight = f"w{rng.randrange(11)}"
            parameters[weight] = attributes["weight"]
        edges.append((u.name, v.name, weight))
        if attributes.get("frozen") and rng.random() < 0.3:
            frozen_edges.append((u.name, v.name))
    run.network = Network(network.layers, edges, network.context, parameters)
    for u, v in frozen_edges:
        run.network.freeze(u, v)


def _add_max_neurons(rng, run):
    for layer in run.network.layers[1:]:
        fraction = rng.choice([0, 0, 0.4, 1])
        for u in layer:
            if rng.random() < fraction:
                u.aggregation = MAX


def _add_unrolling(rng, run):
    network, context = run.network, run.network.context
    if context and not network.layers[context.layer][0].activation.is_softmax:
        network.context = replace(context, forced=False)
        run.settings["bptt"] = rng.choice([1, 2, 3, 4, "all"])


def _add_dropout(rng, run):
    """Enable dropout, with masks that the run generates or that the samples specify."""
    layers = run.network.layers[1:-1]
    run.settings["dropout"] = dropout = [rng.choice([0, 0.3, 0.5]) for _ in layers]
    width = sum(len(layer) for layer, p in zip(layers, dropout, strict=True) if p)
    if width and rng.random() < 0.3:
        masks = [rng.choices([0, 1], k=width) for _ in range(len(run.samples))]
        run.samples = replace(run.samples, masks=np.array(masks, np.uint8))


def _add_modern_activations(rng, run):
    has_cross_entropy = run.settings.get("loss", "cross-entropy") == "cross-entropy"
    for layer in run.network.layers[1 : -1 if has_cross_entropy else None]:
        labels, fraction = (
            rng.choices(MODERN_ACTIVATIONS, k=rng.randint(1, 2)),
            rng.choice([0.5, 1]),
        )
        for u in layer:
            if rng.random() < fraction:
                u.activation = get_activation(rng.choice(labels))


def _add_modern_loss(rng, run):
    if "loss" in run.settings:
        run.settings["loss"] = rng.choice(["mae", "huber", "output"])
    if run.settings.get("loss") == "output":
        for key in "stop_error", "stop_within":
            run.settings.pop(key, None)


FEATURE_ADDERS = [
    _add_modern_loss,
    _add_modern_activations,
    _add_dropout,
    _add_unrolling,
    _add_shared_parameters,
    _add_max_neurons,
    _add_optimizer,
    _add_variants,
]
