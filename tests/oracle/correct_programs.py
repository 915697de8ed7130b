"""Correct programs under random options, and a hill-climbing search for a bound violation."""

import math
import subprocess
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import graph_net
import loop_net
import matrix_net
import numpy as np
import student_net
from oracle_helpers import (
    ALL_FEATURE_OPTIONS,
    PROGRAM_DIRECTORY,
    check_reply_function,
    compile_c,
    get_suite,
)

from neurosim.oracle.diagnosis.output_precision import OutputPrecision
from neurosim.oracle.diagnosis.replay import ParsedReply, Tolerance, compare_updates
from neurosim.oracle.options import CheckOptions
from neurosim.oracle.transport.protocol import format_request, parse_reply

C_BUILDS = {
    "C double": ["-O2"],
    "C float": ["-O2", "-DREAL=float"],
    "C double, fast-math": ["-O3", "-march=native", "-ffast-math"],
    "C float, fast-math": ["-O3", "-march=native", "-ffast-math", "-DREAL=float"],
}
PRINT_FORMATS = ("%.17g", "%.17g", "%f", "%g", "%e", "%.4f", "%.9g")


PRECISIONS = ("float64", "float32", "float16", "bfloat16", "q16.16", "q16.16t", "q8.24t")
MODERN_ACTIVATIONS = ("leaky-relu", "elu", "gelu", "gelu-tanh", "silu", "softplus")
OPTIMIZERS = ("adam", "adamw", "rmsprop", "adagrad", "rprop", "adam:beta1=0.5,beta2=0.9")
OPTIMIZERS += ("adam:epsilon=1e-4", "rmsprop:rho=0.9,epsilon=1e-6", "adagrad:initial=0.1")


class CorrectProgram(NamedTuple):
    precision: str
    compute_reply: Callable
    activations: tuple = ()  # the supported subset of MODERN_ACTIVATIONS
    optimizers: tuple = ()  # the supported optimizers other than sgd
    has_styles: bool = False

    def supports_options(self, options):
        activations = {*options["hidden"], *options["output"]}.intersection(MODERN_ACTIVATIONS)
        has_optimizer = options["optimizer"] in (None, *self.optimizers)
        return has_optimizer and activations <= {*self.activations}


def build_correct_programs(directory=None, builds=C_BUILDS):
    """Return each `CorrectProgram` by name. The C builds require a `directory`."""
    programs = {"graph": CorrectProgram("float64", graph_net.compute_reply)}
    for dtype in PRECISIONS:
        compute_reply = partial(matrix_net.compute_reply, dtype=dtype)
        programs[f"NumPy {dtype}"] = CorrectProgram(
            dtype.rstrip("t"), compute_reply, MODERN_ACTIVATIONS, OPTIMIZERS, has_styles=True
        )
    for dtype in PRECISIONS[:3]:
        compute_reply = partial(student_net.compute_reply, dtype=dtype)
        programs[f"student {dtype}"] = CorrectProgram(
            dtype, compute_reply, ("leaky-relu",), OPTIMIZERS
        )
    for dtype in PRECISIONS[:2]:
        compute_reply = partial(matrix_net.compute_reply, dtype=dtype, values="oG")
        programs[f"o and G, {dtype}"] = CorrectProgram(
            dtype, compute_reply, MODERN_ACTIVATIONS, (), True
        )
    for k, name in enumerate(builds if directory else ()):
        path = compile_c(
            PROGRAM_DIRECTORY / "backprop.c", directory / f"backprop{k}", *C_BUILDS[name]
        )
        programs[name] = CorrectProgram(
            "float32" if "float" in name else "float64",
            partial(_run_executable, path),
            MODERN_ACTIVATIONS,
            ("adam", "rmsprop", "adagrad"),
        )
    return programs | {"loops": CorrectProgram("float64", _compute_loop_reply, has_styles=True)}


def _run_executable(path, text, fmt="%.17g", optimizer="sgd"):
    return subprocess.run([path, fmt, optimizer], input=text, capture_output=True, text=True).stdout


def _compute_loop_reply(text, fmt="%.17g", style=0):
    return loop_net.compute_reply(text, fmt=fmt, **loop_net.STYLES[style % len(loop_net.STYLES)])


def sample_options(random):
    """Return random options, with P(adaptive optimizer) = 1/2 and P(modern activations) = 1/3."""
    options = {"seed": int(random.randint(2**31))}
    for key, names in ALL_FEATURE_OPTIONS.items():
        options[key] = [name for name in names.split(",") if random.rand() < 0.4]
    options["features"] += ["large-logits"] * (random.rand() < 0.2)
    if random.rand() < 1 / 3:
        options["hidden"][1:] = map(str, random.choice(MODERN_ACTIVATIONS, 2))
        options["output"] += [str(random.choice(MODERN_ACTIVATIONS))] * random.randint(2)
    if random.rand() < 0.2:
        options["layers"] = [*random.randint(1, 7, random.randint(1, 4)), random.randint(2, 5)]
    return options | {"optimizer": str(random.choice(OPTIMIZERS)) if random.rand() < 0.5 else None}


def bind_program(program, optimizer, random):
    """Return the program's `compute_reply`, with `optimizer` and in a random style."""
    keywords = {"optimizer": optimizer} if optimizer else {}
    keywords |= {"style": random.randint(len(loop_net.STYLES))} if program.has_styles else {}
    return partial(program.compute_reply, **keywords)


def check_random_suite(programs, seed):
    """Yield the name and the report of each program that supports one random suite.

    The wide probes are included only if `seed % 3 == 1`.
    """
    random = np.random.RandomState(seed)
    options = sample_options(random)
    for name, program in programs.items():
        if program.supports_options(options):
            compute_reply = bind_program(program, options["optimizer"], random)
            compute_reply = partial(compute_reply, fmt=str(random.choice(PRINT_FORMATS)))
            yield (
                name,
                check_reply_function(
                    compute_reply,
                    precision=program.precision,
                    has_wide_probes=seed % 3 == 1,
                    **options,
                ),
            )


def measure_max_error(probe, compute_reply, precision):
    """Return the reply's largest error, divided by its bound."""
    try:
        with np.errstate(all="ignore"):
            rows = [list(map(float, row)) for row in _get_weight_rows(probe, compute_reply)]
    except OverflowError, ZeroDivisionError:
        return 0.0
    if not np.isfinite(rows).all():  # the program overflowed, which is a failure
        return 0.0
    updates = compare_updates(
        ParsedReply(probe, rows, OutputPrecision(), {}), frozenset(), Tolerance(precision)
    )
    return max(comparison.error_in_bounds for comparisons in updates for comparison in comparisons)


def _get_weight_rows(probe, compute_reply):
    return parse_reply(probe, compute_reply(format_request(probe)).encode()).weights


def maximize_error(program, seed, steps):
    """Mutate a probe by hill climbing. Return the largest error in bounds, and its probe."""
    random, precision = np.random.RandomState(seed), program.precision
    options = dict(ALL_FEATURE_OPTIONS)
    if seed % 4 > 1 and program.optimizers:
        options["optimizer"] = str(random.choice(program.optimizers))
    if seed % 8 > 3 and program.activations:
        options["hidden"] = str(random.choice(program.activations))
    compute_reply = bind_program(program, options.get("optimizer"), random)
    probes = [
        p for p in get_suite(CheckOptions.from_keywords(**options)) if not p.rule.is_perceptron
    ]
    probes = [p for p in probes if bool(p.stress) == (seed % 2 == 0)]  # even seeds: stress probes
    probe, max_error = probes[random.randint(len(probes))], 0.0
    for _ in range(steps):
        mutant = _mutate_probe(probe, random, decades=6 if precision == "float16" else 45)
        if (error := measure_max_error(mutant, compute_reply, precision)) >= max_error:
            probe, max_error = mutant, error
    return max_error, probe


def _mutate_probe(probe, random, decades):
    def perturb_value(x, probability=0.15, limit=30):
        if random.rand() > probability:
            return x
        factors = [1 + 0.01 * random.randn(), math.exp(random.randn()), -1, 0.1]
        factor = random.choice([*factors, 10 ** -random.uniform(0, decades)])
        return float(np.clip(x * factor, -limit, limit))

    network = probe.network.copy()
    for _, _, edge in network.iterate_edges():
        edge["weight"] = perturb_value(edge["weight"])
    # Softmax's δ = y − o requires targets that sum to 1, so they are not mutated.
    batches = [
        [s._replace(inputs=list(map(perturb_value, s.inputs))) for s in b] for b in probe.batches
    ]
    rule = replace(probe.rule, rate=max(1e-3, abs(perturb_value(probe.rate))))
    return replace(probe, network=network, batches=batches, rule=rule)
