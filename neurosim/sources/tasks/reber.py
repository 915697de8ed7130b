"""Next-symbol prediction on strings of the Reber grammar."""

from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path

import numpy as np
from pydantic import Field

from neurosim.core.network import Network
from neurosim.sources.source import Dataset, PredictionInput, SourceContext
from neurosim.sources.table_config import TableConfig
from neurosim.sources.tasks.symbols import build_next_symbol_samples, read_prefixes
from neurosim.sources.tasks.task import Bits, TaskSource, create_random_state, encode_threshold
from neurosim.training.run import Run

MAX_STRINGS = 500_000
TEST_STRING_COUNT = 1000
THRESHOLD = 0.3  # a legal successor has probability ½ or 1, and any other symbol 0

SYMBOLS = "BTSXPVE"
TRANSITIONS = {  # state -> symbol -> next state
    0: {"B": 1},
    1: {"T": 2, "P": 3},
    2: {"S": 2, "X": 4},
    3: {"T": 3, "V": 5},
    4: {"X": 3, "S": 6},
    5: {"P": 4, "V": 6},
    6: {"E": 7},
}


class ReberTask(TaskSource):
    strings: int = Field(default=1000, ge=1, le=MAX_STRINGS)

    def build_dataset(self, context: SourceContext) -> Dataset:
        strings = generate_strings(self.strings, create_random_state(context, "training"))
        test_strings = generate_strings(TEST_STRING_COUNT, create_random_state(context, "test"))
        samples = build_next_symbol_samples(strings, SYMBOLS, context)
        test = build_next_symbol_samples(test_strings, SYMBOLS, context)

        def compute_legal_fraction(run: Run) -> float:
            """Return the fraction of test steps that predict exactly the legal successors."""
            is_above = run.evaluate_samples(test).values > encode_threshold(THRESHOLD, context)
            return float((is_above == find_legal_successors(test_strings)).all(axis=1).mean())

        return Dataset(samples, test, measures={"legal": compute_legal_fraction})

    def read_prediction_input(
        self, file: Path, network: Network, config: TableConfig
    ) -> PredictionInput:
        return read_prefixes(file, SYMBOLS)


def generate_strings(count: int, random: np.random.RandomState) -> list[str]:
    """Return `count` strings of the grammar. A state's transitions are equally probable."""
    strings = []
    for _ in range(count):
        string, state = "", 0
        while choices := list(TRANSITIONS.get(state, ())):
            string += choices[int(random.random_sample() * len(choices))]
            state = TRANSITIONS[state][string[-1]]
        strings.append(string)
    return strings


def find_legal_successors(strings: Sequence[str]) -> Bits:
    """Return a mask over `SYMBOLS` for each symbol but the last of each string."""
    masks = np.array([[symbol in edges for symbol in SYMBOLS] for edges in TRANSITIONS.values()])
    paths = (
        accumulate(string[:-1], lambda state, symbol: TRANSITIONS[state][symbol], initial=0)
        for string in strings
    )
    return masks[[state for path in paths for state in list(path)[1:]]]
