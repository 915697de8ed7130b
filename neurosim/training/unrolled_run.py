"""A run with backpropagation through time, and the selection of the run class."""

from contextlib import AbstractContextManager
from functools import lru_cache
from typing import Any

import numpy as np

from neurosim.core.network import Network
from neurosim.core.unrolling import UnrolledNetwork, find_unrolling_errors
from neurosim.data.samples import Rows, Samples
from neurosim.engines.protocol import Engine
from neurosim.errors import raise_if_errors
from neurosim.training.evaluator import Evaluator
from neurosim.training.run import Run
from neurosim.training.settings import Settings


def create_run(network: Network, samples: Samples, settings: Settings, **options: Any) -> Run:
    """Return a run that trains `network` in place. `options` are the keywords of `Run`."""
    run_class = UnrolledRun if settings.bptt and settings.max_epochs else Run
    return run_class(network, samples, settings, **options)


def build_scheduled_network(network: Network, samples: Samples, settings: Settings) -> Network:
    """Return the network that the scheduler uses: `network`, unrolled if `settings.bptt`."""
    if not (settings.bptt and settings.max_epochs):
        return network
    max_length = int(np.diff(samples.bounds).max())  # of a sequence
    step_count = max_length if settings.bptt == "all" else min(settings.bptt, max_length)
    return UnrolledNetwork(network, step_count, bool(settings.list_dropout(network)))


def split_into_windows(samples: Samples, step_count: int) -> Samples:
    """Return a row for each `step_count` steps. A sequence's last window is padded with zeros."""
    rows = np.arange(len(samples))
    positions = rows - samples.bounds[:-1].repeat(np.diff(samples.bounds))
    steps = positions % step_count
    windows = np.cumsum(steps == 0) - 1

    def join_steps(values: Rows | None) -> Rows | None:
        if values is None:
            return None
        window_values = np.zeros((windows[-1] + 1, step_count, values.shape[1]), values.dtype)
        window_values[windows, steps] = values
        return window_values.reshape(len(window_values), -1)

    inputs, targets, masks = map(join_steps, (samples.inputs, samples.targets, samples.masks))
    assert inputs is not None and samples.targets is not None
    target_counts = np.bincount(windows) * samples.targets.shape[1]
    return Samples(inputs, targets, positions[steps == 0] == 0, masks, target_counts)


class UnrolledRun(Run):
    """Trains the unrolled network on windows of the sequences, and evaluates the recurrent one.

    The two networks share their parameters, so `network` always has the current weights.
    """

    def __init__(
        self, network: Network, samples: Samples, settings: Settings, **options: Any
    ) -> None:
        self._initial_samples = samples  # their longest sequence determines the step count
        self._split_into_windows = lru_cache(maxsize=2)(split_into_windows)  # training, validation
        super().__init__(network, samples, settings, **options)

    def convert_samples(self, samples: Samples) -> Samples:
        return self._split_into_windows(samples, self.scheduled_network.step_count)

    def _build_engine(self) -> None:
        raise_if_errors(find_unrolling_errors(self.network))
        self._evaluator = Evaluator(self.network, self.settings, self._engine_choice)
        unrolled_network = build_scheduled_network(
            self.network, self._initial_samples, self.settings
        )
        for u in unrolled_network.neurons:
            if u.name in self.scheduled_network:  # preserve the context values across an edit
                u.o = self.scheduled_network[u.name].o
        self.scheduled_network = unrolled_network
        super()._build_engine()

    def _hold_evaluation_engine(self) -> AbstractContextManager[Engine]:
        self.engine.store_to_graph()
        return self._evaluator.hold_engine_state()
