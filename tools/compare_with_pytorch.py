"""Train neurosim and PyTorch from the same weights for 20 updates in float64, and compare them.

The table gives each case's largest absolute difference in the trained weights, the outputs and E.
The exit status is 1 if one exceeds 1e-10, or if an optimizer, activation or loss of neurosim has
no counterpart. Needs torch, from the `bench` extra.
"""

import argparse
import math
import sys
from itertools import batched
from typing import NamedTuple

import numpy as np
import pytorch_counterparts as counterparts
import torch
from pytorch_cases import EPOCHS, UPDATES_PER_EPOCH, Case, find_missing_counterparts, generate_cases

import neurosim
from neurosim.variants import CATALOGUE

TOLERANCE = 1e-10
ENGINES = ("objects", "fast")


class Reference(NamedTuple):
    """PyTorch's initial weights and data; `expected` is its final weights, outputs and E."""

    matrices: list[dict]
    inputs: np.ndarray
    targets: np.ndarray
    masks: np.ndarray | None
    expected: np.ndarray


def run_pytorch(case: Case) -> Reference:
    torch.manual_seed(1)
    model = counterparts.create_model(case.layers, case.activations, case.context, case.dropout)
    if case.has_zero_first_layer:
        for parameter in model.layers[0].parameters():
            torch.nn.init.zeros_(parameter)
    matrices = model.list_matrices()
    inputs, targets = generate_samples(case, model)
    optimizer = create_optimizer(case, model)
    compute_loss = counterparts.LOSSES[case.loss]
    if case.activations[-1] == "softmax":
        compute_loss = counterparts.compute_categorical_cross_entropy

    model.train()
    for _ in range(EPOCHS):
        torch.manual_seed(2)  # explicit masks are identical in each epoch
        for batch in list_batches(case):
            optimizer.zero_grad()
            for rows, is_start in batch:
                loss = compute_loss(model(inputs[rows], is_start), targets[rows])
                (loss / case.batch if "batch-mean" in case.variants else loss).backward()
            optimizer.step()
    masks = counterparts.collect_masks(model)[: len(inputs)].numpy() if case.dropout else None

    model.eval()
    with torch.no_grad():
        sequences = inputs.split(case.sequences or len(inputs))
        outputs = torch.cat([model(sequence, True) for sequence in sequences])
    trained_matrices = model.list_matrices()
    arrays = [layer.get(key, []) for key in ("weights", "biases") for layer in trained_matrices]
    expected = flatten_arrays(*arrays, outputs.numpy(), compute_loss(outputs, targets).item())
    return Reference(matrices, inputs.numpy(), targets.numpy(), masks, expected)


def generate_samples(case: Case, model: torch.nn.Module) -> tuple[torch.Tensor, torch.Tensor]:
    """Return random inputs, and targets within the range of the output activation."""
    row_count = sum(case.sequences) if case.sequences else case.batch * UPDATES_PER_EPOCH
    input_spec = case.layers[0]
    inputs = torch.randn(
        row_count, input_spec if isinstance(input_spec, int) else math.prod(input_spec["shape"])
    )
    values = 1.5 * torch.randn_like(model.eval()(inputs, True))  # on both sides of Huber's ±1
    output = case.activations[-1]
    label = output if output in ("linear", "softmax") else "logistic"
    return inputs, counterparts.apply_activation(label, values)


def create_optimizer(case: Case, model: torch.nn.Module) -> torch.optim.Optimizer:
    decays_biases = "decay-on-bias" in case.variants
    groups = [
        {"params": [tensor], "weight_decay": case.decay if decays_biases or tensor.ndim > 1 else 0}
        for tensor in model.parameters()
        if tensor.requires_grad
    ]
    options = {"momentum": case.momentum, "nesterov": "nesterov" in case.variants}
    options = options if case.momentum else case.constants[1]
    return counterparts.OPTIMIZERS[case.optimizer](groups, lr=case.rate, **options)


def list_batches(case: Case) -> list[tuple[tuple[slice, bool], ...]]:
    """Return each update's calls of the model: the rows, and whether they start a sequence."""
    size = math.inf if case.bptt == "all" else case.bptt or case.batch
    calls, start = [], 0
    for length in case.sequences or [case.batch * UPDATES_PER_EPOCH]:
        for rows in batched(range(start, start + length), min(size, length), strict=False):
            calls.append((slice(rows[0], rows[-1] + 1), rows[0] == start))
        start += length
    return list(batched(calls, case.batch if case.bptt else 1, strict=True))


def run_neurosim(
    case: Case, reference: Reference, engine: str, variants: list[str]
) -> tuple[str, float]:
    """Return the engine that trained, and the largest difference from `reference`."""
    network = neurosim.Network.layered(
        case.layers, case.activations, matrices=reference.matrices, context=case.context
    )
    keys = "loss", "rate", "momentum", "decay", "batch", "bptt", "sequences"
    result = neurosim.train(
        network,
        reference.inputs,
        reference.targets,
        masks=reference.masks,
        epochs=EPOCHS,
        optimizer={"name": case.optimizer, **case.constants[0]},
        dropout=case.dropout or 0,
        variants=list(dict.fromkeys([*case.variants, *variants])),
        engine=engine,
        **{key: getattr(case, key) for key in keys},
    )
    if result.updates != EPOCHS * UPDATES_PER_EPOCH:
        return result.engine, math.inf
    weights, biases = network.to_matrices()
    outputs = neurosim.predict(network, reference.inputs, sequences=case.sequences, engine=engine)
    actual = flatten_arrays(*weights, *biases, outputs, result.error)
    return result.engine, float(abs(actual - reference.expected).max())


def flatten_arrays(*arrays) -> np.ndarray:
    return np.concatenate([np.ravel(array) for array in arrays])


def compare_case(case: Case, variants: list[str]) -> dict[str, float]:
    """Return the largest difference on each engine that accepts `case`."""
    reference = run_pytorch(case)
    differences = dict([run_neurosim(case, reference, "auto", variants)])
    if "objects" not in differences:
        differences |= [run_neurosim(case, reference, "objects", variants)]
    return differences


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="run the cases whose name has this")
    parser.add_argument(
        "--variant",
        action="append",
        default=[],
        choices=CATALOGUE,
        metavar="ID",
        help="apply a variant to neurosim alone, to verify that the comparison fails",
    )
    options = parser.parse_args()
    if missing_messages := list(find_missing_counterparts()):
        sys.exit("\n".join(missing_messages))
    cases = [case for case in generate_cases() if options.pattern in case.name]
    if not cases:
        parser.error(f"no case has {options.pattern!r} in its name")

    width, match_count = max(len(case.name) for case in cases), 0
    print(f"{'case':{width}}", *(f"{engine:>8}" for engine in ENGINES))
    for case in cases:
        differences = compare_case(case, options.variant)
        is_match = all(value <= TOLERANCE for value in differences.values())  # False for NaN
        match_count += is_match
        cells = [f"{differences[e]:8.1e}" if e in differences else f"{'–':>8}" for e in ENGINES]
        print(f"{case.name:{width}}", *cells, *([] if is_match else [" MISMATCH"]))
    print(
        f"\n{match_count} of {len(cases)} cases match PyTorch {torch.__version__} to {TOLERANCE:g}."
        " A dash means that the fast path does not accept the case."
    )
    return 0 if match_count == len(cases) else 1


if __name__ == "__main__":
    sys.exit(main())
