"""The paths of data files."""

from importlib.resources import files
from pathlib import Path

from neurosim.errors import InputError

BUNDLED_DIRECTORY = Path(str(files("neurosim.scenarios")))


def resolve_data_path(file: str, directory: Path) -> Path:
    """Resolve `file` relative to `directory`; `bundled:NAME` is a data file of the package."""
    if "\0" in file:
        raise InputError(f"the path {file!r} contains a NUL character; remove it")
    name = file.removeprefix("bundled:")
    return directory / file if name == file else BUNDLED_DIRECTORY / "data" / name
