"""The catalogue of variants, extended by layouts: alternative orders or signs of the weights."""

from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import NamedTuple

from neurosim.core.arithmetic import Number
from neurosim.core.neuron import BIAS
from neurosim.core.parameters import Edge
from neurosim.oracle.probes.probe import Probe
from neurosim.oracle.support import UNSUPPORTED_VARIANTS
from neurosim.variants import CATALOGUE, FORMS, Variant
from neurosim.variants.variant import Convention


class WeightLayout(NamedTuple):
    id: str
    description: str
    plain_formula: str
    formula: str
    fix: str
    kind: str = "layout"
    requirement: str = "anything"
    implied_ids: tuple[str, ...] = ()


LAYOUTS = {
    layout.id: layout
    for layout in (
        WeightLayout(
            "bias-first",
            "Each neuron's bias is read and printed before its weights.",
            "w1 … wn bias",
            "bias w1 … wn",
            "In the adapter, move the bias from the end of each row to its start, and back.",
        ),
        WeightLayout(
            "bias-subtracted",
            "The bias is read as a threshold: a weight whose input is −1.",
            "net = Σ o·W + bias",
            "net = Σ o·W − bias",
            "In the adapter, negate each bias as you read it and as you print it.",
        ),
        WeightLayout(
            "source-major",
            "The weights are read and printed source by source, as a matrix [from][to].",
            "W[to][from]",
            "W[from][to]",
            "In the adapter, swap the two loops that read the weights, and those that print them.",
        ),
    )
}


class SharedBias(Convention, is_listed=False):
    """A layer has one bias, which is updated by the sum of the layer's δ."""

    id, requirement = "shared-bias", "bias"
    plain_formula, formula = "ΔW(bias,v) = σ·δ(v)", "ΔW(bias,v) = σ·Σ δ over v's layer"
    fix = "Give each neuron a bias of its own."

    def compute_change(self, edge: Edge, rate: Number) -> Number:
        compute_own_change = super().compute_change
        if not self.is_bias(edge):
            return compute_own_change(edge, rate)
        layer = next(set(layer) for layer in self.network.layers if edge.v in layer)
        return sum(
            compute_own_change(other, rate) for other in self.outgoing[edge.u] if other.v in layer
        )


CatalogueEntry = type[Variant] | WeightLayout
LISTED_ENTRIES: dict[str, CatalogueEntry] = {**CATALOGUE, **LAYOUTS}
ENTRIES_BY_ID = {id: each for id, each in LISTED_ENTRIES.items() if id not in UNSUPPORTED_VARIANTS}
ENTRIES_BY_KEY: dict[str, CatalogueEntry] = {  # one key for each form of an id
    **{key: form for key, form in FORMS.items() if form.id not in UNSUPPORTED_VARIANTS},
    **LAYOUTS,
}


def is_applicable(key: str, probe: Probe) -> bool:
    """Return whether `probe` meets the requirement of the variant that `key` is a form of."""
    return ENTRIES_BY_KEY[ENTRIES_BY_KEY[key].id].requirement in probe.features


def list_form_keys(ids: Collection[str]) -> list[str]:
    return [key for key, entry in ENTRIES_BY_KEY.items() if entry.id in ids]


def list_ids(keys: Collection[str]) -> list[str]:
    return sorted((ENTRIES_BY_KEY[key].id for key in keys), key=list(ENTRIES_BY_KEY).index)


def list_equivalent_ids(keys: Collection[str]) -> list[list[str]]:
    """Return the ids of `keys`, and the equivalent set that includes their implied ids."""
    implied_ids = [id for key in keys for id in ENTRIES_BY_KEY[key].implied_ids]
    return [list_ids(keys), list_ids({*list_ids(keys), *implied_ids})]


def describe_forms(key_sets: Sequence[Collection[str]]) -> dict[str, str]:
    """Return, by id, the description of each form in `key_sets[0]` whose default is in no set."""
    forms = [ENTRIES_BY_KEY[key] for keys in key_sets[:1] for key in sorted(keys)]
    return {
        form.id: form.description for form in forms if all(form.id not in keys for keys in key_sets)
    }


@lru_cache(maxsize=256)
def locate_weights(probe: Probe, layouts: frozenset[str]) -> list[tuple[int, int]]:
    """Return each edge's index in the protocol's weight row, and its sign there."""
    slots = probe.slots
    if not probe.is_json:
        slots = []
        for matrix in probe.matrix_slots:
            rows = [row[-1:] + row[:-1] if "bias-first" in layouts else row for row in matrix]
            lines = zip(*rows, strict=True) if "source-major" in layouts else rows
            slots += [slot for line in lines for slot in line]
    index_by_slot = {slot: k for k, slot in enumerate(slots)}
    bias_sign = -1 if "bias-subtracted" in layouts else 1
    return [(index_by_slot[u, v], bias_sign if u == BIAS else 1) for u, v in probe.edges]


def build_json_entry(entry: CatalogueEntry) -> dict[str, str]:
    return {
        "id": entry.id,
        "kind": entry.kind,
        "sentence": entry.description,
        "plain": entry.plain_formula,
        "formula": entry.formula,
        "cure": entry.fix,
    }
