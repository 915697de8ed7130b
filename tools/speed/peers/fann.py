"""FANN in double precision (Debian: libfann-dev), with exact sigmoids and the linear error."""

import ctypes
from ctypes import POINTER, c_char_p, c_double, c_float, c_int, c_uint, c_void_p
from ctypes.util import find_library
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from workloads import Graph

from peers import numpy as reference

DEVIATION_NOTE = (
    "FANN clips an output before the derivative, so it is checked against a NumPy reference "
    "with equal clipping. Its online update misindexes a sparse graph, which is left unchecked."
)

INCREMENTAL, BATCH, LINEAR_ERROR = 0, 1, 0
FUNCTIONS = {"logistic": (3, 0.5), "tanh": (5, 1.0)}  # FANN's enum value, and the steepness
CLIPS = {"logistic": np.float32([0.01, 0.99]), "tanh": np.float32([-0.98, 0.98])}
CONNECTION = np.dtype([("sender", c_uint), ("receiver", c_uint), ("weight", c_double)])


class FannTrainData(ctypes.Structure):
    """struct fann_train_data."""

    _fields_ = (
        ("errno", c_int), ("error_log", c_void_p), ("errstr", c_char_p),
        ("num_data", c_uint), ("num_input", c_uint), ("num_output", c_uint),
        ("input", POINTER(c_void_p)), ("output", POINTER(c_void_p)),
    )  # fmt: skip


class FannPointer(c_void_p):
    """struct fann *. ctypes does not convert a subclass of c_void_p to an int."""


if not (library := find_library("doublefann")):
    raise ImportError("libdoublefann is missing; Debian has it in libfann-dev")
fann = ctypes.CDLL(library)
fann.fann_create_standard.restype = fann.fann_create_from_file.restype = FannPointer
fann.fann_create_train.restype = POINTER(FannTrainData)
fann.fann_run.restype = POINTER(c_double)


def is_supported(workload):
    return workload.batch == 1 or not workload.momentum


def compute_expected(workload, epochs):
    if isinstance(workload.network, Graph) and not workload.network.is_complete:
        return None
    derivative, clip = (
        reference.DERIVATIVES[workload.activation],
        CLIPS[workload.activation].astype(float),
    )
    return reference.run_workload(workload, epochs, derivative=lambda o: derivative(o.clip(*clip)))


def run_workload(workload, epochs, timer):
    ann = create_network(workload)
    run = run_prediction if workload.targets is None else run_training
    result = run(ann, workload, epochs, timer)
    fann.fann_destroy(ann)
    return result


def run_prediction(ann, workload, epochs, timer):
    # fann_test_data is FANN's only loop over samples in C, but it discards the outputs.
    shape = len(workload.inputs), workload.network.sizes[-1]
    data = create_train_data(workload.inputs, np.zeros(shape))
    with timer:
        for _ in range(epochs):
            fann.fann_test_data(ann, data)
    rows = data.contents.input[: shape[0]]
    outputs = np.array([fann.fann_run(ann, c_void_p(row))[: shape[1]] for row in rows])
    fann.fann_destroy_train(data)
    return [outputs]


def run_training(ann, workload, epochs, timer):
    # FANN averages over a batch, and halves the error of a tanh output.
    rate = workload.rate * workload.batch * (2 if workload.activation == "tanh" else 1)
    fann.fann_set_learning_rate(ann, c_float(rate))
    fann.fann_set_learning_momentum(ann, c_float(workload.momentum))
    fann.fann_set_training_algorithm(ann, INCREMENTAL if workload.batch == 1 else BATCH)
    fann.fann_set_train_error_function(ann, LINEAR_ERROR)
    batch_count = 1 if workload.batch == 1 else len(workload.inputs) // workload.batch
    batches = list(
        map(
            create_train_data,
            np.split(workload.inputs, batch_count),
            np.split(workload.targets, batch_count),
            strict=True,
        )
    )
    with timer:
        if batch_count == 1 and not workload.shuffle:
            fann.fann_train_on_data(ann, batches[0], epochs, 0, c_float(-1))
        else:
            for batch in batches * epochs:
                if workload.shuffle:
                    fann.fann_shuffle_train_data(batch)
                fann.fann_train_epoch(ann, batch)
    for batch in batches:
        fann.fann_destroy_train(batch)
    return read_weights(ann, workload.network)


def create_train_data(inputs, targets):
    data = fann.fann_create_train(*inputs.shape, targets.shape[1])
    for rows, values in (data.contents.input, inputs), (data.contents.output, targets):
        ctypes.memmove(rows[0], values.tobytes(), values.nbytes)  # the rows are one block
    return data


def create_network(workload):
    """Build the network through FANN's file format, the only way to specify its edges."""
    is_graph = isinstance(workload.network, Graph)
    sizes, fan_ins, sources, weights = (list_graph_edges if is_graph else list_layer_edges)(
        workload.network
    )
    function, steepness = FUNCTIONS[workload.activation]
    edges = zip(sources.tolist(), weights.tolist(), strict=True)
    settings = {
        "num_layers": len(sizes),
        "network_type": int(is_graph),
        "connection_rate": 0.5 if is_graph and not workload.network.is_complete else 1,
        "layer_sizes": "".join(f"{size} " for size in sizes),
        "neurons": "".join(f"({count}, {function}, {steepness}) " for count in fan_ins),
        "connections": "".join(f"({source}, {weight!r}) " for source, weight in edges),
    }
    with TemporaryDirectory() as directory:
        path = Path(directory, "network.net")
        template = fann.fann_create_standard(2, 1, 1)
        fann.fann_save(template, bytes(path))
        fann.fann_destroy(template)
        lines = path.read_text().splitlines()
        for index, line in enumerate(lines):
            key = line.partition("=")[0]
            if (name := key.split()[0]) in settings:
                lines[index] = f"{key}={settings[name]}"
        path.write_text("\n".join(lines) + "\n")
        if not (ann := fann.fann_create_from_file(bytes(path))):
            raise RuntimeError("fann_create_from_file returned NULL")
    return ann


def list_layer_edges(layers):
    """Return FANN's sizes, fan-ins, sources and weights. Each layer ends with a bias neuron."""
    sizes = [size + 1 for size in layers.sizes]
    fan_ins, sources, weights = [0] * sizes[0], [], []
    for k, (matrix, bias) in enumerate(zip(layers.weights, layers.biases, strict=True)):
        fan_ins += [sizes[k]] * len(bias) + [0]
        sources.append(np.tile(sum(sizes[:k]) + np.arange(sizes[k]), len(bias)))
        weights.append(np.column_stack([matrix, bias]).ravel())
    return sizes, fan_ins, np.concatenate(sources), np.concatenate(weights)


def list_graph_edges(graph):
    """Return FANN's sizes, fan-ins, sources and weights. One bias neuron follows the inputs."""
    sources, order = renumber_sources(graph)
    sizes = [graph.sizes[0] + 1, *graph.sizes[1:]]
    return sizes, np.bincount(graph.destinations), sources[order], graph.weights[order]


def renumber_sources(graph):
    """Return the sources in FANN's numbering, and FANN's order of the edges."""
    input_count = graph.sizes[0]
    sources = np.where(
        graph.sources <= input_count, (graph.sources - 1) % (input_count + 1), graph.sources
    )
    return sources, np.lexsort([sources, graph.destinations])


def read_weights(ann, network):
    connections = np.empty(fann.fann_get_total_connections(ann), CONNECTION)
    fann.fann_get_connection_array(ann, c_void_p(connections.ctypes.data))
    weights = connections["weight"]
    if isinstance(network, Graph):
        return [weights[renumber_sources(network)[1].argsort()]]
    ends = np.cumsum([matrix.size + len(matrix) for matrix in network.weights])
    blocks = zip(np.split(weights, ends[:-1]), network.sizes[1:], strict=True)
    rows = [block.reshape(size, -1) for block, size in blocks]
    return [row[:, :-1] for row in rows] + [row[:, -1] for row in rows]
