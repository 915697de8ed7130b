"""Time neurosim against other libraries in float64, and print Markdown tables of µs per sample.

    python tools/speed/run.py               one core: CPU time
    python tools/speed/run.py --all-cores   large batches and prediction: wall time
    python tools/speed/run.py modern xor --peers jax neurosim

All peers receive identical dense matrices. Each first does a short run, whose weights must equal
NumPy's (in the `modern` suite, PyTorch's) up to rounding, or the exit status is 1. neurosim is
then timed on a full training run, and the others on fewer epochs, without their setup.
"""

import argparse
import gc
import os
import sys
from importlib import import_module
from importlib.util import find_spec

from report import PEERS, format_table

PARALLEL_WORKLOADS = ["digits-full", "mnist-full", "dense-full", "predict-small", "predict-wide"]


def configure_cores(uses_all_cores: bool) -> None:
    """Set the thread counts and CPU affinity. Call before importing NumPy, which reads them."""
    for library in "OMP", "OPENBLAS", "MKL":
        os.environ[f"{library}_NUM_THREADS"] = str(os.process_cpu_count() if uses_all_cores else 1)
    for forced_kernel in "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE":
        os.environ.pop(forced_kernel, None)
    if not uses_all_cores and hasattr(os, "sched_setaffinity"):  # XLA uses every allowed core
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def create_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "workloads", nargs="*", metavar="workload", help="a name, or tuned, untuned or modern (all)"
    )
    parser.add_argument("--peers", nargs="+", choices=PEERS, help="(all)")
    parser.add_argument("--all-cores", action="store_true", help="let every peer use all cores")
    return parser


def main() -> int:
    options = (parser := create_parser()).parse_args()
    configure_cores(options.all_cores)
    from measure import TOLERANCE, Timer, measure_peers
    from modern_workloads import MODERN
    from workloads import TUNED, UNTUNED

    suites, workload_factories = (
        {"tuned": TUNED, "untuned": UNTUNED, "modern": MODERN},
        TUNED | UNTUNED | MODERN,
    )
    keys = options.workloads or (PARALLEL_WORKLOADS if options.all_cores else suites)
    names = [name for key in keys for name in suites.get(key, [key])]
    if unknown_names := [name for name in names if name not in workload_factories]:
        parser.error(
            f"workload {unknown_names[0]!r} is unknown; choose from"
            f" {', '.join(suites | workload_factories)}"
        )
    # FANN and the Numba loops have no threads.
    omitted_peers = {"fann", "numba"} if options.all_cores else {"neurosim_one_thread"}
    peers = options.peers or [peer for peer in PEERS if peer not in omitted_peers]

    times, errors, notes = {}, {}, {}
    for name in names:
        workload = workload_factories[name]()
        modules = {peer: import_peer(workload.peer_package, peer) for peer in peers}
        modules = {peer: m for peer, m in modules.items() if m and m.is_supported(workload)}
        results = measure_peers(modules, workload, Timer(options.all_cores))
        times[name] = {peer: result.microseconds for peer, result in results.items()}
        print(name, *(f"{peer} {time:.3g}" for peer, time in times[name].items()), file=sys.stderr)
        for peer, result in results.items():
            notes[peer] = getattr(result.peer, "DEVIATION_NOTE", "")
            if peer != workload.reference_peer:
                errors[f"{PEERS[peer]} on {name}"] = result.error

    gc.unfreeze()  # otherwise PyTorch reports the frozen objects as leaks at exit
    tables = [(TUNED, ""), (UNTUNED, "fann"), (MODERN, "")]
    for suite, baseline in (
        [(workload_factories, "neurosim_one_thread")] if options.all_cores else tables
    ):
        if rows := {name: times[name] for name in suite if name in times}:
            print(format_table(rows, baseline), end="\n\n")
    print(*filter(None, notes.values()), sep="\n")
    return report_errors(errors, TOLERANCE)


def import_peer(package: str, peer: str):
    """Return the peer's module, or None if `package` has none for it."""
    try:
        return find_spec(name := f"{package}.{peer}") and import_module(name)
    except ImportError as error:
        sys.exit(f'{PEERS[peer]}: {error}. Run pip install ".[bench]", or choose other --peers.')


def report_errors(errors: dict[str, float | None], tolerance: float) -> int:
    """Print which runs differ from the reference, and return the exit status."""
    checked_errors = {run: error for run, error in errors.items() if error is not None}
    mismatches = {
        run: error for run, error in checked_errors.items() if not error <= tolerance
    }  # or NaN
    for run, error in mismatches.items():
        print(f"MISMATCH: {run} has a relative error of {error:.1e}.")
    print(
        f"{len(checked_errors) - len(mismatches)} of {len(checked_errors)} runs match"
        f" to {tolerance:g}."
    )
    if unchecked_runs := [run for run in errors if run not in checked_errors]:
        print(f"Not checked: {', '.join(unchecked_runs)}.")
    return 1 if mismatches else 0


if __name__ == "__main__":
    sys.exit(main())
