"""Writes each version of an exercise: question, blank sheet, scenario and worked solution."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import batched
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from neurosim.core.matrix_form import MatrixForm
from neurosim.errors import InputError
from neurosim.render.handout import generate_problem_blocks, generate_solution_blocks
from neurosim.render.latex import render_latex
from neurosim.render.markdown import render_markdown
from neurosim.render.plots.svg import render_network_svg
from neurosim.scenario.document import Document
from neurosim.scenario.saving import SAVED_MODEL_HEADER, format_toml
from neurosim.scenario.scenario import Scenario, build_scenario, locate_scenario_errors
from neurosim.scenario.serialization import serialize_network
from neurosim.teaching.exercises.blank_sheet import generate_blank_sheet
from neurosim.teaching.exercises.pages import derive_solution, generate_question
from neurosim.teaching.exercises.sampling import ExerciseVersion
from neurosim.teaching.exercises.versions import VersionGenerator, requires_update
from neurosim.teaching.marking.solution.answer_key import AnswerKey
from neurosim.teaching.marking.solution.calculation import HandCalculation
from neurosim.teaching.marking.solution.requirements import (
    FORWARD_PASS,
    SCENARIO_FILE,
    SHEET_FILE,
    resolve_selectors,
)
from neurosim.tracing.formatter import DEFAULT_DIGITS, FormulaFormatter
from neurosim.tracing.notation import GRAPH, Notation
from neurosim.training.run import Run

COPIED_TRAINING_KEYS = (
    "rule",
    "rate",
    "momentum",
    "decay",
    "loss",
    "variants",
    "optimizer",
    "delta_bar_delta",
    "arithmetic",
    "dropout",
    "bptt",
)
DIAGRAM_FILENAME = "network.svg"


@dataclass
class ExerciseWriter:
    """Writes versions with the topology and rule of `template`, and random weights and samples."""

    template: Scenario
    seed: int
    update_count: int | None = None  # default: 1, or 2 with momentum or optimizer state
    notation: Notation = GRAPH
    format: Literal["markdown", "latex"] = "markdown"
    ask: Sequence[str] = ()  # as `exercise.ask`; default: the template's
    gradients: bool = False  # whether the solution uses the chain rule

    def __post_init__(self) -> None:
        with locate_scenario_errors(self.template.path):
            self.versions = self._create_generator(self.template.start("objects"))

    def _create_generator(self, run: Run) -> VersionGenerator:
        if not self.ask and self.template.header.exercise:
            self.ask = self.template.header.exercise.ask
        if self.gradients and (run.rule.is_perceptron or not run.is_training):
            raise InputError("gradients: the template does not train by backpropagation")
        if self.gradients and not self.ask and not run.rule.is_gradient_only:
            self.ask = [FORWARD_PASS, "dE/dnet", "grad", "W"]
        if not run.is_training and (not self.ask or self.update_count):
            raise InputError(
                "the template does not train; set training.rate, or set exercise.ask to forward"
            )
        if run.network.context and not run.settings.bptt:
            raise InputError("network.context: an exercise with a context requires training.bptt")
        quantities = resolve_selectors(run, self.ask)
        kinds = {quantity.kind for quantity in quantities}
        if self.notation.is_by_layer:
            MatrixForm(run.scheduled_network)  # raises InputError without a matrix form
            if scalar_kinds := kinds & {"E_share", "dnet/dW"}:
                raise InputError(f"exercise.ask: {min(scalar_kinds)} has no matrix form")
        has_state = run.rule.momentum or run.rule.optimizer.state
        default_count = 2 if has_state and requires_update(quantities) else 1
        return VersionGenerator(run, self.update_count or default_count, self.seed, quantities)

    def write_versions(
        self, count: int, directory: Path, on_progress: Callable[[int, int], None]
    ) -> list[Path]:
        """Write `count` versions into `directory`, all or none, and return their paths."""
        if directory.exists() and (not directory.is_dir() or any(directory.glob("[!.]*"))):
            raise InputError(f"{directory}: the output directory must be new or empty")
        names = [f"{number:0{max(3, len(str(count)))}}" for number in range(1, count + 1)]
        try:
            directory.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory(prefix=".unfinished-", dir=directory) as staging_directory:
                for name, version in zip(names, self.versions, strict=False):
                    Path(staging_directory, name).mkdir()
                    for filename, content in self._render_files(version, int(name)).items():
                        Path(staging_directory, name, filename).write_text(content, "utf-8")
                    on_progress(int(name), count)
                return [Path(staging_directory, name).rename(directory / name) for name in names]
        except OSError as error:
            raise InputError(f"{directory}: cannot be written: {error.strerror}") from None

    def _render_files(self, version: ExerciseVersion, number: int) -> dict[str, str]:
        document, decimals = self._build_document(version, number), self.versions.decimals
        scenario = build_scenario(document, Path(SCENARIO_FILE))
        run = scenario.start("objects")
        notation = self.notation.bind_network(scenario.network)
        digits = max(DEFAULT_DIGITS, decimals + 2)
        formatter = FormulaFormatter(notation, digits, shows_all_terms=True)
        # Resolved again, since a version has targets, and so E, even if the template has none.
        quantities = resolve_selectors(run, self.ask)
        key = AnswerKey(HandCalculation(run, len(version.batches), decimals, quantities))
        problem = generate_problem_blocks(scenario, run, formatter)
        derivations = derive_solution(scenario.start("objects"), key, formatter, self.gradients)
        pages = {
            "question": [*problem, *generate_question(version, key, notation)],
            "solution": [*generate_solution_blocks(scenario, run, derivations, formatter)],
        }
        files = {
            SCENARIO_FILE: format_toml(document).removeprefix(SAVED_MODEL_HEADER),
            SHEET_FILE: _join_lines(generate_blank_sheet(key, notation, number)),
        }
        if self.format == "latex":
            return files | {
                f"{n}.tex": _join_lines(render_latex(page, formatter)) for n, page in pages.items()
            }
        for name, page in pages.items():
            files[f"{name}.md"] = _join_lines(render_markdown(page, formatter, DIAGRAM_FILENAME))
        return files | {DIAGRAM_FILENAME: render_network_svg(scenario.network)}

    def _build_document(self, version: ExerciseVersion, number: int) -> Document:
        exercise = {"decimals": self.versions.decimals, "updates": len(version.batches)}
        template = self.template.document.get("training", {})
        training = {key: template[key] for key in COPIED_TRAINING_KEYS if key in template}
        if self.template.is_training:
            training |= {"batch": len(version.batches[0]), "epochs": 1}
        return {
            "title": f"Exercise, version {number}",
            "exercise": exercise | ({"ask": list(self.ask)} if self.ask else {}),
            "network": serialize_network(version.network.recurrent),
            "data": self._build_data_table(version),
        } | ({"training": training} if training else {})

    def _build_data_table(self, version: ExerciseVersion) -> Document:
        """Return the [data] table of `version`, with a row for each step of each window."""
        samples, step_count = version.samples, version.network.step_count
        table: Document = {}
        for key in ("inputs", "targets", "masks"):
            if width := len(getattr(samples[0], key)) // step_count:
                values = [value for sample in samples for value in getattr(sample, key)]
                table[key] = list(map(list, batched(values, width, strict=True)))
        if version.network.context:
            sequence_count = sum(sample.starts_sequence for sample in samples)
            table["sequences"] = [len(table["inputs"]) // sequence_count] * sequence_count
        return table


def _join_lines(lines: Iterable[str]) -> str:
    return "\n".join(lines) + "\n"
