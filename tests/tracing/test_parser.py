import pytest

from neurosim.core.network import Network
from neurosim.core.optimizers import GradientDescent
from neurosim.core.quantities import Quantity
from neurosim.errors import InputError
from neurosim.tracing.notation import HAYKIN, NIELSEN, NOTATIONS
from neurosim.tracing.parser import QuantityParser

NETWORK = Network.layered([["a,b", "x"], ["h(1)"], ["y"]], "logistic")
EDGES = [(u.name, v.name) for u, v, _ in NETWORK.iterate_edges()]
QUANTITIES = [
    *(Quantity(kind, (u,)) for kind in ("net", "o", "delta", "theta") for u in ("h(1)", "y")),
    *(Quantity(kind, edge) for kind in ("W", "dW", "grad", "rate") for edge in EDGES),
    *map(Quantity, ("E", "error", "rate", "momentum")),
]


def parse_quantity(text, notation):
    return QuantityParser(NETWORK, GradientDescent(), notation, ["error"]).parse_quantity(text)


@pytest.mark.parametrize("notation", NOTATIONS.values(), ids=NOTATIONS)
def test_quantity_round_trips_through_format_and_parse(notation):
    for quantity in [*QUANTITIES, Quantity("y", ("y",))]:
        assert parse_quantity(notation.format_quantity(quantity), notation) == quantity


def test_canonical_syntax_parses_in_haykin_notation():
    for quantity in QUANTITIES:
        assert parse_quantity(str(quantity), HAYKIN) == quantity


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("dw( y, h(1) )", "dW(h(1),y)"),
        ("db(y)", "dW(bias,y)"),
        ("dC/db(y)", "grad(bias,y)"),
        ("eta", "rate"),
    ],
)
def test_transliterated_symbols_parse(text, expected):
    assert str(parse_quantity(text, NIELSEN)) == expected


def test_incomplete_edge_error_uses_the_notation():
    with pytest.raises(InputError, match=r"write w\(v,u\), for the edge from u to v"):
        parse_quantity("w(y)", HAYKIN)


def test_parser_accepts_names_with_commas_and_parentheses():
    network = Network.layered([["length, in (cm)"], ["y"]], "linear")
    parser = QuantityParser(network, GradientDescent())
    assert parser.parse_quantity("W(length, in (cm), y)") == ("W", ("length, in (cm)", "y"))
    assert str(parser.parse_quantity(" ΔW( ũ , y )")) == "dW(bias,y)"
