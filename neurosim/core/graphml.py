"""A network as GraphML, with every attribute that `Network.from_graph` needs to rebuild it."""

import io
from dataclasses import asdict

lazy import networkx as nx

from neurosim.core.aggregations import SUM
from neurosim.core.arithmetic import EXACT, to_float
from neurosim.core.network import Network


def format_graphml(network: Network) -> bytes:
    graph: nx.DiGraph[str] = nx.DiGraph(layer_count=len(network.layers))
    if network.context:
        graph.graph |= {f"context_{key}": value for key, value in asdict(network.context).items()}
    graph.add_nodes_from((u.name for u in [*network.layers[0], network.bias]), layer=0)
    for index, layer in enumerate(network.layers[1:], 1):
        for u in layer:
            graph.add_node(u.name, layer=index, activation=u.activation.label, beta=float(u.beta))
            if u.aggregation != SUM:
                graph.nodes[u.name]["aggregation"] = u.aggregation.name
            if u.activation.fires_at_zero:
                graph.nodes[u.name]["fires_at_zero"] = True
    for u, v, edge in network.iterate_edges():
        weight = to_float(edge["weight"])
        graph.add_edge(u.name, v.name, weight=weight, frozen=bool(edge.get("frozen")))
        if "parameter" in edge:
            graph.edges[u.name, v.name]["parameter"] = edge["parameter"]
        if (exact_weight := EXACT.make_number(edge["weight"])) != EXACT.make_number(weight):
            graph.edges[u.name, v.name]["exact_weight"] = str(exact_weight)
    buffer = io.BytesIO()
    nx.write_graphml_xml(graph, buffer, named_key_ids=True)
    return buffer.getvalue()
