"""`neurosim.mark`, and `SheetMarker`, which the `mark` command also uses."""

from dataclasses import dataclass
from pathlib import Path

from neurosim.errors import (
    InputError,
    check_choice,
    check_integer,
    check_type,
    format_key,
    locate_errors,
)
from neurosim.files import read_text
from neurosim.scenario.scenario import Scenario, load
from neurosim.scenario.seek import create_run_at
from neurosim.teaching.marking.marker import mark_sheet
from neurosim.teaching.marking.result import MarkingResult
from neurosim.teaching.marking.solution.calculation import check_markable
from neurosim.teaching.marking.solution.requirements import (
    get_exercise_config,
    resolve_selectors,
)
from neurosim.tracing.notation import NOTATIONS
from neurosim.training.run import Run

MAX_SHEET_BYTES = 10**6


@dataclass(frozen=True)
class MarkingOptions:
    after: int = 0
    complete: bool | None = None
    notation: str | None = None


class SheetMarker:
    def __init__(self, scenario: Scenario, options: MarkingOptions, run: Run | None = None) -> None:
        """Raise InputError if `scenario` cannot be marked. `run` is at update `options.after`."""
        if options.after and not scenario.is_training:
            raise InputError(
                f"{format_key('after')}: expected 0, since {scenario.name} does not train,"
                f" got {options.after}; set training.rate"
            )
        self.run = run or create_run_at(scenario, options.after)[0]
        self.options, self.exercise = options, get_exercise_config(scenario)
        check_markable(self.run, 1)
        resolve_selectors(self.run, self.exercise.ask if self.exercise else ())  # validates `ask`

    def mark_text(self, text: str) -> MarkingResult:
        notation = NOTATIONS[self.options.notation] if self.options.notation else None
        return mark_sheet(self.run, text, notation, self.options.complete, self.exercise)

    def mark_file(self, path: Path) -> MarkingResult:
        text = read_text(path, MAX_SHEET_BYTES)
        with locate_errors(path):
            return self.mark_text(text)


def mark(
    scenario: Scenario | str | Path,
    sheet: str | Path,
    *,
    after: int = 0,
    complete: bool | None = None,
    notation: str | None = None,
) -> MarkingResult:
    """Return the marks of `sheet` for `scenario`. The keywords are the flags of `neurosim mark`.

    `sheet` is a path, or the sheet's text if it is a string with an equals sign or a line break.
    """
    check_type("sheet", sheet, str | Path, "a sheet's text or its path")
    check_integer("after", after)
    check_type("complete", complete, bool | None, "True, False or None")
    if notation is not None:
        check_choice("notation", notation, NOTATIONS)
    if not isinstance(scenario, Scenario):
        scenario = load(scenario)
    marker = SheetMarker(scenario, MarkingOptions(after, complete, notation))
    if isinstance(sheet, str) and ("=" in sheet or "\n" in sheet):
        return marker.mark_text(sheet)
    return marker.mark_file(Path(sheet))
