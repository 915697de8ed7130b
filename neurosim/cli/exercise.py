"""`neurosim exercise`."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter, validators

from neurosim.cli import options
from neurosim.cli.console import DIM_STYLE, print_json, print_line
from neurosim.cli.options import POSITIVE, Json, Overrides, ScenarioName
from neurosim.cli.progress import show_progress
from neurosim.formatting import format_count
from neurosim.teaching.exercises.writer import ExerciseWriter
from neurosim.teaching.marking.solution.requirements import split_selectors
from neurosim.tracing.notation import NOTATIONS


def generate_exercise(
    name: ScenarioName,
    /,
    *,
    out: Path,
    count: Annotated[int, Parameter(validator=validators.Number(gte=1, lte=10_000))] = 1,
    seed: Annotated[int, Parameter(validator=validators.Number(gte=0, lt=2**32))] = 1,
    updates: Annotated[int | None, POSITIVE] = None,
    ask: tuple[str, ...] = (),
    gradients: bool = False,
    format: Literal["markdown", "latex"] = "markdown",
    notation: options.NotationOption = "graph",
    overrides: Overrides = (),
    json: Json = False,
) -> None:
    """Generate versions of a calculation by hand, in which every common fault is detectable.

    The scenario gives the network's shape and the rule. Weights and samples are random.

    Example: `neurosim exercise mazur --count 30 --seed 7 --out week3`

    Parameters
    ----------
    out
        A new or empty directory for each version's question, blank sheet, scenario and solution.
    count
        The number of versions.
    seed
        The same seed gives the same set.
    updates
        The number of updates to calculate. Default: one, or two with momentum or an optimizer.
    ask
        The quantities on the sheet: kinds (o,grad), single ones (W(h1,o1)), or forward for the
        forward pass alone. Default: each net, o, E, delta and W.
    gradients
        Derive the solution by the chain rule, and by default ask for its gradients.
    format
        The format of the question and the solution.
    """
    template = options.open_scenario(name, overrides)
    selectors = split_selectors(ask)
    writer = ExerciseWriter(
        template, seed, updates, NOTATIONS[notation], format, selectors, gradients
    )
    with show_progress(template.name) as on_progress:
        directories = [str(path) for path in writer.write_versions(count, out, on_progress)]
    decimals, faults = writer.versions.decimals, writer.versions.faults
    if json:
        print_json({"versions": directories, "decimals": decimals, "faults": faults})
        return
    print_line(f"Wrote {format_count(count, 'version')} to {out}.")
    rule = writer.versions.run.rule
    noun = (
        "an answer"
        if writer.ask or rule.is_gradient_only or rule.optimizer.sums_gradient
        else "a new weight"
    )
    if faults:
        print_line(
            f"In each, at {decimals} decimal places, every one of these faults changes {noun}:"
        )
        print_line(", ".join(faults), DIM_STYLE)
