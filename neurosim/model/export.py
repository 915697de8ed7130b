"""Exports a scenario's network together with the scaling of its table."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from neurosim.config import parse_config
from neurosim.core.exchange import ScaledColumn, write_onnx
from neurosim.files import check_writable
from neurosim.scenario.saving import list_input_files
from neurosim.scenario.scenario import Scenario
from neurosim.sources.tabular.coding import MAX_Z_SCORE, Coding, ColumnCoding
from neurosim.sources.tabular.source import TableSource


def export_onnx(scenario: Scenario, path: Path, precision: str, force: bool) -> None:
    """Write `scenario` to `path` as ONNX, with values in the table's units and one-hot labels."""
    check_writable(path, list_input_files(scenario.document, scenario.path))
    columns = {}
    if isinstance(scenario.source, TableSource):
        coding = parse_config(Coding, scenario.dataset.fitted_keys["coding"], "data.coding")
        columns = {
            "inputs": list(_list_scaled_columns(coding.inputs)),
            "outputs": list(_list_scaled_columns(coding.outputs)),
        }
    write_onnx(scenario.network, path, force, precision=precision, **columns)


def _list_scaled_columns(codings: Sequence[ColumnCoding]) -> Iterator[ScaledColumn]:
    # The limit does not affect a label's 0 or 1, and a uniform limit needs only one Clip node.
    limit = MAX_Z_SCORE if any(coding.limit for coding in codings) else None
    for coding in codings:
        if not coding.labels:
            yield ScaledColumn(coding.name, coding.center, coding.spread, coding.limit)
        for label in coding.labels[coding.single :]:
            yield ScaledColumn(
                f"{coding.name}={label}", 0, float(label not in coding.unseen), limit
            )
