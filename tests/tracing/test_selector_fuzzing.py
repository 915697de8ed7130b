"""Parsing random text as a quantity or a selector returns a result or raises InputError."""

import random
from contextlib import suppress

import pytest

import neurosim
from neurosim import InputError
from neurosim.render.selection import QuantityFilter
from neurosim.tracing.notation import NOTATIONS
from neurosim.tracing.parser import QuantityParser

SCENARIOS = ["mazur", "adam-by-hand", "bptt-by-hand", "convolution-by-hand", "perceptron-and"]
HEADS = """
    W w b dW Δw db ΔW′ net o y d v z a x δ delta θ E L C grad mask rate η momentum moment1 g t
    dE/dW ∂E/∂o dL/db dE/d do/dnet dE/dnet dnet/dW da/dz E_share grad_o previous error K1
"""
PUNCTUATION = [*"(),[]@ /012\n\0é", "ũ", "bias", "W1", "b2", "@1", "[1,1]", "9" * 20]


def generate_texts(network, count):
    """Yield `count` random combinations of symbols and names of `network`, some mutated."""
    rng, heads = random.Random(1), HEADS.split()
    names = [*network, *network.recurrent, *network.recurrent.named_parameters, "W1", "b2"]
    templates = ["{0}", "{1}", "{0}{1}", "{0}{3}", "{0}({1})", "{0}({1},{2})", "{1},{0}"]
    weights = [1, 1, 1, 1, 6, 6, 1]
    for _ in range(count):
        parts = rng.choice(heads), *rng.choices(names, k=2), rng.randrange(4)
        text = rng.choices(templates, weights)[0].format(*parts)
        while rng.random() < 0.3:
            start = rng.randint(0, len(text))
            text = text[:start] + rng.choice(["", *PUNCTUATION]) + text[start + rng.randrange(2) :]
        yield text


@pytest.mark.parametrize("count", [100, pytest.param(2000, marks=pytest.mark.exhaustive)])
@pytest.mark.parametrize("name", SCENARIOS)
def test_text_is_rejected_or_parses_to_a_quantity_that_round_trips(name, count):
    scenario = neurosim.load(name)
    network, optimizer = scenario.scheduled_network, scenario.settings.get_optimizer()
    notations = [each.bind_network(scenario.network) for each in NOTATIONS.values()]
    parsers = [QuantityParser(network, optimizer, each) for each in notations]
    accepted_count = 0
    for index, text in enumerate(generate_texts(network, count)):
        parser = parsers[index % len(parsers)]
        with suppress(InputError):
            QuantityFilter([text], scenario, parser.notation).list_quantities()
        try:
            quantity = parser.parse_quantity(text)
        except InputError:
            continue
        accepted_count += 1
        assert parsers[0].parse_quantity(str(quantity)) == quantity, text
    assert accepted_count
