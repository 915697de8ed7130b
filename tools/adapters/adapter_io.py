"""The adapters read the protocol with the same code as the programs in tests/programs."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[2] / "tests" / "programs"))

from probe_io import SKIP_REPLY, flatten_list, format_line, parse_probe, run_program

__all__ = ["SKIP_REPLY", "flatten_list", "format_line", "parse_probe", "run_program"]
