"""A bounded set of checkpoints, denser near the current position."""

from neurosim.training.progress import Checkpoint
from neurosim.training.run import Run

MIN_CHECKPOINTS, MAX_CHECKPOINTS = 4, 64
MAX_STORED_WEIGHTS = 1_000_000  # in the checkpoints beyond MIN_CHECKPOINTS


def get_updates_per_chunk(run: Run) -> int:
    """Return the number of updates that `run` executes in about 0.1 s."""
    return max(1, run.engine.samples_per_chunk // run.sampler.batch_size)


class CheckpointStore(dict[int, Checkpoint]):
    """Checkpoints keyed by update count."""

    def __init__(self, run: Run) -> None:
        self[0] = run.create_checkpoint()
        extra_count = MAX_STORED_WEIGHTS // len(run.network.graph.edges)
        self._capacity = min(MAX_CHECKPOINTS, MIN_CHECKPOINTS + extra_count)
        self._min_spacing = max(2, get_updates_per_chunk(run) // 16)

    def get_latest_checkpoint(self, max_updates: int) -> Checkpoint:
        return self[max(updates for updates in self if updates <= max_updates)]

    def plan_checkpoints(self, target: int) -> set[int]:
        """Return exponentially spaced update counts up to `target`, so short rewinds are fast."""
        offsets = (self._min_spacing << shift for shift in range(target.bit_length()))
        return {target - offset for offset in (0, 1, *offsets)}

    def add_checkpoint(self, run: Run) -> None:
        """Store a checkpoint of `run`. Over capacity, evict the key with minimal gap/distance."""
        self[run.updates] = run.create_checkpoint()
        if len(self) > self._capacity:
            keys = sorted(self)
            _, evicted_key = min(
                ((high - low) / abs(key - run.updates), key)
                for low, key, high in zip(keys, keys[1:], [*keys[2:], keys[-1]], strict=False)
                if key != run.updates
            )
            del self[evicted_key]

    def discard_after(self, updates: int) -> None:
        for key in [key for key in self if key > updates]:
            del self[key]
