"""Substitutes a command's flags for configuration keys in the messages of lower packages."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial

from neurosim.errors import key_formatter

COMMON_FLAGS = {"force": "--force", "neurosim.save": "`run --save`"}


@contextmanager
def substitute_flags(flags_by_key: Mapping[str, str]) -> Iterator[None]:
    """Within the block, `format_key` returns the flag of each key in `flags_by_key`."""
    # A partial can be pickled for a worker process.
    with key_formatter.set(partial(_format_flag, flags_by_key, key_formatter.get())):
        yield


def _format_flag(
    flags_by_key: Mapping[str, str],
    format_other_key: Callable[[str, object], str],
    key: str,
    value: object,
) -> str:
    if not (flag := flags_by_key.get(key)):
        return format_other_key(key, value)
    if value is None or value is True:
        return flag
    if value is False:
        return flag.replace("--", "--no-")
    if flag == "--set":
        return f"{flag} {key}={value}"
    return f"{flag} {value!r}" if value in (".", ",") else f"{flag} {value}"
