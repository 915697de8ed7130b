"""The commands `check`, `adapter`, `vectors` and `variants`."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import matrix_net
import numpy as np
import pytest
import student_net
from oracle_helpers import ALL_FEATURE_OPTIONS, PROGRAM_DIRECTORY, compile_c

from neurosim.oracle.catalogue import ENTRIES_BY_ID, LISTED_ENTRIES
from neurosim.oracle.options import CheckOptions
from neurosim.oracle.probes.suite import build_probes
from neurosim.oracle.transport.protocol import format_request
from neurosim.oracle.vectors import compute_vectors

requires_cc = pytest.mark.skipif(not shutil.which("cc"), reason="requires a C compiler")
requires_node = pytest.mark.skipif(not shutil.which("node"), reason="requires Node.js")


@pytest.fixture(scope="module")
def backprop_executable(tmp_path_factory):
    return compile_c(PROGRAM_DIRECTORY / "backprop.c", tmp_path_factory.mktemp("c") / "backprop")


@requires_cc
def test_pass_lists_untested_features(cli, backprop_executable):
    result = cli(
        "check", "--with", "deep,batch", "--hidden", "tanh", "--json", "--", backprop_executable
    )
    assert (result.status, result.json["verdict"], result.json["precision"]) == (
        0,
        "pass",
        "float64",
    )
    assert {"momentum", "relu"} <= set(result.json["untested"])
    assert not {"deep", "batch", "tanh"} & set(result.json["untested"])


@requires_cc
def test_failure_shows_formulas_derivation_and_fix_in_80_columns(cli, backprop_executable):
    result = cli("check", "--", backprop_executable, "%f", "--updated-weights")
    variant = ENTRIES_BY_ID["updated-weights"]
    assert result.status == 1 and result.out.startswith(f"FAIL  {variant.description}")
    for text in (variant.plain_formula, variant.formula, variant.fix, "δ(h1) = o(h1)·(1 − o(h1))"):
        assert text in " ".join(result.out.split())
    assert max(map(len, result.out.splitlines())) <= 80


@requires_cc
@pytest.mark.parametrize("fault", ["--one-step-momentum", "--stale-gradient"])
def test_saved_probe_trains_to_the_expected_weight(cli, backprop_executable, fault):
    flags = ("--with", "momentum,batch", "--save", "probe.toml", "--json")
    difference = cli("check", *flags, "--", backprop_executable, fault).json["first_difference"]
    u, v = re.findall(r"\w\d|bias", difference["quantity"])
    run_result = cli("run", "probe.toml", "--json").json
    assert run_result["updates"] == difference["update"]
    assert run_result["weights"][v][u] == pytest.approx(difference["expected"], abs=1e-12)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "no program given"),
        ("--with momentun -- true", "--with: 'momentun' is not a feature; did you mean"),
        ("--with graph -- true", "--with: the feature 'graph' requires --format json"),
        ("--allow factor2 -- true", "did you mean 'factor-2'"),
        ("--layers 2-0-1 -- true", "as in 2-3-1"),
        ("--layers 9999-9999 -- true", "limit"),
        ("--timeout 0 -- true", "--timeout: 0.0 is invalid"),
        ("--seed -1 -- true", "--seed: -1 is invalid"),
        ("--scenario mazur --hidden tanh -- true", "omit either --hidden or --scenario"),
        ("--save nowhere/probe.toml -- true", "nowhere/probe.toml: the directory nowhere"),
        ("--replies nowhere", "not a directory"),
    ],
)
def test_invalid_flags_exit_with_status_2(cli, flags, message):
    result = cli("check", *flags.split())
    assert result.status == 2 and message in result.err


def test_flags_after_double_dash_are_passed_to_the_program(cli):
    result = cli("check", "--", "sh", "-c", 'echo "$@" >&2', "sh", "--help", "--version", "--json")
    assert result.status == 1 and "--help --version --json" in result.out


def write_reply_logs(directory, bugs=""):
    for probe in Path(directory).glob("*.txt"):
        probe.with_suffix(".log").write_text(student_net.compute_reply(probe.read_text(), bugs))


def test_logs_are_checked_with_the_stored_options(cli):
    cli("vectors", "--with", "momentum", "--layers", "2-3", "--seed", "5", "--out", "board")
    assert "does not exist" in cli("check", "--replies", "board").out
    write_reply_logs("board", "nesterov")
    assert cli("check", "--replies", "board", "--json").json["explanation"] == ["nesterov"]
    assert cli("check", "--replies", "board", "--allow", "nesterov").status == 0
    assert cli("check", "--replies", "board", "--seed", "6").status == 2
    assert "logs of other probes" in cli("vectors", "--layers", "1-1", "--out", "board").err
    assert "logs of other probes" in cli("vectors", "mazur", "--out", "board").err


@pytest.mark.parametrize("name", ["vectors.h", "options.json"])
def test_vectors_overwrite_only_generated_files(cli, name):
    Path(name).write_text("{}")
    assert "exists and is not" in cli("vectors", "mazur", "--out", ".").err
    assert Path(name).read_text() == "{}"
    assert [cli("vectors", scenario, "--out", "own").status for scenario in ("mazur", "xor")] == [
        0,
        0,
    ]
    assert "is an input" in cli("check", "--replies", "own", "--save", f"own/{name}").err


def test_vectors_match_mazur_example(cli):
    update = cli("vectors", "mazur").json["probes"][0]["updates"][0]
    assert update["samples"][0]["net"]["values"][0] == pytest.approx(0.3775)
    assert update["samples"][0]["delta"]["values"][2] == pytest.approx(-0.138498562)
    assert update["W"]["values"][6] == pytest.approx(0.35891648)


@pytest.mark.parametrize(
    ("precision", "keywords"),
    [
        pytest.param("float64", ALL_FEATURE_OPTIONS, marks=pytest.mark.exhaustive),
        ("float16", ALL_FEATURE_OPTIONS | {"layers": "3-3-3-3"}),
        ("float32", {"optimizer": "adam", "hidden": "elu,gelu", "layers": "3-3-2"}),
    ],
)
def test_correct_program_is_within_vector_bounds(precision, keywords):
    options = CheckOptions.from_keywords(**keywords, precision=precision)
    probes = build_probes(options)
    for probe, vector in zip(probes, compute_vectors(options, probes)["probes"], strict=True):
        lines = matrix_net.compute_reply(
            format_request(probe), precision, optimizer=options.optimizer_name
        ).splitlines()
        for line, update in zip(lines, vector["updates"], strict=True):
            errors = np.array(line.split()[1:], float) - update["W"]["values"]
            assert (abs(errors) <= update["W"]["bounds"]).all()


@requires_cc
def test_c_header_compiles_and_matches_json(cli):
    cli("vectors", "--optimizer", "adam:beta2=0.99", "--hidden", "leaky-relu:0.1", "--out", ".")
    Path("last.c").write_text(
        '#include <stdio.h>\n#include "vectors.h"\nint main(void) {\n'
        "const neurosim_vector *v = &neurosim_vectors[NEUROSIM_VECTORS - 1];\n"
        'printf("%s %g %g ", v->optimizer, v->beta2, v->parameters[0]);\n'
        'printf("%.17g", v->w.values[v->updates * v->weights - 1]); }\n'
    )
    program = compile_c("last.c", "./last", "-std=c99", "-Wall", "-Werror", "-pedantic")
    probes = json.loads(Path("vectors.json").read_text())["probes"]
    *settings, weight = subprocess.check_output(program, text=True).split()
    assert settings == ["adam", "0.99", "0.1"]
    assert float(weight) == probes[-1]["updates"][-1]["W"]["values"][-1]


def test_variants_lists_formula_and_fix(cli):
    assert [entry["id"] for entry in cli("variants", "--json").json] == list(LISTED_ENTRIES)
    [entry] = cli("variants", "uphill", "--json").json
    assert list(entry) == ["id", "kind", "sentence", "plain", "formula", "cure"]
    assert entry["cure"] in cli("variants", "uphill").out
    assert entry["cure"] == ENTRIES_BY_ID["uphill"].fix
    assert "did you mean 'uphill'" in cli("variants", "up-hill").err


YOUR_CODE_MARKER = r"(?m)^.*==== .*YOUR CODE.* ====.*$"
COMPLETIONS = {
    "python": """
    from math import exp
    (x, y), (first, second) = batch[0], weights
    def forward(rows, inputs):
        return [1 / (1 + exp(-sum(a * b for a, b in zip(row, inputs + [1])))) for row in rows]
    def update_rows(rows, deltas, inputs):
        return [[w + rate * d * a for w, a in zip(r, inputs + [1])] for r, d in zip(rows, deltas)]
    h = forward(first, x)
    d2 = [o * (1 - o) * (t - o) for o, t in zip(forward(second, h), y)]
    d1 = [o * (1 - o) * sum(d * r[i] for d, r in zip(d2, second)) for i, o in enumerate(h)]
    weights = [update_rows(first, d1, x), update_rows(second, d2, h)]
    """,
    "javascript": """
    const [{ inputs, targets }] = batch, [first, second] = weights;
    const dot = (a, b) => a.reduce((sum, x, i) => sum + x * b[i], 0);
    const forward = (rows, x) => rows.map((row) => 1 / (1 + Math.exp(-dot(row, [...x, 1]))));
    const updateRows = (rows, d, x) =>
      rows.map((r, j) => r.map((w, i) => w + rate * d[j] * (x[i] ?? 1)));
    const h = forward(first, inputs);
    const d2 = forward(second, h).map((o, j) => o * (1 - o) * (targets[j] - o));
    const d1 = h.map((o, i) => o * (1 - o) * dot(d2, second.map((row) => row[i])));
    weights = [updateRows(first, d1, inputs), updateRows(second, d2, h)];
    """,
    "c": """
    double o[3][MAX_WIDTH + 1] = {{0}}, error[3][MAX_WIDTH + 1] = {{0}};
    for (int i = 0; i < size[0]; i++) o[0][i] = inputs[samples - 1][i];
    for (int k = 1; k < 3; k++)
        for (int j = 0; j < size[k]; j++) {
            o[k - 1][size[k - 1]] = 1;
            for (int i = 0; i <= size[k - 1]; i++) o[k][j] += w[k][j][i] * o[k - 1][i];
            o[k][j] = 1 / (1 + exp(-o[k][j]));
            if (k == 2) error[k][j] = targets[0][j] - o[k][j];
        }
    for (int k = 2; k > 0; k--)
        for (int j = 0; j < size[k]; j++)
            for (int i = 0; i <= size[k - 1]; i++) {
                double delta = o[k][j] * (1 - o[k][j]) * error[k][j];
                error[k - 1][i] += delta * w[k][j][i];
                w[k][j][i] += rate * delta * o[k - 1][i];
            }
    """,
}


def build_command(language, source):
    path = Path("mine" + {"c": ".c", "python": ".py", "javascript": ".js"}[language])
    path.write_text(source)
    if language == "c":
        return [compile_c(path, "./mine", "-std=c99", "-Wall", "-Wextra", "-Werror")]
    return [sys.executable, "-S", path] if language == "python" else ["node", path]


@pytest.mark.parametrize(
    "language",
    [
        "python",
        pytest.param("c", marks=requires_cc),
        pytest.param("javascript", marks=requires_node),
    ],
)
def test_starter_passes_only_after_completion(cli, language):
    starter = cli("adapter", language).out
    check_xor = "check", "--scenario", "xor", "--"
    assert "not written yet" in cli(*check_xor, *build_command(language, starter)).out
    before, _, after = re.split(YOUR_CODE_MARKER, starter)
    completed_command = build_command(language, before + COMPLETIONS[language] + after)
    assert cli(*check_xor, *completed_command).status == 0
    assert cli("check", "--persistent", "--", *completed_command).status == 0


@requires_node
@pytest.mark.parametrize("name", ["mine.mjs", "mine.cjs"])
def test_javascript_starter_prints_typed_arrays_in_both_module_systems(cli, name):
    before, _, after = re.split(YOUR_CODE_MARKER, cli("adapter", "javascript").out)
    conversion = "weights = weights.map((layer) => layer.map((row) => Float64Array.from(row)));"
    Path(name).write_text(before + COMPLETIONS["javascript"] + conversion + after)
    assert cli("check", "--scenario", "xor", "--", "node", name).status == 0


def test_docs_match_the_catalogue_descriptions():
    page = (PROGRAM_DIRECTORY.parents[1] / "docs" / "variants.md").read_text("utf-8")
    for entry in LISTED_ENTRIES.values():
        assert f"| `{entry.id}` | {entry.description} | {entry.formula} |" in page
