"""`neurosim assignment`, which prints a bundled assignment."""

from typing import Literal

from neurosim.oracle.assignments.plan import BUNDLED_FILES


def print_assignment(name: Literal["functions", "classes"], /) -> None:
    """Print a bundled assignment, to copy and edit. Its docstring lists what students write.

    Example: `neurosim assignment functions > hw1.py`
    """
    print(BUNDLED_FILES[name].read_text("utf-8"), end="")
