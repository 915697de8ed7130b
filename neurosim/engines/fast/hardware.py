"""Selection of the instruction set and the thread count. Neither affects the results."""

import math
import os
from contextlib import suppress
from functools import cache
from itertools import count, takewhile
from pathlib import Path

from neurosim.core.network import Network
from neurosim.core.rule import Rule
from neurosim.engines.fast import _kernels
from neurosim.errors import InputError

MAX_THREAD_COUNT = 64  # as in c/threads.h
AVX2_INDEX = 1


def list_instruction_sets() -> list[str | None]:
    """Return the instruction sets that this processor supports, by ascending vector width."""
    return list(takewhile(bool, map(_kernels.get_instruction_set, count())))


def select_instruction_set(network: Network, rule: Rule) -> int:
    """Return the index of NEUROSIM_INSTRUCTION_SET, or else of the fastest set for `network`."""
    set_names = list_instruction_sets()
    if name := os.environ.get("NEUROSIM_INSTRUCTION_SET"):
        if name not in set_names:
            raise InputError(f"NEUROSIM_INSTRUCTION_SET: expected one of {set_names}, got {name!r}")
        return set_names.index(name)
    # AVX2's lower latency outweighs, in c/narrow.h, the cost of a second vector in one layer.
    widths = list(map(len, network.layers))
    is_narrow_training = rule.is_online and rule.rate and sum(width > 4 for width in widths) == 1
    if max(widths[1:]) <= (8 if is_narrow_training else 4):
        return min(len(set_names) - 1, AVX2_INDEX)
    return len(set_names) - 1


def count_threads() -> int:
    """Return OMP_NUM_THREADS, or else the number of cores that this process may use."""
    setting = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    if setting.isdecimal() and int(setting):
        return min(int(setting), MAX_THREAD_COUNT)
    return min(os.process_cpu_count() or 1, read_cpu_quota(), MAX_THREAD_COUNT)


@cache
def read_cpu_quota(path: Path = Path("/sys/fs/cgroup/cpu.max")) -> int:
    """Return the cgroup's CPU quota at `path` in cores. joblib's equivalent is slow to import."""
    with suppress(OSError, ValueError):  # without a limit, the quota is "max"
        quota, period = map(int, path.read_bytes().split())
        return math.ceil(quota / period)
    return MAX_THREAD_COUNT
