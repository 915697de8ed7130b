"""The page in headless Chromium. The checks are subtests, so that xdist starts one browser."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import neurosim

BROWSER = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), ""
)
BROWSER_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-software-rasterizer",  # the last two flags reduce CPU time
    "--disable-site-isolation-trials",
]
MAZUR_ARGUMENTS = "mazur", "--set", "training.epochs=2"
VIEWPORT = {"width": 800, "height": 500}
MARKUP_NAMES = ["</script>", "<!--", "<img src=x onerror=window.injected=1>", "$title&amp;\"'"]
# Presses the right arrow until the end, and returns the text of each current line's result.
READ_RESULTS = """() => Array.from({ length: document.getElementById("position").max }, () => {
    document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowRight", bubbles: true }));
    const result = document.querySelector(".current .result");
    const cells = [...result.querySelectorAll(".matrix span")];
    return (cells.length ? cells : [result]).map((cell) => cell.textContent);
})"""
READ_PIXEL = """(canvas, [x, y]) =>
    [...canvas.getContext("2d").getImageData(x * canvas.width, y * canvas.height, 1, 1).data]"""


class PageDriver:
    def __init__(self, page, cli):
        self.page, self.cli, self.urls = page, cli, {}

    def open_html(self, html):
        path = Path(f"page{len(list(Path().glob('*.html')))}.html").resolve()
        path.write_text(html)
        self.page.goto(path.as_uri())
        return path.as_uri()

    def open_trace(self, *arguments):
        if arguments in self.urls:
            self.page.goto(f"{self.urls[arguments]}#start")  # an open page resets without a reload
        else:
            result = self.cli("trace", *arguments, "--format", "html")
            assert result.status == 0, result.err
            self.urls[arguments] = self.open_html(result.out)
        self.page.wait_for_selector("#steps [data-step=start][aria-current=true]")

    def press_keys(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def get_text(self, selector):
        return " ".join(self.page.locator(selector).last.inner_text().split())


def check_displayed_values_equal_trace_json(driver, page):
    for flags in (["--gradients"], ["--notation", "matrix"]):
        arguments = [*MAZUR_ARGUMENTS, "--digits", 17, *flags]
        driver.open_trace(*arguments)
        events = map(json.loads, driver.cli("trace", *arguments, "--json").out.splitlines())
        actual = [
            [float(text.strip("=\xa0").replace("−", "-")) for text in cells]
            for cells in page.evaluate(READ_RESULTS)
        ]
        assert actual == [np.ravel(event["value"]).tolist() for event in events]


def check_keys_buttons_and_slider_move_the_position(driver, page):
    driver.open_trace("xor", "--updates", 2)  # an update has 7 + 1 + 2 + 18 assignments
    moves = {"ArrowRight": 1, "Shift+ArrowRight": 7, "PageDown": 28, "ArrowLeft": 27}
    for key, expected in (moves | {"Shift+ArrowLeft": 10, "End": 56, "PageUp": 28}).items():
        driver.press_keys(key)
        assert driver.get_text("#position-label") == f"{expected} / 56"
    page.click("[aria-label='Next step']")
    assert driver.get_text("#position-label") == "35 / 56"
    page.fill("#position", "8")
    assert driver.get_text("#pseudocode [aria-current=true]") == "3. δ of each output neuron"


def check_playback_ends_at_final_error_of_run(driver, page):
    driver.open_trace("xor", "--updates", 2)
    page.click("[data-panel=training]")
    driver.press_keys("End", "ArrowLeft", "ArrowLeft", "Space")
    expected = driver.cli("run", "xor", "--json").json
    page.wait_for_selector(f"#frame-label:has-text('{expected['updates']:,}')")
    assert float(driver.get_text("[data-error]")) == pytest.approx(expected["error"], rel=1e-5)
    assert page.locator("#trained canvas").count() == 3


def check_network_shows_values_and_active_elements(driver, page):
    driver.open_trace(*MAZUR_ARGUMENTS)
    page.fill("#position", "12")  # δ(h1); the values are Mazur's
    assert driver.get_text("#network .box.active") == "h1 bias 0.35 net 0.3775 o 0.5933 δ −0.008771"
    titles = [each.get_attribute("title") for each in page.locator(".weight.active").all()]
    assert titles == ["h1 → o1", "h1 → o2"]
    driver.press_keys("End")
    assert driver.get_text("#network [title='h1 → o1']") == "w50.3589"
    driver.press_keys("Home")
    assert driver.get_text("#network [title='h1 → o1']") == "w50.4"


def check_keyboard_navigation_opens_operand_sources(driver, page):
    driver.open_trace(*MAZUR_ARGUMENTS)
    page.fill("#position", "12")
    page.focus("#notation")
    driver.press_keys("Tab", "Enter")
    assert driver.get_text("#sources .line").startswith("o(h1) = logistic(net(h1))")
    driver.press_keys("Tab", "Enter", "Tab", "Tab", "Enter")
    assert driver.get_text("#sources .line") == "W(i1,h1) = 0.15 the initial weight"
    driver.press_keys("Escape")
    assert page.is_hidden("#origin")
    assert driver.get_text(":focus-visible") == "o(h1)"
    page.click("#network button:has-text('1.106')")
    assert driver.get_text("#sources .line").startswith("net(o1) = o(h1)·W(h1,o1)")


def check_url_fragment_restores_position_and_notation(driver, page):
    driver.open_trace(*MAZUR_ARGUMENTS)
    page.fill("#position", "12")
    page.select_option("#notation", "nielsen")
    page.wait_for_url("**/*#notation=nielsen&line=12")
    page.reload()
    assert driver.get_text(".current .result") == "= 0.00877135"  # this notation's sign of δ


def check_mobile_layout_fits_viewport_in_both_color_schemes(driver, page):
    page.set_viewport_size({"width": 360, "height": 640})
    driver.open_trace(*MAZUR_ARGUMENTS)
    backgrounds = set()
    for scheme, panel in (("light", "steps"), ("dark", "training")):
        page.emulate_media(color_scheme=scheme)
        page.click(f"[data-panel={panel}]")
        size = page.locator("html").evaluate("(root) => [root.scrollWidth, root.scrollHeight]")
        assert size == [360, 640]
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2
    page.set_viewport_size(VIEWPORT)


def check_surface_orientation_matches_axes(driver, page):
    network = neurosim.Network.from_matrices([[[-20, 20]]], [[-10]], activation="logistic")
    driver.open_html(neurosim.worked(network, [[0, 0], [1, 1]]).html())
    page.click("[data-panel=training]")
    corners = [(0.1, 0.1), (0.9, 0.1), (0.1, 0.9), (0.9, 0.9)]  # only input (0, 1) outputs 1 (blue)
    pixels = [page.locator("#surface").evaluate(READ_PIXEL, corner) for corner in corners]
    assert [blue > red for red, _, blue, _ in pixels] == [True, False, False, False]


def check_names_are_escaped(driver, page):
    first_input, second_input, hidden_name, output_name = map(json.dumps, MARKUP_NAMES)
    title = " ".join(MARKUP_NAMES)
    Path("names.toml").write_text(
        f"title = {json.dumps(title)}\n"
        f"network.layers = [[{first_input}, {second_input}], [{hidden_name}], [{output_name}]]\n"
        'network.activation = "logistic"\n'
        "data = { inputs = [[0, 1]], targets = [[1]] }\n"
        "training = { rate = 0.5, epochs = 2 }\n"
    )
    driver.open_trace("names.toml")
    driver.press_keys("End")
    assert page.title() == driver.get_text("h1") == title
    for panel in ("#network", "#trained"):
        assert page.locator(f"{panel} .box b").all_text_contents() == MARKUP_NAMES
    assert all(name in driver.get_text("#lines") for name in MARKUP_NAMES)
    assert page.evaluate("[document.images.length, window.injected]") == [0, None]


def check_notebook_outputs_are_independent(driver, page):
    iframe = neurosim.worked("hagan").html()._repr_html_()
    url = driver.open_html(f"<input>{iframe}{iframe}")
    frames = page.main_frame.child_frames
    for frame in frames:
        frame.wait_for_selector("#steps")
    page.press("input", "ArrowRight")
    frames[0].locator("#position").evaluate("(slider) => slider.focus({ preventScroll: true })")
    driver.press_keys("ArrowRight")
    assert [frame.input_value("#position") for frame in frames] == ["1", "0"]
    assert (page.url, page.evaluate("scrollY")) == (url, 0)


@pytest.mark.skipif(not BROWSER, reason="the HTML page's browser tests need chromium on PATH")
def test_page_passes_all_checks_in_chromium(cli, subtests):
    sync_api = pytest.importorskip("playwright.sync_api")
    with sync_api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=BROWSER, args=BROWSER_FLAGS)
        page = browser.new_page(viewport=VIEWPORT)
        driver, errors, messages, urls = PageDriver(page, cli), [], [], []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: messages.append(message))
        page.on("request", lambda request: urls.append(request.url))
        for name, check in list(globals().items()):
            if name.startswith("check_"):
                with subtests.test(name):
                    check(driver, page)
    assert not errors
    assert not [each.text for each in messages if each.type == "error"]  # such as a blocked request
    assert {url.partition("#")[0] for url in urls} == {
        path.resolve().as_uri() for path in Path().glob("*.html")
    }
