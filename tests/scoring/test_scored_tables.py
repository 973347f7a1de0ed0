"""The sample texts here are model-written."""

import csv
import json
import math
from pathlib import Path

import pytest

import lmtools
from lmtools import LmtoolsError

TEXT = ["The old man, who didn't pay $5, left.", "Mr. Smith drank hot tea. The tea was old!"]
STIMULI = f'item,condition,sentence\n1,a,"{TEXT[0]}"\n1,=b,{TEXT[1]}\n2,a,\n'


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("s.csv").write_bytes(STIMULI.encode())


def rows_of(name):
    if name.endswith(".parquet"):
        return pytest.importorskip("pyarrow.parquet").read_table(name).to_pylist()
    with open(name, encoding="utf-8", newline="") as file:
        if name.endswith(".jsonl"):
            return list(map(json.loads, file))
        return list(csv.DictReader(file, delimiter="," if name.endswith(".csv") else "\t"))


FORMATS = ["csv", "tsv", "jsonl", "parquet"]


@pytest.mark.parametrize("source", FORMATS)
@pytest.mark.parametrize("target", FORMATS)
def test_columns_are_kept_from_any_format_to_any_other(source, target):
    if "parquet" in (source, target):
        pytest.importorskip("pyarrow")
    model = lmtools.train(TEXT)
    lmtools.score(lmtools.train(["other"]), "s.csv", f"a.{source}", field="sentence")
    lmtools.score(model, f"a.{source}", f"b.{target}", field="sentence")
    rows = rows_of(f"b.{target}")
    assert list(rows[0]) == [
        "item",
        "condition",
        "sentence",
        "lm_log10_prob",
        "lm_perplexity",
        "lm_words",
        "lm_oovs",
    ]
    assert [row["condition"] for row in rows] == ["a", "'=b" if target.endswith("sv") else "=b", "a"]
    assert [row["sentence"] for row in rows] == [*TEXT, ""]
    expected = [model.score(text) for text in [*TEXT, ""]]
    assert [float(row["lm_log10_prob"]) for row in rows] == pytest.approx(expected, abs=1e-4)


def test_parquet_keeps_its_types_and_comes_through_a_pipe(cli):
    arrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    table = arrow.table(
        {"n": arrow.array([1, None], "int8"), "tags": [["a"], []], "text": ["hot tea\nold man", None]}
    )
    parquet.write_table(table, "a.parquet")
    lmtools.train(TEXT).save("m.lmb")
    assert cli("score", "m.lmb", "-o", "b.parquet", stdin=Path("a.parquet").read_bytes()).status == 0
    scored = parquet.read_table("b.parquet")
    assert scored.select(table.column_names).equals(parquet.read_table("a.parquet"))
    assert scored["lm_words"].to_pylist() == [4, 0]
    cut = cli("score", "m.lmb", stdin=Path("a.parquet").read_bytes()[:-9])
    assert (cut.status, "damaged Parquet" in cut.err) == (1, True)


@pytest.mark.parametrize("lang", ["none", "en"])
def test_a_document_scores_as_its_lines_do(lang):
    model = lmtools.train(TEXT, lang=lang)
    documents = [{"text": text} for text in [f"{TEXT[0]}\r\n\n{TEXT[1]}\n", "", "\n", TEXT[0]] * 2000]
    first, second, blank = (model.score_batch([text]).log10_prob[0] for text in [*TEXT, ""])
    expected = [first + second, blank, blank, first] * 2000
    assert lmtools.score_table(model, documents)["lm_log10_prob"] == pytest.approx(expected, abs=1e-3)


def test_a_late_field_is_not_dropped_in_silence():
    Path("a.jsonl").write_bytes(b'{"text": "tea"}\n' * 70_000 + b'{"text": "tea", "late": 1}\n')
    with pytest.raises(LmtoolsError, match="'late'"):
        lmtools.score(lmtools.train(TEXT), "a.jsonl", "b.csv")
    assert not Path("b.csv").exists()


def subwords(kind):
    if kind == "sentencepiece":
        trainer = pytest.importorskip(kind).SentencePieceTrainer
        trainer.train(sentence_iterator=iter(TEXT), model_prefix="pieces", vocab_size=36, minloglevel=2)
        return {"tokenizer": "pieces.model"}
    pytest.importorskip("tokenizers")
    pieces = [*sorted(set("".join(TEXT).replace(" ", "Ġ"))), "Ġo", "Ġol"]
    model = {
        "type": "BPE",
        "vocab": {piece: n for n, piece in enumerate(pieces)},
        "merges": [["Ġ", "o"], ["Ġo", "l"]],
    }
    splitter = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True, "use_regex": True}
    Path("tokenizer.json").write_text(
        json.dumps({"version": "1.0", "model": model, "pre_tokenizer": splitter}), "utf-8"
    )
    return {"tokenizer": "tokenizer.json"}


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize(
    "lang",
    ["none", "en", {"lang": "en", "unit": "char"}, {"lang": "en", "spoken": True}, "bytes", "sentencepiece"],
    ids=str,
)
def test_words_are_the_users_whatever_the_tokenizer(lang, reverse):
    lang = subwords(lang) if lang in ("bytes", "sentencepiece") else lang
    model = lmtools.train(TEXT, lang=lang, order=1, reverse=reverse)
    table = lmtools.score_table(model, "s.csv", field="sentence", per="word", lang=lang)
    words = [text.split() for text in TEXT]
    assert table["word"] == words[0] + words[1]
    assert table["position"] == [*range(1, 9), *range(1, 10)]
    assert table["condition"] == ["a"] * 8 + ["=b"] * 9
    # A unigram's score does not depend on context, so a word's is what it adds to a text that it follows.
    for word in "old", "didn't", "drank", "$5,":
        added = model.score(f"hot {word} tea") - model.score("hot tea")
        assert table["surprisal"][table["word"].index(word)] == pytest.approx(
            -added * math.log2(10), abs=1e-3
        )


@pytest.mark.parametrize(
    ("lang", "text", "said"),
    [
        ("en", "paid $5 million today", ["paid", "five dollars", "million", "today"]),
        (
            "en",
            "$1 billion or £2.50 million",
            ["one dollars", "billion", "or", "two point five zero pounds", "million"],
        ),
        ("de", "am 4. Mai kam er", ["am", "vierten", "Mai", "kam", "er"]),
    ],
)
def test_a_spoken_word_belongs_to_the_written_word_that_it_came_from(lang, text, said):
    # Each word has a count of its own, so no two have the same probability.
    words = sorted(set(" ".join(said).split()))
    training = [word for count, word in enumerate(words, 1) for _ in range(count)]
    model = lmtools.train(training, lang={"lang": lang, "spoken": True}, order=1)
    bits = [(model.score("") - model.score(own)) * math.log2(10) for own in said]
    assert list(lmtools.score_table(model, [text], per="word")["surprisal"]) == pytest.approx(bits, abs=1e-3)


def test_unspaced_japanese_has_the_models_words_and_spaced_the_users():
    model = lmtools.train(["猫が寝ている。"], lang="ja")
    table = lmtools.score_table(model, ["猫が寝ている。", "猫が　寝ている。"], per="word")
    assert table["word"] == ["猫", "が", "寝", "て", "いる", "。", "猫が", "寝ている。"]
    assert table["surprisal"][6] == pytest.approx(sum(table["surprisal"][:2]), abs=1e-3)
    assert table["line"] == [1] * 6 + [2] * 2


def test_a_users_own_column_is_not_replaced_by_a_word_column():
    table = lmtools.score_table(lmtools.train(TEXT), [{"word": "mine", "text": "hot tea"}], per="word")
    assert (table["word"], table["lm_word"]) == (["mine", "mine"], ["hot", "tea"])


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_results_become_a_data_frame(library):
    pytest.importorskip(library)
    frame = getattr(lmtools.score_table(lmtools.train(TEXT), TEXT), f"to_{library}")()
    assert (frame.shape, list(frame["lm_words"])) == ((2, 6), [8, 9])


def test_a_column_that_only_some_records_have_is_empty_in_the_others():
    records = [{"text": "tea", "early": 1}, *[{"text": "tea"}] * 9000, {"text": "tea", "late": 2}]
    table = lmtools.score_table(lmtools.train(TEXT), records)
    assert (table["early"], table["late"]) == ([1] + [None] * 9001, [None] * 9001 + [2])


def test_parquet_holds_a_document_once_for_all_its_words():
    pytest.importorskip("pyarrow")
    document = " ".join(str(number * number) for number in range(1000))
    lmtools.score(lmtools.train(TEXT), [{"text": document}], "words.parquet", per="word")
    assert [row["text"] for row in rows_of("words.parquet")] == [document] * 1000
    assert Path("words.parquet").stat().st_size < 20 * len(document)


def test_punctuation_that_the_model_lacks_is_pointed_out(caplog):
    plain, stimuli = lmtools.train(["the tea was old"], lang="en"), [{"text": "the tea was old."}]
    lmtools.score_table(lmtools.train(TEXT, lang="en"), stimuli, per="word")
    spoken = lmtools.score_table(plain, stimuli, per="word", lang=lmtools.Segmenter("en", spoken=True))
    assert "--spoken" not in caplog.text
    assert lmtools.score_table(plain, stimuli, per="word")["surprisal"][-1] > spoken["surprisal"][-1]
    assert "--spoken" in caplog.text
