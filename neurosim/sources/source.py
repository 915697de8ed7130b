"""The interface of data sources, which build a `Dataset` from the keys of [data]."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

from neurosim.config import ConfigModel
from neurosim.core.activations import Activation
from neurosim.core.network import Network
from neurosim.core.neuron import Neuron
from neurosim.data.samples import Mask, Samples
from neurosim.training.compatibility import find_target_errors
from neurosim.training.quantity_reader import Measures, build_run_measures
from neurosim.training.run import Run
from neurosim.training.scoring import Prediction
lazy from neurosim.sources.table_config import TableConfig
lazy from neurosim.sources.tabular.coded_table import read_numeric_input
lazy from neurosim.sources.tabular.metrics import Assessment

Part = Literal["training", "validation", "test"]
type PartAssessor = Callable[[Run, Part], Assessment]  # the alias defers the lazy import

NO_TEST_SCORE = "no test score"  # the prefix of the note that explains an omitted test set


@dataclass(frozen=True)
class SourceContext:
    """The scenario's values, outside [data], that a source depends on."""

    directory: Path  # the base of relative paths
    seed: int
    output_activation: Activation  # targets must be in its range
    input_count: int | None = None  # None unless `network.layers` specifies it
    output_count: int | None = None
    is_imported: bool = False  # the network was trained externally, on unscaled values
    input_names: Sequence[str] = ()  # the input names of an imported network


class Folds(NamedTuple):
    """Cross-validation over the rows outside the test set."""

    max_fold_count: int
    build_fold: Callable[[int, int], Dataset]  # (index of the test fold, fold count)


@dataclass(frozen=True)
class Dataset:
    samples: Samples  # the training set
    test: Samples | None = None
    validation: Samples | None = None  # for early stopping
    queries: Samples | None = None  # inputs that are only evaluated
    generate_samples: Callable[[Run], Samples] | None = None  # called before each epoch
    measures: Mapping[str, Callable[[Run], float]] = field(default_factory=dict)
    fitted_keys: Mapping[str, Any] = field(default_factory=dict)  # keys that saving adds to [data]
    description: str = ""  # the learning problem, for the report
    notes: Sequence[str] = ()  # messages for the user, such as the number of dropped rows
    assess_part: PartAssessor | None = None  # computes metrics in the table's labels and units
    folds: Folds | None = None  # replaces the default folds, which only partition `samples`
    is_validation_held_out: bool = True  # False: a saved model was trained on validation rows

    @property
    def parts(self) -> dict[Part, Samples]:
        """The non-empty parts."""
        parts = zip(get_args(Part), (self.samples, self.validation, self.test), strict=True)
        return {part: samples for part, samples in parts if samples}

    @property
    def all_measures(self) -> Measures:
        """The built-in measures of a run, merged with `measures`."""
        return {**build_run_measures(self.test), **self.measures}

    @property
    def widths(self) -> tuple[int, int] | None:
        """The number of inputs and of targets in a sample; None without targets."""
        inputs, targets = self.samples.inputs, self.samples.targets
        return None if targets is None else (inputs.shape[1], targets.shape[1])

    def find_network_errors(self, network: Network, checks_range: bool = True) -> Iterator[str]:
        """Yield a message for each mismatch between `network` and the samples."""
        if self.widths and self.widths != (len(network.inputs), len(network.outputs)):
            yield (
                f"network.layers: the data have {self.widths[0]} inputs and {self.widths[1]}"
                " targets; set the first and the last layer to those sizes"
            )
            return
        parts = {"targets": self.samples, "test": self.test, "validation": self.validation}
        for key, samples in parts.items():
            if samples:
                yield from find_target_errors(network, samples, f"data.{key}", checks_range)


class PredictionTable(NamedTuple):
    """Predictions as a table, in the labels and units of the user's data."""

    header: Sequence[str]
    rows: Sequence[Sequence[object]]

    @classmethod
    def from_outputs(cls, neurons: list[Neuron], prediction: Prediction) -> PredictionTable:
        return cls([u.name for u in neurons], prediction.outputs.tolist())


class PredictionInput(NamedTuple):
    """The parsed input file of `predict`."""

    samples: Samples
    notes: Sequence[str] = ()
    format_prediction: Callable[[Prediction], PredictionTable] | None = None  # None: use `Source`'s
    is_predictable: Mask | None = None  # rows marked False get an empty prediction


class Source(ConfigModel):
    """The keys of one kind of [data] table."""

    def build_dataset(self, context: SourceContext) -> Dataset:
        """Build the samples. Error messages name the full key, such as `data.inputs`."""
        raise NotImplementedError

    def find_network_errors(self, network: Network) -> Iterator[str]:
        """Yield a message for each feature of `network` that this source does not support."""
        yield from ()

    @property
    def is_fitted(self) -> bool:
        """Whether these keys suffice for prediction, without the training data."""
        return True

    def read_prediction_input(
        self, file: Path, network: Network, config: TableConfig
    ) -> PredictionInput:
        """Read the input file of `predict`. Overrides must not read the training data."""
        return read_numeric_input(network.inputs, file, config, len(network.outputs))

    def format_prediction(self, prediction: Prediction, network: Network) -> PredictionTable:
        """Format `prediction` as a table. Overrides must not read the training data."""
        return PredictionTable.from_outputs(network.outputs, prediction)
