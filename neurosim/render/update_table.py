"""Online training of one layer as a table with a row for each update, as in textbooks."""

from collections.abc import Iterator

from neurosim.core.neuron import BIAS
from neurosim.core.quantities import Quantity
from neurosim.errors import InputError, format_key
from neurosim.tracing.formatter import FormulaFormatter
from neurosim.training.run import Run

MAX_COLUMNS = 40
MAX_SHORT_RUN_UPDATES, MAX_SHORT_RUN_COLUMNS = 40, 8


def generate_update_table(
    run: Run, formatter: FormulaFormatter, update_count: int | None = None
) -> Iterator[list[str]]:
    """Yield the header, the initial weights, and a row with the weights after each update."""
    network = run.network
    if not run.rule.is_online or len(network.layers) > 2 or not run.is_training:
        raise InputError(
            f"{format_key('table')}: requires online training of a network without hidden layers,"
            " with the optimizer sgd, sums as net inputs and no shared parameters"
        )
    if len(columns := _list_quantities(run)) > MAX_COLUMNS:
        raise InputError(
            f"{format_key('table')}: expected at most {MAX_COLUMNS} columns, got {len(columns):,};"
            f" select quantities with {format_key('only')} instead"
        )
    sample_header = [u.name for u in network.inputs] + [
        "target" if len(network.outputs) == 1 else f"target {u}" for u in network.outputs
    ]

    def format_cell(quantity: Quantity) -> str:
        if quantity.kind == "theta":
            value = -network.weight(BIAS, *quantity.names)
        elif quantity.kind == "W":
            value = network.weight(*quantity.names)
        else:
            value = getattr(network[quantity.names[0]], quantity.kind)
        return formatter.format_value(formatter.notation.convert_value(quantity, value))

    yield ["epoch", *sample_header, *map(formatter.format_quantity, columns)]
    initial_cells = [format_cell(each) if each.stage == "stored" else "" for each in columns]
    yield ["start", *[""] * len(sample_header), *initial_cells]
    end = None if update_count is None else run.updates + update_count
    while not run.stopped and run.updates != end:
        epoch, (sample,) = run.epochs + 1, run.get_next_batch()
        run.advance(1)
        sample_cells = map(formatter.format_value, [*sample.inputs, *sample.targets])
        yield [str(epoch), *sample_cells, *map(format_cell, columns)]


def is_short_perceptron_run(run: Run) -> bool:
    """Return whether the finished `run` is a perceptron run within the MAX_SHORT_RUN limits."""
    return (
        run.rule.is_perceptron
        and run.rule.is_online
        and len(run.network.layers) == 2
        and 0 < run.updates <= MAX_SHORT_RUN_UPDATES
        and len(_list_quantities(run)) <= MAX_SHORT_RUN_COLUMNS
    )


def _list_quantities(run: Run) -> list[Quantity]:
    """Return the quantities of the columns after the sample, with each bias as a threshold θ."""
    network = run.network
    columns = [Quantity(kind, (u.name,)) for kind in ("net", "o", "delta") for u in network.outputs]
    return columns + [
        Quantity("theta", (v.name,)) if u is network.bias else Quantity("W", (u.name, v.name))
        for u, v, _ in network.iterate_edges()
        if v in network.outputs
    ]
