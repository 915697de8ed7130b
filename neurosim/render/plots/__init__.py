"""Network diagrams and training charts. The layout is independent of the output format.

`network_layout` and `edge_layout` compute positions, and `network_drawing` converts them to
`shapes`, which `svg`, `tikz` and `matplotlib_backend` serialize.
"""
