"""`neurosim.Predictor`."""

from collections.abc import Sequence
from functools import partial
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from neurosim.core.network import Network
from neurosim.engines.selection import EngineChoice
from neurosim.errors import check_type
from neurosim.training.api import make_samples_for
from neurosim.training.evaluator import Evaluator
from neurosim.training.settings import parse_settings

ROW_TYPES = (np.ndarray, list, tuple)


class Predictor:
    """A copy of a network loaded in an engine, for repeated predictions.

    Later changes to the network do not affect the copy. Thread-safe: a lock serializes calls.
    """

    def __init__(
        self, network: Network, *, engine: EngineChoice = "auto", arithmetic: str | None = None
    ) -> None:
        check_type("network", network, Network, "a neurosim.Network")
        settings = parse_settings(rate=0, epochs=0, arithmetic=arithmetic)
        self._network = network.copy()
        self._options: dict[str, Any] = {"engine": engine, "arithmetic": arithmetic}
        self._engine = Evaluator(self._network, settings, engine).engine
        self._engine.load_from_graph()
        self._input_count, self._lock = len(network.inputs), Lock()

    def __call__(
        self, inputs: ArrayLike, *, sequences: Sequence[int] | None = None
    ) -> NDArray[np.float64]:
        """Return a row of outputs for each row of `inputs`, as `predict` does."""
        if sequences is None and (row := self._parse_single_row(inputs)) is not None:
            with self._lock:
                return self._engine.compute_outputs(row)
        samples = make_samples_for(self._network, inputs, None, sequences)
        with self._lock:
            return self._engine.evaluate_samples(samples).values

    def _parse_single_row(self, inputs: Any) -> NDArray[np.float64] | None:
        """Return `inputs` as an array if it is one valid row, else None. A 10× faster check."""
        input_count = self._input_count
        try:
            if type(inputs) not in ROW_TYPES or len(inputs) not in (input_count, 1):
                return None
            row = np.array(inputs, ndmin=2).astype(float, casting="same_kind", copy=False)
        except TypeError, ValueError, OverflowError:
            return None
        is_valid = row.shape == (1, input_count) and 0 not in np.isfinite(row).tobytes()
        return row if is_valid else None

    def __reduce__(self) -> tuple[Any, ...]:
        with self._lock:  # the object engine computes on the network
            return partial(type(self), **self._options), (self._network.copy(),)

    def __repr__(self) -> str:
        return f"<Predictor {self._network.shape}, engine {self._engine.name}>"
