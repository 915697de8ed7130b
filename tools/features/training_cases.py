"""Building, training and evaluating networks from Python, and training from the command line."""

from functools import partial

import networkx as nx
import numpy as np
from registry import create_command_job, register_case

import neurosim
from neurosim import Context, Network


def generate_samples(network, sample_count):
    random = np.random.default_rng(1)
    return [random.random((sample_count, len(each))) for each in (network.inputs, network.outputs)]


def create_training_job(network, sample_count, **keywords):
    samples = generate_samples(network, sample_count)
    return partial(neurosim.train, network, *samples, rate=0.001, **keywords)


@register_case("`Network.from_graph`, then `predict`", "Python", 5000, "edges")
def prepare_graph(edge_count):
    graph, random = nx.DiGraph(), np.random.default_rng(1)
    for v in range(20, 20 + edge_count // 5):
        graph.add_weighted_edges_from((u, v, 0.1) for u in random.choice(v, 5, replace=False))

    def build_and_predict():
        network = Network.from_graph(graph, "tanh")
        neurosim.predict(network, np.ones((10, len(network.inputs))))

    return build_and_predict


@register_case("`train` with Adam and dropout, then `history`", "Python", 3000, "rows")
def prepare_history(row_count):
    network = Network.layered([37, 53, 19, 3], ["gelu", "relu", "linear"], init="he")
    train = create_training_job(
        network, row_count, optimizer="adam", dropout=0.2, batch=24, epochs=5
    )
    return lambda: train().history.error


@register_case("`train` with a callback", "Python", 100, "epochs")
def prepare_callback(epoch_count):
    network = Network.layered([13, 21, 3], "tanh")
    return create_training_job(
        network, 150, epochs=epoch_count, momentum=0.9, callback=lambda *_: False
    )


@register_case("`train` for one epoch at a time", "Python", 50, "calls")
def prepare_repeated_calls(call_count):
    network = Network.layered([13, 21, 3], "tanh")
    train = create_training_job(network, 150, optimizer="adam", batch=10)
    return lambda: [train() for _ in range(call_count)]


@register_case("convolution: build and `train`", "Python", 15, "rows of 13 pixels")
def prepare_convolution(image_height):
    convolution = {"convolution": [3, 3], "channels": 3, "padding": 1}
    layers = [{"shape": [2, image_height, 13]}, convolution, {"max_pool": [2, 2]}, 4]
    return lambda: create_training_job(Network.layered(layers, "tanh"), 200, batch=8, epochs=3)()


@register_case('`train` with `bptt="all"`', "Python", 60, "steps")
def prepare_bptt(step_count):
    network = Network.layered([3, 11, 2], "tanh", context=Context(), init=0.1)
    sequences = [step_count] * 20
    return create_training_job(network, sum(sequences), sequences=sequences, bptt="all", epochs=5)


@register_case("`Scenario.steps`", "Python", 200, "updates")
def prepare_steps(update_count):
    scenario = neurosim.load("mazur", {"training.epochs": update_count})
    return lambda: sum(1 for _ in scenario.steps())


@register_case("`run` on the object engine", "command", 2000, "updates")
def prepare_object_engine(update_count):
    overrides = "--set", f"training.epochs={update_count}", "--set", "expect=[]"
    return create_command_job("run", "mazur", "--engine", "objects", *overrides)
