"""Traces, handouts, diagrams and the HTML page."""

import atexit
import functools
import shutil
from pathlib import Path

from playwright.sync_api import sync_playwright
from registry import create_command_job, register_case, write_scenario

import neurosim

# Dispatches ArrowRight up to the last line. Each event forces a layout to scroll that line.
STEP_TO_END_SCRIPT = """() => {
    for (let count = Number(document.getElementById("position").max); count; count--) {
        const event = new KeyboardEvent("keydown", { key: "ArrowRight", bubbles: true });
        document.body.dispatchEvent(event);
    }
}"""


def write_network(edge_count):
    """Write the network of the `show` case with about `edge_count` edges, for comparable times."""
    return write_scenario([93, edge_count // 100, 6], training="epochs = 1")


@register_case("`trace`, as text", "command", 1000, "edges")
def prepare_text(edge_count):
    return create_command_job("trace", write_network(edge_count))


@register_case("`trace --notation matrix`", "command", 10_000, "edges")
def prepare_matrix_notation(edge_count):
    return create_command_job("trace", write_network(edge_count), "--notation", "matrix")


@register_case("`trace --only h7`", "command", 10_000, "edges")
def prepare_selection(edge_count):
    return create_command_job("trace", write_network(edge_count), "--only", "h7")


@register_case("`worked(…).latex()`, by the chain rule", "Python", 10, "updates")
def prepare_latex(update_count):
    path = write_scenario([3, 4, 2], training="epochs = 20\nmomentum = 0.9")
    return lambda: neurosim.worked(path, updates=update_count, gradients=True).latex()


@register_case("`show --picture net.svg --values`", "command", 3, "layers")
def prepare_diagram(layer_count):
    path = write_scenario([4] * layer_count)
    return create_command_job("show", path, "--picture", "net.svg", "--values")


@register_case("`trace --format html`, in matrix notation", "command", 1, "updates")
def prepare_page(update_count):
    path = write_scenario([5, 9, 7, 3], training="epochs = 20\nmomentum = 0.9")
    flags = ["--format", "html", "--notation", "matrix", "--updates", update_count]
    return create_command_job("trace", path, *flags)


@functools.cache
def launch_browser():
    playwright = sync_playwright().start()
    atexit.register(playwright.stop)
    return playwright.chromium.launch(executable_path=shutil.which("chromium"))


@register_case("opening the page, and stepping to its end", "page", 28, "lines")
def prepare_stepping(line_count):
    """Return a job that steps through `line_count` lines. `--cpu` excludes the browser process."""
    solution = neurosim.worked("xor", updates=line_count // 28)
    (path := Path("page.html").resolve()).write_text(solution.html())
    page = launch_browser().new_page()

    def step_to_end():
        page.goto(path.as_uri())
        page.wait_for_selector("#steps")
        page.evaluate(STEP_TO_END_SCRIPT)
        page.close()

    return step_to_end
