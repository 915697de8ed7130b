"""The base class and the text helpers of the reports on programs, functions and assignments."""

import textwrap
from html import escape
from typing import TYPE_CHECKING, Any, Literal

Verdict = Literal["pass", "fail", "inconclusive", "error"]
VERDICT_COLORS = {
    "pass": "#1a9641",
    "fail": "#e5484d",
    "inconclusive": "#c77c02",
    "error": "#e5484d",
}
LABEL_WIDTH = 14  # the width of a label, with its indent
MIN_WIDTH = 40


class DisplayedReport:
    """Base class of reports. Truthy only for a pass; a notebook displays `str(report)`."""

    if TYPE_CHECKING:  # at run time, a dataclass would treat the property as a default

        @property
        def verdict(self) -> Verdict: ...

    def text(self, width: int = 80) -> str:
        raise NotImplementedError

    def as_json(self) -> dict[str, Any]:
        raise NotImplementedError

    def __bool__(self) -> bool:
        return self.verdict == "pass"

    def __repr__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        label, _, body = escape(self.text(100)).partition(" ")
        color = VERDICT_COLORS[self.verdict]
        return f'<pre><strong style="color: {color}">{label}</strong> {body}</pre>'


def describe_timeout(timeout: float) -> str:
    return f"it did not finish within {timeout:.3g} s, and was stopped"


def wrap_text(text: str, width: int, label: str | None = None, indent: int = LABEL_WIDTH) -> str:
    """Wrap `text`. With a `label`, even if it is empty, each line starts at the column `indent`."""
    prefix = "" if label is None else f"  {label}".ljust(indent)
    return textwrap.fill(
        text,
        max(width, MIN_WIDTH),
        initial_indent=prefix,
        subsequent_indent=" " * len(prefix),
        break_on_hyphens=False,
        break_long_words=False,
    )
