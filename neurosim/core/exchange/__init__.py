"""Import and export of networks in ONNX format. Only this module imports without `onnx`."""

from dataclasses import dataclass
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from neurosim.errors import InputError, check_type
from neurosim.files import check_replaceable, check_writable, match_header, write_atomically
lazy from neurosim.core.exchange.onnx_file import list_external_files
lazy from neurosim.core.exchange.onnx_reader import read_keys
lazy from neurosim.core.exchange.onnx_writer import format_onnx

if TYPE_CHECKING:
    from neurosim.core.network import Network

ONNX_HEADER = rb"\x08.\x12\x08neurosim"  # the fields `ir_version` and `producer_name`


@dataclass(frozen=True)
class ScaledColumn:
    """An input or output column. Its neuron holds (value − center) / spread, clipped to ±limit."""

    name: str
    center: float = 0.0
    spread: float = 1.0  # if 0, the neuron's value is always 0
    limit: float | None = None


def read_onnx(path: str | Path) -> dict[str, Any]:
    """Return the model's `layers`, `activation` and `matrices`, as keys of [network]."""
    _check_onnx_support(path)
    return read_keys(Path(path))


def list_onnx_files(path: Path) -> list[Path]:
    """Return `path` and the paths of the model's external data files."""
    _check_onnx_support(path)
    return [path, *list_external_files(path)]


def write_onnx(network: Network, path: str | Path, force: bool, **options: Any) -> None:
    """Write `format_onnx(network, **options)` to `path`. `force` overwrites a foreign file."""
    _check_onnx_support(path)
    check_writable(Path(path))
    check_replaceable(Path(path), match_header(ONNX_HEADER), "a model that neurosim wrote", force)
    write_atomically(Path(path), format_onnx(network, **options))


def _check_onnx_support(path: str | Path) -> None:
    check_type("path", path, str | PathLike, "a str or a Path")
    if not find_spec("onnx"):
        raise InputError(f"{path}: requires the onnx package; run `pip install onnx`")
