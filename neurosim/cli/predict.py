"""`neurosim predict`."""

import re
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from neurosim.cli.console import print_json
from neurosim.cli.flags import substitute_flags
from neurosim.cli.options import EngineOption, Force, Json, Overrides, complete_scenario
from neurosim.cli.progress import show_training_progress
from neurosim.cli.summary import print_notes_to_stderr
from neurosim.cli.table_options import DEFAULT_TABLE_OPTIONS, TABLE_FLAGS, TableOptions
from neurosim.data.table import csv_text
from neurosim.files import check_replaceable, check_writable, match_header, write_atomically
from neurosim.model.model import open_model
from neurosim.scenario.document import parse_overrides
from neurosim.sources.paths import resolve_data_path
from neurosim.sources.table_config import TableConfig
from neurosim.training.hidden_codes import Route

HiddenCodeOption = Annotated[int | None, Parameter(group="Hidden codes")]


def predict_table(
    model: Annotated[str, Parameter(completer=complete_scenario)],
    data: str,
    /,
    *,
    out: Path | None = None,
    force: Force = False,
    outputs: bool = False,
    to_layer: HiddenCodeOption = None,
    from_layer: HiddenCodeOption = None,
    bits: HiddenCodeOption = None,
    table: TableOptions = DEFAULT_TABLE_OPTIONS,
    overrides: Overrides = (),
    engine: EngineOption = "auto",
    json: Json = False,
) -> None:
    """Predict with a saved model: a line of CSV for each row of a table.

    Example: `neurosim predict model.toml new.csv --out predictions.csv`

    Parameters
    ----------
    model
        A file that --save wrote, or any scenario.
    data
        The table. Its columns are matched by name.
    out
        Write the predictions to this file.
    outputs
        Add a column for each output neuron.
    to_layer
        Encode: stop at this hidden layer, counted from 1.
    from_layer
        Decode: the table holds the codes of this hidden layer.
    bits
        Quantize each value of the code to this many bits.
    """
    file = resolve_data_path(data, Path())
    with show_training_progress(model) as on_progress:
        trained_model = open_model(model, parse_overrides(overrides), engine, on_progress)
    if out:
        check_writable(out, [file, *trained_model.files])
    route = Route(from_layer, to_layer, bits)
    with substitute_flags(TABLE_FLAGS):  # the flags apply to `file`, not to the training table
        predictions, notes = trained_model.predict(
            file, TableConfig(**table.get_specified()), route, outputs=outputs, engine=engine
        )
    print_notes_to_stderr(notes)
    if out:
        has_same_header = match_header(re.escape(csv_text([predictions.header]).encode()))
        check_replaceable(out, has_same_header, "an earlier prediction with these columns", force)
        write_atomically(out, csv_text([predictions.header, *predictions.rows]))
    if json:
        print_json({"columns": predictions.header, "rows": predictions.rows})
    elif not out:
        print(csv_text([predictions.header, *predictions.rows]), end="")
