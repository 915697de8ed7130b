"""The exception for invalid input, and helpers that raise it and format its messages."""

from collections.abc import Callable, Collection, Container, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from numbers import Integral
from typing import Any
lazy from difflib import get_close_matches

MAX_LISTED_CHOICES = 12


class InputError(ValueError):
    """Invalid input. Each message in `faults` names the location, the cause and the fix."""

    def __init__(self, *faults: str) -> None:
        super().__init__(*faults)
        self.faults = faults

    def __str__(self) -> str:
        return "\n".join(self.faults)


@contextmanager
def locate_errors(location: object) -> Iterator[None]:
    """Prefix each message of an InputError from the block with `location`, a file or a key.

    The error type and attributes are preserved, and an existing prefix is not repeated.
    """
    try:
        yield
    except InputError as error:
        prefix = f"{location}: "
        error.args = error.faults = tuple(prefix + m.removeprefix(prefix) for m in error.faults)
        raise


def raise_if_errors(messages: Iterable[str]) -> None:
    """Raise one InputError with all of `messages`, if there are any."""
    if faults := tuple(messages):
        raise InputError(*faults)


def check_type(name: str, value: object, expected: Any, description: str) -> None:
    """Raise InputError unless the argument `name` is an instance of `expected`."""
    if not isinstance(value, expected):
        raise InputError(f"{name}: expected {description}, got {value!r:.40}")


def check_integer(name: str, value: Any, minimum: int = 0) -> None:
    """Raise InputError unless the argument `name` is an integer of at least `minimum`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise InputError(f"{name}: expected an integer of at least {minimum}, got {value!r:.40}")


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    """Raise InputError unless the argument `name` is one of `choices`."""
    if not (isinstance(value, str) and value in choices):
        hint = suggest_alternative(str(value), choices)
        raise InputError(f"{name}: {value!r} is unknown; {hint}")


class ErrorCollector(list[str]):
    """Accumulates error messages, so that one InputError reports all of them."""

    @contextmanager
    def collect_errors(self, prefix: str = "") -> Iterator[None]:
        """Record an InputError that the block raises, and continue after the block."""
        try:
            yield
        except InputError as error:
            self.extend(prefix + message for message in error.faults)

    def raise_if_any(self) -> None:
        raise_if_errors(self)


def _format_assignment(key: str, value: object) -> str:
    """Return `key` = `value` in TOML if `key` is dotted, and otherwise as a Python keyword."""
    if value is None:
        return key
    if "." not in key:
        return f"{key}={value!r}"
    return f'{key} = "{value}"' if isinstance(value, str) else f"{key} = {str(value).lower()}"


key_formatter = ContextVar[Callable[[str, object], str]](
    "key_formatter", default=_format_assignment
)


def format_key(key: str, value: object = None) -> str:
    """Return `key`, assigned any `value`, formatted for a message by `key_formatter`."""
    return key_formatter.get()(key, value)


@contextmanager
def suppress_flags(keys: Container[str]) -> Iterator[None]:
    """Within the block, `format_key` ignores any flag for `keys`, which come from a file."""
    format_other_key = key_formatter.get()
    with key_formatter.set(
        lambda key, value: (_format_assignment if key in keys else format_other_key)(key, value)
    ):
        yield


def suggest_alternative(word: str, known_words: Iterable[str]) -> str:
    """Return a hint for `word`: the closest of `known_words`, or else a truncated list."""
    choices = list(known_words)
    choices_by_lowercase = {choice.lower(): choice for choice in choices}
    if matches := get_close_matches(str(word).lower(), choices_by_lowercase, n=1):
        return f"did you mean {choices_by_lowercase[matches[0]]!r}?"
    ellipsis = ", …" if len(choices) > MAX_LISTED_CHOICES else ""
    return "choose from " + ", ".join(choices[:MAX_LISTED_CHOICES]) + ellipsis
