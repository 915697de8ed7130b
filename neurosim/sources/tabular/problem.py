"""The learning problem of a table: the values of its inputs and targets, before encoding."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from neurosim.data.samples import Floats, Indices, Mask
from neurosim.data.table import Table
from neurosim.data.table.cells import normalize_label
from neurosim.data.table_choices import TaskKind
from neurosim.errors import format_key
from neurosim.formatting import format_count


class TableVariable(NamedTuple):
    """The values of an input or target column in the usable rows."""

    name: str
    values: Floats  # numeric values, or indices into `labels`; NaN where missing
    labels: list[str]

    @property
    def width(self) -> int:
        """The number of neurons that encode this variable."""
        return len(self.labels) or 1


def select_variable_rows(variables: Sequence[TableVariable], rows: Indices) -> list[Floats]:
    return [variable.values[rows] for variable in variables]


@dataclass(frozen=True, eq=False)
class TableProblem:
    table: Table
    task: TaskKind
    inputs: list[TableVariable]
    targets: list[TableVariable]  # none in autoassociation
    notes: list[str]
    task_reason: str = ""  # why the task was inferred; empty if it was specified

    def __len__(self) -> int:
        return len(self.inputs[0].values)

    @cached_property
    def is_one_hot(self) -> bool:
        """Whether there are several binary targets, of which exactly one is set in each row."""
        if len(self.targets) < 2 or any(len(target.labels) != 2 for target in self.targets):
            return False
        return bool((np.sum([target.values for target in self.targets], axis=0) == 1).all())

    @cached_property
    def strata(self) -> Indices:
        """The stratum of each row: its class, or 0 without classes."""
        if self.task != "classification":
            return np.zeros(len(self), dtype=np.int64)
        target = self.merge_one_hot_targets() if self.is_one_hot else self.targets[0]
        return target.values.astype(np.int64)

    def merge_one_hot_targets(self) -> TableVariable:
        """Return one-hot target columns as one variable, whose labels are their names."""
        indices = np.argmax([target.values for target in self.targets], axis=0).astype(float)
        labels = list(map(self._format_name, self.targets))
        return TableVariable(f"{len(labels):,} one-hot columns", indices, labels)

    def describe_task(self) -> str:
        if self.is_one_hot:
            name, _, labels = self.merge_one_hot_targets()
            return f"{self.task} of {name} into {len(labels):,} classes"
        if len(self.targets) == 1:
            (target,) = self.targets
            text = f"{self.task} of {self._format_name(target)}"
            text += f" into {len(target.labels):,} classes" if target.labels else ""
        else:
            text = f"{self.task} of {format_count(len(self.targets or self.inputs), 'column')}"
        if self.task_reason:
            text += f" ({self.task_reason}; {format_key('data.task')} overrides)"
        return text

    def order_inputs(self, neuron_names: Sequence[str]) -> TableProblem:
        """Return this problem with its inputs in the order of the neurons, if all names match.

        The neuron of a label is named COLUMN=LABEL.
        """
        names = dict.fromkeys(normalize_label(name.partition("=")[0]) for name in neuron_names)
        inputs_by_name = {normalize_label(variable.name): variable for variable in self.inputs}
        inputs = [inputs_by_name[name] for name in names if name in inputs_by_name]
        return replace(self, inputs=inputs) if len(inputs) == len(self.inputs) else self

    def append_rows(self, other_problem: TableProblem, mask: Mask) -> TableProblem:
        """Return this problem with the rows of `other_problem` that `mask` selects appended."""

        def concatenate_variables(
            variables: list[TableVariable], additions: list[TableVariable]
        ) -> list[TableVariable]:
            pairs = zip(variables, additions, strict=True)
            return [a._replace(values=np.r_[a.values, b.values[mask]]) for a, b in pairs]

        inputs = concatenate_variables(self.inputs, other_problem.inputs)
        targets = concatenate_variables(self.targets, other_problem.targets)
        return replace(self, inputs=inputs, targets=targets)

    def _format_name(self, variable: TableVariable) -> str:
        return variable.name if self.table.has_header else f"column {variable.name}"
