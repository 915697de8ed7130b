"""Compare a sweep's CPU time with that of its training kernels: `python tools/sweep_overhead.py`.

Each sweep runs once unprofiled and once under cProfile, which reports the time in the C function
without overhead. The two modes alternate, and the minimum time of each is reported.
"""

import cProfile
import gc
import time

import neurosim

SEED_COUNTS = {"xor": 1000, "encoder-8-3-8": 100}
ROUND_COUNT = 2


def measure_sweep(name: str, seed_count: int) -> float:
    start = time.process_time()
    neurosim.sweep(name, seeds=seed_count, jobs=1)
    return time.process_time() - start


def measure_kernels(name: str, seed_count: int) -> float:
    profile = cProfile.Profile(time.process_time)
    profile.runcall(neurosim.sweep, name, seeds=seed_count, jobs=1)
    (entry,) = (each for each in profile.getstats() if "_kernels.train_chunk" in str(each.code))
    return entry.totaltime


def main() -> None:
    gc.set_threshold(300_000, 50, 100)  # as the command line does
    for name, seed_count in SEED_COUNTS.items():
        neurosim.sweep(name, jobs=1)  # performs the imports
        rounds = [
            (measure_sweep(name, seed_count), measure_kernels(name, seed_count))
            for _ in range(ROUND_COUNT)
        ]
        total_seconds, kernel_seconds = map(min, zip(*rounds, strict=True))
        print(
            f"sweep {name}, {seed_count:,} seeds: {total_seconds:.2f} s;"
            f" kernels {kernel_seconds:.2f} s; ratio {total_seconds / kernel_seconds:.2f}"
        )


if __name__ == "__main__":
    main()
