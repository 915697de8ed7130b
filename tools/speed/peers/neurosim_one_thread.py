"""neurosim on one thread: the baseline of its speedup on all cores."""

import os
from unittest import mock

from peers import neurosim

is_supported = neurosim.is_supported


def run_workload(workload, epochs, timer):
    with mock.patch.dict(os.environ, OMP_NUM_THREADS="1"):
        return neurosim.run_workload(workload, epochs, timer)
