"""Save a screenshot of the debugger as SVG: `python tools/debugger_screenshot.py [FILE]`."""

import fcntl
import os
import pty
import select
import struct
import subprocess
import sys
import termios
from html import escape
from itertools import groupby
from pathlib import Path

import pyte

SCREENSHOT_PATH = Path(__file__).parents[1] / "docs" / "debugger.svg"
PROMPT = "(neurosim)"
SCRIPT = ["break delta(h1)", "watch W(i1,h1)", "watch E", "goto update 60", "continue"]
CELL_WIDTH, CELL_HEIGHT, MARGIN = 9, 18, 16  # in pixels
COLORS = {
    "background": "#161b22",
    "default": "#e6edf3",
    "blue": "#79c0ff",
    "magenta": "#e2a8ff",
    "green": "#7ee787",
    "red": "#ff7b72",
}


class DebuggerTerminal:
    """A `neurosim debug` process in an emulated pseudo-terminal."""

    def __init__(self, *arguments, size=(80, 24), **environment):
        self.screen = pyte.Screen(*size)
        self._stream = pyte.ByteStream(self.screen)
        self._master, slave = pty.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", size[1], size[0], 0, 0))
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "neurosim", "debug", *arguments],
            env={"TERM": "xterm", "LANG": "C.UTF-8", "INPUTRC": os.devnull, **environment},
            preexec_fn=lambda: os.login_tty(slave),
        )
        os.close(slave)
        self.wait_for_suffix(PROMPT)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self._master)

    @property
    def text(self):
        return "\n".join(line.rstrip() for line in self.screen.display).rstrip()

    @property
    def _cursor_line(self):
        return self.screen.display[self.screen.cursor.y].rstrip()

    def send_keys(self, keys):
        os.write(self._master, keys.encode())

    def send_line(self, line):
        self.send_keys(line + "\r")
        self.wait_for_suffix(PROMPT, marker=b"\n")

    def cancel_line(self):
        """Send Ctrl-C, and retry once: readline misses a SIGINT immediately after an echo."""
        self.send_keys("\x03")
        if not select.select([self._master], [], [], 1)[0]:
            self.send_keys("\x03")
        self.wait_for_suffix(PROMPT)

    def wait_for_suffix(self, suffix, marker=b""):
        """Read until `marker` has been received and the cursor's line ends with `suffix`."""
        received_bytes = b""
        while not (
            received_bytes and marker in received_bytes and self._cursor_line.endswith(suffix)
        ):
            if not select.select([self._master], [], [], 60)[0]:
                raise TimeoutError(f"expected the suffix {suffix!r} within 60 s, got\n{self.text}")
            received_bytes += (data := os.read(self._master, 65536))
            # pyte ignores the faint attribute, so map it to italics, which are otherwise unused.
            self._stream.feed(data.replace(b"\x1b[2m", b"\x1b[3m"))


def render_svg(screen):
    row_count = screen.cursor.y + 1
    width, height = screen.columns * CELL_WIDTH + 2 * MARGIN, row_count * CELL_HEIGHT + 2 * MARGIN
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
        f' viewBox="0 0 {width} {height}" font-size="15" xml:space="preserve"'
        ' font-family="DejaVu Sans Mono, Menlo, Consolas, monospace">',
        f'<rect width="{width}" height="{height}" rx="8" fill="{COLORS["background"]}"/>',
    ]
    for row in range(row_count):
        cells, x = (screen.buffer[row][column] for column in range(screen.columns)), MARGIN
        for attributes, group in groupby(
            cells, lambda c: c._replace(data=c.data == " " and not c.reverse)
        ):
            text = "".join(cell.data for cell in group)
            if not attributes.data:
                parts.append(_render_word(text, attributes, x, MARGIN + row * CELL_HEIGHT))
            x += len(text) * CELL_WIDTH
    return "\n".join([*parts, "</svg>\n"])


def _render_word(text, attributes, x, y):
    """Return `text` as SVG with explicit `x` and `textLength`, so columns align in any font."""
    color = COLORS.get(attributes.fg, COLORS["default"])
    length = len(text) * CELL_WIDTH
    background = ""
    if attributes.reverse:
        background = (
            f'<rect x="{x}" y="{y}" width="{length}" height="{CELL_HEIGHT}" fill="{color}"/>'
        )
        color = COLORS["background"]
    style = ' font-weight="bold"' * attributes.bold + ' opacity=".6"' * attributes.italics
    return (
        f'{background}<text x="{x}" y="{y + 14}" textLength="{length}" fill="{color}"{style}>'
        f"{escape(text)}</text>"
    )


def capture_screenshot():
    with DebuggerTerminal("mazur") as terminal:
        for line in SCRIPT:
            terminal.send_line(line)
        return render_svg(terminal.screen)


if __name__ == "__main__":
    Path(sys.argv[1] if sys.argv[1:] else SCREENSHOT_PATH).write_text(capture_screenshot(), "utf-8")
