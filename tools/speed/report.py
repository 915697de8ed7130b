"""Formatting of the timings as a Markdown table."""

from collections.abc import Iterable
from statistics import geometric_mean

LIBRARIES = {
    "fann": "FANN", "jax": "JAX", "pytorch": "PyTorch", "sklearn": "scikit-learn", "numpy": "NumPy",
}  # fmt: skip
PEERS = LIBRARIES | {"numba": "Numba", "neurosim_one_thread": "one thread", "neurosim": "neurosim"}


def format_table(times: dict[str, dict[str, float]], baseline: str = "") -> str:
    """Return a row for each workload, with the speedups over the best library and `baseline`."""
    baselines = {"best library": LIBRARIES} | ({PEERS[baseline]: [baseline]} if baseline else {})
    columns = {p: title for p, title in PEERS.items() if any(p in row for row in times.values())}
    header = ["workload", *columns.values(), *(f"{name} ÷ neurosim" for name in baselines)]
    rows, all_speedups = [header, ["---"] + ["--:"] * (len(header) - 1)], []
    for name, row in times.items():
        speedups = [compute_speedup(row, peers) for peers in baselines.values()]
        rows.append([name, *map(format_number, [*map(row.get, columns), *speedups])])
        all_speedups.append(speedups)
    means = [geometric_mean(s) if all(s) else None for s in zip(*all_speedups, strict=True)]
    rows.append(["geometric mean", *[""] * len(columns), *map(format_number, means)])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def compute_speedup(row: dict[str, float], peers: Iterable[str]) -> float | None:
    times = [row[peer] for peer in peers if peer in row]
    return min(times) / row["neurosim"] if times and "neurosim" in row else None


def format_number(value: float | None) -> str:
    if value is None:
        return "–"
    return f"{value:.3g}" if value < 100 else f"{value:,.0f}"
