"""Selection of the samples for each update."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from neurosim.core.scheduler import Sample
from neurosim.core.validation import check_seed
from neurosim.data.samples import Indices, Samples, count_rows_per_block
from neurosim.engines.objects import list_samples
from neurosim.engines.protocol import TrainingChunk
from neurosim.training.random_streams import RandomStreams
from neurosim.training.settings import Settings


@lru_cache(maxsize=1)
def _repeat_indices(count: int) -> Indices:
    """Return the read-only unshuffled order of `count` samples for each epoch of one chunk."""
    orders = np.tile(np.arange(count), (count_rows_per_block(count), 1))
    orders.flags.writeable = False
    return orders


class BatchSampler:
    def __init__(
        self,
        sample_count: int,
        settings: Settings,
        seed: int,
        allow_shuffle: bool = True,
        dropout: Sequence[float] = (),
    ) -> None:
        """Create a sampler. `dropout` has the probability for each neuron with a random mask."""
        check_seed(seed)
        self.sample_count, self.noise = sample_count, settings.noise
        is_full_batch = settings.batch == "all"
        self.batch_size = sample_count if is_full_batch else min(int(settings.batch), sample_count)
        self.updates_per_epoch = -(-sample_count // self.batch_size)
        self.first_epoch = 0  # the run's offset in the random streams
        self._dropout = np.array(dropout)
        self._streams, self._shuffle = RandomStreams(seed), settings.shuffle and allow_shuffle
        self._get_shuffled_orders = lru_cache(maxsize=1)(self._shuffle_orders)

    def get_chunk(self, samples: Samples, updates: int, max_updates: int) -> TrainingChunk:
        """Return up to `max_updates` updates after `updates`: whole epochs, or a part of one."""
        epoch, batch_index = self._locate_update(updates)
        orders, start = self._get_orders(samples, epoch), batch_index * self.batch_size
        is_copied = bool(self.noise or self._dropout.size)
        width = samples.row_width + self._dropout.size if is_copied else 1
        max_rows = count_rows_per_block(width)
        epoch_count = min(max_updates // self.updates_per_epoch, max_rows // self.sample_count)
        if epoch_count and not start:
            order = orders[:epoch_count]
        else:
            batch_count = max(1, min(max_updates, max_rows // self.batch_size))
            order = orders[:1, start : start + batch_count * self.batch_size]
        if is_copied:
            samples = self._randomize_rows(
                samples, order.ravel(), epoch * self.sample_count + start
            )
            order = np.arange(order.size).reshape(order.shape)
        return TrainingChunk(samples, order, min(self.batch_size, order.shape[1]))

    def get_batch(self, samples: Samples, updates: int) -> list[Sample]:
        """Return the samples of the update after `updates`, each with its row in `samples`."""
        epoch, batch_index = self._locate_update(updates)
        chunk = self.get_chunk(samples, updates, 1)
        rows = self._get_orders(samples, epoch)[0, batch_index * self.batch_size :]
        batch = list_samples(chunk.samples, chunk.order[0])
        return [sample._replace(row=int(row)) for sample, row in zip(batch, rows, strict=False)]

    def _locate_update(self, updates: int) -> tuple[int, int]:
        """Return the random streams' epoch and the batch index after `updates` updates."""
        epoch, batch_index = divmod(updates, self.updates_per_epoch)
        return self.first_epoch + epoch, batch_index

    def _get_orders(self, samples: Samples, epoch: int) -> Indices:
        """Return a row of sample indices for `epoch` (from 0) and for its block's later epochs."""
        if self._shuffle:
            return self._get_shuffled_orders(samples, epoch)
        return _repeat_indices(self.sample_count)

    def _shuffle_orders(self, samples: Samples, epoch: int) -> Indices:
        count = self.sample_count
        if samples.starts is None:
            return self._streams.generate_permutations(count, epoch)
        # Whole sequences are permuted; the order of the steps within each is preserved.
        sequences = self._streams.generate_permutations(len(samples.bounds) - 1, epoch)[0]
        lengths = np.diff(samples.bounds)[sequences]
        offsets = samples.bounds[sequences + 1] - lengths.cumsum()
        order: Indices = np.arange(count) + offsets.repeat(lengths)
        return order[None]

    def _randomize_rows(self, samples: Samples, rows: Indices, start: int) -> Samples:
        """Return `rows` of `samples` with noise and masks from the stream position `start`."""
        selected_samples = replace(samples.select_rows(rows), starts=samples.get_start_flags(rows))
        if self.noise:
            inputs = self._streams.generate_noise(start, *selected_samples.inputs.shape)
            inputs *= self.noise
            inputs += selected_samples.inputs
            selected_samples = replace(selected_samples, inputs=inputs)
        if self._dropout.size:
            selected_samples = replace(
                selected_samples,
                masks=self._streams.generate_masks(start, len(rows), self._dropout),
            )
        return selected_samples
