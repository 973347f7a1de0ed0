"""Short lists, as people, spreadsheets and R save them."""

import pytest

from lmtools import FormatError
from lmtools.editing.renames import read_renames
from lmtools.speech.ctc.hotwords import read_hot_words
from lmtools.speech.transcripts import read_transcripts
from lmtools.text.word_lists import read_word_list


@pytest.fixture
def saved(tmp_path):
    def save(name, content):
        (tmp_path / name).write_text(content, "utf-8")
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'tea\n""\n"1,000"\n""""\n'),
        ("a.txt", '"tea"\t3\n"1,000"\t2\n""""\t1\n'),
        ("a.tsv", 'tea\n1,000\n"\n'),
    ],
)
def test_quotes_around_words_are_not_part_of_them(saved, name, content):
    assert read_word_list(saved(name, content)) == ["tea", "1,000", '"']


def test_a_plain_list_keeps_a_word_in_quotes(saved):
    assert read_word_list(saved("a.txt", 'tea\n"tea"\n')) == ["tea", '"tea"']


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("Word form\tCount\ntea\t3\nrice\t2\n", ["tea", "rice"]),
        ("word\ntea\nrice\n", ["word", "tea", "rice"]),
        ("word W ER D\ntea T IY\nrice R AY S\n", ["word", "tea", "rice"]),
    ],
)
def test_only_the_titles_above_a_column_of_numbers_are_left_out(saved, content, words):
    assert read_word_list(saved("a.tsv", content)) == words


def test_an_empty_row_of_a_workbook_is_no_entry(tmp_path):
    book = pytest.importorskip("openpyxl").Workbook()
    book.active["A1"], book.active["A3"] = "tea", "1,000"
    book.save(tmp_path / "a.xlsx")
    assert read_word_list(tmp_path / "a.xlsx") == ["tea", "1,000"]
    assert read_hot_words(tmp_path / "a.xlsx", 9, "utf-8") == {"tea": 9, "1,000": 9}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "From,To\ngrey,gray\n"),
        ("a.txt", "old word;new word\ngrey;gray\n"),
        ("a.csv", "grey, gray\n"),
        ("a.tsv", '"old"\t"new"\n"grey"\t"gray"\n'),
    ],
)
def test_the_titles_and_marks_of_a_table_are_not_renamed(saved, name, content):
    assert read_renames(saved(name, content)) == {"grey": "gray"}


def test_plain_renames_are_taken_as_they_are(saved):
    assert read_renames(saved("a.txt", "from, to\nold, new\n")) == {"from,": "to", "old,": "new"}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "tea, hot \t2.5\n\nrice\n"),
        ("a.csv", '"tea, hot",2.5\nrice,\n'),
        ("a.csv", "tea, hot;2.5\nrice;\n"),
    ],
)
def test_hot_words_keep_their_weights(saved, name, content):
    assert read_hot_words(saved(name, content), 9, "utf-8") == {"tea, hot": 2.5, "rice": 9}


def test_a_wrong_weight_is_named_with_its_line(saved):
    with pytest.raises(FormatError, match=r"a\.txt:2: 'high' is not a weight"):
        read_hot_words(saved("a.txt", "tea\nrice\thigh\n"), 9, "utf-8")


def test_quotes_around_ids_are_not_part_of_them(saved):
    assert read_transcripts(saved("a.tsv", '"u1"\t"hot tea"\n"u2"\t"rice"\n')) == {
        "u1": "hot tea",
        "u2": "rice",
    }


@pytest.mark.parametrize(
    "content",
    [
        "tea\nrice\n",
        "\ufefftea \r\n\r\n rice\r\ntea",
        "## Includes 2 words ##\ntea\nrice",
        "tea T IY\ntea(2) T EY\nrice\tR AY S",
        "<eps> 0\ntea 1\nrice 2\n#0 3",
    ],
)
def test_word_lists(tmp_path, content):
    (tmp_path / "v.txt").write_bytes(content.encode())
    assert read_word_list(tmp_path / "v.txt") == ["tea", "rice"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [("  12 tea\n   3 rice\n", "number"), ("word,count\ntea,12\nrice,3", "commas"), ("tea rice", "one line")],
)
def test_word_lists_that_could_be_misread(tmp_path, content, cause):
    (tmp_path / "v.txt").write_text(content, "utf-8")
    with pytest.raises(FormatError, match=cause):
        read_word_list(tmp_path / "v.txt")
