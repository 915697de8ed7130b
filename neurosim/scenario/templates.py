"""Scenario templates: the list of bundled scenarios, and the text of a new file."""

from pathlib import Path

import tomli_w

from neurosim.files import format_relative_path, read_text
from neurosim.scenario.document import (
    MAX_SCENARIO_BYTES,
    find_scenario_path,
    is_onnx_model,
    list_bundled_scenarios,
    read_document,
)
from neurosim.scenario.saving import mark_as_copy
from neurosim.scenario.scenario import load
from neurosim.sources.paths import BUNDLED_DIRECTORY

GROUPS = (  # in ascending difficulty; unlisted groups sort last
    "Worked examples in print",
    "Threshold units",
    "Truth tables",
    "Hidden codes",
    "Approximation and generalisation",
    "Real data",
    "Sequences and structures",
    "Current courses",
)
ONNX_TEMPLATE = """
[data]
inputs = {inputs}
# To train, add `targets` with a row for each row of `inputs`, and a [training] table with `rate`.
"""


def list_bundled_headers() -> list[dict[str, str]]:
    """Return the name, group, title and source of each bundled scenario, sorted by group."""
    documents = {name: read_document(path) for name, path in list_bundled_scenarios().items()}
    entries = [
        {"name": name, **{key: document.get(key, "") for key in ("group", "title", "source")}}
        for name, document in documents.items()
    ]
    ranks = {group: rank for rank, group in enumerate(GROUPS)}
    return sorted(
        entries, key=lambda entry: (ranks.get(entry["group"], len(GROUPS)), entry["group"])
    )


def read_template(name: str | None, directory: Path) -> str:
    """Return the text for a copy of the scenario `name`, or of the starter file if None.

    A model's path is relative to `directory`, the destination of the copy.
    """
    path = find_scenario_path(name) if name else BUNDLED_DIRECTORY / "data" / "starter.toml"
    if is_onnx_model(path):
        network = tomli_w.dumps({"network": {"file": format_relative_path(path, directory)}})
        return network + ONNX_TEMPLATE.format(inputs=load(path).document["data"]["inputs"])
    return mark_as_copy(read_text(path, MAX_SCENARIO_BYTES))
