"""Write scenarios/data/lexicon.txt: words of CMUdict with one phoneme symbol for each letter.

    python tools/align_lexicon.py DIRECTORY

DIRECTORY holds cmudict.dict and LICENSE, from https://github.com/cmusphinx/cmudict.
The alignment is Viterbi EM: find each word's minimum-cost alignment, count the (letter, symbol)
pairs, re-estimate the costs from the counts, and repeat.
"""

import argparse
import re
import shutil
from collections import Counter
from functools import cache
from hashlib import sha256
from itertools import islice
from math import inf, log
from pathlib import Path
from string import ascii_lowercase

DATA_DIRECTORY = Path(__file__).parents[1] / "scenarios" / "data"
WORD_COUNT = 20_000
ITERATION_COUNT = 4

# Stress marks are removed, except that unstressed AH becomes the schwa, AX.
PHONEME_SYMBOLS = {
    "AA": "a", "AE": "@", "AH": "^", "AO": "c", "AW": "W", "AX": "x", "AY": "A", "B": "b",
    "CH": "C", "D": "d", "DH": "D", "EH": "E", "ER": "R", "EY": "e", "F": "f", "G": "g",
    "HH": "h", "IH": "I", "IY": "i", "JH": "J", "K": "k", "L": "l", "M": "m", "N": "n",
    "NG": "G", "OW": "o", "OY": "O", "P": "p", "R": "r", "S": "s", "SH": "S", "T": "t",
    "TH": "T", "UH": "U", "UW": "u", "V": "v", "W": "w", "Y": "y", "Z": "z", "ZH": "Z",
}  # fmt: skip
PAIR_SYMBOLS = {
    "ks": "X", "gz": "#", "kS": "K", "ts": "!", "yu": "Y", "yU": "V", "yx": "&",
    "xl": "L", "xm": "M", "w^": "*",
}  # fmt: skip
# The symbol of a letter that is aligned with zero, one or two phonemes.
SYMBOLS = {"": "-"} | {symbol: symbol for symbol in PHONEME_SYMBOLS.values()} | PAIR_SYMBOLS

Entry = tuple[str, str]
Costs = dict[tuple[str, str], int]  # by (letter, symbol)


def read_cmudict(path: Path) -> list[Entry]:
    """Return the first pronunciation of each word of two or more letters a to z."""
    entries = []
    for line in path.read_text(encoding="utf-8").splitlines():
        word, *phonemes = line.partition("#")[0].replace("AH0", "AX").split()
        if re.fullmatch("[a-z]{2,}", word):
            entries.append(
                (word, "".join(PHONEME_SYMBOLS[name.rstrip("012")] for name in phonemes))
            )
    return entries


def select_entries(entries: list[Entry], costs: Costs) -> list[Entry]:
    """Return the first alignable words in SHA-256 order, which is independent of difficulty."""
    shuffled_entries = sorted(entries, key=lambda entry: sha256(entry[0].encode()).digest())
    return sorted(
        islice((entry for entry in shuffled_entries if align_word(*entry, costs)), WORD_COUNT)
    )


def estimate_initial_costs(entries: list[Entry]) -> Costs:
    """Estimate costs from the words with as many phonemes as letters, aligned one to one."""
    aligned_entries = [(word, phonemes) for word, phonemes in entries if len(word) == len(phonemes)]
    silent_costs = {(letter, "-"): compute_cost(0.1) for letter in ascii_lowercase}
    return estimate_costs(aligned_entries) | silent_costs


def estimate_costs(aligned_entries: list[Entry]) -> Costs:
    """Return the cost of each (letter, symbol) from its frequency, with add-one smoothing."""
    pair_counts = Counter(pair for entry in aligned_entries for pair in zip(*entry, strict=True))
    letter_counts = Counter(letter for word, _ in aligned_entries for letter in word)
    return {
        (letter, symbol): compute_cost(
            (pair_counts[letter, symbol] + 1) / (letter_counts[letter] + len(SYMBOLS))
        )
        for letter in ascii_lowercase
        for symbol in SYMBOLS.values()
    }


def compute_cost(probability: float) -> int:
    """Return −log p scaled to an integer, so that ties are the same on every platform."""
    return round(-1000 * log(probability))


def align_word(word: str, phonemes: str, costs: Costs) -> str | None:
    """Return the minimum-cost symbols, or None. Of doubled letters, the second is silent."""

    @cache
    def align_suffix(letter_index: int, start: int) -> tuple[float, str]:
        """Return the cost and the symbols that align word[letter_index:] with phonemes[start:]."""
        if letter_index == len(word):
            return (0 if start == len(phonemes) else inf), ""
        candidates = []
        for end in (start + 2, start + 1, start):
            if end <= len(phonemes) and (symbol := SYMBOLS.get(phonemes[start:end])):
                cost, suffix = align_suffix(letter_index + 1, end)
                candidates.append((cost + costs[word[letter_index], symbol], symbol + suffix))
        return min(candidates, key=lambda candidate: candidate[0])

    cost, symbols = align_suffix(0, 0)
    return symbols if cost < inf else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("directory", type=Path, help="holds cmudict.dict and its LICENSE")
    directory = parser.parse_args().directory

    entries = read_cmudict(directory / "cmudict.dict")
    costs = estimate_initial_costs(entries)
    selected_entries = select_entries(entries, costs)
    for _ in range(ITERATION_COUNT):
        aligned_entries = [
            (word, align_word(word, phonemes, costs)) for word, phonemes in selected_entries
        ]
        costs = estimate_costs(aligned_entries)

    header = (
        "Words of the CMU Pronouncing Dictionary, machine-aligned with their phonemes.\n"
        "Copyright (C) 1993-2015 Carnegie Mellon University; see lexicon-licence.txt.\n"
        f"{'-' * 77}\n"
    )
    lines = "".join(f"{word}\t{symbols}\n" for word, symbols in aligned_entries)
    (DATA_DIRECTORY / "lexicon.txt").write_text(header + lines, encoding="utf-8", newline="\n")
    shutil.copyfile(directory / "LICENSE", DATA_DIRECTORY / "lexicon-licence.txt")
    print(f"{len(aligned_entries):,} of {len(entries):,} words aligned")


if __name__ == "__main__":
    main()
