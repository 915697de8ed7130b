"""A network's distinct weights, for the counts in reports and studies."""

from typing import Any

from neurosim.core.matrices import list_pooling_constants
from neurosim.core.network import Network


def list_weights(network: Network) -> list[dict[str, Any]]:
    """Return each parameter's attributes once, in edge order, without the pooling constants."""
    constants = list_pooling_constants(network)
    edges = (edge for *_, edge in network.iterate_edges())
    return list({id(e): e for e in edges if e.get("parameter") not in constants}.values())
