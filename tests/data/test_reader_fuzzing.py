"""A mutated file is parsed or raises InputError; no other exception or warning escapes."""

import random
from contextlib import suppress

import pytest

from neurosim.data.table import read_table
from neurosim.data.trees import format_tree, parse_tree
from neurosim.errors import InputError
from neurosim.sources.tasks.nettalk import encode_windows, read_lexicon, read_words

pytestmark = [
    pytest.mark.filterwarnings("error"),
    pytest.mark.parametrize("count", [60, pytest.param(3000, marks=pytest.mark.exhaustive)]),
]

TABLES = {
    "arff": "@relation r\n@attribute 'a b' real\n@attribute k {x,'y z',2}\n@data\n1,x\n{0 2,1 2}\n",
    "libsvm": "# title\n+1 qid:1 1:0.5 3:2\n-1 2:1e-3 # comment\n1 1:4\n",
    "fann": "2 2 1\n0 1\n1\n1 .5\n0\n",
    "r": '"x" "y"\n"a" 1.5 "p \\"q\\""\n"b" NA "r"\n',
    "csv": 'Title,,\n\nx,y,kind\n1.5,"1,200",cat\n?,3,"a\nb"\n',
    "semicolons": "# x;y\n1,5;2\n1.234,5;\n",
    "spaces": "# x y\n1 2\n3\t4\n",
}
TOKENS = [*'\n\n\t  ,,;|""\'{}%#:@?\\-.0129e()−²٣\xa0\f\r\x1c\x85', "# ", "nan", "1e999", "9" * 11]
OPTIONS = [{}, {}, {}, {"header": True}, {"header": False}, {"separator": " "}, {"decimal": ","}]
OPTIONS += [{"format": name} for name in ("arff", "libsvm", "fann", "r")]


def generate_mutations(text, count):
    generator = random.Random(text)
    for _ in range(count):
        mutated_text = text
        for _ in range(generator.randint(1, 5)):
            start = generator.randint(0, len(mutated_text))
            end = start + generator.choice([0, 0, 1, 1, 3, 10, 100])
            insertion = generator.choice(
                ["", mutated_text[start:end] * 2, *generator.sample(TOKENS, 4)]
            )
            mutated_text = mutated_text[:start] + insertion + mutated_text[end:]
        yield mutated_text


@pytest.mark.parametrize("name", TABLES)
def test_mutated_table_has_a_value_for_each_cell(tmp_path, name, count):
    path = tmp_path / "table.data"
    for index, text in enumerate(generate_mutations(TABLES[name], count)):
        path.write_text(text, "utf-8")
        try:
            table = read_table(path, **OPTIONS[index % len(OPTIONS)])
            for column in table.columns:
                assert len(column.categories()[0]) == len(table) > 0, text
                assert not column.is_numeric or len(column.numbers()) == len(table), text
        except InputError as error:
            assert str(error).startswith(str(path)), text


def test_mutated_tree_round_trips(count):
    for text in generate_mutations("((D (A N)) (V, (D N)))", count):
        with suppress(InputError):
            tree = parse_tree(text)
            assert parse_tree(format_tree(tree)) == tree


def test_mutated_lexicon_has_a_phoneme_and_a_window_for_each_letter(tmp_path, count):
    path = tmp_path / "lexicon.txt"
    for text in generate_mutations("Title\n---\nphone\tf-on-\t>1<\t0\nexit E#It\n", count):
        path.write_text(text, "utf-8")
        with suppress(InputError):
            assert all(len(word) == len(phonemes) for word, phonemes in read_lexicon(path)), text
        with suppress(InputError):
            words = read_words(path)
            assert len(encode_windows(words)) == len("".join(words)), text
