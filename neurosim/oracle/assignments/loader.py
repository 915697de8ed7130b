"""Converts a submission to a module and the sources to execute: a file or notebook cells."""

import importlib
import json
import linecache
import re
import sys
import textwrap
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, NamedTuple, Self

MAGIC_LINE = re.compile(r"(\s*)(?:(?:[\w, ]+=\s*)?[%!].*|pip install .*|\?.*|[\w.]+\?\??\s*)")
PYTHON_CELL_MAGICS = ("%%time", "%%capture", "%%prun")  # their bodies define names


class SubmissionSource(NamedTuple):
    name: str
    code: str | bytes  # the text of a cell, or the content of a file

    @property
    def is_cell(self) -> bool:
        return isinstance(self.code, str)

    def compile_code(self) -> CodeType:
        """Compile `code`. In a cell, a syntax error that matches MAGIC_LINE becomes `pass`."""
        if isinstance(self.code, bytes):
            return compile(self.code, self.name, "exec")
        lines = textwrap.dedent(re.sub("\r\n?", "\n", self.code)).split("\n")
        linecache.cache[self.name] = (0, None, [f"{line}\n" for line in lines], self.name)
        while True:
            try:
                return compile("\n".join(lines), self.name, "exec")
            except SyntaxError as error:
                index = min(error.lineno or 1, len(lines)) - 1
                if not (magic := MAGIC_LINE.fullmatch(lines[index])):
                    raise
                while lines[index].endswith("\\") and index + 1 < len(lines):
                    lines[index] = lines.pop(index + 1)
                lines[index] = f"{magic[1]}pass"


class NullShell:
    """A stub for the IPython shell. Every attribute access and call is a no-op."""

    def __getattr__(self, name: str) -> Self:
        return self

    def __call__(self, *arguments: object, **keywords: object) -> Self:
        return self


def open_submission(path: Path) -> tuple[ModuleType, list[SubmissionSource]]:
    """Return the empty module `student`, and the sources that define its content."""
    while len(entries := _list_entries(path)) == 1 and entries[0].is_dir():
        path = entries[0]  # an archive's top directory
    is_available = path.stem.isidentifier() and not (
        path.stem in sys.modules or find_spec(path.stem)
    )
    module = ModuleType(path.stem if is_available else "student")
    sys.modules[module.__name__] = module
    sys.path.append(str(path.parent))  # last, so that another submission shadows no module
    files = [path]
    if path.is_dir():
        sys.path.insert(0, str(path))
        module.__path__, module.__package__ = [str(path)], module.__name__
        module.__dict__["__getattr__"] = partial(_import_attribute, module, entries)
        files = _select_executed_files(path, entries)
    elif path.suffix.lower() not in (".py", ".ipynb"):
        raise ImportError(f"{path.name} is not a .py file, a notebook or a directory")
    module.__file__ = str(files[0] if files else path)
    # A script that was exported from a notebook has calls of `get_ipython` for its magics.
    vars(module).update(display=print, get_ipython=NullShell)
    return module, [source for file in files for source in _read_sources(file)]


def _select_executed_files(directory: Path, entries: list[Path]) -> list[Path]:
    """Return the `entries` to execute at load: `__init__.py`, else notebooks, else a sole file."""
    if not entries:
        raise ImportError(f"{directory.name} has no .py file and no notebook")
    initializers = [entry for entry in entries if entry.name == "__init__.py"]
    notebooks = [entry for entry in entries if entry.suffix.lower() == ".ipynb"]
    return initializers or notebooks or (entries if len(entries) == 1 else [])


def _list_entries(directory: Path) -> list[Path]:
    """Return the Python files and notebooks in `directory`, and the directories that have any."""
    return [
        entry
        for entry in (sorted(directory.iterdir()) if directory.is_dir() else ())
        if not entry.name.startswith((".", "__MACOSX"))
        if entry.suffix.lower() in (".py", ".ipynb")
        or (not entry.is_symlink() and _list_entries(entry))
    ]


def _read_sources(file: Path) -> list[SubmissionSource]:
    if file.suffix.lower() == ".py":
        return [SubmissionSource(str(file), file.read_bytes())]
    try:
        cells = json.loads(file.read_bytes())["cells"]
        texts = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise ImportError(f"{file.name} is not a valid nbformat 4 notebook: {error}") from None
    return [
        SubmissionSource(f"{file.name}, cell {number}", text)
        for number, text in enumerate(texts, 1)
        if not text.lstrip().startswith("%%") or text.split()[0] in PYTHON_CELL_MAGICS
    ]


def _import_attribute(package: ModuleType, entries: list[Path], name: str) -> Any:
    """Return the submodule `name`, or else `name` from the one file that defines it."""
    if any(entry.stem == name and entry.suffix.lower() != ".ipynb" for entry in entries):
        return importlib.import_module(f"{package.__name__}.{name}")
    files = [
        entry for entry in entries if entry.suffix.lower() == ".py" and entry.stem != "__init__"
    ]
    stems = [file.stem for file in files if _defines_name(file, name)]
    if len(stems) == 1:
        return getattr(importlib.import_module(f"{package.__name__}.{stems[0]}"), name)
    if stems:
        raise ImportError(f"{name} is defined in {' and '.join(stems)}; submit only one of them")
    raise AttributeError(f"module {package.__name__!r} has no attribute {name!r}")


def _defines_name(file: Path, name: str) -> bool:
    pattern = rf"^(?:\ufeff)?(?:(?:def|class) +{name}\b|{name} *=)"
    return bool(re.search(pattern, file.read_text("utf-8", "replace"), re.MULTILINE))
