"""The output of `why`: the formula of a value and, recursively, the formulas of its operands."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from rich.text import Text

from neurosim.core.arithmetic import Number
from neurosim.core.parameters import Parameter
from neurosim.core.quantities import Quantity
from neurosim.debugger.frame import LOSS
from neurosim.debugger.inspector import ERROR, ValueInspector
from neurosim.engines.objects import list_samples
from neurosim.render.statement import describe_leaf
from neurosim.render.text import render_derivation
from neurosim.tracing.expressions import Expression
from neurosim.tracing.formatter import FormulaFormatter
from neurosim.variants import create_scheduler

DEFAULT_DEPTH, MAX_DEPTH = 2, 100
MAX_BRANCHES = 12
MAX_GRADIENT_TERMS = 200  # of a shared parameter; a longer sum is abbreviated


class DerivationTree:
    def __init__(
        self, inspector: ValueInspector, quantity: Quantity, formatter: FormulaFormatter, width: int
    ) -> None:
        self.inspector, self.quantity = inspector, quantity
        self.formatter, self.width = formatter, width
        self.root, self.frame, self.is_pending = inspector.find_origin(quantity)
        self._missing_formulas: list[Quantity] = []  # quantities pruned from `frame`
        self._is_truncated = False  # whether the depth limit has hidden any operands
        self._expanded_nodes: set[Expression] = set()

    def render_lines(self, depth: int) -> Iterator[Text]:
        if self.quantity == ERROR:
            yield from self._render_error_sum()
            return
        lines = list(self._render_node(self.quantity, self.root, min(depth, MAX_DEPTH)))
        if self._missing_formulas:
            self.inspector.session.require_formulas(self._missing_formulas)
            tree = DerivationTree(self.inspector, self.quantity, self.formatter, self.width)
            yield from tree.render_lines(depth)
            return
        if self.is_pending:
            yield Text("Not computed yet; this is how it will be:", "dim")
        elif self.frame is not self.inspector.session.frame:
            yield Text(f"In update {self.frame.position.updates + 1:,}:", "dim")
        yield from lines
        if self._is_truncated and depth >= MAX_DEPTH:
            yield Text(f"The depth limit is {MAX_DEPTH}; use why on a line that ends in …", "dim")
        elif self._is_truncated:
            yield Text(f"`why {self.quantity} {depth + 1}` goes deeper.", "dim")

    def _render_node(
        self, quantity: Quantity, node: Expression, depth: int, prefix: str = "", indent: str = ""
    ) -> Iterator[Text]:
        """Yield the subtree of `node`, with `prefix` on the first line and `indent` on the rest."""
        formatter = self.formatter
        if not node.operands or node in self._expanded_nodes or not depth:
            value = formatter.notation.convert_value(quantity, node.value)
            remark = f"  {self._describe_leaf(quantity, node)}".rstrip()
            yield self._render_leaf(prefix, formatter.format_quantity(quantity), value, remark)
            return
        if not self.frame.has_formula(quantity):
            self._missing_formulas.append(quantity)
            return
        self._expanded_nodes.add(node)
        formula, formatter = self._prepare_formula(quantity, node)
        # Deduplicate constants such as t, which have a separate Expression for each use.
        leaves = formula.find_named_operands()
        operands = list({x if x.operands else (x.name, x.value): x for x in leaves}.values())
        sides, width = formatter.format_sides(quantity, formula), max(30, self.width - len(indent))
        first_line, *other_lines = render_derivation(sides, width, 0).split()
        yield Text.assemble((prefix, "dim"), first_line)
        for line in other_lines:
            yield Text.assemble((indent + ("│ " if operands else "  "), "dim"), line[2:])
        for number, operand in enumerate(operands[:MAX_BRANCHES], 1):
            assert operand.name
            guides = ("└─ ", "   ") if number == len(operands) else ("├─ ", "│  ")
            yield from self._render_node(
                operand.name, operand, depth - 1, *(indent + g for g in guides)
            )
        if len(operands) > MAX_BRANCHES:
            yield Text(f"{indent}└─ and {len(operands) - MAX_BRANCHES:,} more", "dim")

    def _prepare_formula(
        self, quantity: Quantity, node: Expression
    ) -> tuple[Expression, FormulaFormatter]:
        """Return the formula of `node` and a formatter. A shared gradient's sum is flattened."""
        formula = Expression(node.value, node.operator, node.operands)
        subject = None if quantity.stage == "stored" else quantity.get_subject(self.frame.scheduler)
        if not (isinstance(subject, Parameter) and len(subject.edges) > 1):
            return formula, self.formatter
        formula = _unroll_running_sum(formula, quantity)
        term_count = len(formula.operands if formula.operator == "sum" else subject.edges)
        return formula, replace(self.formatter, shows_all_terms=term_count <= MAX_GRADIENT_TERMS)

    def _render_leaf(self, prefix: str, label: str, value: Number, remark: str = "") -> Text:
        value_text = self.formatter.format_value(value)
        return Text.assemble((prefix, "dim"), f"{label} = ", (value_text, "bold"), (remark, "dim"))

    def _describe_leaf(self, quantity: Quantity, node: Expression) -> str:
        if node in self._expanded_nodes:
            return "as above"
        if node.operands:
            self._is_truncated = True
            return "…"
        if node in self.frame.edited_expressions:
            return "set by you"
        description = describe_leaf(quantity, self.frame.position.updates)
        return description or ("an input" if self.frame.is_input_or_target(quantity) else "")

    def _render_error_sum(self) -> Iterator[Text]:
        symbol = self.formatter.format_quantity(LOSS)
        yield self._render_leaf("", f"error = Σ {symbol} over the samples", self.root.value)
        with self.inspector.open_current_run() as run:
            scheduler = create_scheduler(run.network.copy(), run.rule, run.arithmetic)
            sample_count = len(run.samples)
            samples = list_samples(run.samples, np.arange(min(sample_count, MAX_BRANCHES)))
        for row, sample in enumerate(samples, 1):  # as in evaluation: no dropout and no unrolling
            deque(scheduler.forward(sample._replace(masks=()), is_training=False), maxlen=0)
            prefix = "└─ " if row == sample_count else "├─ "
            yield self._render_leaf(prefix, f"{symbol} of sample {row}", LOSS.read_from(scheduler))
        if sample_count > MAX_BRANCHES:
            yield Text(f"└─ and {sample_count - MAX_BRANCHES:,} more", "dim")


def _unroll_running_sum(formula: Expression, quantity: Quantity) -> Expression:
    """Return the terms of the assignments `quantity = quantity + term` as one flat sum."""
    terms, node = [], formula
    while node.operator == "+" and node.operands and node.operands[0].name == quantity:
        node, term = node.operands
        terms.append(term)
    initial_terms = [node] if node.value or node.operands else []  # omit an initial 0
    return Expression(formula.value, "sum", initial_terms + terms[::-1]) if terms else formula
