"""The Python interface to worked solutions, with rich display in a notebook."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from neurosim.core.network import Network
from neurosim.errors import InputError, check_choice, check_integer, check_type
from neurosim.formatting import format_count
from neurosim.render.handout import Block, generate_solution_blocks
from neurosim.render.latex import render_latex
from neurosim.render.markdown import render_markdown
from neurosim.render.outline import Heading
from neurosim.render.selection import build_trace_view
from neurosim.render.text import render_trace
from neurosim.scenario.in_memory import resolve_scenario
from neurosim.scenario.scenario import Scenario
from neurosim.scenario.seek import create_run_at
from neurosim.tracing.derivations import Derivation
from neurosim.tracing.formatter import DEFAULT_DIGITS, FormulaFormatter
from neurosim.tracing.notation import NOTATIONS
lazy from neurosim.render.page.document import HtmlPage, render_page

MAX_DISPLAYED_BLOCKS = 500  # limits the browser's typesetting time
REPR_WIDTH = 100


@dataclass(frozen=True, repr=False)
class WorkedSolution:
    blocks: list[Block]
    formatter: FormulaFormatter
    _render_page: Callable[[], HtmlPage]

    def markdown(self) -> str:
        return "\n".join(render_markdown(self.blocks, self.formatter)) + "\n"

    def latex(self) -> str:
        return "\n".join(render_latex(self.blocks, self.formatter)) + "\n"

    def html(self) -> HtmlPage:
        """Return the interactive page as a string that a notebook can display."""
        return self._render_page()

    def _repr_markdown_(self) -> str:
        blocks = self.blocks[:MAX_DISPLAYED_BLOCKS]
        if omitted_count := len(self.blocks) - len(blocks):
            blocks.append(f"… and {format_count(omitted_count, 'more line')}; filter with only=…")
        return replace(self, blocks=blocks).markdown()

    def __repr__(self) -> str:
        items = (block for block in self.blocks if isinstance(block, Heading | Derivation))
        return "\n".join(map(str, render_trace(items, self.formatter, REPR_WIDTH))).lstrip()


def worked(
    scenario: Scenario | Network | str | Path,
    inputs: ArrayLike | None = None,
    targets: ArrayLike | None = None,
    *,
    after: int = 0,
    updates: int = 1,
    only: str | Sequence[str] = (),
    gradients: bool = False,
    notation: str = "graph",
    digits: int = DEFAULT_DIGITS,
    full: bool = False,
    **keys: Any,
) -> WorkedSolution:
    """Return the derivation of each assignment. The keywords are the flags of `neurosim trace`.

    `inputs`, `targets` and the `keys` of `train` apply if `scenario` is a Network (not modified).
    """
    check_integer("after", after)
    check_integer("updates", updates, minimum=1)
    check_integer("digits", digits, minimum=1)
    check_choice("notation", notation, NOTATIONS)
    selectors = only if isinstance(only, Sequence) and not isinstance(only, str) else [only]
    for selector in selectors:
        check_type("only", selector, str, "a name or a list of names")
    scenario = resolve_scenario(scenario, inputs, targets, keys)
    view = build_trace_view(scenario, updates, selectors, gradients, notation, digits, full)
    run, _ = create_run_at(scenario, after)
    if run.stopped == "diverged" or run.updates < after:
        raise InputError(
            f"after: {scenario.name} terminates at update {run.updates:,}, got {after:,}"
        )
    blocks = generate_solution_blocks(scenario, run, view.generate_derivations(run), view.formatter)

    def render_html() -> HtmlPage:
        return render_page(scenario, create_run_at(scenario, after)[0], view)

    return WorkedSolution(list(blocks), view.formatter, render_html)
