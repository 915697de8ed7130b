import gc
import json
import signal
from dataclasses import dataclass

import pytest
from hypothesis import settings

from neurosim.cli.app import run_command_line

# A shell's background job starts with SIGINT ignored, which the tests of Ctrl-C would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)

gc.set_threshold(100_000)  # frequent garbage collections would traverse every test item

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@dataclass
class CliResult:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture(autouse=True)
def enter_empty_directory(monkeypatch, tmp_path):
    """Change to `tmp_path`, so that no relative path writes into the checkout."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def cli(capsys, monkeypatch):
    """Run a command line in this process: cli("run", "xor").out"""
    monkeypatch.delenv("COLUMNS", raising=False)

    def run_cli(*arguments):
        status = run_command_line([str(argument) for argument in arguments])
        return CliResult(status, *capsys.readouterr())

    return run_cli
