"""Calls a binding on one case. Submission processes import this module; it requires only NumPy."""

import math
import traceback
from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

Case = SimpleNamespace
type Binding = Callable[[Case], Iterable[tuple[str, Any]]]

MAX_YIELDS = 32
MAX_RESULT_SIZE = 100_000  # elements in one result; exceeds the size of every reference
MAX_RESULT_DEPTH = 32  # of nested lists; bounded by the recursion limit of the JSON parser
MAX_MESSAGE_LENGTH = 300
MAX_FRAMES = 3
PACKAGE_DIRECTORY = f"{Path(__file__).parents[2]}/"


class StepTimeoutError(BaseException):
    """Raised in the user's code by a timer. `except Exception` does not catch it."""


@dataclass
class BindingReply:
    """The results that a binding yielded on one case, as plain data, and its error, if any."""

    results: list[tuple[str, Any]] = field(default_factory=list)  # nested lists of numbers
    changed_fields: dict[str, str] = field(default_factory=dict)  # maps to the next result
    error: str = ""
    frames: list[str] = field(default_factory=list)  # the innermost frames of the traceback
    timed_out: bool = False
    is_fatal: bool = False  # whether the process must be restarted

    def record_error(self, error: BaseException) -> None:
        self.timed_out = isinstance(error, StepTimeoutError)
        self.is_fatal = isinstance(error, StepTimeoutError | MemoryError)
        traceback.clear_frames(error.__traceback__)  # releases the frames' local variables
        summary = traceback.TracebackException.from_exception(error)
        message = f"{type(error).__name__}: {summary}".removesuffix(": ")[:MAX_MESSAGE_LENGTH]
        self.error = str(error) if self.timed_out else f"it raised {message}"
        self.frames = [
            f"{Path(frame.filename).name}, line {frame.lineno}, in {frame.name}: {frame.line:.200}"
            for frame in summary.stack
            if not frame.filename.startswith(PACKAGE_DIRECTORY)
            and "site-packages" not in frame.filename
        ][-MAX_FRAMES:]


def call_binding(binding: Binding, case: Case) -> BindingReply:
    reply = BindingReply()
    for _ in record_results(binding, case, reply):
        pass
    return reply


def record_results(
    binding: Binding, case: Case, reply: BindingReply, max_yields: int = MAX_YIELDS
) -> Iterator[None]:
    """Run `binding` on a copy of `case`, and yield after each result that is added to `reply`."""
    case_copy = deepcopy(case)
    arrays = {key: x for key, x in vars(case_copy).items() if isinstance(x, np.ndarray)}
    try:
        with np.errstate(all="ignore"):
            pairs = binding(case_copy)
            if not isinstance(pairs, Iterable):
                raise TypeError(f"the binding must yield (name, value); it returned {pairs!r:.40}")
            for pair in islice(pairs, max_yields):
                if not (isinstance(pair, tuple | list) and len(pair) == 2 and type(pair[0]) is str):
                    raise TypeError(f"the binding must yield (name, value), got {pair!r:.40}")
                reply.results.append((pair[0], _copy_as_lists(pair[1])))
                changes = [k for k, x in arrays.items() if not np.array_equal(x, getattr(case, k))]
                for key in changes:
                    reply.changed_fields[key] = pair[0]
                    del arrays[key]
                yield
    except (Exception, SystemExit, StepTimeoutError) as error:
        reply.record_error(error)


def _copy_as_lists(value: Any, depth: int = 0) -> Any:
    """Return the array, tensor or sequence `value` as nested lists of floats; None if invalid."""
    if type(value) is float:
        return value
    if isinstance(value, list | tuple):
        if len(value) > MAX_RESULT_SIZE or depth >= MAX_RESULT_DEPTH:
            return None
        return [_copy_as_lists(item, depth + 1) for item in value]
    if not hasattr(value, "tolist"):
        if hasattr(value, "numpy"):
            value = value.numpy()
        elif hasattr(value, "__array__"):
            value = np.asarray(value)
    if hasattr(value, "tolist"):
        if math.prod(getattr(value, "shape", ())) > MAX_RESULT_SIZE:
            return None
        is_numeric = isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biuf"
        return value.astype(float).tolist() if is_numeric else _copy_as_lists(value.tolist(), depth)
    return float(value) if hasattr(value, "__float__") else None
