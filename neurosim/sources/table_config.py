"""The options for reading a table: keys of [data], also used by `predict`."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from neurosim.config import ConfigModel
from neurosim.data.table_choices import MissingPolicy, TableFormat
from neurosim.errors import key_formatter
lazy from neurosim.data.table import Table
lazy from neurosim.data.table.reader import read_frame, read_table


class TableConfig(ConfigModel):
    format: TableFormat | None = None
    sheet: str | int | None = None
    header: bool | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8"
    missing: MissingPolicy | None = None

    def load_table(self, path: Path, names: Sequence[str] = (), hints: Sequence[str] = ()) -> Table:
        """Return `read_table(path)` with `names` and `hints`, cached until the file changes."""
        status = path.stat() if path.is_file() else None
        version = status and (status.st_ino, status.st_size, status.st_ctime_ns)
        options = {key: getattr(self, key) for key in TableConfig.model_fields if key != "missing"}
        cache_key = version, key_formatter.get()  # the table's notes depend on the formatter
        return _read_table_cached(
            path, cache_key, names=tuple(names), hints=tuple(hints), **options
        )


class FrameConfig(TableConfig):
    """Substitutes a data frame for the file that a source loads."""

    frame: Any

    def load_table(self, path: Path, names: Sequence[str] = (), hints: Sequence[str] = ()) -> Table:
        return read_frame(self.frame, self.decimal)


@lru_cache(maxsize=2)
def _read_table_cached(path: Path, cache_key: object, **options: Any) -> Table:
    return read_table(path, **options)
