"""The CPU seconds of `neurosim trace mazur`, for each given executable.

python tools/startup_speed.py EXECUTABLE ... [--runs 15]

The executables alternate, so that a change of load affects all of them equally.
"""

import argparse
import resource
import subprocess
from statistics import median


def read_child_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure_startup(executable: str) -> float:
    start = read_child_cpu_seconds()
    subprocess.run([executable, "trace", "mazur"], stdout=subprocess.DEVNULL, check=True)
    return read_child_cpu_seconds() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("executables", nargs="+", help="paths of `neurosim`")
    parser.add_argument("--runs", type=int, default=15)
    arguments = parser.parse_args()
    for executable in arguments.executables:
        measure_startup(executable)  # writes the bytecode cache
    rounds = [list(map(measure_startup, arguments.executables)) for _ in range(arguments.runs)]
    print("minimum  median  executable")
    for executable, seconds in zip(arguments.executables, zip(*rounds, strict=True), strict=True):
        print(f"{min(seconds):7.3f} {median(seconds):7.3f}  {executable}")


if __name__ == "__main__":
    main()
