import csv
import io

import numpy as np
import pytest

from neurosim.data.table import csv_text, read_table, usable_rows
from neurosim.data.table.limits import TableLimits
from neurosim.errors import InputError

CLEAN_CSV = "x,y,kind\n1.5,-2,cat\n0.25,1200,dog\n3,4,cat\n"
CSV_BODY = CLEAN_CSV.partition("\n")[2]


@pytest.fixture(scope="module")
def read_content(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "t.csv"

    def read_content(content, **options):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, **options)

    return read_content


def get_contents(table):
    def decode_labels(column):
        codes, labels = column.categories()
        return [labels[code] if code >= 0 else None for code in codes]

    return [c.numbers().tolist() if c.is_numeric else decode_labels(c) for c in table.columns]


FILE_VARIANTS = {
    "clean": CLEAN_CSV,
    "semicolons": CLEAN_CSV.replace(",", ";").replace(".", ","),
    "tabs": CLEAN_CSV.replace(",", "\t"),
    "doubled tab": CLEAN_CSV.replace(",", "\t").replace("3\t", "3\t\t"),
    "aligned": " x    y     kind\n 1.5  -2    cat\n .25  1200  dog\n 3    4     cat",
    "spaces and decimal commas": CLEAN_CSV.replace(",", " ").replace(".", ","),
    "quotes": '"x","y","kind"\n"1,5", "−2", "cat"\n"0,25","1.200","dog"\n3,4,"cat"',
    "thousands": CLEAN_CSV.replace("1200", '"1,200"'),
    "title": "Pets, weighed in 2024\n\n" + CLEAN_CSV,
    "padded title": "Pets,,\n,,\n" + CLEAN_CSV,
    "commented header": "# " + CLEAN_CSV,
    "empty rows": CLEAN_CSV.replace("\n", "\n\n,,\n"),
    "trailing separator": CLEAN_CSV.replace("\n", ",\n"),
    "trailing separator below the header": "x,y,kind\n" + CSV_BODY.replace("\n", ",\n"),
    "margin": "," + CLEAN_CSV.replace("\n", "\n,"),
    "windows": "\ufeff" + CLEAN_CSV.replace("\n", "\r\n"),
}
EXPECTED = [[1.5, 0.25, 3], [-2, 1200, 4], ["cat", "dog", "cat"]]


@pytest.mark.parametrize("variant", FILE_VARIANTS)
def test_file_variants_parse_to_identical_columns(read_content, variant):
    table = read_content(FILE_VARIANTS[variant])
    assert (table.names, get_contents(table)) == (["x", "y", "kind"], EXPECTED)


@pytest.mark.parametrize("prefix", ["", "Pets\n", "two,names\n"])
def test_columns_are_numbered_without_a_matching_header(read_content, prefix):
    table = read_content(prefix + CSV_BODY)
    assert (table.names, get_contents(table)) == (["1", "2", "3"], EXPECTED)
    assert bool(table.notes) == bool(prefix)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("# \n", "cannot determine"),
        ("x y\n1 2 3\n4 5 6\n\x1c", "line 4, column 2"),
        ("a,b\nc,d\ne,f", "line 1, column 1.*data.header = true or data.header = false"),
        ("1,2.x,cat\n3,4,cat", "line 1, column 2.*'2.x'"),
        ("0,1,2\n.5,.1,1\n.2,.3,0", "line 1.*data.header"),
        ("400,410,class\n" + "1,2,a\n3,4,b\n" * 5, "line 1, column 3.*data.header"),
        ("1.5,2\n" + CSV_BODY, "line 1, column 3.*2 cells"),
        ("1.5,cat\n" + CSV_BODY, "line 1, column 3.*2 cells"),
        (CLEAN_CSV + "\n1,2,cat,7", "line 6, column 4.*4 cells"),
        (CLEAN_CSV + '1,2,"cat\n3,4,dog', "line 5: a quote"),
        (CLEAN_CSV + "1,2o,cat", r"line 5, column 2 \(y\): '2o'"),
        (CLEAN_CSV + "1,1_0,cat", "'1_0' is not"),
        (CLEAN_CSV + "1,inf,cat", "'inf' is not"),
        ("x,y\n5 kg,1\n7.5 kg,2", "'5 kg' is not"),
        ("x,y\n5%,1\n7%,2", "'5%' is not"),
        ("x;y\n1,234;1\n2,500;2", "line 2, column 1.*data.decimal = .\\.. or ','"),
        ("x;y\n1.234;1\n2.500;2", "line 2, column 1.*data.decimal = .\\.. or ','"),
        ("2 2 1\n0 0\n1\n", "require 6 values, got 3"),
        (b"x,y\n1,caf\xe9", "line 2.*data.encoding"),
    ],
)
def test_ambiguous_and_malformed_files_are_rejected(read_content, text, message):
    with pytest.raises(InputError, match=message):
        get_contents(read_content(text))


def test_options_resolve_ambiguity(read_content):
    assert get_contents(read_content("x;y\n1,234;1", decimal=","))[0] == [1.234]
    assert get_contents(read_content("x;y\n1,234;1", decimal="."))[0] == [1234]
    assert len(read_content("a,b\nc,d", header=True)) == 1
    assert len(read_content("a,b\nc,d", header=False)) == 2
    assert get_contents(read_content("1,5\n2,5", separator="tab")) == [[1.5, 2.5]]
    assert get_contents(read_content(b"1,caf\xe9", encoding="cp1252"))[1] == ["café"]


def test_single_fraction_determines_decimal_mark(read_content):
    table = read_content("1;2\n" * 1002 + "1,5;2,250\n" + "1;2\n" * 997)
    assert [column[1002] for column in get_contents(table)] == [1.5, 2.25]


def test_header_is_detected_when_column_name_equals_label(read_content):
    assert read_content("x,y,cat\n" + CSV_BODY).names == ["x", "y", "cat"]


def test_unit_suffix_does_not_affect_separator_inference(read_content):
    assert read_content("x,y,z\n1.5,1200.5 kg,7\n2.5,3.25 kg,8").names == ["x", "y", "z"]


def test_invalid_number_does_not_affect_other_columns_or_categories(read_content):
    table = read_content("doors,y\n2,1\n4,2\n5more,3\n2,4")
    assert table.column("y").numbers().tolist() == [1, 2, 3, 4]
    codes, labels = table.column("doors").categories()
    assert (codes.tolist(), labels) == ([0, 1, 2, 0], ["2", "4", "5more"])


def test_equivalent_labels_merge_under_the_most_frequent_spelling(read_content):
    text_column, numbers = read_content("w,n\nYES ,10\nyes,+1\nNo,1.0\nyes,02\nNA,10").columns
    assert text_column.categories()[0].tolist() == [2, 2, 1, 2, 0]
    assert text_column.categories()[1] == ["NA", "No", "yes"]
    assert numbers.categories()[1] == ["+1", "02", "10"]


def test_known_names_and_labels_determine_header_and_codes(read_content):
    table = read_content("Size,colour\n2,RED", names=["colour", "size"])
    assert table.column("colour").categories(["blue", "red"])[0].tolist() == [1]
    assert table.column("size").categories(["big", "1", "2.0"])[0].tolist() == [2]
    with pytest.raises(InputError, match=r"line 2, column 2.*did you mean 'reed'"):
        table.column("colour").categories(["reed"])
    assert get_contents(read_content("red,big", names=["colour", "size"])) == [["red"], ["big"]]
    assert get_contents(read_content("red,big", names=["1", "2"])) == [["red"], ["big"]]
    assert get_contents(read_content("1.5,2")) == [[1.5], [2]]
    assert get_contents(read_content("x\n1.5\n2")) == [[1.5, 2]]


def test_columns_are_found_by_name_or_number(read_content):
    table = read_content(CLEAN_CSV)
    assert table.column("KIND") is table.column("3") is table.column(3)
    with pytest.raises(InputError, match="did you mean 'kind'"):
        table.column("kinds")
    with pytest.raises(InputError, match="from 1 to 3"):
        table.column(0)
    assert read_content("x,X,\n1,2,3").names == ["x", "X.2", "3"]


def test_line_numbers_account_for_blank_and_quoted_lines(read_content):
    table = read_content('x,note\n\n1,"two\nlines"\n2,plain')
    assert (table.lines, get_contents(table)[1]) == ([3, 5], ["two lines", "plain"])


def test_fann_header_sets_the_targets(read_content):
    table = read_content("2 1 2\n0.5\n1 -1\n0.25\n-1 1\n")
    assert (get_contents(table), len(table.targets)) == ([[0.5, 0.25], [1, -1], [-1, 1]], 2)
    assert read_content("1 3 3\n4 5 6\n7 8 9\n1 1 1").targets == []


def test_missing_cells_require_policy(read_content):
    *inputs, target = read_content("x,c,y\n1,a,2\n?,b,3\n4,,5\n6,a,7").columns
    with pytest.raises(InputError, match=r"line 3, column 1.*2 of 4 rows.*drop.*mean"):
        usable_rows(inputs, [target])
    assert usable_rows(inputs, [target], "drop").tolist() == [True, False, False, True]
    assert usable_rows(inputs, [target], "mean").all()
    with pytest.raises(InputError, match="every row has a missing input"):
        usable_rows(read_content("x,y\n1,?\n?,2").columns, missing="drop")
    for policy in (None, "drop", "mean"):
        assert usable_rows([target], inputs, policy).tolist() == [True, False, False, True]


def test_numbers_round_trip_in_blocks_with_and_without_missing_values(read_content):
    values = np.random.RandomState(1).randn(1500, 40)
    rows = [[*row, "ab"[i % 2]] for i, row in enumerate(values.tolist())]
    rows[1400][3], values[1400, 3] = "?", np.nan
    *numbers, labels = get_contents(read_content(csv_text(rows)))
    np.testing.assert_array_equal(numbers, values.T)
    assert labels == ["a", "b"] * 750


@pytest.mark.parametrize("limit", ["bytes", "lines", "columns", "cells", "characters_per_line"])
def test_table_above_a_limit_is_rejected(read_content, limit):
    with pytest.raises(InputError, match="limit of 2"):
        read_content(CLEAN_CSV, limits=TableLimits(**{limit: 2}))


def test_csv_text_escapes_formulas():
    row = ["=1+1", " @SUM(A1)", "-2+3", "-1", -1.5, "+", "a,b"]
    parsed_row = next(csv.reader(io.StringIO(csv_text([row]))))
    assert parsed_row == ["'=1+1", "' @SUM(A1)", "'-2+3", "-1", "-1.5", "+", "a,b"]
