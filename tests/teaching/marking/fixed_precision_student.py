"""A 2-2-2 hand calculation with a fixed rounding policy and independent formulas."""

import math
from dataclasses import dataclass
from decimal import ROUND_DOWN, ROUND_HALF_UP, Decimal
from pathlib import Path

from neurosim.scenario.scenario import build_scenario

ACTIVATIONS = {  # the function, and its derivative in terms of the output
    "logistic": (lambda x: 1 / (1 + math.exp(-x)), lambda o: o * (1 - o)),
    "tanh": (math.tanh, lambda o: 1 - o * o),
}


@dataclass
class TwoLayerProblem:
    weights: dict
    inputs: list
    targets: list
    rate: float
    activation: str

    @classmethod
    def from_random(cls, random):
        def sample_value():
            return random.choice([-1, 1]) * random.randint(2, 19) / 20

        rows = dict.fromkeys(("h1", "h2"), ("x1", "x2")) | dict.fromkeys(("y1", "y2"), ("h1", "h2"))
        weights = {v: {u: sample_value() for u in (*row, "bias")} for v, row in rows.items()}
        activation = random.choice(list(ACTIVATIONS))
        inputs = [sample_value(), sample_value()]
        return cls(weights, inputs, [1, 0], random.choice([0.1, 0.5, 1]), activation)

    def start_run(self):
        network = {"layers": [2, 2, 2], "activation": self.activation, "weights": self.weights}
        data = {"inputs": [self.inputs], "targets": [self.targets]}
        document = {"network": network, "data": data, "training": {"rate": self.rate}}
        return build_scenario(document, Path("random.toml")).start("objects")


@dataclass
class FixedPrecisionStudent:
    digits: int
    counts_decimals: bool = False  # `digits` are decimal places instead of significant digits
    truncates: bool = False
    rounding_scope: str = "quantities"  # or "products" (intermediate products too), or "none"
    delta_sign: int = 1

    def round_value(self, x):
        exact_value = Decimal(f"{x:.13g}")
        exponent = (
            -self.digits if self.counts_decimals else exact_value.adjusted() + 1 - self.digits
        )
        mode = ROUND_DOWN if self.truncates else ROUND_HALF_UP
        return exact_value.quantize(Decimal(1).scaleb(exponent), mode)

    def solve_problem(self, problem, error_quantity=None, apply_error=None):
        """Return one update's results by quantity. `apply_error` changes `error_quantity`."""
        weights, lines = problem.weights, {}
        phi, derivative = ACTIVATIONS[problem.activation]

        def round_product(x):
            return float(self.round_value(x)) if self.rounding_scope == "products" else x

        def write_line(quantity, x):
            x = apply_error(x) if quantity == error_quantity else x
            lines[quantity] = self.round_value(x * (self.delta_sign if "delta" in quantity else 1))
            return x if self.rounding_scope == "none" else float(self.round_value(x))

        o, delta = dict(zip(("x1", "x2"), problem.inputs, strict=True)) | {"bias": 1}, {}
        for v, row in weights.items():
            net = write_line(f"net({v})", sum(round_product(o[u] * w) for u, w in row.items()))
            o[v] = write_line(f"o({v})", phi(net))
        errors = {v: y - o[v] for v, y in zip(("y1", "y2"), problem.targets, strict=True)}
        write_line("E", sum(round_product(error**2) for error in errors.values()) / 2)
        for v, error in errors.items():
            delta[v] = write_line(f"delta({v})", round_product(derivative(o[v])) * error)
        for u in ("h1", "h2"):
            backward_sum = sum(round_product(delta[v] * weights[v][u]) for v in errors)
            delta[u] = write_line(f"delta({u})", round_product(derivative(o[u])) * backward_sum)
        for v, row in weights.items():
            for u, weight in row.items():
                step = write_line(f"dW({u},{v})", problem.rate * round_product(o[u] * delta[v]))
                write_line(f"W({u},{v})", weight + step)
        return lines


def format_lines(lines):
    return "".join(f"{quantity} = {value}\n" for quantity, value in lines.items())
