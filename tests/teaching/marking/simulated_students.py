"""Simulated students that solve an exercise from its TOML. This module must not import neurosim.

A sheet is a dictionary from (update, quantity) to the text of a number.
"""

import math
from decimal import ROUND_DOWN, ROUND_HALF_EVEN, ROUND_HALF_UP, Decimal
from itertools import pairwise

FABRICATION_STRATEGIES = ("zeros", "constant", "placeholders", "random", "plausible")


def round_to_decimals(value, decimals, mode=ROUND_HALF_UP):
    return Decimal(f"{value:.13g}").quantize(Decimal(1).scaleb(-decimals), mode)


def format_sheet(sheet):
    return "".join(f"Update {update}\n{name} = {text}\n" for (update, name), text in sheet.items())


def format_matrix_sheet(document, sheet, random):
    """Return `sheet` by layer, with random numbering and orientation. `?` is a missing element."""
    layers, lines = document["network"]["layers"], []
    neuron_offset, weight_offset = random.choice([(0, 0), (1, 1), (1, 0), (0, -1), (-1, -1)])
    is_source_first = random.random() < 0.5
    for update in sorted({update for update, _ in sheet}):
        arrays = {"L": [["E"]]}
        for k, (sources, layer) in enumerate(pairwise(layers), 1):
            for symbol, kind in (("z", "net"), ("a", "o"), ("delta", "delta")):
                arrays[f"{symbol}{k + neuron_offset}"] = [[f"{kind}({v})" for v in layer]]
            rows = [[f"W({u},{v})" for u in sources] for v in layer]
            arrays[f"W{k + weight_offset}"] = zip(*rows, strict=True) if is_source_first else rows
            arrays[f"b{k + weight_offset}"] = [[f"W(bias,{v})" for v in layer]]
        lines.append(f"Update {update}")
        for symbol, rows in arrays.items():
            text = "; ".join(" ".join(sheet.get((update, q), "?") for q in row) for row in rows)
            if text.strip("?; "):
                lines.append(f"{symbol} = [{text}]")
    return "\n".join(lines)


class CalculatingStudent:
    """Rounds to at least the required decimals, with a random rounding policy per operation.

    The line `error_key` has an error of `error_units` in the last required decimal.
    """

    def __init__(self, document, random, error_key=None, error_units=0):
        self.document, self.random = document, random
        self.error_key, self.error_units = error_key, error_units
        self.decimals = document["exercise"]["decimals"]
        self.extra_decimals = random.choice([[0], [0], [0, 1], [0, 0, 2], [0, 1, 2, 5], [2]])
        self.modes = random.choice(
            [[ROUND_HALF_UP], [ROUND_HALF_EVEN], [ROUND_DOWN], [ROUND_HALF_UP, ROUND_DOWN]]
        )
        self.intermediate_probability = random.choice([0, 0.5, 1])
        self.reuse_probability = random.choice([0, 0.5, 1])  # of reusing the rounded value
        self.strip_probability = random.choice([0, 0.5, 1])  # of dropping trailing zeros
        self.delta_sign = random.choice([1, -1])
        self.sheet, self.update = {}, 0

    def solve_exercise(self):
        network, training, data = (self.document[key] for key in ("network", "training", "data"))
        weights = {v: dict(row) for v, row in network["weights"].items()}
        previous_steps = {}
        for inputs, targets in zip(data["inputs"], data["targets"], strict=True):
            self.update += 1
            o = dict(zip(network["layers"][0], inputs, strict=True)) | {"bias": 1}
            delta = self.compute_deltas(weights, o, targets)
            for v, row in weights.items():
                for u in (u for u in row if u not in network.get("frozen", ())):
                    step = self.multiply_factors(training["rate"], o[u], delta[v])
                    step += self.multiply_factors(
                        training.get("momentum", 0), previous_steps.get((u, v), 0)
                    )
                    previous_steps[u, v] = step
                    row[u] = self.write_line(f"W({u},{v})", row[u] + step)
        return self.sheet

    def compute_deltas(self, weights, o, targets):
        """Return δ by neuron for `weights` and `targets`. The forward pass updates `o` in place."""
        layers, activations = (self.document["network"][key] for key in ("layers", "activation"))
        derivatives = {}
        for layer, activation in zip(layers[1:], activations, strict=True):
            for v in layer:
                total = sum(self.multiply_factors(o[u], weight) for u, weight in weights[v].items())
                net = self.write_line(f"net({v})", total)
                o[v] = self.write_line(f"o({v})", self.apply_activation(activation, net))
                derivatives[v] = self.list_derivative_factors(activation, o[v])
        errors = {v: y - o[v] for v, y in zip(layers[-1], targets, strict=True)}
        squares = [self.multiply_factors(error, error) for error in errors.values()]
        halves = [self.round_intermediate(square / 2) for square in squares]
        self.write_line("E", self.random.choice([sum(squares) / 2, sum(halves)]))
        delta = {
            v: self.write_line(f"delta({v})", self.multiply_factors(*derivatives[v], error))
            for v, error in errors.items()
        }
        for u in (u for layer in reversed(layers[1:-1]) for u in layer):
            terms = [
                self.multiply_factors(delta[v], row[u]) for v, row in weights.items() if u in row
            ]
            factored_delta = self.multiply_factors(*derivatives[u], sum(terms))
            distributed_delta = sum(self.multiply_factors(*derivatives[u], term) for term in terms)
            delta[u] = self.write_line(
                f"delta({u})", self.random.choice([factored_delta, distributed_delta])
            )
        return delta

    def apply_activation(self, activation, net):
        if activation == "logistic":
            return 1 / (1 + self.round_intermediate(math.exp(-net)))
        return {"tanh": math.tanh(net), "relu": max(net, 0), "linear": net}[activation]

    def list_derivative_factors(self, activation, o):
        if activation == "logistic":
            return self.random.choice([[o, 1 - o], [o - self.multiply_factors(o, o)]])
        if activation == "tanh":
            return self.random.choice([[1 - o, 1 + o], [1 - self.multiply_factors(o, o)]])
        return [activation == "linear" or o > 0]

    def multiply_factors(self, *factors):
        product, *other_factors = self.random.sample(factors, len(factors))
        for factor in other_factors:
            product = self.round_intermediate(product * factor)
        return product

    def round_value(self, value):
        decimals = self.decimals + self.random.choice(self.extra_decimals)
        return round_to_decimals(value, decimals, self.random.choice(self.modes))

    def round_intermediate(self, value):
        is_rounded = self.random.random() < self.intermediate_probability
        return float(self.round_value(value)) if is_rounded else value

    def write_line(self, name, value):
        """Record `value` as line `name`, and return the operand for later steps."""
        rounded_value = self.round_value(value)
        if (self.update, name) == self.error_key:
            rounded_value = round_to_decimals(value, self.decimals)
            rounded_value += Decimal(self.error_units).scaleb(-self.decimals)
        signed_value = rounded_value * (self.delta_sign if name.startswith("delta") else 1)
        is_stripped = self.random.random() < self.strip_probability
        self.sheet[self.update, name] = (
            f"{signed_value.normalize() if is_stripped else signed_value:f}"
        )
        return float(rounded_value) if self.random.random() < self.reuse_probability else value


def fabricate_sheet(document, keys, strategy, random):
    """Return a sheet with an uncalculated value for each of `keys`, chosen by `strategy`."""
    decimals = random.choice([1, 2, document["exercise"]["decimals"]])
    constant = random.choice([0.1, 0.25, 0.5, 1])
    sheet = {}
    for update, name in keys:
        kind, _, neurons = name.rstrip(")").partition("(")
        u, _, v = neurons.partition(",")
        old_weight = document["network"]["weights"][v][u] if kind == "W" else 0
        low, high = {"net": (-1, 1), "o": (0.2, 0.8), "E": (0, 0.5)}.get(kind, (-0.05, 0.05))
        value = {
            "zeros": old_weight,
            "constant": constant,
            "placeholders": {"o": 0.5, "E": 0.25}.get(kind, old_weight),
            "random": random.uniform(-1, 1),
            "plausible": old_weight + random.uniform(low, high),
        }[strategy]
        sheet[update, name] = str(round_to_decimals(value, decimals))
    return sheet
