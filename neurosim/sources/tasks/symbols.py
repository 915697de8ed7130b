"""One-hot encoding of symbols, and next-symbol prediction on strings."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from neurosim.data.samples import Samples, mark_sequence_starts
from neurosim.errors import InputError, locate_errors
from neurosim.files import read_text
from neurosim.sources.source import PredictionInput, PredictionTable, SourceContext
from neurosim.sources.tasks.task import encode_bits
from neurosim.training.scoring import Prediction

MAX_FILE_BYTES = 10_000_000
MAX_CELLS = 500_000_000  # in a one-hot matrix, at one byte each


def encode_one_hot(text: Sequence[str], symbols: Sequence[str]) -> NDArray[np.uint8]:
    """Return a row for each symbol of `text`, with a 1 at the symbol's index in `symbols`."""
    indices = {symbol: index for index, symbol in enumerate(symbols)}
    if unknown_text := " ".join(sorted(set(text) - set(indices))):
        raise InputError(
            f"unknown symbols {unknown_text:.60}; expected only {' '.join(symbols):.200}"
        )
    check_matrix_size(len(text), len(symbols))
    rows = np.zeros((len(text), len(symbols)), dtype=np.uint8)
    rows[np.arange(len(text)), np.fromiter(map(indices.__getitem__, text), np.intp)] = 1
    return rows


def check_matrix_size(row_count: int, column_count: int) -> None:
    if row_count * column_count > MAX_CELLS:
        raise InputError(
            f"{row_count:,} rows of {column_count:,} units exceed the limit of {MAX_CELLS:,} cells;"
            " use a subset of the file"
        )


def build_next_symbol_samples(
    strings: Sequence[Sequence[str]], symbols: Sequence[str], context: SourceContext
) -> Samples:
    """Return a sequence for each string, in which each symbol's target is its successor."""
    inputs = encode_one_hot([symbol for string in strings for symbol in string[:-1]], symbols)
    targets = encode_one_hot([symbol for string in strings for symbol in string[1:]], symbols)
    starts = mark_sequence_starts([len(string) - 1 for string in strings])
    return Samples(inputs, encode_bits(targets, context), starts)


def read_strings(path: Path, split_words: bool, min_length: int = 2) -> list[Sequence[str]]:
    """Return each non-blank line, stripped, as its characters or its words."""
    strings: list[Sequence[str]] = []
    for line_number, line in enumerate(read_text(path, MAX_FILE_BYTES).splitlines(), 1):
        string = line.split() if split_words else line.strip()
        if len(string) >= min_length:
            strings.append(string)
        elif string:
            raise InputError(
                f"{path}: line {line_number} has one symbol, expected at least {min_length};"
                " write each sequence on one line"
            )
    if not strings:
        raise InputError(f"{path}: is empty; write a sequence on each line, such as 'abba'")
    return strings


def read_prefixes(path: Path, symbols: Sequence[str], split_words: bool = False) -> PredictionInput:
    """Read the input of `predict`: on each line, a string whose next symbol is predicted."""
    prefixes = read_strings(path, split_words, min_length=1)
    lengths = [len(prefix) for prefix in prefixes]
    with locate_errors(path):
        inputs = encode_one_hot([symbol for prefix in prefixes for symbol in prefix], symbols)

    def format_prediction(prediction: Prediction) -> PredictionTable:
        separator, last_rows = " " if split_words else "", np.cumsum(lengths) - 1
        successors = prediction.ranking_values[last_rows].argmax(axis=1)
        results = zip(prefixes, successors, prediction.outputs[last_rows].tolist(), strict=True)
        rows = [[separator.join(prefix), symbols[index], *row] for prefix, index, row in results]
        return PredictionTable(["string", "next", *symbols], rows)

    samples = Samples(inputs, starts=mark_sequence_starts(lengths))
    return PredictionInput(samples, format_prediction=format_prediction)
