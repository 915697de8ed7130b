from pathlib import Path

import numpy as np
import pytest

from neurosim.errors import InputError
from neurosim.sources.tasks.nettalk import (
    ALPHABET,
    LexiconEntry,
    decode_phonemes,
    encode_phonemes,
    encode_windows,
    list_phoneme_symbols,
    read_lexicon,
)

DATA_DIRECTORY = Path(__file__).parents[3] / "scenarios" / "data"
ENTRIES = [LexiconEntry("phone", "f-on-"), LexiconEntry("exit", "E#It")]


@pytest.fixture
def parse_lexicon(tmp_path):
    def write_and_read(text, encoding="utf-8"):
        path = tmp_path / "words.txt"
        path.write_bytes(text.encode(encoding))
        return read_lexicon(path)

    return write_and_read


def decode_windows(rows):
    groups = rows.reshape(len(rows), -1, 27)
    assert (groups.sum(axis=2) == 1).all()
    return ["".join(ALPHABET[index] for index in row) for row in groups.argmax(axis=2)]


@pytest.mark.parametrize(
    "text",
    [
        "phone\tf-on-\nexit\tE#It",
        "phone\tf-on-\t>>1<<\t0 \nexit\tE#It\t0\n",
        "  My own list\n\n\tof two words\n\n--------\n\nphone\tf-on-\nexit\tE#It\n",
        "\ufeffPhone  f-on-\r\n\t\t\r\nEXIT E#It\r\n\r\n",
    ],
    ids=["plain", "stress fields", "header", "BOM and CRLF"],
)
def test_read_lexicon_accepts_format_variants(parse_lexicon, text):
    assert parse_lexicon(text) == ENTRIES


def test_read_lexicon_preserves_duplicates_and_keyword_like_words(parse_lexicon):
    entries = parse_lexicon("null\tn^l-\nlead\tli-d\nlead\tlE-d\ntrue\ttru-\n")
    assert [entry.word for entry in entries] == ["null", "lead", "lead", "true"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("knee\tni", "'knee' has 4 letters but 'ni' has 2 symbols"),
        ("knee", "'knee' is not an entry"),
        ("knee - n i -", "phonemes without separators"),
        ("knee\t\t>>1<\t0", "no phonemes"),
        ("café\tk@fe", "cannot encode 'café'"),
        ("-----", "'-----' is not an entry"),
    ],
)
def test_invalid_line_is_reported_with_number_and_cause(parse_lexicon, line, cause):
    with pytest.raises(InputError, match=rf"words\.txt: line 2: .*{cause}"):
        parse_lexicon(f"phone\tf-on-\n{line}\nexit\tE#It\n")


def test_invalid_first_line_is_not_treated_as_header(parse_lexicon):
    with pytest.raises(InputError, match="line 1: 'knee' has 4 letters"):
        parse_lexicon("knee\tni\nphone\tf-on-\n")


def test_read_lexicon_limits_the_error_count(parse_lexicon):
    with pytest.raises(InputError, match="and 995 more") as error_info:
        parse_lexicon("1,2,3\n" * 1000)
    assert len(error_info.value.faults) == 6


def test_empty_missing_or_undecodable_file_is_rejected(parse_lexicon, tmp_path):
    with pytest.raises(InputError, match="no words"):
        parse_lexicon("Title\n-----\n")
    with pytest.raises(InputError, match=r"absent\.txt: cannot be read"):
        read_lexicon(tmp_path / "absent.txt")
    with pytest.raises(InputError, match="save the file as UTF-8"):
        parse_lexicon("phone\tf-on-\n", encoding="utf-16")


def test_windows_do_not_span_word_boundaries():
    rows = encode_windows(["Zebra", "a"])
    assert (rows.dtype, rows.shape) == (np.uint8, (6, 189))
    assert decode_windows(rows) == [
        "___zebr",
        "__zebra",
        "_zebra_",
        "zebra__",
        "ebra___",
        "___a___",
    ]


def test_encode_windows_supports_any_odd_width():
    assert decode_windows(encode_windows(["ox", "a"], width=3)) == ["_ox", "ox_", "_a_"]
    assert decode_windows(encode_windows(["ox", "a"], width=1)) == ["o", "x", "a"]


def test_encode_windows_returns_no_rows_for_no_words():
    assert encode_windows([]).shape == (0, 189)


@pytest.mark.parametrize("word", ["it's", "a_b", ""])
def test_encode_windows_rejects_characters_outside_the_alphabet(word):
    with pytest.raises(InputError, match="only the letters a to z"):
        encode_windows([word])


def test_targets_are_one_hot_over_sorted_symbols():
    symbols = list_phoneme_symbols(ENTRIES)
    targets = encode_phonemes(ENTRIES, symbols)
    assert symbols == "#-EIfnot"
    assert targets.dtype == np.uint8
    assert targets.tolist() == np.eye(8)[[4, 1, 6, 5, 1, 2, 0, 3, 7]].tolist()


def test_encode_phonemes_rejects_unknown_symbols():
    with pytest.raises(InputError, match="unknown symbols # E I t"):
        encode_phonemes(ENTRIES, "-fno")


def test_decode_phonemes_selects_the_largest_output():
    outputs = np.array([[0.1, 0.2, 0.7], [0.4, 0.3, 0.3], [0.0, 0.1, 0.0]])
    assert decode_phonemes(["oh", "a"], outputs, "-eo") == [("oh", "o-"), ("a", "e")]


def test_bundled_lexicon_is_aligned_and_its_symbols_are_documented():
    entries = read_lexicon(DATA_DIRECTORY / "lexicon.txt")
    phonemes_by_word = dict(entries)
    assert len(entries) == len(phonemes_by_word) == 20_000
    # CMUdict has P R AA1 K S IY0 and T R IH1 P IH0 NG.
    assert (phonemes_by_word["proxy"], phonemes_by_word["tripping"]) == ("praXi", "trIp-IG-")
    code_spans = (DATA_DIRECTORY / "README.md").read_text(encoding="utf-8").split("`")[1::2]
    assert set(list_phoneme_symbols(entries)) <= set(" ".join(code_spans).split())
