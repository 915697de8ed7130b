"""The outputs of a hidden layer for each sample."""

from dataclasses import dataclass

import numpy as np

from neurosim.data.samples import Rows
from neurosim.sources.tasks.task import binarize_outputs
from neurosim.training.hidden_codes import select_hidden_layer
from neurosim.training.run import Run


@dataclass(frozen=True, eq=False)
class HiddenRepresentations:
    layer: int  # from 1
    neurons: list[str]
    inputs: Rows  # one row for each sample, like `values` and `on`
    values: Rows
    on: Rows  # whether a value is above the midpoint of its activation's range
    distinct: int  # the number of distinct rows in `on`


def representations(run: Run, layer: int | None = None) -> HiddenRepresentations:
    """Return the outputs of hidden layer `layer`, by default the narrowest, for `run.samples`."""
    layer, samples = select_hidden_layer(run.network, layer), run.samples
    neurons = run.network.layers[layer]
    values = run.evaluate_samples(samples, layer=layer).values
    columns = zip(values.T, neurons, strict=True)
    is_on = np.column_stack([binarize_outputs(column, u.activation) for column, u in columns])
    code_count = len(set(map(bytes, np.packbits(is_on, axis=1))))
    names = [u.name for u in neurons]
    return HiddenRepresentations(layer, names, samples.inputs, values, is_on, code_count)
