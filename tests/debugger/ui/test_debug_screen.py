"""The full screen: in a pseudo-terminal, and rendered in process at several window sizes."""

import runpy
from pathlib import Path

import pytest

import neurosim
from neurosim.debugger.session import DebugSession
from neurosim.debugger.ui.commands import DebuggerCommands
from neurosim.debugger.ui.screen import ScreenRenderer
from neurosim.tracing.formatter import FormulaFormatter

SCREENSHOT_TOOL = runpy.run_path(
    str(Path(__file__).parents[3] / "tools" / "debugger_screenshot.py")
)
DebuggerTerminal, PROMPT = SCREENSHOT_TOOL["DebuggerTerminal"], SCREENSHOT_TOOL["PROMPT"]


def find_line(text, substring):
    return next(line for line in text.splitlines() if substring in line)


@pytest.fixture(scope="module")
def shared_terminal():
    with DebuggerTerminal("mazur", NO_COLOR="1") as terminal:
        yield terminal


@pytest.fixture
def terminal(shared_terminal):
    """Return `shared_terminal`, reset to update 0."""
    shared_terminal.send_line("goto update 0")
    return shared_terminal


def test_screen_highlights_active_neuron_without_color(terminal):
    assert "0.3775" not in terminal.text
    terminal.send_line("step")
    assert "▶ 2. Propagate" in terminal.text and "0.59327" not in terminal.text
    assert "━ 0.15 ━" in find_line(terminal.text, "┃ h1 o")
    terminal.send_line("")
    assert "0.59327" in find_line(terminal.text, "┃ h1 o")
    terminal.send_line("step 10")
    assert "▶ 4. δ" in terminal.text and "◀" in find_line(terminal.text, "┃ h1 o")
    assert terminal.text.startswith("mazur")
    cells = [cell for row in terminal.screen.buffer.values() for cell in row.values()]
    assert {cell.fg for cell in cells} == {"default"}
    terminal.send_line("sample")
    terminal.send_line("step")
    assert "δ(" not in terminal.text and "0.751" not in terminal.text


def test_tab_completes_and_up_arrow_recalls_history(terminal):
    terminal.send_line("pri\tW(h1,o1\t")
    assert terminal.text.endswith(f"W(h1,o1) = 0.4\n{PROMPT}")
    terminal.send_line("\x1b[A")
    assert terminal.text.count("W(h1,o1) = 0.4") == 2


def test_ctrl_c_returns_to_the_prompt(terminal):
    terminal.send_line("step 2")
    terminal.send_keys("half a comm")
    terminal.wait_for_suffix("half a comm")
    terminal.cancel_line()
    terminal.send_line("list")
    assert "o(h1) = logistic" in terminal.text
    terminal.send_keys("goto update 1e14\r")
    terminal.wait_for_suffix("", marker=b"running")
    terminal.send_keys("\x03")
    terminal.wait_for_suffix(PROMPT)
    assert "Interrupted" in terminal.text and "past the run's end" in terminal.text


def test_ascii_terminal_preserves_layout_and_exits_on_eof():
    with DebuggerTerminal("mazur", PYTHONIOENCODING="ascii") as terminal:
        terminal.send_line("step")
        assert "= 0.15 =" in find_line(terminal.text, "# h1 o")
        terminal.send_line("why o(h1)")
        assert terminal.text.isascii() and "\\" not in terminal.text
        terminal.send_keys("\x04")
        assert terminal.process.wait(60) == 0


def test_documented_screenshot_matches_the_screen():
    assert SCREENSHOT_TOOL["capture_screenshot"]() == SCREENSHOT_TOOL["SCREENSHOT_PATH"].read_text(
        "utf-8"
    )


@pytest.mark.parametrize("name", ["iris", "jordan", "nielsen-adder", "delta-bar-delta", "linz"])
def test_active_neuron_is_highlighted_at_each_window_size(name):
    commands = DebuggerCommands(DebugSession(neurosim.load(name)), FormulaFormatter())
    screen = ScreenRenderer(commands.inspector, commands.formatter)
    for _ in range(6):
        commands.do_next("")
        commands.do_step("")
        event = commands.session.frame.last_event
        for width, height in [(20, 5), (60, 19), (80, 23), (200, 59)]:
            lines = screen.render_full(width, height, [], [])
            assert len(lines) <= height and max(line.cell_len for line in lines) <= width
            if width >= 80 and event.assigned.names:
                highlighted_spans = [
                    text for line in lines for text in list_reverse_video_spans(line)
                ]
                assert get_active_name(commands.session.frame) in "".join(highlighted_spans)


def get_active_name(frame):
    quantity = frame.last_event.assigned
    subject = quantity.get_subject(frame.scheduler)
    return (subject.edges[0].v if quantity.is_per_parameter else subject).name


def list_reverse_video_spans(line):
    return [line.plain[span.start : span.end] for span in line.spans if "reverse" in span.style]
