"""The example notebook, and the rich notebook representations of objects."""

from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import neurosim
from neurosim import InputError, Network

ROOT = Path(__file__).parents[2]
SLOW_TRAINING_CELL = """
import time
from IPython.display import DisplayHandle

updates, update = [], DisplayHandle.update
DisplayHandle.update = lambda self, data, **keys: updates.append(data) or update(self, data, **keys)
neurosim.train(network, *training, rate=0.01, epochs=3, callback=lambda *_: time.sleep(0.3))
print(updates)
"""


def test_example_notebook_displays_each_result():
    notebook = nbformat.read(ROOT / "docs" / "example.ipynb", as_version=4)
    notebook.cells.append(nbformat.v4.new_code_cell(SLOW_TRAINING_CELL))
    NotebookClient(notebook, timeout=120, resources={"metadata": {"path": ROOT}}).execute()
    *cells, progress = (cell.outputs for cell in notebook.cells if cell.cell_type == "code")
    network, solution, failure, diagnosis, success, plot = (outputs[-1].data for outputs in cells)
    assert "<svg" in network["image/svg+xml"] and r"\delta" in solution["text/markdown"]
    assert "500 epochs" in failure["text/html"] and "callback" in success["text/html"]
    assert "rate-too-low" in diagnosis["text/html"] and plot["image/png"]
    assert "<progress" in progress[-1].text and progress[0].data == {"text/plain": ""}


def test_worked_matches_published_values_without_modifying_network():
    network = neurosim.load("mazur").network
    solution = neurosim.worked(network, [[0.05, 0.1]], [[0.01, 0.99]], rate=0.5, digits=8)
    assert "0.35891648" in repr(solution)
    assert network.weight("h1", "o1") == 0.4 and network["h1"].o == 0
    forward_pass = repr(neurosim.worked(network, [[0.05, 0.1]], digits=8))
    assert "0.75136507" in forward_pass and "δ" not in forward_pass


@pytest.mark.parametrize("function", [neurosim.worked, neurosim.diagnose])
def test_arguments_must_match_network_or_scenario(function):
    with pytest.raises(InputError, match="inputs: is missing"):
        function(Network.layered([2, 1], "tanh"))
    with pytest.raises(InputError, match="rate: is not a valid keyword for a scenario"):
        function("mazur", rate=0.1)


def test_result_escapes_neuron_names():
    network = Network.layered([["x"], ["<b>"]], "linear")
    with pytest.warns(RuntimeWarning):
        html = neurosim.train(network, [[9]], [[1]], rate=9, epochs=999)._repr_html_()
    assert "&lt;b&gt;" in html and "<b>" not in html


def test_worked_accepts_convolution_with_skip_edge():
    network = Network.layered([{"shape": [1, 3, 3]}, {"convolution": [2, 2]}, 2, 1], "tanh")
    network.graph.add_edge(network.inputs[0], network.outputs[0], weight=0.5)
    assert "ΔW(x1,y1) =" in repr(neurosim.worked(network, [[1] * 9], [[1]], rate=0.1))
