"""The examples in the README and in docs/ run, and print the documented output."""

import re
import shlex
from pathlib import Path

import pytest

import neurosim

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
FILE_NAME = re.compile(r"# ([\w/-]+\.\w+)\n")


def remove_whitespace(text):
    return "".join(text.split())


def assert_output_contains(output, lines):
    """Assert that `output` contains `lines`, in which an ellipsis matches any text."""
    for line in lines:
        for fragment in line.strip("─ ").split("…"):
            assert remove_whitespace(fragment) in remove_whitespace(output), output


def run_console_block(block, cli):
    for example in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
        command, *lines = example.splitlines()
        program, *arguments = shlex.split(command, comments=True)
        assert program == "neurosim", f"expected a neurosim command, got: {command}"
        result = cli(*arguments)
        if not any(line.startswith("error:") for line in lines):
            assert result.status != 2, result.err
        assert_output_contains(result.out + result.err, lines)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_doc_examples_produce_documented_output(page, cli, monkeypatch, capsys):
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # a sweep's workers take seconds to start
    namespace = {}
    for language, block in BLOCK.findall(page.read_text("utf-8")):
        if file_name_match := FILE_NAME.match(block):
            Path(file_name_match[1]).parent.mkdir(parents=True, exist_ok=True)
            Path(file_name_match[1]).write_text(block[file_name_match.end() :], "utf-8")
            if language == "toml":
                neurosim.load(file_name_match[1])
        elif language == "python":
            exec(compile(block, str(page), "exec"), namespace)
        elif language == "console":
            run_console_block(block, cli)
        elif language == "output":  # of the preceding Python block
            assert_output_contains(capsys.readouterr().out, block.splitlines())


def list_anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text("utf-8")), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(page):
    prose = BLOCK.sub("", page.read_text("utf-8"))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in list_anchors(target), f"{path}#{anchor}"
