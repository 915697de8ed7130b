"""Saves a trained network as a scenario file, the only stored format."""

import hashlib
import math
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import tomli_w

from neurosim.core.network import Network
from neurosim.core.optimizers import OPTIMIZERS, Optimizer
from neurosim.errors import InputError, check_type, raise_if_errors
from neurosim.files import (
    check_replaceable,
    check_writable,
    format_relative_path,
    match_header,
    write_atomically,
)
from neurosim.scenario.document import Document
from neurosim.scenario.scenario import FORMAT_VERSION, Scenario
from neurosim.scenario.serialization import serialize_network
from neurosim.sources.paths import BUNDLED_DIRECTORY, resolve_data_path
lazy from neurosim.core.exchange import list_onnx_files

SAVED_MODEL_HEADER = "# Saved by neurosim.\n"
SAVED_MODEL_PATTERN = rb"(\xef\xbb\xbf)?# Saved by neurosim\.\s*\n"  # allows a BOM and CRLF
CHECKSUM_PREFIX = "# sha256: "


def save(scenario: Scenario, network: Network, path: str | Path, *, force: bool = False) -> None:
    """Write `scenario` with the weights of `network` at full precision, without expectations.

    An existing file is replaced only if it is an unedited saved model, or if `force` is true.
    """
    check_type("scenario", scenario, Scenario, "a Scenario, as `load` returns")
    check_type("network", network, Network, "a Network, such as `run.network`")
    check_type("path", path, str | os.PathLike, "a str or a Path")
    check_type("force", force, bool, "True or False")
    _check_loadable(scenario, network)
    path = Path(path)
    check_saveable(scenario, path, force)
    document = {key: value for key, value in scenario.document.items() if key != "expect"}
    data = {**document["data"], **scenario.dataset.fitted_keys}
    files = _get_data_files(scenario.document, scenario.path)
    data |= {key: _format_data_path(file, path) for key, file in files.items()}
    text = format_toml(document | {"network": serialize_network(network), "data": data})
    write_atomically(
        path, SAVED_MODEL_HEADER + _prepend_checksum(text.removeprefix(SAVED_MODEL_HEADER))
    )


def _check_loadable(scenario: Scenario, network: Network) -> None:
    """Raise InputError if `load` would reject the saved file."""
    raise_if_errors(scenario.dataset.find_network_errors(network))
    for u, v, edge in network.iterate_edges():
        if not abs(edge["weight"]) < math.inf:
            raise InputError(f"network: W({u},{v}) is {edge['weight']}; weights must be finite")


def check_saveable(scenario: Scenario, path: Path, force: bool = False) -> None:
    """Raise InputError if `save` would reject `path`. A saved model may replace itself."""
    inputs = list_input_files(scenario.document, scenario.path)
    may_replace_itself = is_saved_model(scenario.path) and not scenario.expectations
    check_save_path(path, inputs[1:] if may_replace_itself else inputs, force)


def check_save_path(path: Path, inputs: Iterable[Path], force: bool = False) -> None:
    """Reject a `path` in `inputs`, and without `force` any file but an unedited saved model."""
    check_writable(path, inputs)
    check_replaceable(path, _is_unedited_save, "an unedited saved model", force)


def is_saved_model(path: Path) -> bool:
    """Return whether `path` starts with `SAVED_MODEL_HEADER`, and so has trained weights."""
    return path.is_file() and match_header(SAVED_MODEL_PATTERN)(path)


def _is_unedited_save(path: Path) -> bool:
    if not is_saved_model(path):
        return False
    body = path.read_text("utf-8-sig", errors="replace").partition("\n")[2]
    if body.startswith(CHECKSUM_PREFIX):
        return body == _prepend_checksum(body.partition("\n")[2])
    # Version 0.1.0 wrote no checksum, and neither comments nor expectations.
    syntax_text = re.sub(r'"(?:[^"\\\n]|\\.)*"', '""', body)
    return not re.search(r"""#|^[\s\["']*expect\b""", syntax_text, re.MULTILINE)


def _prepend_checksum(body: str) -> str:
    return f"{CHECKSUM_PREFIX}{hashlib.sha256(body.encode()).hexdigest()}\n{body}"


def mark_as_copy(text: str) -> str:
    """Replace the checksum in `text` with a comment, so that `save` does not overwrite it."""
    header = rf"\A({re.escape(SAVED_MODEL_HEADER.strip())}\s*\n)({CHECKSUM_PREFIX}.*\n)?"
    return re.sub(header, r"\1# Copied by `neurosim new`.\n", text)


def format_toml(document: Document) -> str:
    document = {"format": FORMAT_VERSION, **document}
    if training := document.get("training"):
        document["training"] = {key: _serialize_setting(key, training[key]) for key in training}
    return SAVED_MODEL_HEADER + tomli_w.dumps(document)


def _serialize_setting(key: str, value: Any) -> Any:
    """Return an `Optimizer` as a table of its constants, and any other value unchanged."""
    if not isinstance(value, Optimizer):
        return value
    if OPTIMIZERS.get(getattr(value, "name", "")) is not type(value):
        raise InputError(
            f"training.{key}: {type(value).__name__} cannot be saved; define a unique class `name`"
        )
    return {"name": value.name, **dict(value)} if key == "optimizer" else dict(value)


def _get_data_files(document: Document, path: Path) -> dict[str, Path]:
    """Return the data files of the scenario at `path`, by their keys in [data]."""
    items = document["data"].items()
    return {
        key: resolve_data_path(file, path.parent) for key, file in items if key.endswith("file")
    }


def list_input_files(document: Document, path: Path) -> list[Path]:
    """Return `path` and the files that `document` references, which no output may overwrite."""
    model = document["network"].get("file")
    models = list_onnx_files(resolve_data_path(model, path.parent)) if model else []
    return [path, *models, *_get_data_files(document, path).values()]


def _format_data_path(file: Path, scenario_path: Path) -> str:
    """Return the value by which a scenario at `scenario_path` refers to `file`."""
    if file.parent == BUNDLED_DIRECTORY / "data":
        return f"bundled:{file.name}"
    return format_relative_path(file, scenario_path.resolve().parent)
