"""The headings of a sheet, such as `Update 2`, which set its lines' epoch, update and sample."""

import re
from typing import NamedTuple

ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth")
UNITS = {"update": "update", "iteration": "update", "epoch": "epoch"}
UNITS |= dict.fromkeys(("sample", "pattern", "example"), "sample")
UNIT = f"({'|'.join(UNITS)})"
POSITION = re.compile(
    rf"{UNIT}[ #=:]*([0-9]{{1,15}})\b|\b([0-9]{{1,15}}(?:st|nd|rd|th)|{'|'.join(ORDINALS)}) {UNIT}"
)
# A heading may have a suffix, as in a trace: `Sample 1: inputs (0, 1)`.
HEADING = re.compile(rf"(?:\W*+(?:after |the )*(?:{POSITION.pattern}))+(?:\W*|\s*[:(][^=≈]*)")


class SheetPosition(NamedTuple):
    """The epoch, update and sample that the preceding headings specify."""

    epoch: int | None = None
    update: int | None = None
    sample: int | None = None
    is_after: bool = False  # True under `After update 1`: W of update 1, net and o of update 2


def parse_heading(line: str, position: SheetPosition) -> SheetPosition | None:
    """Return `position` updated by the heading `line`, or None. A Markdown # is ignored."""
    text = re.split(r"\s(?:#(?![0-9])|//)", line.lower().lstrip("#/ "))[0]
    if re.fullmatch(r"\W*after (?:the )?(?:weights? )?update\W*", text):
        return position._replace(is_after=True)
    if not HEADING.fullmatch(text):
        return None
    fields, is_after = {}, bool(re.match(r"\W*after", text))
    for unit, cardinal, ordinal, ordinal_unit in POSITION.findall(text):
        fields[UNITS[unit or ordinal_unit]] = int(cardinal) if unit else _parse_ordinal(ordinal)
    if fields.keys() == {"sample"} and not is_after:
        return position._replace(sample=fields["sample"])
    return SheetPosition(**fields, is_after=is_after)


def _parse_ordinal(word: str) -> int:
    """Return the integer value of the ordinal `word`, such as `second` or `2nd`."""
    return ORDINALS.index(word) + 1 if word in ORDINALS else int(word[:-2])
