"""Builds the probe suite for a set of options."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import cycle, islice, product
from zlib import crc32

import numpy as np

from neurosim.core.activations import get_activation
from neurosim.core.losses import CROSS_ENTROPY, HALF_SSE, LOSSES
from neurosim.core.network import Network
from neurosim.core.optimizers import GradientDescent, Optimizer, RMSprop
from neurosim.core.rule import Rule
from neurosim.errors import InputError, format_key, raise_if_errors
from neurosim.oracle.catalogue import ENTRIES_BY_ID
from neurosim.oracle.libraries import LIBRARIES
from neurosim.oracle.options import THRESHOLD_ACTIVATIONS, CheckOptions, check_weight_count
from neurosim.oracle.probes import designs
from neurosim.oracle.probes.designs import ProbeDesign
from neurosim.oracle.probes.generator import ProbeGenerator
from neurosim.oracle.probes.probe import Probe
from neurosim.oracle.support import PROTOCOL_ACTIVATIONS, find_unsupported_keys
lazy from neurosim.scenario.scenario import load
lazy from neurosim.training.batch_sampler import BatchSampler

type ActivationPair = tuple[str, str]  # the hidden and the output activation
type ProbePlan = tuple[ProbeDesign, ActivationPair]

BOUNDED_ACTIVATIONS = {"logistic", "tanh", "softmax", *THRESHOLD_ACTIVATIONS}
CROSSED_ACTIVATIONS = PROTOCOL_ACTIVATIONS[:5]  # every pair of these gets a probe
ADAPTIVE_RATE_FACTOR = 0.2  # an adaptive optimizer changes every weight by about σ
MAX_SCENARIO_COST = 100_000  # weights times samples, in the probe of a scenario


def build_probes(options: CheckOptions) -> list[Probe]:
    probes = [_build_scenario_probe(options)] if options.scenario else _build_suite(options)
    features = frozenset().union(*(probe.features for probe in probes))
    raise_if_errors(
        f"{format_key('require')}: {id} has no effect on these probes; it requires a probe with"
        f" {requirement!r}"
        for id in options.require
        if (requirement := ENTRIES_BY_ID[id].requirement) not in features
    )
    return probes


def _build_suite(options: CheckOptions) -> list[Probe]:
    # Stress probes are last, so that the other probes' numbers match those of saved logs.
    plans = [*_plan_backpropagation(options), *_plan_perceptrons(options)]
    plans.sort(key=lambda plan: plan[0].stress is not None)
    if options.layers:
        plans = [plan for plan in plans if plan[0].stress != "wide"]
    return [_build_probe(k, design, pair, options) for k, (design, pair) in enumerate(plans, 1)]


def _plan_backpropagation(options: CheckOptions) -> Iterator[ProbePlan]:
    hidden, outputs = options.hidden_labels, options.differentiable_outputs
    if options.output and not outputs:
        return
    # The base pairs cover each activation; a program may have one φ for all its layers.
    pair_count = max(len(hidden), len(outputs))
    base_pairs = list(islice(zip(cycle(hidden), cycle(outputs or hidden)), pair_count))
    pair_cycle = cycle(base_pairs)
    bounded_pairs = [pair for pair in base_pairs if pair[0] in BOUNDED_ACTIVATIONS] or base_pairs
    yield from (
        (design, bounded_pairs[0] if design.special_case == "saturated" else next(pair_cycle))
        for design in designs.BASIC_DESIGNS
    )
    # The saturated design takes no pair from the cycle.
    other_pairs = [
        *base_pairs[len(designs.BASIC_DESIGNS) - 1 :],
        *(
            pair
            for pair in product(hidden, outputs)
            if pair not in base_pairs and set(pair) <= {*CROSSED_ACTIVATIONS}
        ),
    ]
    yield from ((designs.ACTIVATIONS, pair) for pair in other_pairs)
    yield from _plan_zero_nets(base_pairs, options)
    features = options.tested_features
    adaptive_designs = () if options.optimizer_name == "sgd" else designs.ADAPTIVE_DESIGNS
    for design in adaptive_designs + designs.FEATURE_DESIGNS:
        fits_shape = not options.layers or "deep" not in design.features
        if fits_shape and design.features <= features:
            yield design, next(pair_cycle)
    if options.precision == "bfloat16":
        yield from product(designs.LOW_PRECISION_DESIGNS, base_pairs)
    if "beta" in features:
        yield from ((designs.BETA, pair) for pair in base_pairs)
    yield designs.LARGE_STEPS, base_pairs[0]
    if "batch" in features:
        yield designs.LARGE_BATCH, base_pairs[0]
    yield from ((designs.WIDE, pair) for pair in base_pairs)
    if "large-logits" in features and options.bias != "none":
        yield from product(designs.LARGE_LOGITS, {pair[1]: pair for pair in base_pairs}.values())


def _plan_zero_nets(pairs: list[ActivationPair], options: CheckOptions) -> Iterator[ProbePlan]:
    """Yield a probe for each rectifier, in which one of its neurons has net = 0."""
    start = 1 if len(options.layers) == 2 else 0  # without a hidden layer, use only the output
    names = {pair: {get_activation(label).name for label in pair[start:]} for pair in pairs}
    yield from islice(((designs.RELU_AT_ZERO, pair) for pair in pairs if "relu" in names[pair]), 1)
    if not options.like or LIBRARIES[options.like].leaky_conventions is not None:
        leaky_pairs = [
            pair for pair in pairs if "leaky-relu" in names[pair] and "relu" not in names[pair]
        ]
        yield from ((designs.LEAKY_RELU_AT_ZERO, pair) for pair in leaky_pairs[:1])


def _plan_perceptrons(options: CheckOptions) -> Iterator[ProbePlan]:
    thresholds = options.threshold_outputs
    if not thresholds and "perceptron" in options.features and len(options.layers) <= 2:
        thresholds = THRESHOLD_ACTIVATIONS
    for threshold, design in product(thresholds, designs.PERCEPTRON + designs.PERCEPTRON_STRESS):
        if design.features <= options.tested_features:
            yield design._replace(name=f"{threshold}-{design.name}"), (threshold, threshold)


def _build_probe(
    number: int, design: ProbeDesign, pair: ActivationPair, options: CheckOptions
) -> Probe:
    hidden, output = pair
    if options.layers:
        design = design._replace(sizes=options.layers)
    elif output == "softmax":
        design = design._replace(sizes=(*design.sizes[:-1], max(3, design.sizes[-1])))
    is_perceptron = output in THRESHOLD_ACTIVATIONS
    optimizer = GradientDescent() if is_perceptron else options.get_optimizer()
    rule = Rule(
        rate=round(design.rate * _get_rate_factor(optimizer, output), 3),
        momentum=design.momentum,
        decay=design.decay,
        is_perceptron=is_perceptron,
        is_online=max(design.batch_sizes) == 1,
    )
    rule = adapt_rule(rule, optimizer, output, options)
    if design.name == designs.LEAKY_RELU_AT_ZERO.name and options.like:
        conventions = LIBRARIES[options.like].leaky_conventions or ()
        rule = replace(rule, variants=(*rule.variants, *conventions))
    random = np.random.RandomState([options.seed, crc32(repr((design.name, pair)).encode())])
    generator = ProbeGenerator(design, hidden, output, rule, options.bias, random)
    network, batches = generator.generate_case()
    if design.stress == "large-steps" and not rule.is_perceptron:
        rule = replace(rule, rate=generator.calibrate_rate(network, batches))
    name = f"{number:02}-{design.name}"
    return Probe(name, network, rule, batches, options.format == "json", design.stress)


def _get_rate_factor(optimizer: Optimizer, output: str) -> float:
    if isinstance(optimizer, RMSprop):  # its first step is σ / √(1 − ρ)
        return ADAPTIVE_RATE_FACTOR * math.sqrt(max(1 - optimizer.rho, 0.001))
    if optimizer.sums_gradient:
        return ADAPTIVE_RATE_FACTOR
    return 1 if output in BOUNDED_ACTIVATIONS else 0.3


def adapt_probe(probe: Probe, options: CheckOptions) -> Probe:
    """Return `probe` as it is computed by a program that has hard-coded `options`."""
    if probe.rule.is_perceptron:
        return probe
    hidden, network = options.hidden_labels, probe.network.copy()
    output = assign_activations(network, probe, hidden, options.differentiable_outputs or hidden)
    rule = adapt_rule(probe.rule, options.get_optimizer(), output, options)
    return replace(probe, network=network, rule=rule)


def assign_activations(
    network: Network, probe: Probe, hidden: Sequence[str], output: Sequence[str]
) -> str:
    """Set the activations of `network`, a copy of `probe.network`, and return the output's label.

    Each layer gets the label with the name of its activation in `probe`, or else the first label.
    """
    for layer, name in zip(network.layers[1:], probe.activations, strict=True):
        labels = output if layer is network.layers[-1] else hidden
        label = next((label for label in labels if label.partition(":")[0] == name), labels[0])
        activation = get_activation(label)
        for u in layer:
            u.activation = activation
    return label


def adapt_rule(rule: Rule, optimizer: Optimizer, output: str, options: CheckOptions) -> Rule:
    """Return `rule` with `optimizer`, and the loss and the conventions that `options` declare."""
    rule = replace(
        rule,
        momentum=0.0 if optimizer.sums_gradient else rule.momentum,
        loss=LOSSES[options.loss or "half-sse"],
        optimizer=optimizer,
        is_online=rule.is_online and not optimizer.sums_gradient,
        variants=(),
    )
    return _apply_conventions(rule, output, options.like)


def _apply_conventions(rule: Rule, output: str, library: str | None) -> Rule:
    """Return `rule` with the loss that `output` implies and the conventions of `library`."""
    if output == "softmax" or (library, output) == ("sklearn", "logistic"):
        rule = replace(rule, loss=CROSS_ENTROPY)
    elif rule.loss == CROSS_ENTROPY and output != "logistic":
        rule = replace(rule, loss=HALF_SSE)  # for a linear output, the same δ
    if not library or rule.is_perceptron:
        return rule
    defaults = LIBRARIES[library]
    if rule.optimizer.name not in defaults.optimizers:
        key = format_key("like")
        raise InputError(f"{key}: {library} does not support the optimizer {rule.optimizer.name}")
    ids = [*defaults.conventions, *defaults.optimizers[rule.optimizer.name].conventions]
    if defaults.doubles_error and rule.loss.name in ("half-sse", "sse-half-step"):
        ids.append("factor-2")
    if defaults.averages_outputs and output != "softmax" and rule.loss.name != "mse":
        ids.append("mean-over-outputs")
    return replace(rule, variants=(*rule.variants, *ids))


def _build_scenario_probe(options: CheckOptions) -> Probe:
    """Return a probe of the scenario's first updates."""
    assert options.scenario
    scenario = load(options.scenario)
    network, settings, samples = scenario.network, scenario.settings, scenario.dataset.samples
    location, weight_count = f"scenario {scenario.name}", network.graph.number_of_edges()
    check_weight_count(weight_count, location)
    raise_if_errors(
        f"{location}: {key}: the protocol does not support {feature}"
        for key, feature in find_unsupported_keys(scenario)
    )
    if not settings.rate or samples.targets is None:
        raise InputError(f"{location}: a probe requires targets and a training.rate above 0")
    rule = _apply_conventions(
        settings.build_rule(network), network.outputs[0].activation.name, options.like
    )
    if network.outputs[0].activation.fires_at_zero:  # express it as a variant, for the report
        rule = replace(rule, variants=(*rule.variants, "fires-at-zero"))
        for u in network.outputs:
            u.activation = get_activation(u.activation.name)
    sampler = BatchSampler(len(samples), settings, scenario.header.seed)
    max_samples = max(1, MAX_SCENARIO_COST // weight_count)
    update_count = min(
        max(4, 2 * sampler.updates_per_epoch), 32, max_samples // sampler.batch_size or 1
    )
    batches = [
        [
            sample._replace(inputs=_to_floats(sample.inputs), targets=_to_floats(sample.targets))
            for sample in sampler.get_batch(samples, update_index)[:max_samples]
        ]
        for update_index in range(update_count)
    ]
    probe = Probe("01-scenario", network, rule, batches, options.format == "json")
    if not (probe.is_json or probe.is_fully_connected):
        json_format = format_key("format", "json")
        raise InputError(f"{location}: layers that are not fully connected require {json_format}")
    return probe


def _to_floats(numbers: Iterable[float]) -> list[float]:
    return list(map(float, numbers))
