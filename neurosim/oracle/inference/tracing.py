"""Obtains the correct equations as trees, by running `Equations` and its variants on symbols."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from neurosim.core.activations import LOGISTIC, Activation
from neurosim.core.arithmetic import Arithmetic
from neurosim.core.equations import Equations
from neurosim.core.network import Network
from neurosim.core.parameters import Edge
from neurosim.core.rule import Rule
from neurosim.oracle.catalogue import SharedBias
from neurosim.oracle.inference import operators
from neurosim.oracle.inference.operators import EXP, PREVIOUS, SUM
from neurosim.oracle.inference.trees import (
    NEURON,
    NEXT,
    POWER,
    SAMPLE,
    SOURCE,
    UPDATE,
    UPDATE_NUMBER,
    TreeNode,
    make_symbol,
    to_node,
)
from neurosim.variants import compose_equations

type Trees = dict[str, TreeNode]  # by the name of the quantity, in the order of computation

CONSTANT_SYMBOLS = {"momentum": "α", "decay": "λ", "beta": "β"}
OUTPUT_COUNT = 7  # of the traced network; a sentinel for K in a tree
TRACED_MOMENTUM = 0.4321  # a sentinel for α in a tree


class SymbolicArithmetic(Arithmetic):
    def __init__(self, rule: Rule) -> None:
        self.symbols = CONSTANT_SYMBOLS | get_optimizer_symbols(rule)

    def make_number(self, value: Any, kind: str = "", subject: Any = None) -> TreeNode:
        if not kind and value == TRACED_MOMENTUM:
            kind = "momentum"
        return make_symbol(self.symbols[kind]) if kind in self.symbols else to_node(value)

    def dot(self, pairs: Iterable[tuple[TreeNode, TreeNode]]) -> TreeNode:
        """Return Σ_w of the first of `pairs`, which are identical. Only δ's sum is traced."""
        a, b = next(iter(pairs))
        return SUM[NEXT](a * b)

    def sqrt(self, x: TreeNode) -> TreeNode:
        return operators.SQRT(x)

    def compute_power(self, base: TreeNode, exponent: Any, kind: str = "") -> TreeNode:
        return POWER(base, exponent)

    def apply_activation(self, activation: Activation, x: TreeNode) -> TreeNode:
        # Softmax and the logistic function are expanded, so that their terms can be mutated.
        if activation.is_softmax:
            return EXP(x) / SUM[NEURON](EXP(x))
        if activation == LOGISTIC:
            return 1 / (1 + EXP(-x))
        return operators.apply_activation(activation, x)

    def differentiate_activation(
        self, activation: Activation, x: TreeNode, o: TreeNode
    ) -> TreeNode:
        short_form = activation.derivative_from_output
        return short_form(o) if short_form else operators.apply_derivative(activation, x)


def get_optimizer_symbols(rule: Rule) -> dict[str, str]:
    """Return the symbol for each key of `Optimizer.get_constants`."""
    fields = type(rule.optimizer).model_fields
    return {f"{rule.optimizer.name}.{key}": info.title or key for key, info in fields.items()}


@lru_cache(maxsize=256)
def trace_equations(
    rule: Rule, activation: Activation, is_output: bool, has_beta: bool, has_bias: bool
) -> tuple[Trees, Trees]:
    """Return a layer's equations under `rule`: the trees for weights, and the trees for biases."""
    network = Network.layered([1, 1, OUTPUT_COUNT], "logistic", beta=2 if has_beta else 1)
    variants = [key for key in rule.variants if key != SharedBias.id]
    equations: Any = compose_equations(variants)(network, rule, SymbolicArithmetic(rule))
    equations.update_count = UPDATE_NUMBER
    v = network.layers[2 if is_output else 1][0]
    v.activation = activation
    v.net, v.o, v.y, v.delta = map(make_symbol, ("net", "o", "y", "δ"))
    for edge in equations.outgoing[v]:
        edge.v.delta, edge.weight = make_symbol("δ", 1), make_symbol("W", 1)
    weighted_sum = SUM[SOURCE](make_symbol("o", -1) * make_symbol("W"))
    trees = {
        "net": weighted_sum + make_symbol("b") if has_bias else weighted_sum,
        "o": equations.compute_output(v),
        "φ′": equations.compute_derivative(v),
    }
    equations.compute_derivative = lambda _: make_symbol("φ′")
    delta = equations.compute_output_delta(v) if is_output else equations.compute_hidden_delta(v)
    trees["δ"] = delta.replace_subtree(to_node(OUTPUT_COUNT), make_symbol("K"))
    edges = sorted(equations.incoming[v], key=lambda edge: edge.parameter.is_bias)
    weight_trees, bias_trees = (trees | _trace_update(equations, edge) for edge in edges)
    if SharedBias.id in rule.variants:
        bias_trees["G"] = SUM[NEURON](bias_trees["G"])
    return weight_trees, bias_trees


def _trace_update(equations: Equations, edge: Edge) -> Trees:
    parameter, optimizer = edge.parameter, equations.optimizer
    batch_size: Any = make_symbol("B")
    parameter.weight, parameter.rate = make_symbol("W"), make_symbol("σ")
    edge.u.o = 1 if parameter.is_bias else make_symbol("o", -1)
    trees = {"G": SUM[SAMPLE](equations.compute_change(edge, 1))}
    parameter.sum = parameter.rate * make_symbol("G")
    if optimizer.sums_gradient:
        parameter.sum = -make_symbol("G")
        trees["g"] = equations.complete_sum(parameter, batch_size)
        parameter.sum = make_symbol("g")
    for name, symbol in optimizer.state.items():
        previous_state = PREVIOUS[UPDATE](make_symbol(symbol))
        if initial_state := equations.rule.optimizer.get_initial_state(name, 0):
            previous_state += initial_state * operators.EQUAL(UPDATE_NUMBER, 1)
        setattr(parameter, name, previous_state)
    for name, tree in optimizer.update_state(parameter, equations):
        trees[optimizer.state[name]] = tree
        setattr(parameter, name, make_symbol(optimizer.state[name]))
    velocity_symbol = make_symbol("V")
    parameter.previous = PREVIOUS[UPDATE](velocity_symbol)
    change = equations.compute_batch_change(parameter, batch_size)
    step = equations.compute_step(parameter, change)
    velocity = equations.compute_velocity(parameter, change, step)
    if velocity == step:
        trees["ΔW"] = step.replace_subtree(velocity_symbol, make_symbol("ΔW"))
    else:
        trees |= {"V": velocity, "ΔW": step.replace_subtree(velocity, velocity_symbol)}
    return trees | {"new W": make_symbol("W") + make_symbol("ΔW")}
