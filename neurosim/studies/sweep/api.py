"""`neurosim.sweep`, and the validation of its arguments."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any, get_args

from neurosim.config import to_builtin
from neurosim.engines.selection import EngineChoice
from neurosim.errors import InputError, check_integer, check_type
from neurosim.studies.sweep.execution import MeasureFunction, execute_sweep
from neurosim.studies.sweep.folds import FoldCount
from neurosim.studies.sweep.plan import plan_sweep
from neurosim.studies.sweep.result import SweepResult
from neurosim.studies.sweep.workers import ClusterConfig, WorkerError


class Interrupted(KeyboardInterrupt):
    """Raised on SIGINT during a sweep. The attribute `sweep` contains the finished runs."""

    def __init__(self, sweep: SweepResult) -> None:
        self.sweep = sweep


def sweep(
    scenario: str | Path,
    vary: Mapping[str, Sequence[Any]] | None = None,
    *,
    seeds: int = 1,
    folds: FoldCount = None,
    overrides: Mapping[str, Any] | None = None,
    measure: MeasureFunction | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    engine: EngineChoice = "auto",
) -> SweepResult:
    """Run every combination of the values in `vary`. `measure` adds columns to each run's row."""
    check_type("scenario", scenario, str | os.PathLike, "a path or the name of a bundled scenario")
    vary = _check_mapping("vary", vary, "{'training.rate': [0.5, 1]}")
    for key, values in vary.items():
        is_scalar = isinstance(values, str | bytes | Mapping) or getattr(values, "ndim", 1) == 0
        if is_scalar or not isinstance(values, Collection):
            raise InputError(f"vary: expected a list of values for {key}, got {values!r:.40}")
    check_integer("seeds", seeds, 1)
    check_type("folds", folds, Integral | str | None, "an integer of at least 2, or 'loo'")
    overrides = _check_mapping("overrides", overrides, "{'training.rate': 0.5}")
    check_type("measure", measure, Callable | None, "a function of a run's outcome")
    check_type("scheduler", scheduler, str | None, "an address such as 'tcp://127.0.0.1:8786'")
    if not isinstance(engine, str) or engine not in get_args(EngineChoice):
        raise InputError(f"engine: expected one of {get_args(EngineChoice)}, got {engine!r:.40}")

    variations = {key: to_builtin(list(values)) for key, values in vary.items()}
    plan = plan_sweep(scenario, variations, int(seeds), to_builtin(folds), to_builtin(overrides))
    cluster = ClusterConfig(scheduler) if scheduler else None
    result = execute_sweep(plan, measure=measure, jobs=jobs, cluster=cluster, engine=engine)
    if isinstance(result.failure, KeyboardInterrupt):
        raise Interrupted(result)
    if isinstance(result.failure, WorkerError):
        result.failure.sweep = result
    if result.failure:
        raise result.failure
    return result


def _check_mapping(name: str, value: Mapping[str, Any] | None, example: str) -> dict[str, Any]:
    """Return `value`, the argument `name`, as a dict. It must be None or have only string keys."""
    check_type(name, value, Mapping | None, f"a dict such as {example}")
    for key in value or {}:
        check_type(name, key, str, f"a dotted key as in {example}")
    return dict(value or {})
