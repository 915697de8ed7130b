"""An assignment's parts. Each submission's process imports this module, so it imports little."""

import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import module_from_spec
from numbers import Real
from pathlib import Path
from typing import Any

from neurosim.errors import InputError, check_integer, check_type
lazy from neurosim.oracle.assignments.api import check_student
lazy from neurosim.oracle.assignments.report import AssignmentReport

type PartBinding = Callable[[Any, Any], Iterable[tuple[str, Any]]]

MAX_POINTS = 10**6
MODULE_NAME = "neurosim_assignment"


@dataclass(frozen=True)
class AssignmentPart:
    operation: str
    binding: PartBinding
    points: float
    options: dict[str, Any]  # the keywords of `check`


class Assignment:
    """A set of named parts. `memory_limit` caps a submission's allocations in MB, on Linux."""

    def __init__(self, *, memory_limit: int = 2048) -> None:
        check_integer("memory_limit", memory_limit, 128)
        self.parts: dict[str, AssignmentPart] = {}
        self.memory_limit = memory_limit

    def part[Function: PartBinding](
        self, operation: str, points: float = 1, *, name: str | None = None, **options: Any
    ) -> Callable[[Function], Function]:
        """Return a decorator that adds a binding of `(student, case)` as a part.

        `name` defaults to `operation`, or to the binding's name if a part has that name.
        `options` are the keywords of `check`.
        """
        check_type("operation", operation, str, 'a name, as in @assignment.part("affine")')
        check_type("name", name, str | None, "a string")
        is_number = isinstance(points, Real)
        if not (is_number and 0 <= points <= MAX_POINTS):
            raise InputError(
                f"points: expected a number from 0 to {MAX_POINTS:,}, got {points!r:.40}"
            )

        def add_part(binding: Function) -> Function:
            check_type("binding", binding, Callable, "a function of (student, case)")
            default = operation if operation not in self.parts else getattr(binding, "__name__", "")
            if (key := name or default or operation) in self.parts:
                raise InputError(f"name: duplicate part {key!r}; specify a unique name")
            self.parts[key] = AssignmentPart(operation, binding, float(points), options)
            return binding

        return add_part

    def check(self, student: object, *, feedback: str = "full", **options: Any) -> AssignmentReport:
        """Check `student`, a module or any object with its attributes, in this process."""
        return check_student(self, student, feedback, options)


def execute_assignment(source: bytes, path: Path) -> Assignment:
    """Run the `source` of the file `path`, and return the one `Assignment` that it defines."""
    spec = ModuleSpec(MODULE_NAME, SourceFileLoader(MODULE_NAME, str(path)))
    module = sys.modules[MODULE_NAME] = module_from_spec(spec)
    module.__file__ = str(path)
    loaded_names, directory = set(sys.modules), str(path.parent)
    sys.path.append(directory)
    try:
        exec(compile(source, path, "exec"), vars(module))
    finally:  # a submission must not import the instructor's module instead of its own
        sys.path.remove(directory)
        for name in sys.modules.keys() - loaded_names:
            if getattr(sys.modules[name], "__file__", None) == f"{directory}/{name}.py":
                del sys.modules[name]
    assignments = {each for each in vars(module).values() if isinstance(each, Assignment)}
    if len(assignments) != 1:
        raise InputError(
            f"expected one neurosim.Assignment at the top level, found {len(assignments)}"
        )
    return assignments.pop()
