"""Excel and OpenDocument workbooks."""

import zipfile
from pathlib import Path

import pytest

from neurosim.data.table import read_table
from neurosim.errors import InputError

# Saved by openpyxl. The sheet "Read me" has one cell, "Hidden" is hidden and the largest, and
# "Data" has a title in C2, a table from B4 with an empty row, text such as "2,5", dates, booleans,
# a formula with its stored result, and #DIV/0!.
WORKBOOK = Path(__file__).with_name("sheets.xlsx")
ODS_NUMBER = '<table:table-cell office:value-type="float" office:value="{}"{}/>'


def write_ods(path, rows):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr(
            "content.xml",
            '<office:document-content><office:body><office:spreadsheet><table:table table:name="S">'
            f"{rows}</table:table></office:spreadsheet></office:body></office:document-content>",
        )
    return path


def test_largest_visible_sheet_is_read_with_its_row_numbers():
    table = read_table(WORKBOOK)
    assert (table.names, table.lines) == (["size", "day", "sold", "twice"], [5, 7, 8])
    assert table.column("size").numbers().tolist() == [0.1, 2.5, 1.234]
    assert table.column("day").get_cell(0) == "2024-03-08"
    assert table.column("sold").categories()[1] == ["FALSE", "TRUE"]
    assert table.column("twice").numbers()[0] == 0.2
    assert table.column("twice").missing.tolist() == [False, True, False]
    assert (table.sheet, "'Read me'" in table.notes[0]) == ("Data", True)


def test_sheet_name_is_case_insensitive():
    assert len(read_table(WORKBOOK, sheet="HIDDEN")) == 30
    with pytest.raises(InputError, match="did you mean 'Data'"):
        read_table(WORKBOOK, sheet="Dta")


def test_opendocument_sheet_is_read(tmp_path):
    cells = ODS_NUMBER.format(1.5, ' table:number-columns-repeated="2"') + ODS_NUMBER.format(3, "")
    table = read_table(write_ods(tmp_path / "t.ods", f"<table:table-row>{cells}</table:table-row>"))
    assert [column.numbers().tolist() for column in table.columns] == [[1.5], [1.5], [3]]


def test_ambiguous_text_in_a_sheet_requires_the_decimal_mark(tmp_path):
    cell = '<table:table-cell office:value-type="string" office:string-value="1,234"/>'
    path = write_ods(tmp_path / "t.ods", f"<table:table-row>{cell}</table:table-row>")
    with pytest.raises(InputError, match=r"t\.ods: the text '1,234' .* give data\.decimal"):
        read_table(path)


@pytest.mark.parametrize("cell", ["CL1000000", "XFD1048576"])
def test_small_workbook_with_an_oversized_sheet_is_rejected(tmp_path, cell):
    row = f'<row r="{cell.lstrip("CLXFD")}"><c r="{cell}"><v>1</v></c></row></sheetData>'.encode()
    with zipfile.ZipFile(WORKBOOK) as source, zipfile.ZipFile(tmp_path / "t.xlsx", "w") as copy:
        for name in source.namelist():
            copy.writestr(name, source.read(name).replace(b"</sheetData>", row))
    with pytest.raises(InputError, match="exceeds the limit"):
        read_table(tmp_path / "t.xlsx")
