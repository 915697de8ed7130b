"""Run a command in this checkout's virtual environment, creating it first if necessary.

python3 tools/dev.py neurosim trace mazur
python3 tools/dev.py pytest
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ENVIRONMENT = ROOT / ".venv"
SCRIPTS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")


def hash_build_inputs() -> str:
    """Return a digest of the files whose change requires a reinstall."""
    files = [ROOT / "setup.cfg", ROOT / "pyproject.toml", *sorted(ROOT.glob("neurosim/**/*.[ch]"))]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def install_project(with_tools: bool) -> None:
    stamp_file = ENVIRONMENT / "installed"
    expected_stamp = f"{hash_build_inputs()} {'with tools' if with_tools else ''}"
    if stamp_file.exists() and stamp_file.read_text().startswith(expected_stamp):
        return
    print(f"Installing neurosim into {ENVIRONMENT}", file=sys.stderr)
    if not list(SCRIPTS.glob("pip*")):
        venv.create(ENVIRONMENT, with_pip=True)
    pip = [SCRIPTS / "python", "-m", "pip", "--quiet", "--disable-pip-version-check"]
    target = ".[dev]" if with_tools else "."
    if subprocess.call([*pip, "install", "--editable", target], cwd=ROOT, stdout=sys.stderr):
        sys.exit("pip install failed; see its output above.")
    stamp_file.write_text(expected_stamp)


def main(command: list[str]) -> None:
    if not command:
        sys.exit(__doc__)
    install_project(with_tools=command[0] != "neurosim")
    os.environ["PATH"] = f"{SCRIPTS}{os.pathsep}{os.environ['PATH']}"
    if os.name == "nt":  # on Windows, exec does not replace the process
        sys.exit(subprocess.call(command))
    os.execvp(command[0], command)


if __name__ == "__main__":
    main(sys.argv[1:])
