"""FANN, LIBSVM, ARFF, R's tables and compressed files."""

import bz2
import gzip
import io
import lzma
import tracemalloc
import zipfile
from compression import zstd

import pytest
from hypothesis import given
from hypothesis import strategies as st

from neurosim.data.table import read_table
from neurosim.data.table.limits import TableLimits
from neurosim.errors import InputError

OR_ROWS = "0 0 0\n1 0 1\n0 1 1\n1 1 1\n"
ARFF_HEADER = """% it's a comment
@RELATION 'my data'
@Attribute 'leaf size' NUMERIC % in cm
@attribute\t"50% kind"{ 'a, b' , c }
@DATA
"""


@pytest.fixture(scope="module")
def read_content(tmp_path_factory):
    directory = tmp_path_factory.mktemp("formats")

    def write_and_read(content, name="table.data", **options):
        (directory / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(directory / name, **options)

    return write_and_read


def get_rows(table):
    return [[column.get_cell(row) for column in table.columns] for row in range(len(table))]


def compress_zip(content, names=("table.data",)):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, content)
    return buffer.getvalue()


def test_fann_sample_with_three_inputs_and_targets_parses_as_one_row(read_content):
    assert get_rows(read_content("1 3 3\n4 5 6\n7 8 9\n")) == [list("456789")]


@pytest.mark.parametrize(
    "text",
    ["4 2 1\n" + OR_ROWS, "1 1:2 2:3\n0 2:1\n", ARFF_HEADER + "1,c", '"x" "y"\n"a" 1 2\n"b" 3 4'],
)
def test_title_and_empty_rows_are_skipped(read_content, text):
    plain_table, titled_table = (
        read_content(text),
        read_content("Data of the year 2024\n\n" + text + "\n\n"),
    )
    assert (titled_table.names, get_rows(titled_table)) == (
        plain_table.names,
        get_rows(plain_table),
    )


def test_fann_count_line_is_not_parsed_as_sample(read_content):
    table = read_content("12 2 1\n" + OR_ROWS * 3)
    assert (len(table), table.targets, table.lines[0]) == (12, table.columns[2:], 2)


@given(st.lists(st.sampled_from([" ", "\n", "\t", "\r\n\n"]), min_size=11, max_size=11))
def test_fann_is_read_with_any_line_breaks(read_content, separators):
    numbers = ["2", "2", "2", ".5", "1", "0", "1", "4", "0", "1", "0"]
    table = read_content("".join(map(str.__add__, numbers, separators, strict=True)))
    assert (get_rows(table), table.targets) == ([numbers[3:7], numbers[7:]], table.columns[2:])


@pytest.mark.parametrize("options", [{"name": "t.FANN"}, {"format": "fann"}])
def test_extension_or_format_option_resolves_ambiguous_format(read_content, options):
    text = "3 1 1\n0 0 1\n1 1 0\n"
    assert get_rows(read_content(text))[0] == ["3", "1", "1"]
    assert get_rows(read_content(text, **options)) == [["0", "0"], ["1", "1"], ["1", "0"]]


def test_omitted_libsvm_values_default_to_zero(read_content):
    table = read_content("# exported\n+1 qid:4 3:1e-3 1:0.5\n\n-1\n2\t2:7 # note\n")
    assert (table.names, table.targets) == (["label", "f1", "f2", "f3"], table.columns[:1])
    assert get_rows(table) == [["+1", "0.5", "0", "1e-3"], ["-1", *"000"], ["2", *"070"]]
    assert read_content("1 0:2\n", names=["label", "f2"]).names == ["label", "f0", "f1", "f2"]


@pytest.mark.parametrize(
    "rows",
    [
        "1.5,'a, b'\n0,c\n?,c\n",
        "1.5 , \"a, b\" % note\n\n% comment\n0\tc\n? 'c'",
        "{0 1.5}\n{1 c}\n{ 1 'c', 0 ? }",
    ],
)
def test_dense_and_sparse_arff_rows_parse_identically(read_content, rows):
    table = read_content(ARFF_HEADER + rows)
    assert table.names == ["leaf size", "50% kind"]
    assert get_rows(table) == [["1.5", "a, b"], ["0", "c"], ["?", "c"]]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ('"x" "y"\n"Mazda \\"4\\"" 1.5 "a"\n"Fiat" 2 "b"\n"Ford" NA "a"\n', {}),
        ("x\ty\n1\t1.5\ta\n2\t2\tb\n3\tNA\ta\n", {}),
        ("x y\n7 1.5 a\n9 2 b\n4 NA a\n", {"format": "r"}),
    ],
)
def test_r_header_without_row_name_column_is_parsed(read_content, text, options):
    table = read_content(text, **options)
    assert table.names == ["1", "x", "y"]
    assert [row[1:] for row in get_rows(table)] == [["1.5", "a"], ["2", "b"], ["NA", "a"]]


@pytest.mark.parametrize(
    "compress",
    [gzip.compress, lambda data: bz2.compress(data, 1), lzma.compress, zstd.compress, compress_zip],
)
def test_compressed_file_of_any_format_is_read_within_the_limit(read_content, compress):
    content = compress((ARFF_HEADER + "1,c\n" * 1000).encode())
    assert get_rows(read_content(content)) == [["1", "c"]] * 1000
    with pytest.raises(InputError, match="limit of 2,000 bytes"):
        read_content(content, limits=TableLimits(bytes=2000))
    with pytest.raises(InputError, match="cannot be decompressed"):
        read_content(content[:-12])


def test_oversized_content_is_rejected_in_bounded_memory(read_content):
    content = gzip.compress(b"x" * 10**6) * 30
    tracemalloc.start()
    with pytest.raises(InputError, match="limit of 20,000,000 bytes"):
        read_content(content, limits=TableLimits(bytes=20 * 10**6))
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 10 * 10**6


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("13 2 1\n" + OR_ROWS * 3, "13 FANN samples require 39 values, got 36"),
        ("2 2 1\n0 0\n1\n0\n1\n", "line 4 has 1, expected 2"),
        ("1,2\t0:1\t4:2\n3\t1:1\t2:2\n", "line 1: a LIBSVM row requires one target"),
        ("1 1:1 1:2\n", "line 1: duplicate feature index"),
        ("1 999999999:1\n", "limit of 100,000 columns"),
        pytest.param("1 99999:1\n" * 1001, "limit of 100,000,000 cells", id="sparse"),
        (ARFF_HEADER, "at least one row"),
        (ARFF_HEADER + "{2 1}", "line 6: a sparse ARFF row"),
        (ARFF_HEADER + "1,c,{5}", "instance weights"),
        (ARFF_HEADER + "1,c\n2", "line 7, column 2: the row has 1 cell"),
        (b"PAR1\x15\0", "Parquet"),
        pytest.param(compress_zip("1,2", ["a.csv", "b.csv"]), "has 2 files", id="zip"),
    ],
)
def test_invalid_file_raises_format_specific_error(read_content, content, message):
    with pytest.raises(InputError, match=message):
        read_content(content)


def test_delimited_table_is_not_misdetected_as_other_format(read_content):
    assert len(read_content("5 2 1\n4 0 1\n6 1 0\n")) == 3
    assert read_content("size time\n1 12:30\n2 13:45\n").names == ["size", "time"]
    assert get_rows(read_content("1 12:30\n2 13:45\n", format="csv"))[0] == ["1", "12:30"]
    assert read_content("x\ty\n1\t2\n", name="export.xls").names == ["x", "y"]
