"""Records in and out of `filter` and `select`, and CCNet's buckets."""

import csv
import json

import numpy as np
import pytest

import lmtools
from lmtools.filtering.ccnet import normalise_document
from lmtools.filtering.judging.reference_texts import sample_lines
from tests.filtering.prose import ENGLISH, JAPANESE

MENU = "Home | Shop | Our Story | Contact"
ROWS = [
    {"id": "a", "body": f"{ENGLISH[0]}\n{MENU}\n{ENGLISH[1]}", "site": "x"},
    {"id": "b", "body": MENU, "site": "y"},
    {"id": "c", "body": ENGLISH[2], "site": "z"},
]
KEPT = [ROWS[0] | {"body": f"{ENGLISH[0]}\n{ENGLISH[1]}"}, ROWS[2]]


def save(rows, file):
    if file.suffix == ".parquet":
        parquet = pytest.importorskip("pyarrow.parquet")
        parquet.write_table(pytest.importorskip("pyarrow").Table.from_pylist(rows), file)
    elif file.suffix == ".csv":
        with file.open("w", encoding="utf-8-sig", newline="") as stream:
            csv.writer(stream).writerows([rows[0], *(row.values() for row in rows)])
    else:
        file.write_text("".join(json.dumps(row) + "\n" for row in rows), "utf-8")
    return file


def load(file):
    if file.suffix == ".parquet":
        return pytest.importorskip("pyarrow.parquet").read_table(file).to_pylist()
    with file.open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream) if file.suffix == ".csv" else map(json.loads, stream))


@pytest.mark.parametrize("source", ["jsonl", "csv", "parquet"])
@pytest.mark.parametrize("target", ["jsonl", "csv", "parquet"])
def test_any_layout_keeps_its_columns_in_the_format_that_is_named(cli, tmp_path, source, target):
    pytest.importorskip("pyarrow")
    output, rejects = tmp_path / f"out.{target}", tmp_path / f"rejects.{target}"
    cli(
        "filter", save(ROWS, tmp_path / f"in.{source}"), "--field", "body", "-o", output, "--rejects", rejects
    )
    assert load(output) == KEPT
    assert [(row["text"], row["reason"]) for row in load(rejects)] == [(MENU, "menu")] * 2


def test_a_table_in_memory_keeps_its_columns():
    for table in (ROWS, {name: [row[name] for row in ROWS] for name in ROWS[0]}):
        assert [*map(json.loads, lmtools.filter(table, field="body", format="jsonl").lines)] == KEPT


@pytest.mark.parametrize(("layout", "form"), [("kaldi", "utt_{0} {1}\n"), ("trn", "{1} (utt_{0})\n")])
def test_transcripts_keep_their_ids(cli, layout, form):
    lines = [form.format(*pair) for pair in enumerate([ENGLISH[0], MENU, ENGLISH[1]])]
    assert cli("filter", "--input-format", layout, stdin="".join(lines)).out == lines[0] + lines[2]


def test_records_can_be_split_into_sentences_in_worker_processes(tmp_path):
    rows = [{"n": n, "text": f"{ENGLISH[0]} {ENGLISH[1]}", "pad": "x" * 300_000} for n in range(8)]
    options = {"split_sentences": True, "keep_repeats": True, "jobs": 2}
    lmtools.filter(save(rows, tmp_path / "in.jsonl"), tmp_path / "out.jsonl", **options)
    assert load(tmp_path / "out.jsonl") == [row | {"text": "\n".join(ENGLISH[:2])} for row in rows]


def test_a_bad_record_is_a_reject(cli, tmp_path):
    good = [json.dumps({"text": line}).encode() for line in ENGLISH[:3]]
    cut_character = '{"text": "We waited by the café'.encode()[:-1] + b'"}'
    crawl = b"\n".join([b'{"text": null}', good[0], cut_character, b'{"url": 1}', good[1], good[2][:30]])
    result = cli("filter", "--rejects", tmp_path / "r.jsonl", stdin=crawl)
    assert (result.status, result.out.splitlines()) == (0, ENGLISH[:2]) and "kept 2 of 6" in result.err
    reasons = {int(row["source"][-1]): row["reason"] for row in load(tmp_path / "r.jsonl")}
    assert reasons == {1: "no text", 3: "wrong encoding", 4: "damaged record", 6: "damaged record"}


def test_a_cut_character_costs_one_line_and_a_wrong_encoding_is_named(cli):
    lines = [line.encode() for line in JAPANESE]
    result = cli("filter", stdin=b"\n".join([lines[0][:-1], *lines[1:], lines[0][:10]]))
    assert result.out.splitlines() == JAPANESE[1:] and "2 wrong encoding" in result.err
    result = cli("filter", stdin="\n".join(ENGLISH).replace("'", "’").encode("cp1252"))
    assert result.status == 1 and "--encoding" in result.err


def test_select_keeps_the_columns_of_the_records_that_it_takes(tmp_path):
    like = save([{"body": ENGLISH[1]}], tmp_path / "like.jsonl")
    lmtools.select(save(ROWS, tmp_path / "in.csv"), tmp_path / "out.jsonl", like=like, count=1, field="body")
    assert load(tmp_path / "out.jsonl") == ROWS[:1]


@pytest.fixture(scope="module")
def ccnet(tmp_path_factory):
    """A SentencePiece model, a KenLM binary of its pieces, and documents."""
    sentencepiece, folder = pytest.importorskip("sentencepiece"), tmp_path_factory.mktemp("ccnet")
    text = [*sample_lines("en"), *map(normalise_document, sample_lines("en"))]
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(text), model_prefix=folder / "sp", vocab_size=400, minloglevel=2, num_threads=1
    )
    pieces = sentencepiece.SentencePieceProcessor(str(folder / "sp.model"))
    model = lmtools.train(pieces.encode(text, out_type=str), order=4, smoothing="kneser-ney")
    model.save(folder / "model.bin")
    texts = [f"{ENGLISH[n]}\n\n{ENGLISH[n - 1]}\n{MENU}" for n in range(20)]
    save([{"id": n, "text": text} for n, text in enumerate(texts)], folder / "crawl.jsonl")
    return folder, pieces, ["--model", folder / "model.bin", "--tokenizer", folder / "sp.model"]


@pytest.mark.parametrize("as_ccnet", [[], ["--as-ccnet"]])
def test_buckets_agree_with_sentencepiece_and_kenlm(cli, ccnet, as_ccnet):
    folder, pieces, flags = ccnet
    model = pytest.importorskip("kenlm").Model(str(folder / "model.bin"))

    def perplexity(text):
        lines = [normalise_document(text)] if as_ccnet else filter(None, text.split("\n"))
        lines = [pieces.encode(line, out_type=str) for line in lines]
        return 10 ** (
            -sum(model.score(" ".join(line)) for line in lines) / sum(len(line) + 1 for line in lines)
        )

    crawl = load(folder / "crawl.jsonl")
    rows = [
        *map(
            json.loads, cli("filter", folder / "crawl.jsonl", *flags, "--buckets", *as_ccnet).out.splitlines()
        )
    ]
    expected = [perplexity(row["text"]) for row in crawl]
    assert [row.pop("perplexity") for row in rows] == pytest.approx(expected, rel=2e-3)
    buckets = [row.pop("bucket") for row in rows]
    assert [buckets[n] for n in np.argsort(expected)] == ["head"] * 6 + ["middle"] * 6 + ["tail"] * 8
    assert rows == crawl


def test_each_bucket_can_have_its_own_file_and_fixed_limits(cli, ccnet, tmp_path):
    folder, _, flags = ccnet
    limits = (
        cli("filter", folder / "crawl.jsonl", *flags, "--buckets").err.split("--bucket-limits ")[1].split()[0]
    )
    cli("filter", folder / "crawl.jsonl", *flags, "--bucket-limits", limits, "-o", tmp_path / "{bucket}.csv")
    found = {file.stem: [row["bucket"] for row in load(file)] for file in tmp_path.iterdir()}
    assert found == {"head": ["head"] * 6, "middle": ["middle"] * 6, "tail": ["tail"] * 8}


def test_a_model_of_pieces_asks_for_its_tokenizer(cli, ccnet):
    assert "--tokenizer" in cli("filter", *ccnet[2][:2], "--buckets", stdin=ENGLISH[0]).err


def test_a_model_in_another_case_is_pointed_out_and_can_be_used(cli, tmp_path):
    lmtools.train(map(str.upper, ENGLISH)).save(model := tmp_path / "model.lmb")
    flags, text = ["filter", "--model", model, "--max-perplexity", 20], "\n".join(ENGLISH)
    assert "check --lang, --case" in cli(*flags, stdin=text).err
    assert cli(*flags, "--case", "upper", stdin=text).out.splitlines() == ENGLISH


def test_documents_are_prepared_as_ccnet_does():
    assert normalise_document(" „Über“ 25 Cafés—so…\nTor\t(٣)。 ") == '"uber" 00 cafes - so...tor(0).'


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--buckets", "--format", "text"], "no place for the bucket"),
        (["-o", "{bucket}.jsonl"], "add --buckets"),
        (["--bucket-limits", "9,3"], "rising"),
        (["--buckets"], "say what ranks"),
        (["--tokenizer", "sp.model"], "add --model"),
    ],
)
def test_flags_that_do_not_fit_are_named(cli, flags, message):
    result = cli("filter", *flags, stdin=ENGLISH[0])
    assert result.status == 2 and message in result.err


def test_a_foreign_record_leaves_no_stub_but_a_mixed_one_keeps_its_prose():
    french = (
        "Le vieux professeur arrive demain matin, et il attend ses élèves devant la gare depuis une heure."
    )
    foreign = "\n".join([*[french] * 20, "Please read the manual."])
    mixed = "\n".join([french, french, ENGLISH[0]])
    assert lmtools.filter([{"text": foreign}, {"text": mixed}], lang="en").lines == [ENGLISH[0]]
    prose = lmtools.Filter("en")
    assert prose("Please read the manual.") and prose.judge(foreign).reason == "wrong language"
