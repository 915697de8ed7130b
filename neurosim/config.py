"""Configuration tables validated by pydantic, with error messages that name the key."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Annotated, Any, get_args

import numpy as np
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
)
from pydantic_core import ErrorDetails

from neurosim.decimals import restore_long_decimals
from neurosim.errors import InputError, suggest_alternative
from neurosim.formatting import escape_lines


class ConfigModel(BaseModel):
    """A table with declared keys and strict types: `true` is not coerced to a number."""

    model_config = ConfigDict(strict=True, frozen=True, allow_inf_nan=False, defer_build=True)

    @field_validator("*", mode="wrap")
    @classmethod
    def _preserve_long_decimals(cls, value: Any, validate: Callable[[Any], Any]) -> Any:
        return restore_long_decimals(validate(value), value)


EscapedText = Annotated[str, AfterValidator(escape_lines)]
PositiveFloat = Annotated[float, Field(gt=0)]
PositiveInt = Annotated[int, Field(ge=1)]
Proportion = Annotated[float, Field(ge=0, lt=1)]

TYPE_DESCRIPTIONS = {
    "a integer": "an integer",
    "a boolean": "true or false",
    "a string": "a string in quotes",
    "a list": "a list in square brackets",
}


def require_key_of(registry: Collection[str], description: str) -> Callable[[str], str]:
    """Return a validator that accepts the names in `registry` at validation time."""

    def validate_name(name: str) -> str:
        if name not in registry:
            raise ValueError(
                f"{name!r} is not {description}; {suggest_alternative(name, registry)}"
            )
        return name

    return validate_name


def to_builtin(value: Any) -> Any:
    """Return `value` with TOML's types: NumPy values as built-ins, and tuples as lists."""
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, dict):
        return {key: to_builtin(item) for key, item in value.items()}
    return list(map(to_builtin, value)) if isinstance(value, list | tuple | set) else value


def try_parse_config[Model: ConfigModel](
    model: type[Model], table: object, location: str, errors: list[str]
) -> Model | None:
    """Return `table` as a `model`, or None. Messages are appended to `errors`."""
    if not isinstance(table, Mapping):
        errors.append(f"{location}: expected a table, got {_format_config_value(table)}")
        return None
    errors += _find_unknown_keys(model, table, location)
    try:
        return model.model_validate(dict(table))
    except ValidationError as error:
        errors += _describe_errors(error.errors(include_url=False), table, location, model)
        return None


def parse_config[Model: ConfigModel](
    model: type[Model], table: object, location: str = ""
) -> Model:
    """Return `table` as a `model`, or raise InputError with all validation errors."""
    errors: list[str] = []
    config = try_parse_config(model, table, location, errors)
    if errors or config is None:
        raise InputError(*errors)
    return config


def _find_unknown_keys(
    model: type[ConfigModel], table: Mapping[str, object], location: str
) -> Iterator[str]:
    fields = model.model_fields
    for key, value in table.items():
        if key not in fields:
            yield f"{_format_path(location, key)}: unknown key; {suggest_alternative(key, fields)}"
        elif isinstance(value, Mapping):
            for member in (fields[key].annotation, *get_args(fields[key].annotation)):
                if isinstance(member, type(ConfigModel)) and issubclass(member, ConfigModel):
                    yield from _find_unknown_keys(member, value, _format_path(location, key))


def _describe_errors(
    errors: list[ErrorDetails], table: Any, location: str, model: type[ConfigModel]
) -> Iterator[str]:
    """Yield a message for each invalid value. For a union, only the deepest error is reported."""
    errors_by_path: dict[tuple[str | int, ...], ErrorDetails] = {}
    for error in errors:
        path = _find_error_path(error, table)
        if path not in errors_by_path or errors_by_path[path]["type"].endswith("_type"):
            errors_by_path[path] = error
    parent_paths = {path[:length] for path in errors_by_path for length in range(len(path))}
    for path, error in errors_by_path.items():
        if path not in parent_paths:
            field = model.model_fields.get(str(path[0])) if path else None
            message = _describe_error(error, field.description if field else None)
            yield f"{_format_path(location, *path)}: {message}"


def _find_error_path(error: ErrorDetails, value: Any) -> tuple[str | int, ...]:
    """Return the path of `error` in `value`, without pydantic's labels for union members."""
    path = []
    for part in error["loc"]:
        if part in value if isinstance(value, Mapping) else isinstance(part, int):
            path.append(part)
            value = value[part]
    return (*path, error["loc"][-1]) if error["type"] == "missing" else tuple(path)


def _describe_error(error: ErrorDetails, expected: str | None) -> str:
    value, context = error["input"], error.get("ctx", {})
    if error["type"] == "missing":
        return f"is missing; give {expected or 'it a value'}"
    if error["type"] == "too_short" and not value:
        return "is empty; add an item, or remove the key"
    if error["type"] == "value_error":
        return str(context["error"])
    if error["type"] == "literal_error" and isinstance(value, str) and not expected:
        choices = context["expected"].split("'")[1::2]
        return f"{value!r} is unknown; {suggest_alternative(value, choices)}"
    hint = error["msg"].replace("Input should be", "give").replace("a valid", "a")
    hint = re.sub("^give (?=less|greater)", "give a number ", hint)
    hint = re.sub("|".join(TYPE_DESCRIPTIONS), lambda match: TYPE_DESCRIPTIONS[match[0]], hint)
    return f"{_format_config_value(value)} is invalid; {f'give {expected}' if expected else hint}"


def _format_config_value(value: object) -> str:
    text = str(value).lower() if isinstance(value, bool) else repr(value)
    return text if len(text) <= 40 else text[:39] + "…"


def _format_path(location: str, *path: str | int) -> str:
    """Return a key such as `data.inputs[2][1]`, with indices from 1."""
    parts = (f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in path)
    return (location + "".join(parts)).lstrip(".")
