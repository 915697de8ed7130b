"""An assignment with the cases of its parts, loaded once for any number of submissions."""

import inspect
import textwrap
import traceback
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from os import PathLike
from pathlib import Path
from types import ModuleType
from typing import Any

from neurosim.errors import (
    InputError,
    check_type,
    format_key,
    locate_errors,
    suggest_alternative,
    suppress_flags,
)
from neurosim.files import read_bytes
from neurosim.oracle.assignments.definition import Assignment, execute_assignment
from neurosim.oracle.operations.binding import Case
from neurosim.oracle.operations.suite import CaseSuite, get_suite, to_id_list
from neurosim.oracle.options import CheckOptions

BUNDLED_FILES = {
    path.name.removesuffix(".py.txt"): path
    for path in sorted(Path(__file__).with_name("bundled").glob("*.py.txt"))
}
MAX_FILE_BYTES = 10_000_000
TIME_LIMIT_SECONDS, TIME_LIMIT_TIMEOUTS = 60, 6  # default: max(60 s, 6 × timeout)


@dataclass(frozen=True)
class AssignmentPlan:
    assignment: Assignment
    suites: dict[str, CaseSuite]  # by part
    timeout: float  # for a file or a cell
    time_limit: float
    path: Path = Path()  # the assignment's source file, if any
    source: bytes = b""

    def collect_cases(self) -> dict[tuple[str, int], Case]:
        """Return every case, by its part's name and its index."""
        return {
            (name, index): case
            for name, suite in self.suites.items()
            for index, case in enumerate(suite.cases)
        }


def build_plan(assignment: Assignment, options: Mapping[str, Any]) -> AssignmentPlan:
    """Generate the cases of each part. `options` apply to every part."""
    limits = CheckOptions.from_keywords(
        timeout=options.get("timeout"), time_limit=options.get("time_limit")
    )
    if not sum(part.points for part in assignment.parts.values()):
        raise InputError("assignment: the parts total 0 points; add one with @assignment.part")
    suites = {}
    for name, part in assignment.parts.items():
        part_options = _merge_options(options, part.options)
        part_keys = [key for key, x in part.options.items() if x is part_options[key]]
        with locate_errors(f"part {name}"), suppress_flags(part_keys):
            suites[name] = get_suite(part.operation, part_options)
    time_limit = limits.time_limit or max(TIME_LIMIT_SECONDS, TIME_LIMIT_TIMEOUTS * limits.timeout)
    return AssignmentPlan(assignment, suites, limits.timeout, time_limit)


def _merge_options(
    common_options: Mapping[str, Any], part_options: Mapping[str, Any]
) -> dict[str, Any]:
    """Return `common_options` updated with `part_options`. Lists of ids are concatenated."""
    options = {key: x for key, x in common_options.items() if x is not None} | dict(part_options)
    for key in ("allow", "require", "features"):
        if common_options.get(key) and key in part_options:
            options[key] = [*to_id_list(common_options[key]), *to_id_list(part_options[key])]
    return options


def locate_assignment(name: str | PathLike[str]) -> Path:
    """Return the path of a bundled assignment or of a file. An existing file takes precedence."""
    check_type("assignment", name, str | PathLike, "a file, or the name of a bundled assignment")
    if Path(name).is_file():
        return Path(name).absolute()
    if str(name) not in BUNDLED_FILES:
        hint = suggest_alternative(str(name), BUNDLED_FILES)
        key = format_key("assignment")
        raise InputError(f"{key}: {str(name)!r} is neither a file nor bundled; {hint}")
    return BUNDLED_FILES[str(name)]


def load_plan(name: str | PathLike[str], options: Mapping[str, Any]) -> AssignmentPlan:
    path = locate_assignment(name)
    source = read_bytes(path, MAX_FILE_BYTES)
    with locate_errors(name):
        plan = build_plan(_load_assignment(source, path), options)
    return replace(plan, path=path, source=source)


@lru_cache(maxsize=4)
def _load_assignment(source: bytes, path: Path) -> Assignment:
    try:
        return execute_assignment(source, path)
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        frames = [x for x in traceback.extract_tb(error.__traceback__) if x.filename == str(path)]
        location = f"line {frames[-1].lineno}: " if frames else ""
        raise InputError(f"{location}{type(error).__name__}: {error}") from None


@lru_cache(maxsize=128)
def format_call_code(binding: Any) -> str:
    """Return code that runs `binding` on `case` at the end of a submission, and prints each result.

    The code is empty if `binding` references a global or nonlocal that is not a module.
    """
    with suppress(OSError, TypeError, ValueError):
        variables = inspect.getclosurevars(binding)
        references = {**variables.globals, **variables.nonlocals}
        if all(isinstance(value, ModuleType) for value in references.values()):
            source = textwrap.dedent(inspect.getsource(binding))
            imports = [
                f"import {x.__name__} as {name}\n" for name, x in references.items() if name != "np"
            ]
            return (
                f"{''.join(imports)}\n{source[source.index(f'def {binding.__name__}(') :]}\n"
                f"for name, value in {binding.__name__}(SimpleNamespace(**globals()), case):\n"
                "    print(name, value)"
            )
    return ""
