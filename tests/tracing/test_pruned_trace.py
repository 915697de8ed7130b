"""A pruned trace of a large network equals the full trace, filtered to the selected quantities."""

import random

import pytest

import neurosim
from neurosim.render.selection import QuantityFilter
from neurosim.tracing.formatter import FormulaFormatter
from neurosim.tracing.views import derive_view

DENSE_LAYERS = "layers = [30, 30, 3, 2]"
CONVOLUTION_LAYERS = (
    "layers = [{shape = [1, 5, 6]}, {convolution = [4, 2]}, {max_pool = [1, 2]}, 24, 30, 2]"
)


@pytest.mark.parametrize(
    ("network_toml", "training_toml", "engine", "gradients", "selections"),
    [
        (
            DENSE_LAYERS,
            "momentum = 0.5",
            "auto",
            False,
            ["delta(h12)", "h13", "net,E", "delta", "x2", "W(x3,h11)"],
        ),
        (DENSE_LAYERS, 'optimizer = "adam"\nbatch = 2', "objects", True, ["h13", "dE/dnet"]),
        (CONVOLUTION_LAYERS, "batch = 2", "auto", True, ["K1", "grad,y1"]),
    ],
)
def test_pruned_derivations_match_filtered_full_trace(
    tmp_path, network_toml, training_toml, engine, gradients, selections
):
    rng = random.Random(1)
    (path := tmp_path / "large.toml").write_text(f"""
        [network]
        {network_toml}
        activation = "tanh"
        [data]
        inputs = {[[rng.random() for _ in range(30)] for _ in range(2)]}
        targets = [[0, 1], [1, 0]]
        [training]
        rate = 0.1
        {training_toml}
    """)
    scenario, formatter = neurosim.load(path), FormulaFormatter(digits=17, shows_all_terms=True)
    update_count = 1 if gradients else 2

    def derive_selection(quantities):
        run = scenario.start(engine)
        return list(derive_view(run, update_count, formatter, gradients, quantities))

    def format_shown_derivations(derivations, selection):
        shown_derivations = filter(selection.is_shown, derivations)
        return [
            (d.event, formatter.format_sides(d.event.assigned, d.formula))
            for d in shown_derivations
        ]

    full_derivations = derive_selection(None)
    for selector in selections:
        selection = QuantityFilter([selector], scenario)
        pruned_derivations = derive_selection(selection.list_quantities())
        assert len(pruned_derivations) < len(full_derivations)
        assert (
            format_shown_derivations(pruned_derivations, selection)
            == format_shown_derivations(full_derivations, selection)
            != []
        )
