"""The value of any quantity between two updates."""

from collections import deque
from collections.abc import Callable, Mapping
from functools import cached_property, partial

import numpy as np

from neurosim.core.arithmetic import Number
from neurosim.core.events import generate_update_events
from neurosim.core.quantities import Quantity
from neurosim.core.scheduler import Sample, Scheduler
from neurosim.data.samples import Samples
from neurosim.engines.objects import list_samples
from neurosim.errors import InputError
from neurosim.training.run import Run

type Measures = Mapping[str, Callable[[Run], Number]]  # the quantities of a whole run, by name


def build_run_measures(test_samples: Samples | None) -> Measures:
    """Return the measures that every run has."""

    def read_score(name: str, run: Run) -> Number:
        part, _, field = name.rpartition(".")
        samples = test_samples if part else run.samples
        if samples is None:
            raise InputError(f"{name}: the data have no test set")
        if (value := getattr(run.compute_score(samples), field)) is None:
            raise InputError(f"{name}: requires targets; accuracy requires targets of 0/1 or ±1")
        return value

    score_names = ("error", "accuracy", "test.error", "test.accuracy")
    return {
        **{name: partial(read_score, name) for name in score_names},
        "epochs": lambda run: run.epochs,
        "mistakes": lambda run: run.engine.mistakes,
    }


class QuantityReader:
    """Reads stored quantities directly, and computes all other kinds from the next sample."""

    def __init__(self, run: Run, measures: Measures, sample: int | Sample | None = None) -> None:
        """Read from `run`. `sample`, a data row from 1 or a `Sample`, replaces the next batch."""
        self.run, self.measures, self.sample = run, measures, sample

    def __getitem__(self, quantity: Quantity) -> Number:
        if not (definition := quantity.definition):
            return self.measures[quantity.kind](self.run)
        if quantity.kind == "W":  # without copying the network
            return self.run.scheduled_network.get_parameter(*quantity.names)["weight"]
        if definition.stage == "update":
            return self._assignments.get(quantity, 0)  # a frozen weight has no assignment
        is_backward = definition.stage == "backward"
        return quantity.read_from(
            self._backward_scheduler if is_backward else self._forward_scheduler
        )

    def _prepare_scheduler(self) -> tuple[Scheduler, list[Sample]]:
        """Return a scheduler on a copy of the network, and the batch to present to it."""
        scheduler, samples = self.run.clone_scheduler(), self.run.convert_samples(self.run.samples)
        if self.sample is None:
            return scheduler, self.run.get_next_batch()
        if isinstance(self.sample, Sample):
            return scheduler, [self.sample]
        row = self.sample - 1
        rows = samples.get_sequence_prefix(row) if scheduler.network.context else np.array([row])
        *earlier_samples, sample = list_samples(samples, rows)
        for earlier_sample in earlier_samples:  # these samples set the context units
            deque(scheduler.forward(earlier_sample._replace(masks=()), is_training=False), maxlen=0)
        return scheduler, [sample]

    @cached_property
    def _forward_scheduler(self) -> Scheduler:
        scheduler, batch = self._prepare_scheduler()
        deque(scheduler.forward(batch[0], is_training=self.sample is None), maxlen=0)
        return scheduler

    @cached_property
    def _backward_scheduler(self) -> Scheduler:
        deque(self._forward_scheduler.backward(), maxlen=0)
        return self._forward_scheduler

    @cached_property
    def _assignments(self) -> dict[Quantity, Number]:
        events = generate_update_events(*self._prepare_scheduler(), update=0)
        return {event.assigned: event.value for event in events}
