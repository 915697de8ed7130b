"""Next-symbol prediction on a text file with one sequence on each line."""

from functools import partial
from pathlib import Path
from typing import Annotated

from pydantic import Field

from neurosim.core.network import Network
from neurosim.errors import locate_errors
from neurosim.sources.paths import resolve_data_path
from neurosim.sources.source import Dataset, PredictionInput, SourceContext
from neurosim.sources.table_config import TableConfig
from neurosim.sources.tasks.holdout import HoldoutTask, build_holdout_dataset, make_mismatch_error
from neurosim.sources.tasks.symbols import build_next_symbol_samples, read_prefixes, read_strings


class StringsTask(HoldoutTask):
    file: str = Field(description="the path of a text file with a sequence on each line")
    words: bool = False  # whether a symbol is a word, not a character
    symbols: Annotated[list[str], Field(min_length=1)] | None = None  # in the order of the neurons

    def build_dataset(self, context: SourceContext) -> Dataset:
        with locate_errors("data.file"):
            strings = read_strings(resolve_data_path(self.file, context.directory), self.words)
            symbols = self.symbols or sorted({symbol for string in strings for symbol in string})
            build_samples = partial(build_next_symbol_samples, symbols=symbols, context=context)
            parts = self.split_entries(strings)
            return build_holdout_dataset(build_samples, parts, self.split_digest, symbols=symbols)

    @property
    def is_fitted(self) -> bool:
        return self.symbols is not None

    def read_prediction_input(
        self, file: Path, network: Network, config: TableConfig
    ) -> PredictionInput:
        symbols = self.symbols or []
        if not len(symbols) == len(network.inputs) == len(network.outputs):
            raise make_mismatch_error("symbols")
        return read_prefixes(file, symbols, self.words)
