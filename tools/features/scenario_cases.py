"""Scenario files and ONNX models: showing, running, saving and loading."""

from pathlib import Path

from registry import create_command_job, register_case, write_scenario

import neurosim


def write_network(edge_count: int) -> Path:
    """Write a scenario that has about `edge_count` edges, and no listed weights."""
    return write_scenario([93, edge_count // 100, 6])


def write_model(edge_count: int) -> Path:
    path = Path("model.onnx")
    neurosim.load(write_network(edge_count)).network.to_onnx(path)
    return path


@register_case("`show`", "command", 10_000, "edges")
def prepare_show(edge_count):
    return create_command_job("show", write_network(edge_count))


@register_case("`run --json --save`", "command", 10_000, "edges")
def prepare_run(edge_count):
    return create_command_job("run", write_network(edge_count), "--json", "--save", "saved.toml")


@register_case("`run` with expectations", "command", 100, "tables")
def prepare_expectations(table_count):
    tables = (f'[[expect]]\nafter = {k}\n"o(y1)" = "> 0"\nE = "< 9"\n' for k in range(table_count))
    path = write_scenario([7, 13, 3], training="\n".join(["epochs = 1000", *tables]))
    return create_command_job("run", path)


@register_case("`save`", "Python", 10_000, "edges")
def prepare_save(edge_count):
    scenario = neurosim.load(write_network(edge_count))
    return lambda: neurosim.save(scenario, scenario.network, "saved.toml")


@register_case("`load` of a saved model", "Python", 10_000, "edges")
def prepare_load(edge_count):
    prepare_save(edge_count)()
    return lambda: neurosim.load("saved.toml")


@register_case("`load` of inline samples", "Python", 2_000, "rows")
def prepare_load_samples(row_count):
    path = write_scenario([11, 5, 2], row_count)
    return lambda: neurosim.load(path)


@register_case("ONNX export", "Python", 10_000, "edges")
def prepare_export(edge_count):
    network = neurosim.load(write_network(edge_count)).network
    return lambda: network.to_onnx("model.onnx")


@register_case("`show` of an ONNX model", "command", 10_000, "edges")
def prepare_import(edge_count):
    return create_command_job("show", write_model(edge_count))
