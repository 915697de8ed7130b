"""The limits on the size of a table after decompression."""

from typing import NamedTuple

from neurosim.errors import InputError


class TableLimits(NamedTuple):
    bytes: int = 10**9
    lines: int = 5_000_000
    columns: int = 100_000
    cells: int = 100_000_000
    characters_per_line: int = 10_000_000
    workbook_memory_bytes: int = 10**9

    def check_counts(self, **counts: int) -> None:
        for unit, count in counts.items():
            if count > (limit := getattr(self, unit)):
                raise InputError(
                    f"the table exceeds the limit of {limit:,} {unit.replace('_', ' ')};"
                    " use a subset"
                )

    def check_shape(self, row_count: int, column_count: int) -> None:
        self.check_counts(columns=column_count, cells=row_count * column_count)


DEFAULT_LIMITS = TableLimits()
