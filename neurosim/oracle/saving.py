"""Saves a probe as a scenario, with a checksum that detects later edits."""

import math
import os
import re
import shutil
from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path

from neurosim.errors import InputError
from neurosim.files import check_replaceable, check_writable, read_bytes, write_atomically
from neurosim.oracle.diagnosis.difference import FirstDifference
from neurosim.oracle.options import CheckOptions
from neurosim.oracle.probes.probe import Probe
from neurosim.variants import CATALOGUE
lazy from neurosim.scenario.saving import format_toml, list_input_files
lazy from neurosim.scenario.scenario import load
lazy from neurosim.scenario.serialization import serialize_network

CHECKSUM_PREFIX = b"# Probe checksum: "
MAX_FILE_BYTES = 500_000_000


def write_probe(probe: Probe, difference: FirstDifference | None, path: Path) -> None:
    """Write a scenario whose last line is the checksum of the lines before it."""
    # Only an epoch's last batch can be shorter than the first.
    batch_size = len(probe.batches[0])
    updates_per_epoch = next(
        (count for count, batch in enumerate(probe.batches, 1) if len(batch) < batch_size), None
    )
    samples = [sample for batch in probe.batches[:updates_per_epoch] for sample in batch]
    variants = difference.variants if difference else probe.rule.variants
    optimizer = probe.rule.optimizer
    optimizer_table = {"name": optimizer.name, **dict(optimizer)}
    training = {
        "rule": "perceptron" if probe.rule.is_perceptron else None,
        "rate": probe.rate,
        "momentum": probe.momentum or None,
        "decay": probe.decay or None,
        "optimizer": optimizer_table if optimizer.sums_gradient else None,
        "batch": batch_size,
        "epochs": math.ceil(len(probe.batches) / updates_per_epoch) if updates_per_epoch else 1,
        "loss": None if probe.rule.is_perceptron else probe.loss,
        "variants": [id for id in CATALOGUE if id in variants],
    }
    description = "The program gave no usable reply to this probe."
    if difference:
        value = f"{difference.quantity} = {difference.found}"
        description = f"In update {difference.update}, the program gave {value}."
    document = {
        "title": f"Probe {probe.name}",
        "about": description,
        "network": serialize_network(probe.network),
        "data": {key: [list(getattr(s, key)) for s in samples] for key in ("inputs", "targets")},
        "training": {key: value for key, value in training.items() if value is not None},
    }
    write_atomically(path, _append_checksum(format_toml(document).encode()))


def check_probe_path(path: Path, options: CheckOptions, inputs: list[Path], force: bool) -> None:
    """Raise InputError if `path` is an input or, unless `force`, any file but a saved probe."""
    check_writable(path, [*inputs, *list_scenario_files(options)])
    check_replaceable(path, _is_saved_probe, "an unedited saved probe", force)


def compute_checksum(content: bytes) -> str:
    return sha256(content).hexdigest()


def _append_checksum(content: bytes) -> bytes:
    return content + CHECKSUM_PREFIX + compute_checksum(content).encode() + b"\n"


def _is_saved_probe(path: Path) -> bool:
    content = read_existing_file(path)
    return content == _append_checksum(content.rpartition(CHECKSUM_PREFIX)[0])


def read_existing_file(path: Path) -> bytes:
    """Return the content of `path`; empty if it is unreadable or exceeds MAX_FILE_BYTES."""
    try:
        return read_bytes(path, MAX_FILE_BYTES)
    except InputError:
        return b""


def list_scenario_files(options: CheckOptions) -> list[Path]:
    """Return the file of `options.scenario` and its data files."""
    if not options.scenario:
        return []
    scenario = load(options.scenario)
    return list_input_files(scenario.document, scenario.path)


def list_command_files(arguments: Sequence[str]) -> list[Path]:
    """Return the files that a command names, even within an argument."""
    executables = filter(None, map(shutil.which, arguments[:1]))
    names = [*executables, *arguments, *re.split(r"""[\s='";<]+""", " ".join(arguments))]
    return list(map(Path, filter(os.path.isfile, names)))
