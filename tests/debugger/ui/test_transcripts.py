"""The transcripts in docs/ match the debugger output. A transcript may span several blocks."""

import re
import shlex
from pathlib import Path

import pytest

DOCS_DIRECTORY = Path(__file__).parents[3] / "docs"
TEXT_BLOCK = re.compile(r"^```text\n(.*?)^```$", re.MULTILINE | re.DOTALL)
PROMPT = "(neurosim) "


@pytest.mark.parametrize("page", ["tutorial.md", "debugger.md"])
def test_transcript_matches_debugger_output(page, debug):
    text = "".join(TEXT_BLOCK.findall((DOCS_DIRECTORY / page).read_text("utf-8")))
    _, *transcripts = text.split("$ neurosim debug ")
    assert transcripts
    for transcript in transcripts:
        arguments, *lines = transcript.splitlines()
        name, *options = shlex.split(arguments)
        commands = [line.removeprefix(PROMPT) for line in lines if line.startswith(PROMPT)]
        result = debug(name, "\n".join(commands), *options)
        assert not result.err
        remaining_output = "".join(result.out.split())
        for line in (line for line in lines if not line.startswith(PROMPT)):
            for fragment in filter(None, "".join(line.split()).split("…")):
                _, match, remaining_output = remaining_output.partition(fragment)
                assert match, line
