"""The flags for reading a table and for the roles of its columns."""

from dataclasses import asdict, dataclass, fields
from typing import Annotated, Any

from cyclopts import Parameter

from neurosim.data.table_choices import MissingPolicy, TableFormat, TaskKind


@dataclass(frozen=True)
class _OptionGroup:
    def get_specified(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if value is not None}


@Parameter(name="*", group="Reading the table")
@dataclass(frozen=True)
class TableOptions(_OptionGroup):
    """Options for parsing a table. Each field sets the [data] key with the same name.

    Parameters
    ----------
    format
        By default it is detected from the extension or the content.
    sheet
        The sheet of a workbook, by name or by number from 1. By default the largest.
    header
        Whether the first row names the columns.
    separator
        One of , ; | tab space.
    decimal
        The decimal mark: a point or a comma.
    encoding
        The text encoding, if it is not UTF-8.
    missing
        The policy for a row with a missing input. By default the input is imputed.
    """

    format: TableFormat | None = None
    sheet: str | None = None
    header: Annotated[bool | None, Parameter(negative="--no-header")] = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    missing: MissingPolicy | None = None


@Parameter(name="*", group="Columns")
@dataclass(frozen=True)
class ColumnOptions(_OptionGroup):
    """Options for column roles. Each field sets the [data] key with the same name.

    Parameters
    ----------
    target
        The columns to predict, by name or by number from 1. By default the one called label,
        class or target, or else the last.
    ignore
        Columns to exclude, as in id,3.
    keep
        Columns to use as inputs that would be excluded, such as row IDs and free text.
    categorical
        Columns whose numbers are labels.
    task
        By default it is inferred from the target.
    """

    target: list[str] | None = None
    ignore: list[str] | None = None
    keep: list[str] | None = None
    categorical: list[str] | None = None
    task: TaskKind | None = None


DEFAULT_TABLE_OPTIONS, DEFAULT_COLUMN_OPTIONS = TableOptions(), ColumnOptions()
TABLE_FLAGS, COLUMN_FLAGS = (
    {f"data.{field.name}": f"--{field.name}" for field in fields(group)}
    for group in (TableOptions, ColumnOptions)
)


def to_data_overrides(*groups: _OptionGroup) -> dict[str, Any]:
    return {
        f"data.{key}": value for group in groups for key, value in group.get_specified().items()
    }
