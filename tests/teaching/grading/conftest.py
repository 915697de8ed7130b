import shutil
import subprocess

import pytest
from grading_helpers import PROGRAMS

from neurosim.teaching.grading.harness import SEARCH_PATH_VARIABLES


@pytest.fixture(scope="session")
def program(tmp_path_factory):
    """Return the path of a correct C program. Its flags, such as --uphill, inject faults."""
    if not shutil.which("cc"):
        pytest.skip("requires a C compiler")
    path = tmp_path_factory.mktemp("build") / "backprop"
    subprocess.run(["cc", PROGRAMS / "backprop.c", "-o", path, "-lm"], check=True)
    return path


@pytest.fixture(autouse=True)
def clear_search_paths(monkeypatch):
    """Unset SEARCH_PATH_VARIABLES, so that the harness excludes their directories."""
    for variable in SEARCH_PATH_VARIABLES:
        monkeypatch.delenv(variable, raising=False)
