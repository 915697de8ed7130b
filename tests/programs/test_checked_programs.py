"""The oracle's test programs are correct, or have the fault that their bug id names."""

import itertools
import json
import random
import shutil
import subprocess
import sys
from pathlib import Path

import graph_net
import loop_net
import matrix_net
import numpy as np
import pytest
import student_net
from probe_io import ACTIVATIONS, THRESHOLDS, parse_probe
from student_bugs import BUG_IDS

PROGRAM_DIRECTORY = Path(__file__).parent
PROGRAMS = [matrix_net, loop_net, graph_net, student_net]
# Matt Mazur, "A Step by Step Backpropagation Example", which does not update the biases.
MAZUR_PROBE = (
    "3 2 2 2  0 1 0 1  .5 0 0  .15 .2 .35 .25 .3 .35 .4 .45 .6 .5 .55 .6  1 1 .05 .1 .01 .99"
)
MAZUR_UPDATED_WEIGHTS = [0.149780716, 0.19956143, 0.24975114, 0.29950229]
MAZUR_UPDATED_WEIGHTS += [0.35891648, 0.408666186, 0.511301270, 0.561370121]
# Exact ties with either target, and a ReLU whose net is exactly 0.
TIE_PROBES = [
    "2 2 2  5 1  .5 0 0  1 -1 0 1 -1 0  1  1 1 1 -1 1",
    "2 2 2  6 1  .5 0 0  1 -1 0 1 -1 0  1  1 1 1 0 1",
    "3 2 1 1  3 1 2 1  .5 0 0  1 -1 0 .5 .25  1  1 1 1 1",
]
SATURATED_PROBE = "3 1 1 1  0 1 0 1  .7 0 0  4 3 5 2  1  1 1 0"


def generate_probe(seed, hidden, output, sizes=(2, 3, 3, 3)):
    generator = random.Random(seed)
    names = [hidden] * (len(sizes) - 2) + [output]

    def sample_numbers(count):
        return [generator.choice([-1, 1]) * generator.uniform(0.25, 1) for _ in range(count)]

    tokens = [len(sizes), *sizes]
    for name in names:
        tokens += [ACTIVATIONS.index(name), generator.uniform(0.6, 1.4)]
    tokens += [
        0.13,
        0.6,
        0.07,
        *sample_numbers(sum((m + 1) * n for m, n in itertools.pairwise(sizes))),
        3,
    ]
    for batch_size in (2, 1, 3):
        tokens.append(batch_size)
        for _ in range(batch_size):
            targets = [-1 if output == "sign" else 0] * sizes[-1]
            targets[generator.randrange(sizes[-1])] = 1
            tokens += sample_numbers(sizes[0]) + targets
    return " ".join(map(str, tokens))


SMOOTH_PROBES = [
    generate_probe(seed, *pair)
    for seed, pair in enumerate(itertools.product(ACTIVATIONS[:4], ACTIVATIONS[:5]))
]
PROBES = [
    *SMOOTH_PROBES,
    *(generate_probe(1, None, name, (3, 2)) for name in THRESHOLDS),
    *TIE_PROBES,
    SATURATED_PROBE,
]


def parse_weights(reply):
    return np.array([row.split()[1:] for row in reply.splitlines() if row[0] == "W"], dtype=float)


def collect_weights(compute_reply, probes=PROBES, **options):
    return np.concatenate(
        [parse_weights(compute_reply(probe, **options)).ravel() for probe in probes]
    )


def wrap_command(*command):
    def compute_reply(text):
        return subprocess.check_output(command, input=text, text=True)

    return compute_reply


def compile_program(directory, *flags):
    if not shutil.which("cc"):
        pytest.skip("needs a C compiler")
    subprocess.check_call(
        ["cc", "-O2", *flags, PROGRAM_DIRECTORY / "backprop.c", "-o", directory / "net", "-lm"]
    )
    return directory / "net"


@pytest.mark.parametrize("program", PROGRAMS)
def test_script_weights_match_mazur_example(program):
    updated_weights = parse_weights(
        wrap_command(sys.executable, program.__file__)(MAZUR_PROBE)
    ).reshape(4, 3)
    assert updated_weights[:, :2].ravel() == pytest.approx(MAZUR_UPDATED_WEIGHTS, abs=5e-9)


def test_updated_weights_bug_reproduces_mazur_published_error():
    updated_weights = parse_weights(
        student_net.compute_reply(MAZUR_PROBE, bugs="updated-weights,bias-frozen")
    ).reshape(2, 2, 3)
    o = [0.05, 0.1]
    for layer in updated_weights:
        o = 1 / (1 + np.exp(-layer @ [*o, 1]))
    assert ((o - [0.01, 0.99]) ** 2).sum() / 2 == pytest.approx(0.291027924, abs=5e-10)


@pytest.mark.parametrize("program", PROGRAMS[1:])
def test_correct_programs_match_matrix_net(program):
    assert collect_weights(program.compute_reply) == pytest.approx(
        collect_weights(matrix_net.compute_reply), abs=1e-13
    )


def test_loop_styles_match_matrix_net():
    expected = collect_weights(matrix_net.compute_reply)
    for style in random.Random(1).sample(loop_net.STYLES, 8):
        assert collect_weights(loop_net.compute_reply, **style) == pytest.approx(
            expected, abs=1e-13
        ), style


@pytest.mark.parametrize("program", [matrix_net, student_net])
@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_low_precision_weights_are_representable_and_close_to_float64(program, dtype):
    actual = collect_weights(program.compute_reply, dtype=dtype)
    assert (actual.astype(dtype) == actual).all()
    assert actual == pytest.approx(
        collect_weights(matrix_net.compute_reply), abs=100 * float(np.finfo(dtype).eps)
    )


def test_loop_and_student_programs_print_identical_intermediate_values():
    loop_reply, student_reply = (
        p.compute_reply(SMOOTH_PROBES[1], prints_intermediates=True, fmt="%.9f")
        for p in PROGRAMS[1::2]
    )
    assert loop_reply == student_reply
    assert loop_reply.count("delta") == 6


@pytest.mark.exhaustive
def test_bugs_produce_pairwise_distinct_weights():
    actual = {
        bug: collect_weights(student_net.compute_reply, bugs=bug) for bug in ["", *sorted(BUG_IDS)]
    }
    for first_bug, second_bug in itertools.combinations(actual, 2):
        assert not np.allclose(actual[first_bug], actual[second_bug], atol=1e-6), (
            first_bug,
            second_bug,
        )


def test_unknown_bug_id_raises_value_error():
    with pytest.raises(ValueError, match="uphil"):
        student_net.compute_reply(MAZUR_PROBE, bugs="uphil")


@pytest.mark.parametrize(
    "math_flags", [[], pytest.param(["-ffast-math"], marks=pytest.mark.exhaustive)]
)
@pytest.mark.parametrize(
    ("real", "tolerance"),
    [("double", 1e-13), pytest.param("float", 1e-5, marks=pytest.mark.exhaustive)],
)
def test_c_program_matches_numpy_program(tmp_path, real, tolerance, math_flags):
    actual = collect_weights(wrap_command(compile_program(tmp_path, f"-DREAL={real}", *math_flags)))
    assert actual == pytest.approx(collect_weights(matrix_net.compute_reply), abs=tolerance)


@pytest.mark.exhaustive
def test_c_faults_match_student_faults(tmp_path):
    program = compile_program(tmp_path)
    faults = ["updated-weights", "bias-frozen", "raw-error-back", "slope-of-output"]
    for fault in [*faults, "one-step-momentum", "last-term-only", "stale-gradient", "uphill"]:
        expected = collect_weights(student_net.compute_reply, bugs=fault)
        assert collect_weights(wrap_command(program, f"--{fault}")) == pytest.approx(
            expected, rel=1e-9
        ), fault


@pytest.mark.parametrize(("bugs", "error_at_a"), [("", 15), ("skip-edges-ignored", 9)])
def test_skip_edge_propagates_error_backward(bugs, error_at_a):
    # x → a → b → y with weights 1, 1, 3 and a → y with 2: o(y) = 5 and δ(y) = 8 − 5.
    request = graph_net.to_json_request(
        parse_probe("4 1 1 1 1  2 1 2 1 2 1  1 0 0  1 0 1 0 3 0  1 1 1 8")
    )
    request["edges"].append({"from": "n1.0", "to": "n3.0", "weight": 2, "frozen": True})
    [updated_weights] = json.loads(graph_net.compute_reply(json.dumps(request), bugs=bugs))[
        "weights"
    ]
    assert (updated_weights[0], updated_weights[-1]) == (1 + error_at_a, 2)
