"""Finds a scenario file, parses it into nested tables, and applies overrides."""

import re
import tomllib
from collections import Counter
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from neurosim.decimals import parse_decimal
from neurosim.errors import InputError, check_type, suggest_alternative
from neurosim.files import read_text
from neurosim.sources.paths import BUNDLED_DIRECTORY, resolve_data_path

Document = dict[str, Any]

MAX_SCENARIO_BYTES = 200_000_000  # enough for the maximum number of edges at full precision
# A quoted string, or else one character. A quote within a word is an apostrophe.
VALUE_TOKEN = re.compile(r"""(?<!\w)(?:"(?:\\.|[^"\\])*"|'[^']*')|.""", re.DOTALL)


def list_bundled_scenarios() -> dict[str, Path]:
    return {path.stem: path for path in sorted(BUNDLED_DIRECTORY.glob("*.toml"))}


def find_scenario_path(scenario: str | Path) -> Path:
    """Return `scenario` as a path if the file exists, or else the bundled scenario's path."""
    check_type("scenario", scenario, str | PathLike, "a path or the name of a bundled scenario")
    path = Path(scenario)
    if path.exists() and not path.is_dir():
        return path
    bundled_paths = list_bundled_scenarios()
    if str(scenario) in bundled_paths:
        return bundled_paths[str(scenario)]
    candidates = [*bundled_paths, *(sibling.name for sibling in path.parent.glob("*.toml"))]
    hint = suggest_alternative(path.name, candidates)
    raise InputError(f"{scenario}: there is no such file or bundled scenario; {hint}")


def is_onnx_model(path: Path) -> bool:
    return path.suffix.lower() == ".onnx"


def read_document(path: Path) -> Document:
    """Parse the scenario file `path`. For an ONNX model, return a document that references it."""
    if is_onnx_model(path):
        return {"network": {"file": path.name}, "data": {}}
    text = read_text(path, MAX_SCENARIO_BYTES)
    try:
        return tomllib.loads(text, parse_float=parse_decimal)
    except InputError as error:  # from `parse_decimal`
        raise InputError(f"{path}: {error}") from None
    except (ValueError, RecursionError) as error:
        message = f"{path}: is not valid TOML: {error}"
        if match := re.search(r"at line (\d+)", str(error)):
            line = text.split("\n")[int(match[1]) - 1].strip()[:80]
            message += (
                f": {line!r}; strings, and keys with brackets, need straight quotes;"
                " numbers are written as 0.5; keys must be unique"
            )
        raise InputError(message) from None


def parse_value(text: str) -> Any:
    """Parse a command-line value: TOML, a number such as .5, or else an unquoted string."""
    try:
        return tomllib.loads(f"value = {text}", parse_float=parse_decimal)["value"]
    except ValueError, RecursionError:
        text = text.strip()
    if re.fullmatch(r"\[[^][{}]+\]", text):  # a list whose quotes the shell has removed
        return [parse_value(item) for item in text[1:-1].split(",")]
    return parse_decimal(text) if re.fullmatch(r"[-+]?(\d+\.|\.\d+)", text) else text


def parse_overrides(assignments: Iterable[str]) -> dict[str, Any]:
    """Parse `training.rate=0.1` into key and value. Paths are relative to the working directory."""
    overrides = {}
    for assignment in assignments:
        key, separator, text = (part.strip() for part in assignment.partition("="))
        if not (key and separator):
            raise InputError(f"expected KEY=VALUE, as in training.rate=0.1, got {assignment!r}")
        overrides[key] = _parse_override(key, text)
    return overrides


def parse_variations(assignments: Iterable[str]) -> dict[str, list[Any]]:
    """Parse `training.rate=0.1,0.5` into key and values."""
    variations: dict[str, list[Any]] = {}
    for assignment in assignments:
        key, _, text = (part.strip() for part in assignment.partition("="))
        items = _split_at_top_level_commas(text)
        if not (key and all(items)):
            raise InputError(f"expected KEY=a,b,c, as in training.rate=0.1,0.5, got {assignment!r}")
        variations.setdefault(key, []).extend(_parse_override(key, item) for item in items)
    return variations


def _parse_override(key: str, text: str) -> Any:
    value = parse_value(text)
    return str(resolve_data_path(str(value), Path.cwd())) if key.endswith("file") else value


def _split_at_top_level_commas(text: str) -> list[str]:
    """Split `text` at the commas that no brackets, braces or quotes enclose."""
    items, depth = [""], 0
    for token in VALUE_TOKEN.findall(text):
        depth += (token in ("[", "{")) - (token in ("]", "}"))
        if token == "," and not depth:
            items.append("")
        else:
            items[-1] += token
    return [item.strip() for item in items]


def apply_overrides(document: Document, overrides: Mapping[str, Any]) -> Document:
    """Return a copy of `document` in which each dotted key of `overrides` has its new value."""
    document = dict(document)
    for key, value in overrides.items():
        check_type("overrides", key, str, 'a dotted key such as "training.rate"')
        *table_names, leaf_name = key.split(".")
        table = document
        for name in table_names:
            subtable = table.get(name, {})
            if name == "optimizer" and isinstance(subtable, str):  # shorthand for {name = …}
                subtable = {"name": subtable}
            if not isinstance(subtable, dict):
                raise InputError(f"{key}: {name} is not a table of keys; override {name} itself")
            table[name] = table = dict(subtable)
        old_value, table[leaf_name] = table.get(leaf_name), value
        if key.startswith("network.weights"):
            _drop_unused_parameters(document["network"], old_value)
        elif key == "network.parameters":
            _inline_dropped_aliases(table, old_value)
    return document


def _list_names(weights: Any) -> list[str]:
    """Return the parameter names in `weights`, which is `network.weights` or a subtable."""
    if isinstance(weights, dict):
        return [name for item in weights.values() for name in _list_names(item)]
    return [weights] if isinstance(weights, str) else []


def _drop_unused_parameters(network: Document, old_weights: Any) -> None:
    """Remove from `network` the parameters that only `old_weights` referenced."""
    unused_names = set(_list_names(old_weights)).difference(_list_names(network.get("weights")))
    if unused_names and isinstance(parameters := network.get("parameters"), dict):
        network["parameters"] = {k: w for k, w in parameters.items() if k not in unused_names}


def _inline_dropped_aliases(network: Document, old_value: Any) -> None:
    """Inline each parameter of `old_value` that was removed and that a single edge references."""
    if not (isinstance(old_value, dict) and isinstance(network["parameters"], dict)):
        return
    use_counts = Counter(_list_names(network.get("weights")))
    dropped_names = old_value.keys() - network["parameters"].keys()
    if aliases := {name: old_value[name] for name in dropped_names if use_counts[name] == 1}:
        network["weights"] = _inline_aliases(network["weights"], aliases)


def _inline_aliases(weights: Any, aliases: Mapping[str, Any]) -> Any:
    if isinstance(weights, dict):
        return {key: _inline_aliases(item, aliases) for key, item in weights.items()}
    return aliases.get(weights, weights) if isinstance(weights, str) else weights
