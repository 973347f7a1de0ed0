"""The tables here are model-written."""

import json

import pytest

import lmtools
from lmtools.corpora import gold
from lmtools.errors import FormatError, LmtoolsError

TYPED = ["A red apple.", '"Small" wrench, black']
SPOKEN = ["this is a red Apple", "this is a small wrench"]
ITEMS = ["apple_1_2", "allen_wrench_2_1"]


@pytest.fixture
def folder(tmp_path):
    typed = [f"{text}\tw{n}\t{item}" for n in range(5) for text, item in zip(TYPED, ITEMS, strict=True)]
    spoken = [
        f"h\tw{n}\t9\t{item}\t{item}_{n}\t{text}"
        for n in range(5)
        for text, item in zip(SPOKEN, ITEMS, strict=True)
    ]
    (tmp_path / "text.tsv").write_text("\n".join(["text\tworker_id\titem_id", *typed]), "utf-8")
    (tmp_path / "speech.tsv").write_text(
        "\n".join(["hit_id\tworker_id\tworktime_s\titem_id\twav\ttranscription", *spoken]), "utf-8"
    )
    (tmp_path / "speakers.tsv").write_text("worker_id\taccent\tgender\nw0\tyes\twoman\n", "utf-8")
    return tmp_path


def test_descriptions_by_kind_class_and_object(cli, folder):
    result = cli("corpus", "gold", "text", folder, "--kind", "typed", "--class", "allen_wrench")
    assert result.out == "small wrench black\n" * 5
    spoken = gold.text(folder / "speech.tsv", ids=True, objects=["apple_1"])
    assert spoken == [f"apple_1_2_{n} this is a red apple" for n in range(5)]
    assert len(gold.text(folder, ids=True)) == 20
    with pytest.raises(LmtoolsError, match="no object or class pear; it has allen_wrench, apple"):
        gold.text(folder, objects=["pear"])


def test_a_worker_is_on_one_side_of_the_split_in_both_kinds(folder):
    train = {one.speaker for one in gold.read(folder, split="train", kind="typed")}
    test = {one.speaker for one in gold.read(folder, split="test", kind="spoken")}
    assert (len(train), len(test), train & test) == (4, 1, set())


def test_stats_compare_the_kinds(cli, folder):
    stats = json.loads(cli("corpus", "gold", "stats", folder, "--json").out)
    assert (stats["speakers"], stats["by class"]["apple"]["sentences"]) == (5, 10)
    assert stats["by accent"] == {"yes": {"speakers": 1, "sentences": 2, "words": 10, "vocabulary": 7}}
    vocabulary = " ".join(gold.text(folder)).split()
    typed = lmtools.train(gold.text(folder, kind="typed", split="train"), vocab=vocabulary)
    row = stats["perplexity"]["spoken text"]
    assert row["typed model"] == pytest.approx(lmtools.ppl(typed, map(str.lower, SPOKEN)).perplexity)
    assert row["spoken model"] < row["merged model"] < row["typed model"]
    assert "perplexity" not in gold.stats(folder, kind="typed")


@pytest.mark.parametrize(
    "table",
    [
        'worker_id\titem_id\ttext\nw\tfork_1_1\t"a" fork\nw\tfork_1_2\tlong 6"\n',
        'worker_id\titem_id\ttext\nw\tfork_1_1\t"a\nfork"\nw\tfork_1_2\t"long 6"""\n',
        'Descriptions\n\nWorker_ID;Item_ID;Text\nw;fork_1_1;"a; fork"\n;;\nw;fork_1_2;long 6\n',
    ],
)
def test_quotes_as_text_and_as_spreadsheets_write_them(tmp_path, table):
    (tmp_path / "text.tsv").write_text(table, "utf-8")
    assert gold.text(tmp_path) == ["a fork", "long 6"]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("worker_id\titem_id\tdescription\n", ": it needs one column named 'text'"),
        ("worker_id\titem_id\ttext\nw\tfork\ta fork\n", ":2: the item_id 'fork'"),
        ("worker_id\titem_id\ttext\nw\tfork_1_1\ta\tfork\n", ":2: 4 cells"),
        ('worker_id\titem_id\ttext\nw\tfork_1_1\t"a fork\nw\tfork_1_2\tlong 6"\n', ":2: a quoted cell"),
        ("", ": no columns"),
    ],
)
def test_bad_tables_are_named(folder, table, cause):
    (folder / "text.tsv").write_text(table, "utf-8")
    with pytest.raises(FormatError, match=f"text.tsv{cause}"):
        gold.read(folder)
