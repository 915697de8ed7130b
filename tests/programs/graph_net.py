"""Backpropagation on any acyclic graph, with the JSON or the text protocol."""

import json
import math
from collections import defaultdict

from probe_io import FULL_PRECISION_FORMAT, THRESHOLDS, format_line, parse_probe, run_program

BUGS = ("skip-edges-ignored",)
ACTIVATION_FUNCTIONS = {
    "logistic": (lambda z: 1 / (1 + math.exp(-z)), lambda o: o * (1 - o)),
    "tanh": (math.tanh, lambda o: 1 - o * o),
    "linear": (lambda z: z, lambda o: 1),
    "relu": (lambda z: max(z, 0.0), lambda o: o > 0),
    "sign": (lambda z: 1.0 if z > 0 else -1.0, None),
    "step": (lambda z: 1.0 if z > 0 else 0.0, None),
}


class GraphNetwork:
    def __init__(self, request, ignores_skip_edges):
        self.layers, self.loss = request["layers"], request["loss"]
        self.layer_indices = {u: k for k, layer in enumerate(self.layers) for u in layer}
        self.activations = [None, *zip(request["activations"], request["betas"], strict=True)]
        self.ignores_skip_edges = ignores_skip_edges
        self.incoming, self.outgoing = defaultdict(list), defaultdict(list)
        for edge in request["edges"]:
            self.incoming[edge["to"]].append(edge)
            self.outgoing[edge["from"]].append(edge)

    def forward(self, inputs):
        o = {"bias": 1.0, **dict(zip(self.layers[0], inputs, strict=True))}
        for layer, (name, beta) in zip(self.layers[1:], self.activations[1:], strict=True):
            z = {
                u: beta * sum(o[edge["from"]] * edge["weight"] for edge in self.incoming[u])
                for u in layer
            }
            if name == "softmax":
                o |= {u: 1 / sum(math.exp(z[v] - z[u]) for v in layer) for u in layer}
            else:
                o |= {u: ACTIVATION_FUNCTIONS[name][0](z[u]) for u in layer}
        return o

    def compute_output_delta(self, o, y):
        name, beta = self.activations[-1]
        if name in THRESHOLDS:
            return (y > o) - (y < o)
        if name == "softmax" or self.loss == "cross-entropy":
            return beta * (y - o)
        scale = {"half-sse": 1, "sse-half-step": 1, "sse": 2, "mse": 2 / len(self.layers[-1])}
        return scale[self.loss] * (y - o) * ACTIVATION_FUNCTIONS[name][1](o) * beta

    def backward(self, o, targets):
        outputs = zip(self.layers[-1], targets, strict=True)
        delta = {u: self.compute_output_delta(o[u], y) for u, y in outputs}
        for k in range(len(self.layers) - 2, 0, -1):
            name, beta = self.activations[k]
            for u in self.layers[k]:
                edges = self.outgoing[u]
                if self.ignores_skip_edges:
                    edges = [edge for edge in edges if self.layer_indices[edge["to"]] == k + 1]
                error = sum(delta[edge["to"]] * edge["weight"] for edge in edges)
                delta[u] = error * ACTIVATION_FUNCTIONS[name][1](o[u]) * beta
        return delta


def train(request, bugs):
    """Yield the edges' weights after each update."""
    if bugs and bugs not in BUGS:
        raise ValueError(f"unknown bug: {bugs}")
    graph, edges = GraphNetwork(request, ignores_skip_edges=bool(bugs)), request["edges"]
    for batch in request["updates"]:
        samples = []
        for sample in batch:
            o = graph.forward(sample["inputs"])
            samples.append((o, graph.backward(o, sample["targets"])))
        for edge in (edge for edge in edges if not edge.get("frozen")):
            descent = sum(o[edge["from"]] * delta[edge["to"]] for o, delta in samples)
            if edge["from"] != "bias":
                descent -= request["decay"] * edge["weight"]
            edge["step"] = request["rate"] * descent + request["momentum"] * edge.get("step", 0.0)
            edge["weight"] += edge["step"]
        yield [edge["weight"] for edge in edges]


def to_json_request(probe):
    """Convert a text probe to a JSON request, keeping the order of the weights."""
    layers = [[f"n{k}.{j}" for j in range(size)] for k, size in enumerate(probe.sizes)]
    edges = [
        {"from": u, "to": v, "weight": weight, "frozen": False}
        for k, rows in enumerate(probe.weights)
        for v, row in zip(layers[k + 1], rows, strict=True)
        for u, weight in zip([*layers[k], "bias"], row, strict=True)
    ]
    updates = [[{"inputs": x, "targets": y} for x, y in batch] for batch in probe.updates]
    shared_keys = ("activations", "betas", "rate", "momentum", "decay")
    request = {"version": 1, "layers": layers, "loss": "half-sse", "edges": edges}
    return request | {"updates": updates} | {key: getattr(probe, key) for key in shared_keys}


def compute_reply(text, bugs="", fmt=FULL_PRECISION_FORMAT):
    if not text.lstrip().startswith("{"):
        return "".join(
            format_line("W", row, fmt) for row in train(to_json_request(parse_probe(text)), bugs)
        )
    rows = [[float(fmt % weight) for weight in row] for row in train(json.loads(text), bugs)]
    return json.dumps({"weights": rows}) + "\n"


if __name__ == "__main__":
    run_program(compute_reply)
