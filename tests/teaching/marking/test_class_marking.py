"""`neurosim mark` on a directory: marks.csv, feedback, the summary and the history."""

import csv
import shutil
from pathlib import Path

import pytest

CORRECT_SHEET = "z1 = [0.3775, 0.3925]\n"
UPDATED_WEIGHTS_SHEET = "delta2 = [0.1385, -0.0381]\ndelta1 = [0.007294, 0.008473]\n"


def write_sheets(texts, directory="class"):
    for name, text in texts.items():
        Path(directory, name).parent.mkdir(parents=True, exist_ok=True)
        Path(directory, name).write_bytes(text.encode() if isinstance(text, str) else text)


def read_rows(path="marks/marks.csv"):
    return {row["sheet"]: row for row in csv.DictReader(Path(path).read_text().splitlines())}


def test_mark_directory_writes_rows_feedback_and_summary(cli):
    sheets = {
        "ada.txt": f"Name: =1+1\n{CORRECT_SHEET}",
        "bo/week3.md": UPDATED_WEIGHTS_SHEET,
        ".hidden": "",
    }
    write_sheets(
        sheets | {"=cy.txt": UPDATED_WEIGHTS_SHEET, "scan.pdf": b"%PDF\xff", "empty.txt": ""}
    )
    output, rows = cli("mark", "mazur", "class"), read_rows()
    assert {sheet: (row["result"], row["score"]) for sheet, row in rows.items()} == {
        "ada.txt": ("marked", "1.0"),
        "bo/week3.md": ("marked", "0.5"),
        "'=cy.txt": ("marked", "0.5"),
        "scan.pdf": ("unreadable", ""),
        "empty.txt": ("unreadable", ""),
    }
    assert (rows["ada.txt"]["name"], "not UTF-8" in rows["scan.pdf"]["note"]) == ("'=1+1", True)
    assert "The method is updated-weights" in Path("marks/feedback/bo/week3.md.txt").read_text()
    assert (output.status, "3 marked, 2 unreadable; mean score 67%" in output.out) == (0, True)
    summary = cli("mark", "mazur", "class", "--json").json
    assert summary["slips"] == {"delta(h1)": 2, "delta(h2)": 2}
    assert (summary["methods"], Path("marks/history").exists()) == ({"updated-weights": 2}, False)


def test_rerun_retains_removed_rows_and_backs_up_replaced_marks(cli):
    write_sheets({"ada.txt": CORRECT_SHEET, "bo.txt": CORRECT_SHEET})
    cli("mark", "mazur", "class")
    Path("class/bo.txt").unlink()
    write_sheets({"ada.txt": "z1 = [0.3775, 0.9]"})
    cli("mark", "mazur", "class")
    rows, (backup,) = read_rows(), Path("marks/history").iterdir()
    assert (rows["ada.txt"]["score"], rows["bo.txt"]["score"]) == ("0.5", "1.0")
    assert "removed" in rows["bo.txt"]["note"]
    assert read_rows(backup / "marks.csv")["ada.txt"]["score"] == "1.0"
    assert "Score: 2 of 2" in (backup / "feedback/ada.txt").read_text()


def test_different_sheet_directory_does_not_overwrite_marks(cli):
    write_sheets({"ada.txt": CORRECT_SHEET})
    write_sheets({"bo.txt": CORRECT_SHEET}, "late")
    cli("mark", "mazur", "class")
    assert cli("mark", "mazur", "late", "--json").json["out"] == "marks-late"
    for output_directory in ("marks", "late"):
        assert cli("mark", "mazur", "late", "--out", output_directory).status == 2
    assert list(read_rows()) == ["ada.txt"]


def test_grade_rejects_output_directory_of_mark(cli):
    write_sheets({"ada.txt": CORRECT_SHEET})
    cli("mark", "mazur", "class")
    output = cli("grade", "class", "--scenario", "xor", "--out", "marks", "--", "cat", "{}")
    assert (output.status, "the marks" in output.err) == (2, True)
    assert not Path("marks/grades.csv").exists()


def test_output_directory_inside_sheet_directory_is_skipped(cli):
    write_sheets({"ada.txt": CORRECT_SHEET}, ".")
    cli("mark", "mazur", ".")
    assert len(cli("mark", "mazur", ".", "--json").json["sheets"]) == 1


def test_feedback_excludes_symlink_target_content(cli):
    write_sheets({"ada.txt": CORRECT_SHEET})
    Path("private.txt").write_text("the answers = 0.5")
    Path("class/bo.txt").symlink_to("../private.txt")
    cli("mark", "mazur", "class")
    assert "the answers" not in Path("marks/feedback/bo.txt").read_text()


def test_exercise_directory_is_marked_with_per_version_scenarios(cli):
    cli("exercise", "mazur", "--count", 5, "--ask", "forward", "--out", "set")
    Path("set/001/sheet.txt").write_text(
        cli("trace", "set/001/scenario.toml", "--only", "net,o").out
    )
    shutil.copy("set/001/sheet.txt", "set/002/sheet.txt")
    Path("set/004/sheet.txt").unlink()
    Path("set/005/scenario.toml").write_text("[")
    rows = cli("mark", "set", "--json").json["sheets"]
    assert [row["result"] for row in rows] == ["marked"] * 2 + ["blank"] + ["unreadable"] * 2
    assert (rows[0]["credit"], rows[0]["out_of"], "net(h1)" in rows[1]["wrong"]) == (8, 9, True)
    assert cli("mark", "set/001", "--json").json["credit"] == 8


@pytest.mark.exhaustive
def test_parallel_and_serial_marking_produce_identical_rows(cli):
    write_sheets(
        {
            f"{k:02}.txt": f"z1 = [0.3775, 0.39{k + 10}]" if k % 9 == 0 else CORRECT_SHEET
            for k in range(21)
        }
    )
    assert cli("mark", "mazur", "class", "--jobs", 2, "--json").json == (
        cli("mark", "mazur", "class", "--jobs", 1, "--json").json
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["mazur"], "expected SCENARIO SHEET"),
        (["class"], "name the scenario"),
        (["mazur", "class/ada.txt", "--out", "x"], "--out"),
        (["mazur", "class", "--set", 'exercise.ask=["nte"]'], "did you mean 'net'"),
    ],
)
def test_invalid_arguments_are_rejected_without_output_files(cli, arguments, cause):
    write_sheets({"ada.txt": CORRECT_SHEET})
    output = cli("mark", *arguments)
    assert (output.status, cause in output.err, Path("marks").exists()) == (2, True, False)
