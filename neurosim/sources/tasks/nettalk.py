"""NETtalk: predict the phoneme of the centre letter of a window that slides over each word."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from string import ascii_lowercase
from typing import Annotated, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field, field_validator

from neurosim.config import PositiveInt
from neurosim.core.network import Network
from neurosim.data.samples import Rows, Samples
from neurosim.errors import InputError, locate_errors, raise_if_errors
from neurosim.files import read_text
from neurosim.sources.paths import resolve_data_path
from neurosim.sources.source import Dataset, PredictionInput, PredictionTable, SourceContext
from neurosim.sources.table_config import TableConfig
from neurosim.sources.tasks.holdout import HoldoutTask, build_holdout_dataset, make_mismatch_error
from neurosim.sources.tasks.symbols import MAX_FILE_BYTES, check_matrix_size, encode_one_hot
from neurosim.sources.tasks.task import create_random_state, encode_bits
from neurosim.training.scoring import Prediction

PADDING = "_"  # fills the window before and after a word
ALPHABET = ascii_lowercase + PADDING
DEFAULT_WINDOW = 7
MAX_REPORTED_ERRORS = 5

ANNOTATION = re.compile(r"[<>0-9]+")  # the corpus's last two fields: stress and word class
HEADER_END = re.compile(r"\s*-{3,}\s*")
ENTRY_WITH_SILENT_LETTER = re.compile(r"^[A-Za-z]+[ \t]+\S*-", re.MULTILINE)


class LexiconEntry(NamedTuple):
    word: str
    phonemes: str  # one symbol for each letter, with `-` for a silent letter


class NettalkTask(HoldoutTask):
    file: str = Field(default="bundled:lexicon.txt", description="the path of a lexicon")
    window: int = Field(default=DEFAULT_WINDOW, ge=1, le=31)
    words: PositiveInt | Annotated[list[str], Field(min_length=1)] | None = Field(
        default=None, description="the number of words to train on, or a list of them"
    )
    phonemes: str | None = Field(default=None, min_length=2)  # in the order of the outputs

    @field_validator("window")
    @classmethod
    def _validate_window(cls, window: int) -> int:
        if window % 2 == 0:
            raise ValueError(f"expected an odd number of letters, got {window}")
        return window

    def build_dataset(self, context: SourceContext) -> Dataset:
        def build_samples(entries: list[LexiconEntry]) -> Samples:
            inputs = encode_windows([entry.word for entry in entries], self.window)
            return Samples(inputs, encode_bits(encode_phonemes(entries, symbols), context))

        with locate_errors("data.file"):
            entries = read_lexicon(resolve_data_path(self.file, context.directory))
            symbols = self.phonemes or list_phoneme_symbols(entries)
            parts = self._split_lexicon(entries, context)
            return build_holdout_dataset(build_samples, parts, self.split_digest, phonemes=symbols)

    @property
    def is_fitted(self) -> bool:
        return self.phonemes is not None

    def read_prediction_input(
        self, file: Path, network: Network, config: TableConfig
    ) -> PredictionInput:
        symbols, widths = self.phonemes or "", (len(network.inputs), len(network.outputs))
        if (self.window * len(ALPHABET), len(symbols)) != widths:
            raise make_mismatch_error("phonemes")
        words = read_words(file)

        def format_prediction(prediction: Prediction) -> PredictionTable:
            entries = decode_phonemes(words, prediction.ranking_values, symbols)
            return PredictionTable(["word", "phonemes"], entries)

        return PredictionInput(
            Samples(encode_windows(words, self.window)), format_prediction=format_prediction
        )

    def _split_lexicon(
        self, entries: list[LexiconEntry], context: SourceContext
    ) -> tuple[list[LexiconEntry], list[LexiconEntry]]:
        """Return the training and the test entries, by `words` or else by `test_every`."""
        if self.words is None:
            return self.split_entries(entries)
        vocabulary = list(dict.fromkeys(entry.word for entry in entries))
        if isinstance(self.words, list):
            selected_words = {word.lower() for word in self.words}
        else:
            sort_keys = create_random_state(context, "training").random_sample(len(vocabulary))
            selected_words = {vocabulary[i] for i in sort_keys.argsort(kind="stable")[: self.words]}
        if unknown_words := ", ".join(sorted(selected_words.difference(vocabulary))):
            raise InputError(f"the lexicon has no entry for {unknown_words:.80}; edit data.words")
        training_entries = [entry for entry in entries if entry.word in selected_words]
        return training_entries, [entry for entry in entries if entry.word not in selected_words]


def encode_windows(words: Sequence[str], width: int = DEFAULT_WINDOW) -> Rows:
    """Return a row for each letter: the `width` letters centred on it, one-hot over `ALPHABET`."""
    raise_if_errors(filter(None, map(_find_word_error, words)))
    check_matrix_size(sum(map(len, words)), width * len(ALPHABET))
    radius = width // 2
    # Padding separates the words. The final `width` characters guarantee at least one window.
    text = "".join(PADDING * radius + word.lower() for word in words) + PADDING * width
    letters = encode_one_hot(text, ALPHABET)
    windows = sliding_window_view(letters.ravel(), width * len(ALPHABET))[:: len(ALPHABET)]
    return np.asarray(windows[letters[radius : radius + len(windows), -1] == 0])


def list_phoneme_symbols(entries: Sequence[LexiconEntry]) -> str:
    """Return the symbols that `entries` use, sorted, in the order of the output neurons."""
    return "".join(sorted({symbol for entry in entries for symbol in entry.phonemes}))


def encode_phonemes(entries: Sequence[LexiconEntry], symbols: str) -> Rows:
    return encode_one_hot("".join(entry.phonemes for entry in entries), symbols)


def decode_phonemes(words: Sequence[str], outputs: Rows, symbols: str) -> list[LexiconEntry]:
    """Assign each letter of `words` the symbol of the largest value in its row of `outputs`."""
    phonemes = (symbols[index] for index in outputs.argmax(axis=1))
    return [LexiconEntry(word, "".join(next(phonemes) for _ in word)) for word in words]


def read_lexicon(path: Path) -> list[LexiconEntry]:
    """Read a file in the NETtalk corpus's format. An optional header ends with a line of dashes."""
    with locate_errors(path):
        return _parse_lexicon(read_text(path, MAX_FILE_BYTES))


def read_words(path: Path) -> list[str]:
    """Return the words of a lexicon, or else of any text, without punctuation."""
    text = read_text(path, MAX_FILE_BYTES)
    if ENTRY_WITH_SILENT_LETTER.search(text):  # otherwise "cat sat" would parse as an entry
        with suppress(InputError):
            return [entry.word for entry in _parse_lexicon(text)]
    words, errors = [], []
    for line_number, line in enumerate(re.sub("['’]", "", text).splitlines(), 1):
        for word in re.findall(r"[^\W_]+", line):
            words.append(word)
            if error := _find_word_error(word):
                errors.append(f"{path}: line {line_number}: {error}")
    raise_if_errors(errors[:MAX_REPORTED_ERRORS])
    if not words:
        raise InputError(f"{path}: contains no words; expected text such as 'phone'")
    return words


def _parse_lexicon(text: str) -> list[LexiconEntry]:
    entries: list[LexiconEntry] = []
    errors: list[str] = []
    is_in_header = True
    for line_number, line in enumerate(text.splitlines(), 1):
        if not (fields := line.split()):
            continue
        if is_in_header and HEADER_END.fullmatch(line):
            errors.clear()
            is_in_header = False
        elif error := _find_entry_error(fields):
            errors.append(f"line {line_number}: {error}")
        else:
            entries.append(LexiconEntry(fields[0].lower(), fields[1]))
            is_in_header = False
    if (omitted_count := len(errors) - MAX_REPORTED_ERRORS) > 0:
        summary = f"and {omitted_count} more; a header must end with a line of dashes"
        errors[MAX_REPORTED_ERRORS:] = [summary]
    raise_if_errors(errors)
    if not entries:
        raise InputError("contains no words; expected an entry on each line, such as 'phone f-on-'")
    return entries


def _find_entry_error(fields: list[str]) -> str | None:
    if len(fields) < 2 or not all(map(ANNOTATION.fullmatch, fields[2:])):
        return (
            f"{' '.join(fields)[:60]!r} is not an entry; expected a word, a tab or a space, "
            "and its phonemes without separators, such as 'phone f-on-'"
        )
    word, phonemes = fields[:2]
    if ANNOTATION.fullmatch(phonemes):
        return f"{word!r} has stress marks but no phonemes; put the phonemes before them"
    if len(phonemes) != len(word):
        return (
            f"{word!r} has {len(word)} letters but {phonemes!r} has {len(phonemes)} symbols; "
            "expected one symbol per letter, with '-' for a silent letter"
        )
    return _find_word_error(word)


def _find_word_error(word: str) -> str | None:
    is_valid = word.isascii() and word.isalpha()
    return None if is_valid else f"cannot encode {word!r}; use only the letters a to z"
