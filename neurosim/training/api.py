"""`neurosim.train` and `neurosim.predict`."""

import warnings
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from neurosim.core.network import Network
from neurosim.data.frames import name_frame_columns, select_frame_columns
from neurosim.data.samples import Rows, Samples, make_samples, to_masks
from neurosim.engines.selection import EngineChoice
from neurosim.errors import InputError, check_type, raise_if_errors
from neurosim.training.callback import Callback, advance_with_callback, check_callback
from neurosim.training.compatibility import fill_default_targets, find_target_errors
from neurosim.training.evaluator import Evaluator
from neurosim.training.hidden_codes import Route, build_decoder, round_codes, select_hidden_layer
from neurosim.training.history import HistoryRecorder
from neurosim.training.last_training import record_last_training, resume_training
from neurosim.training.progress_bar import show_python_progress
from neurosim.training.result import Result, summarize_run
from neurosim.training.run import Run
from neurosim.training.scoring import Prediction
from neurosim.training.settings import NO_TRAINING, Settings, parse_settings
from neurosim.training.unrolled_run import create_run


def train(
    network: Network,
    inputs: ArrayLike,
    targets: ArrayLike | None = None,
    *,
    validation: tuple[ArrayLike, ArrayLike] | None = None,
    sequences: Sequence[int] | None = None,
    masks: ArrayLike | None = None,
    seed: int = 1,
    engine: EngineChoice = "auto",
    callback: Callback | None = None,
    **settings: Any,
) -> Result:
    """Train `network` in place. `settings` are the keys of a scenario's [training].

    `callback(epoch, errors, network)` runs after each epoch; a truthy result stops training.
    Consecutive calls with the same optimizer continue its state, the order, noise and dropout.
    """
    samples, validation_samples, config = parse_training_arguments(
        network, inputs, targets, settings, validation, sequences, masks
    )
    if callback is not None:
        check_callback(callback)
    run = create_run(
        network, samples, config, validation=validation_samples, seed=seed, engine=engine
    )
    # A callback reads and edits the graph, so the weights must be written back each epoch.
    with run.hold_engine_state() if callback is None else nullcontext():
        with run.hold_engine_state():
            initial_weights = run.engine.get_weights()
            if run.is_training:
                resume_training(run)
        try:
            result = complete_run(run, callback)
        finally:
            if run.is_training:
                record_last_training(run, seed, initial_weights)
    if result.divergence:
        warnings.warn(str(result.divergence), RuntimeWarning, stacklevel=2)
    return result


def complete_run(run: Run, callback: Callback | None = None) -> Result:
    """Train the unstarted `run` to completion, with a history and a progress bar."""
    run.warn_if_slow(run.max_updates)
    recorder = HistoryRecorder(run, has_callback=callback is not None)
    with show_python_progress("training") as update_bar:

        def on_progress(run: Run) -> None:
            update_bar(run.updates, run.max_updates)

        if callback is None:
            run.advance(on_progress=on_progress)
        else:
            advance_with_callback(run, recorder, callback, on_progress)
    with run.hold_engine_state():
        return summarize_run(run, recorder)


def parse_training_arguments(
    network: Network,
    inputs: ArrayLike,
    targets: ArrayLike | None,
    keys: Mapping[str, Any],
    validation: tuple[ArrayLike, ArrayLike] | None,
    sequences: Sequence[int] | None,
    masks: ArrayLike | None,
) -> tuple[Samples, Samples | None, Settings]:
    """Return the training samples, the validation samples and the settings."""
    check_type("network", network, Network, "a neurosim.Network")
    check_type("validation", validation, tuple | list | None, "a pair (inputs, targets)")
    settings = parse_settings(**keys)
    if targets is None and settings.has_targets and settings.max_epochs:
        raise InputError("targets: training requires a row of targets for each row of inputs")
    if validation is not None and (len(validation) != 2 or validation[1] is None):
        raise InputError("validation: expected a pair, as in validation=(inputs, targets)")
    samples = make_samples_for(network, inputs, targets, sequences, settings)
    for values, neurons in ((inputs, network.inputs), (targets, network.outputs)):
        names = network.column_names
        network.column_names = names | name_frame_columns(values, [u.name for u in neurons], names)
    return (
        samples if masks is None else replace(samples, masks=to_masks(masks, "masks")),
        make_samples_for(network, *validation, settings=settings) if validation else None,
        settings,
    )


def predict(
    network: Network,
    inputs: ArrayLike,
    *,
    to_layer: int | None = None,
    from_layer: int | None = None,
    bits: int | None = None,
    sequences: Sequence[int] | None = None,
    engine: EngineChoice = "auto",
    arithmetic: str | None = None,
) -> NDArray[np.float64]:
    """Return a row of outputs for each row of `inputs`, without changing the network.

    Hidden layers count from 1. `to_layer` returns that layer's code; `from_layer` treats `inputs`
    as that layer's code. `bits` quantizes the code, by default of the narrowest hidden layer.
    """
    check_type("network", network, Network, "a neurosim.Network")
    for name, value in (("to_layer", to_layer), ("from_layer", from_layer), ("bits", bits)):
        check_type(name, value, Integral | None, "an integer")
    first_stage = network if from_layer is None else build_decoder(network, from_layer)
    samples = make_samples_for(first_stage, inputs, None, sequences)
    settings = parse_settings(rate=0, epochs=0, arithmetic=arithmetic)
    route = Route(from_layer, to_layer, bits)
    return predict_route(route, network, samples, settings, engine).outputs


def predict_route(
    route: Route, network: Network, samples: Samples, settings: Settings, engine: EngineChoice
) -> Prediction:
    """Return the values at the last layer of `route`."""
    start, stop, bits = route

    def quantize_codes(codes: Rows, layer: int) -> Rows:
        neurons = network.layers[select_hidden_layer(network, layer)]
        if bits is None:
            return codes
        columns = zip(codes.T, neurons, strict=True)
        return np.column_stack([round_codes(column, bits, u.activation) for column, u in columns])

    if bits is not None and start is None and stop is None:
        start = select_hidden_layer(network)
        evaluator = Evaluator(network, settings, engine)
        samples = Samples(evaluator.evaluate_samples(samples, layer=start).values)
    if start is not None:
        samples = Samples(quantize_codes(samples.inputs, start))
    if stop is not None and select_hidden_layer(network, stop) <= (start or 0):
        raise InputError(f"layer {stop} does not come after layer {start}; use a higher index")
    subnetwork = network if start is None else build_decoder(network, start)
    evaluator = Evaluator(subnetwork, settings, engine)
    if stop is None:
        return evaluator.predict(samples)
    values = evaluator.evaluate_samples(samples, layer=stop - (start or 0)).values
    codes = quantize_codes(values, stop)
    return Prediction(codes, codes)


def make_samples_for(
    network: Network,
    inputs: ArrayLike,
    targets: ArrayLike | None = None,
    sequences: Sequence[int] | None = None,
    settings: Settings = NO_TRAINING,
) -> Samples:
    """Return `inputs` and `targets` as samples, validated against `network`."""
    trained_names = network.column_names
    inputs = select_frame_columns(inputs, [u.name for u in network.inputs], trained_names, "inputs")
    targets = select_frame_columns(
        targets, [u.name for u in network.outputs], trained_names, "targets"
    )
    samples = make_samples(inputs, targets, (len(network.inputs), len(network.outputs)), sequences)
    raise_if_errors(find_target_errors(network, samples, "targets", settings.has_targets))
    return fill_default_targets(network, samples, settings)
