"""Selects the `Source` class that validates a [data] table."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import get_args

from neurosim.data.table_choices import TaskKind
from neurosim.errors import check_choice
from neurosim.sources.inline import InlineSource
from neurosim.sources.source import Source
lazy from neurosim.sources.tabular.source import TableSource
lazy from neurosim.sources.tasks import TASKS

TABULAR_TASKS = get_args(TaskKind)


def get_source_class(table: object) -> type[Source]:
    if not isinstance(table, Mapping) or not ("task" in table or "file" in table):
        return InlineSource
    if "task" not in table or (task := str(table["task"])) in TABULAR_TASKS:
        return TableSource
    check_choice("data.task", task, [*TASKS, *TABULAR_TASKS])
    source_class: type[Source] = resolve_name(f"neurosim.sources.tasks.{TASKS[task]}")
    return source_class
