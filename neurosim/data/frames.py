"""Data frames of pandas and polars, detected by duck typing, without importing either library."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from neurosim.errors import ErrorCollector, InputError

DEFAULT_NEURON_NAME = r"[xhy]\d+"


def is_frame(value: object) -> bool:
    return hasattr(value, "to_numpy") and hasattr(type(value), "columns")


def renumber_default_names(neuron_names: list[str], column_names: Sequence[str]) -> list[str]:
    """Return `neuron_names` x1, x2, … as x0, x1, … if `column_names` are zero-based (sklearn)."""
    names = [f"x{index}" for index in range(len(neuron_names) + 1)]
    is_zero_based = set(names[:-1]) == set(names).intersection(column_names)
    return names[:-1] if is_zero_based and neuron_names == names[1:] else neuron_names


def match_frame_columns(
    frame: Any, neuron_names: list[str], trained_names: Mapping[str, str], parameter: str
) -> list[Any]:
    """Return a series of `frame` per neuron. `trained_names` maps neurons to training columns.

    Without `trained_names`, columns are matched by position if no column has a neuron's name, or
    if `neuron_names` are the default names.
    """
    series, column_names = list_series(frame), list(map(str, frame.columns))
    names = [trained_names.get(name, name) for name in neuron_names]
    is_trained = any(name in trained_names for name in neuron_names)
    if not is_trained:
        names = renumber_default_names(names, column_names)
    for normalize in (str, lambda name: name.strip().casefold()):
        keys = list(map(normalize, column_names))
        counts, series_by_key = Counter(keys), dict(zip(keys, series, strict=True))
        if not (invalid_names := [name for name in names if counts[normalize(name)] != 1]):
            return [series_by_key[normalize(name)] for name in names]
    has_default_names = all(re.fullmatch(DEFAULT_NEURON_NAME, name) for name in names)
    is_positional = not is_trained and (has_default_names or len(invalid_names) == len(names))
    if is_positional and len(series) == len(names):
        return series
    raise InputError(
        f"{parameter}: expected one column named {', '.join(invalid_names[:12])}, or"
        f" {'an array of ' * is_trained}{len(names)} columns in the order of the neurons; the"
        f" frame has {', '.join(column_names[:12])}"
    )


def name_frame_columns(
    values: Any, neuron_names: list[str], trained_names: Mapping[str, str]
) -> dict[str, str]:
    """Return each neuron's column name, or {} unless `values` is a frame with distinct names."""
    if not is_frame(values):
        return {}
    series = match_frame_columns(values, neuron_names, trained_names, "")
    names = [str(each.name) for each in series]
    is_distinct = len(set(names)) == len(neuron_names)
    return dict(zip(neuron_names, names, strict=True)) if is_distinct else {}


def select_frame_columns(
    values: Any, neuron_names: list[str], trained_names: Mapping[str, str], parameter: str
) -> Any:
    """Return the frame `values` as an array with a column per neuron; other types unchanged."""
    if not is_frame(values):
        return values
    series = match_frame_columns(values, neuron_names, trained_names, parameter)
    rows, errors = np.empty((len(values), len(series))), ErrorCollector()
    for index, column in enumerate(series):
        try:
            array = column.to_numpy()
            rows[:, index] = np.nan if array.dtype.kind in "mM" else array
        except TypeError, ValueError:
            rows[:, index] = np.nan
        if np.isnan(rows[:, index]).any():
            errors.append(f"{parameter}: column {column.name!r} has a missing or non-numeric value")
    errors.raise_if_any()
    return rows


def list_series(frame: Any) -> list[Any]:
    if hasattr(type(frame), "get_columns"):
        return list(frame.get_columns())
    return [series for _, series in frame.items()]
