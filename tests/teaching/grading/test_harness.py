"""The search for harness files is limited to the course's files."""

from pathlib import Path

import pytest

from neurosim.teaching.grading.harness import Harness


@pytest.fixture
def course_directory(tmp_path, monkeypatch):
    for name in ("course/class", "course/grades/feedback", "bin", "include"):
        (tmp_path / name).mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "course")
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    return tmp_path / "course"


def test_references_in_installed_files_are_not_followed(course_directory):
    program, include_directory, unrelated_file = (
        course_directory.parent / name for name in ("bin/tool", "include", "unrelated.txt")
    )
    for path in (program, include_directory / "io.h", unrelated_file):
        path.write_text(f"cat {unrelated_file}")
    program.chmod(0o755)
    harness = Harness(["tool", f"-I{include_directory}", "{}"], course_directory / "class")
    assert harness.paths == {program, include_directory}


def test_sibling_references_of_external_harness_are_followed(course_directory):
    files = {"run.sh": ". first.sh", "first.sh": ". second.sh", "second.sh": ""}
    for name, text in (files | {"notes.txt": ""}).items():
        (course_directory.parent / name).write_text(text)
    harness = Harness(["sh", "../run.sh", "{}"], course_directory / "class")
    assert harness.paths == {course_directory.parent / name for name in files}


def test_harness_excludes_grades_and_submissions(course_directory):
    Path("grades/grades.csv").touch()
    Path("run.sh").write_text("# Runs a file of class; see grades/grades.csv")
    assert Harness(["sh", "run.sh", "{}"], course_directory / "class").paths == {
        course_directory / "run.sh"
    }
