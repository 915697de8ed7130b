"""Excel and OpenDocument workbooks, converted to lines of CSV.

calamine allocates the whole rectangle that a sheet's cells span, and aborts the process if the
allocation fails. A 5 kB file can require 3 GB, so calamine runs in a memory-limited subprocess.
"""

import io
import os
import pickle
import subprocess
import sys
lazy import resource

lazy from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from neurosim.data.table.cells import (
    find_valid_marks,
    format_cell,
    infer_decimal_mark,
    join_cells,
    normalize_label,
)
from neurosim.data.table.layout import TableLayout
from neurosim.data.table.limits import TableLimits
from neurosim.errors import InputError, format_key, suggest_alternative

WORKER_CODE = f"from {__name__} import run_worker; run_worker()"
INTERPRETER_BYTES = 400 * 10**6  # the address space of Python and NumPy


def read_workbook(
    content: bytes, sheet: str | int | None, decimal: str | None, limits: TableLimits
) -> TableLayout:
    """Return the layout of `sheet` (a name or number), by default of the largest visible sheet."""
    # The worker has no `key_formatter`, so the keys for its messages are formatted here.
    keys = {"sheet": format_key("data.sheet"), "decimal": format_key("data.decimal", ".")}
    worker = subprocess.run(
        [sys.executable, "-P", "-c", WORKER_CODE],
        input=pickle.dumps((content, sheet, decimal, limits, keys)),
        capture_output=True,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"},
        check=False,
    )
    if worker.returncode:
        raise InputError(_describe_worker_failure(worker, limits))
    result: TableLayout | InputError = pickle.loads(worker.stdout)
    if isinstance(result, InputError):
        raise result
    return result


def _describe_worker_failure(
    worker: subprocess.CompletedProcess[bytes], limits: TableLimits
) -> str:
    stderr = worker.stderr.decode(errors="replace").strip()
    if any(text in stderr for text in ("memory allocation", "MemoryError", "Cell limit")):
        return (
            f"the workbook exceeds the limit of {limits.workbook_memory_bytes:,} bytes of"
            " memory; delete any cells outside the table, or save the sheet as CSV"
        )
    last_line = stderr.rpartition("\n")[2]
    reason = last_line.rpartition("Error: ")[2] or f"exit status {worker.returncode}"
    return (
        f"cannot be read as a workbook ({reason}): it is corrupt, or exceeds the cell limit;"
        " save it as CSV"
    )


def run_worker() -> None:
    """Read the arguments of `_convert_sheet` from stdin; write its result or error to stdout."""
    content, sheet, decimal, limits, keys = pickle.load(sys.stdin.buffer)
    if sys.platform == "linux":  # other systems do not enforce the limit
        max_bytes = limits.workbook_memory_bytes + INTERPRETER_BYTES
        if not 0 <= resource.getrlimit(resource.RLIMIT_AS)[0] <= max_bytes:
            resource.setrlimit(resource.RLIMIT_AS, (max_bytes, max_bytes))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    try:
        pickle.dump(_convert_sheet(content, sheet, decimal, limits, keys), sys.stdout.buffer)
    except InputError as error:
        pickle.dump(error, sys.stdout.buffer)


def _convert_sheet(
    content: bytes,
    selector: str | int | None,
    decimal: str | None,
    limits: TableLimits,
    keys: dict[str, str],
) -> TableLayout:
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
    sheets = [
        workbook.get_sheet_by_name(name, load_merged_cells=False)
        for name in _select_sheet_names(workbook, selector)
    ]
    if not (sheets := [each for each in sheets if each.height]):
        raise InputError("the sheet is empty; expected a row for each sample")
    sheet = max(sheets, key=lambda each: each.height * each.width)
    limits.check_shape(sheet.height, sheet.width)
    decimal = decimal or _infer_text_decimal_mark(sheet, keys["decimal"])
    lines = [join_cells([format_cell(cell, decimal) for cell in row]) for row in sheet.iter_rows()]
    layout = TableLayout.from_lines(lines)
    layout.decimal = decimal
    if other_names := ", ".join(repr(each.name) for each in sheets if each is not sheet):
        layout.sheet = sheet.name
        layout.notes.append(
            f"read the largest sheet, {sheet.name!r}; {keys['sheet']} selects {other_names}"
        )
    return layout


def _select_sheet_names(workbook: CalamineWorkbook, key: str | int | None) -> list[str]:
    if key is None:
        return [
            each.name
            for each in workbook.sheets_metadata
            if each.typ == SheetTypeEnum.WorkSheet and each.visible == SheetVisibleEnum.Visible
        ]
    names = workbook.sheet_names
    by_name = [name for name in names if normalize_label(name) == normalize_label(str(key))]
    by_number = [name for number, name in enumerate(names, 1) if str(number) == str(key)]
    if not (matches := by_name + by_number if isinstance(key, str) else by_number):
        raise InputError(f"there is no sheet {key!r}; {suggest_alternative(str(key), names)}")
    return matches[:1]


def _infer_text_decimal_mark(sheet: CalamineSheet, formatted_key: str) -> str:
    """Return the decimal mark of the numbers that are stored as text."""
    texts = (cell for row in sheet.iter_rows() for cell in row if isinstance(cell, str))
    numbers = [text for text in texts if ("," in text or "." in text) and find_valid_marks(text)]
    if mark := infer_decimal_mark(numbers, ","):
        return mark
    example = next(text for text in numbers if "," in text)
    raise InputError(
        f"the text {example!r} depends on the decimal mark; give {formatted_key} or ','"
    )
