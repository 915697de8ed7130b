"""The values of the keys `format`, `missing` and `task`, importable without the table reader."""

from typing import Literal

TableFormat = Literal["csv", "excel", "ods", "arff", "libsvm", "fann", "r"]
MissingPolicy = Literal["drop", "mean", "error"]
TaskKind = Literal["classification", "regression", "autoassociation"]
