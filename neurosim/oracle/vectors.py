"""Golden vectors: every value that a correct program computes on the probes, with its bound."""

from typing import Any

from neurosim.errors import InputError, format_key
from neurosim.oracle.bounded_value import BoundedValue
from neurosim.oracle.catalogue import LAYOUTS
from neurosim.oracle.diagnosis.replay import Tolerance, generate_sample_ends
from neurosim.oracle.options import CheckOptions
from neurosim.oracle.probes.probe import Probe
from neurosim.oracle.probes.suite import build_probes
from neurosim.oracle.transport.protocol import INTERMEDIATE_KINDS, build_json_request
from neurosim.variants import create_scheduler

MAX_BOUND = 1e308  # replaces an infinite bound, which has no literal in JSON or C


def compute_vectors(options: CheckOptions, probes: list[Probe] | None = None) -> dict[str, Any]:
    """Return each probe's net, o, δ and W. Weights are not reloaded, so the bounds grow.

    `probes` is the suite for `options`, if the caller has built it already.
    """
    tolerance = Tolerance(options.precision or "float64", options.activation_error)
    if layouts := LAYOUTS.keys() & options.require:
        key = format_key("require")
        raise InputError(f"{key}: vectors support only the default layout, got {min(layouts)}")
    vectors = [
        _compute_probe_vectors(
            probe.with_rule(variants=tuple(dict.fromkeys(probe.rule.variants + options.require))),
            tolerance,
        )
        for probe in probes or build_probes(options)
    ]
    return {"version": 1, "precision": tolerance.precision, "probes": vectors}


def _compute_probe_vectors(probe: Probe, tolerance: Tolerance) -> dict[str, Any]:
    arithmetic, json_request = tolerance.create_arithmetic(probe), build_json_request(probe)
    scheduler = create_scheduler(probe.network.copy(), probe.rule, arithmetic)
    edges = {(edge.u.name, edge.v.name): edge for edge in scheduler.index.edges}
    for slot, edge in edges.items():
        edge.weight = arithmetic.make_number(probe.edges[slot])
    neurons, updates = scheduler.network.computing_neurons, []
    for batch, samples in zip(probe.batches, json_request["updates"], strict=True):
        for sample, _ in zip(samples, generate_sample_ends(scheduler, batch), strict=True):
            for kind in INTERMEDIATE_KINDS:
                sample[kind] = _split_bounds([getattr(u, kind) for u in neurons])
        weights = [edges[slot].weight if slot in edges else arithmetic.zero for slot in probe.slots]
        updates.append({"samples": samples, "W": _split_bounds(weights)})
        for edge in edges.values():
            edge.parameter.previous = edge.parameter.previous.widen_by(edge.weight.rounding_error)
            edge.weight = edge.weight.widen_by(0.0)
    return {
        "name": probe.name,
        **{key: value for key, value in json_request.items() if key != "version"},
        "activation_parameters": [
            layer[0].activation.parameter for layer in probe.network.layers[1:]
        ],
        "optimizer": {"name": probe.rule.optimizer.name, **dict(probe.rule.optimizer)},
        "variants": list(probe.rule.variants),
        "neurons": [u.name for u in neurons],
        "slots": probe.slots,
        "weights": probe.initial_weights,
        "updates": updates,
    }


def _split_bounds(numbers: list[BoundedValue]) -> dict[str, list[float]]:
    return {
        "values": [number.value for number in numbers],
        "bounds": [min(number.radius, MAX_BOUND) for number in numbers],
    }
