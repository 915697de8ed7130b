"""neurosim's public API. The time includes the conversion from the graph to arrays and back."""

from modern_workloads import CHANNELS, IMAGE_SIZE, KERNEL_SIZE, POOL_SIZE

import neurosim


def is_supported(workload):
    return True


def run_workload(workload, epochs, timer, engine="fast"):
    network, settings = create_network(workload), {"batch": workload.batch}
    if workload.architecture == "elman":
        sequence_count = len(workload.inputs) // workload.batch
        settings = {"bptt": "all", "sequences": [workload.batch] * sequence_count}
    with timer:
        neurosim.train(
            network,
            workload.inputs,
            workload.targets,
            optimizer=workload.optimizer,
            rate=workload.rate,
            epochs=epochs,
            engine=engine,
            **settings,
        )
    weights, biases = network.to_matrices()
    return [*weights, *biases]


def create_network(workload):
    hidden_arrays, output_arrays = (
        {"weights": weights, "biases": biases}
        for weights, biases in zip(workload.weights, workload.biases, strict=True)
    )
    sizes = [workload.inputs.shape[1], *map(len, workload.biases)]
    build_network = neurosim.Network.layered
    match workload.architecture:
        case "dense":
            return build_network(
                sizes, ["relu", "softmax"], matrices=[hidden_arrays, output_arrays]
            )
        case "elman":
            context = neurosim.Context(start=0)
            return build_network(
                sizes, ["tanh", "softmax"], matrices=[hidden_arrays, output_arrays], context=context
            )
        case "convolution":
            layers = [
                {"shape": [1, IMAGE_SIZE, IMAGE_SIZE]},
                {"convolution": [KERNEL_SIZE] * 2, "channels": CHANNELS},
                {"max_pool": [POOL_SIZE] * 2},
                sizes[-1],
            ]
            activations = ["relu", "linear", "softmax"]
            return build_network(layers, activations, matrices=[hidden_arrays, {}, output_arrays])
