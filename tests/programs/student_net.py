"""A student's backpropagation, which is correct unless `bugs` is given (see student_bugs.py)."""

from copy import deepcopy

import numpy as np
from probe_io import FULL_PRECISION_FORMAT, THRESHOLDS, format_line, parse_probe, run_program
from student_backward import add_gradient, compute_hidden_deltas, compute_output_deltas
from student_bugs import parse_bug_ids
from student_layer import StudentLayer
from student_update import StudentOptimizer


class StudentNetwork:
    def __init__(self, probe, bugs, optimizer="sgd"):
        layer_arguments = zip(probe.weights, probe.activations, probe.betas, strict=True)
        self.layers = [StudentLayer(*arguments, bugs) for arguments in layer_arguments]
        self.optimizer, self.bugs = StudentOptimizer(probe, bugs, optimizer), bugs

    def train_batch(self, batch):
        """Run one update, yielding after each sample's backward pass."""
        is_online = len(batch) == 1 or "online-in-batch" in self.bugs
        for inputs, targets in batch:
            layer_values = inputs
            for layer in self.layers:
                layer_values = layer.forward(layer_values)
            self.backward(inputs, targets, is_online, len(batch))
            yield
        if not is_online:
            for layer in self.layers:
                self.update_weights(layer, len(batch))
        if "shrinking-rate" in self.bugs:
            self.optimizer.rate *= 0.9

    def backward(self, inputs, targets, is_online, batch_size):
        bugs = self.bugs
        compute_output_deltas(self.layers[-1], targets, bugs)
        for k in reversed(range(len(self.layers))):
            layer, previous_layer = self.layers[k], self.layers[k - 1] if k else None
            sources = (
                inputs
                if k == 0
                else previous_layer.net
                if "net-for-output" in bugs
                else previous_layer.o
            )
            add_gradient(layer.gradient, layer, sources, bugs)
            if previous_layer and "updated-weights" not in bugs:
                compute_hidden_deltas(previous_layer, layer, layer.w, bugs)
            if is_online:
                self.update_weights(layer, batch_size)
            if previous_layer and "updated-weights" in bugs:  # reads the updated weights
                compute_hidden_deltas(
                    previous_layer,
                    layer,
                    layer.w if is_online else self.compute_updated_weights(layer, sources),
                    bugs,
                )

    def update_weights(self, layer, batch_size):
        if not ("first-layer-frozen" in self.bugs and layer is self.layers[0]):
            is_hidden = layer is not self.layers[-1]
            self.optimizer.update_weights(
                layer.w, layer.previous_steps, layer.gradient, batch_size, is_hidden
            )
        if "stale-gradient" not in self.bugs:
            layer.gradient = layer.create_matrix()

    def compute_updated_weights(self, layer, sources):
        """Return a copy of the weights of `layer` after an update on the current sample only."""
        weights, previous_steps = deepcopy((layer.w, layer.previous_steps))
        gradient = layer.create_matrix()
        add_gradient(gradient, layer, sources, self.bugs)
        self.optimizer.update_weights(
            weights, previous_steps, gradient, batch_size=1, is_hidden=False
        )
        return weights


@np.errstate(all="ignore")  # some bugs diverge, and the program prints inf or nan
def compute_reply(
    text,
    bugs="",
    dtype="float64",
    fmt=FULL_PRECISION_FORMAT,
    prints_intermediates=False,
    optimizer="sgd",
):
    probe = parse_probe(text, np.dtype(dtype).type)
    network = StudentNetwork(
        probe, parse_bug_ids(bugs), "sgd" if probe.activations[-1] in THRESHOLDS else optimizer
    )
    reply = ""
    for batch in probe.updates:
        for _ in network.train_batch(batch):
            for label in ("net", "o", "delta") if prints_intermediates else ():
                reply += format_line(
                    label, [getattr(layer, label) for layer in network.layers], fmt
                )
        reply += format_line("W", [layer.serialize_weights() for layer in network.layers], fmt)
    return reply


if __name__ == "__main__":
    run_program(compute_reply)
