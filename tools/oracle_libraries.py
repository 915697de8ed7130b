"""The oracle's verdicts on real libraries: python tools/oracle_libraries.py [LIBRARY…]

Requires torch, keras, optax, scikit-learn and micrograd, and for FANN libfann-dev and a C compiler.
Each case gives the verdict and the conventions that the library's source implies (see
tools/adapters), or the flags that describe it.
"""

import os
import sys
import tempfile
from functools import partial
from importlib import import_module
from pathlib import Path

sys.path += [str(Path(__file__).parents[1] / "tests" / name) for name in ("programs", "oracle")]
sys.path += [str(Path(__file__).parent / "adapters")]

from oracle_helpers import check_reply_function, compile_c

from neurosim.oracle import check

COMMON_OPTIONS = {"hidden": "logistic,tanh,relu", "features": "deep,batch,momentum,decay"}
TORCH_OPTIONS = COMMON_OPTIONS | {"output": "logistic,linear,softmax"}
SKLEARN_OPTIONS = COMMON_OPTIONS | {"output": "linear,logistic,softmax"}
MICROGRAD_OPTIONS = {"hidden": "relu", "output": "linear", "features": "deep,batch"}
FANN_OPTIONS = {
    "hidden": "logistic,tanh",
    "output": "logistic,linear",
    "features": "deep,batch,momentum",
}
MSE_OPTIONS = COMMON_OPTIONS | {"output": "logistic,linear"}
BCE_OPTIONS = {"loss": "cross-entropy"}
PYTORCH_CONVENTIONS = "factor-2 mean-over-outputs batch-mean decay-on-bias"
CASES = [
    ("pytorch", TORCH_OPTIONS | {"like": "pytorch"}, "pass", ""),
    ("pytorch", MSE_OPTIONS, "fail", PYTORCH_CONVENTIONS),
    ("pytorch loss=bce", BCE_OPTIONS | {"like": "pytorch"}, "pass", ""),
    ("keras", TORCH_OPTIONS | {"like": "keras"}, "pass", ""),
    ("keras", MSE_OPTIONS, "fail", f"{PYTORCH_CONVENTIONS} decoupled-decay"),
    ("keras loss=binary_crossentropy", BCE_OPTIONS | {"like": "keras"}, "pass", ""),
    ("sklearn", SKLEARN_OPTIONS | {"like": "sklearn"}, "pass", ""),
    ("sklearn", SKLEARN_OPTIONS, "fail", "batch-mean cross-entropy nesterov decay-over-batch"),
    ("micrograd", MICROGRAD_OPTIONS, "fail", "factor-2"),
    ("micrograd", MICROGRAD_OPTIONS | {"allow": "factor-2"}, "pass", "factor-2"),
    ("fann", FANN_OPTIONS, "fail", "batch-mean clipped-slope"),
    (
        "fann",
        FANN_OPTIONS | {"allow": "batch-mean,clipped-slope"},
        "pass",
        "batch-mean clipped-slope",
    ),
    ("fann", {"hidden": "tanh"}, "fail", ""),
    ("fann --tanh-error", {}, "fail", ""),
]
# JAX compiles each operation for each shape, so one shape saves most of the time.
SMALL_NETWORK = {"layers": "5-3-3", "output": "linear,softmax", "hidden": "tanh,relu"}
MODERN_OPTIONS = {"hidden": "leaky-relu,elu,gelu,gelu-tanh,silu,softplus", "layers": "5-3-3"}
OPTIMIZERS = {
    "pytorch": "adam adamw rmsprop adagrad rprop",
    "keras": "adam adamw rmsprop adagrad",
    "optax": "sgd adam adamw rmsprop adagrad rprop",
    "sklearn": "adam",
}
for library, names in OPTIMIZERS.items():
    for name in names.split():
        features = "batch" if name == "rprop" else "batch,momentum,decay"
        options = SMALL_NETWORK | {"like": library, "optimizer": name, "features": features}
        CASES.append((f"{library} optimizer={name}", options, "pass", ""))
TANH_NETWORK = {"layers": "5-3-3", "hidden": "tanh", "output": "linear"}
CASES += [
    ("pytorch", MODERN_OPTIONS | {"like": "pytorch"}, "pass", ""),
    (
        "pytorch dtype=float64",
        MODERN_OPTIONS | {"like": "pytorch", "precision": "float64"},
        "pass",
        "",
    ),
    ("pytorch dtype=bfloat16", {"like": "pytorch", "precision": "bfloat16"}, "pass", ""),
    ("optax", MODERN_OPTIONS | {"like": "optax"}, "pass", ""),
    (
        "keras",
        MODERN_OPTIONS | {"like": "keras", "hidden": "leaky-relu:0.2,elu,gelu,silu"},
        "pass",
        "",
    ),
    ("pytorch optimizer=adam", TANH_NETWORK, "fail", "factor-2 mean-over-outputs --optimizer=adam"),
    (
        "keras optimizer=adam",
        TANH_NETWORK,
        "fail",
        "factor-2 mean-over-outputs epsilon-before-correction --optimizer=adam:epsilon=1e-07",
    ),
    (
        "optax optimizer=rmsprop",
        TANH_NETWORK,
        "fail",
        "mean-over-outputs epsilon-inside-root --optimizer=rmsprop:rho=0.9",
    ),
    ("sklearn optimizer=adam", TANH_NETWORK, "fail", "epsilon-before-correction --optimizer=adam"),
]


def check_library(library, *arguments, **options):
    """Return the report on `library`. A Python adapter runs in-process, to import it only once."""
    if library != "fann":
        compute_reply = import_module(f"{library}_adapter").compute_reply
        keywords = dict(argument.split("=") for argument in arguments)
        return check_reply_function(
            partial(compute_reply, **keywords), has_wide_probes=True, **options
        )
    with tempfile.TemporaryDirectory() as directory:
        source = Path(__file__).parent / "adapters" / "fann_adapter.c"
        return check([compile_c(source, f"{directory}/fann", "-lfloatfann"), *arguments], **options)


def main(*libraries):
    os.environ.setdefault("KERAS_BACKEND", "torch")
    mismatch_count = 0
    for program, options, verdict, ids in CASES:
        if libraries and program.split()[0] not in libraries:
            continue
        report = check_library(*program.split(), **options)
        flags = [
            f"--{key}={x}" for key, x in report.suggested_options.items() if key == "optimizer"
        ]
        print(
            program,
            options,
            report.verdict,
            report.precision,
            *report.explanation,
            *flags,
            flush=True,
        )
        if (report.verdict, {*report.explanation, *flags}) != (verdict, set(ids.split())):
            print(f"Expected {verdict} [{ids}], but:\n{report}\n")
            mismatch_count += 1
    return mismatch_count


if __name__ == "__main__":
    sys.exit(bool(main(*sys.argv[1:])))
