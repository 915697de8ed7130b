from pathlib import Path

import pytest


@pytest.mark.parametrize(("input_count", "status"), [(255, 0), (256, 2)])
def test_product_neuron_trace_enforces_edge_limit(cli, input_count, status):
    Path("product.toml").write_text(f"""
        [network]
        layers = [{input_count}, 1]
        activation = "linear"
        neurons.y1.aggregation = "product"
        [data]
        inputs = [{[2] * input_count}]
        targets = [1]
        [training]
        rate = 0.1
        """)
    result = cli("trace", "product.toml", "--only", "net")
    assert result.status == status
    assert ("net(y1) =" if status == 0 else "257 incoming edges") in result.out + result.err
