"""Class names are unique within the package."""

import re
from collections import Counter
from pathlib import Path

import neurosim


def test_class_names_are_unique():
    sources = [path.read_text("utf-8") for path in Path(neurosim.__file__).parent.rglob("*.py")]
    counts = Counter(re.findall(r"^class (\w+)", "\n".join(sources), re.MULTILINE))
    assert counts["Network"] == 1
    assert [name for name, count in counts.items() if count > 1] == []
