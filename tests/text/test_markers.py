import pytest

import lmtools
from lmtools.text.markers import standard_markers
from lmtools.text.word_lists import read_word_list

CLEAN = "boil the rice\nhot tea\n"


@pytest.mark.parametrize("lang", [[], ["--lang", "none"], ["--lang", "de"]])
@pytest.mark.parametrize(
    "text",
    [
        "<s>boil the rice</s>\n<s>hot tea</s>\n",
        "<s>boil the rice</s><s>hot tea</s>\n",
        "<S> boil the rice </S>\n<S>hot tea</S>\n",
        "!ENTER boil the rice !EXIT\n!ENTER\thot tea !EXIT",
    ],
)
def test_other_markers_give_the_model_of_the_clean_text(cli, text, lang):
    assert cli("train", *lang, stdin=text).out == cli("train", *lang, stdin=CLEAN).out != ""


@pytest.mark.parametrize(("start", "end"), [("<S>", "</S>"), ("!ENTER", "!EXIT")])
def test_other_markers_in_counts(cli, start, end):
    counts = cli("count", stdin=CLEAN).out
    other = counts.replace("<s>", start).replace("</s>", end)
    assert cli("train", "--counts", stdin=other).out == cli("train", "--counts", stdin=counts).out != ""


def test_other_markers_in_scored_text():
    model = lmtools.train(CLEAN.splitlines())
    assert lmtools.ppl(model, ["<S>hot tea</S>"]) == lmtools.ppl(model, ["hot tea"])


def test_words_that_only_look_like_markers_are_kept():
    line = b"wow!ENTER !EXITS <span> <s>+tag word+</s> <unk>\n"
    assert standard_markers(line) == line


@pytest.mark.parametrize(
    "table",
    [
        "<eps> 0\ntea 1\nrice 2\n#0 3\n#nonterm_bos 4\n",
        "<blk> 0\n<sos/eos> 1\ntea 2\nrice 3\n#0 4\n#1 5\n",
        "tea\t1\n<epsilon>\t0\nrice\t7\n",
        "- 0\ntea 1\nrice 2\n",
        "tea 0\nrice 1\n",
    ],
)
def test_the_symbols_of_an_fst_are_not_words(tmp_path, table):
    (tmp_path / "words.txt").write_text(table, "utf-8")
    assert read_word_list(tmp_path / "words.txt") == ["tea", "rice"]


def test_a_list_of_counts_keeps_its_hash_tags(tmp_path):
    (tmp_path / "counts.txt").write_text("tea 9\n#1 4\n", "utf-8")
    assert read_word_list(tmp_path / "counts.txt") == ["tea", "#1"]
