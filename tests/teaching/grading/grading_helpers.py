import csv
from pathlib import Path

PROGRAMS = Path(__file__).parents[2] / "programs"
SINGLE_PROBE = ("--scenario", "xor")  # much faster to generate than the default probes


def write_files(contents, directory="."):
    for name, content in contents.items():
        path = Path(directory, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content + "\n")


def read_column(column, path="grades/grades.csv"):
    """Return the column's cells by submission."""
    with Path(path).open() as file:
        return {row["submission"]: row[column] for row in csv.DictReader(file)}
