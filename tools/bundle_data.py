"""Write scenarios/data/iris.csv and digits.csv from the copies in scikit-learn's package."""

import csv
from pathlib import Path

from sklearn.datasets import load_digits, load_iris

DATA_DIRECTORY = Path(__file__).parents[1] / "scenarios" / "data"


def write_dataset(name: str, header: list[str], dataset) -> None:
    """Write one row for each sample: its features, then its class label."""
    with (DATA_DIRECTORY / name).open("w", encoding="utf-8", newline="") as file:
        csv_writer = csv.writer(file, lineterminator="\n")
        csv_writer.writerow(header)
        for values, label in zip(dataset.data, dataset.target_names[dataset.target], strict=True):
            csv_writer.writerow([*(f"{value:g}" for value in values), label])


def main() -> None:
    features = ["sepal_length", "sepal_width", "petal_length", "petal_width"]
    write_dataset("iris.csv", [*features, "species"], load_iris())
    pixels = [f"r{row}c{column}" for row in range(1, 9) for column in range(1, 9)]
    write_dataset("digits.csv", [*pixels, "digit"], load_digits())


if __name__ == "__main__":
    main()
