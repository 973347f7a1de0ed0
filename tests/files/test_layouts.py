"""The sample texts here are model-written."""

import csv
import gzip
import io
import json
from pathlib import Path

import pytest

import lmtools
from lmtools import FormatError, UsageError
from lmtools.files.cells import quoted
from lmtools.files.layouts import OpenText
from lmtools.files.spreadsheets import distinct_titles
from lmtools.text.sources import sentence_lines, with_layout

SENTENCES = ["boil the rice", 'say "tea", please', "hot tea; green tea"]
IDS = ["spk1_utt01", "spk1_utt02", "spk2_utt01"]


def table(delimiter, titles=("id", "text"), **options):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, **options).writerows(
        filter(None, [titles, *zip(IDS, SENTENCES, strict=True)])
    )
    return text.getvalue()


def lines(form):
    return "".join(form.format(id=name, text=text) + "\n" for name, text in zip(IDS, SENTENCES, strict=True))


def read(tmp_path, name, content, field=None, input_format=None):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return list(sentence_lines(with_layout(tmp_path / name, field, input_format)))


JSONL = "".join(json.dumps({"id": 1, "text": text}) + "\n" for text in SENTENCES)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", JSONL),
        ("a.txt", "\n" + JSONL),
        ("a.csv", table(",")),
        ("a.csv", "\ufeffsep=;\r\nMy stimuli;\r\n;\r\n" + table(";", ("ID", " Text "))),
        ("a.csv", table(",", quoting=csv.QUOTE_ALL) + ",\r\n"),
        ("A.CSV.gz", gzip.compress(table(",").encode())),
        ("a.tsv", table("\t").encode("utf-16")),
        ("a.tsv", "id\ttext\n" + lines("{id}\t{text}")),
        ("a.csv", 'text\nboil the rice\n"say ""tea"", please"\nhot tea; green tea\n'),
        ("a.csv", table(",", ("", "text"))),
        ("a.csv", "text;;\n" + "".join(quoted(text) + ";;\n" for text in SENTENCES)),
        ("text", lines("{id} {text}")),
        ("a.trn", lines("{text} ({id})")),
        ("a.stm", ";; a comment\n" + lines("talk 1 {id} 0.00 1.50 <o,f0,male> {text}")),
    ],
    ids=range(14),
)
def test_a_certain_layout_is_read(tmp_path, name, content):
    assert read(tmp_path, name, content) == SENTENCES


@pytest.mark.parametrize(
    ("name", "content", "named", "flags"),
    [
        ("a.txt", lines("{id} {text}"), "--input-format kaldi", (None, "kaldi")),
        ("a.txt", table("\t", None), "--input-format kaldi", (None, "kaldi")),
        ("a.txt", lines("{text} ({id} -123)"), "--input-format trn", (None, "trn")),
        ("a.txt", lines("talk A {id} 0.00 1.50 {text}"), "--input-format stm", (None, "stm")),
        ("a.data", lines('( {id} "{text}" )'), "--input-format festival", (None, "festival")),
        ("a.txt", table(","), "--field", ("text", None)),
        ("a.csv", table(",", ("item", "sentence")), "'item', 'sentence', and --field", ("sentence", None)),
        (
            "a.txt",
            "番号,文\n" + "".join(f"{n},{quoted(text)}\n" for n, text in enumerate(SENTENCES)),
            "--field",
            ("文", None),
        ),
        ("a.txt", table(";"), "--field", ("2", None)),
        ("a.txt", table(",", None), "--field 2", ("2", None)),
        ("metadata.csv", lines("{id}|{text}|other"), "its number", ("2", None)),
        ("a.txt", "".join(f"{n}\t{text}\n" for n, text in enumerate(SENTENCES)), "--field 2", ("2", None)),
        ("a.tsv", "id\ttext\n" + lines('"{id}\t{text}'), "unquoted-tsv", (None, "unquoted-tsv")),
    ],
    ids=range(13),
)
def test_a_likely_layout_is_named_with_the_flag_that_reads_it(tmp_path, name, content, named, flags):
    with pytest.raises(FormatError, match=named):
        read(tmp_path, name, content)
    assert read(tmp_path, name, content, *flags) == SENTENCES
    assert read(tmp_path, name, content, None, "plain") == content.splitlines()


@pytest.mark.parametrize(
    "ids",
    [
        "u1 u2",
        "utt9 utt10 utt11",
        "19-198-0000 19-198-0001",
        "1088-134315-0013 118-47824-0002",
        "001 002 003",
        "BAC009S0002W0122 BAC009S0002W0123",
        "sw02001-A_000098-001156 sw02001-B_001156-002131",
        "fash-an251-b fbbh-cen1-b mwhw-an152-b",
        "3f9a2c71e0 b81d44c09a",
        "alice_1",
        "田中_001 鈴木_002",
    ],
)
def test_ids_of_many_kinds_do_not_become_words(tmp_path, ids):
    with pytest.raises(FormatError, match="kaldi"):
        read(tmp_path, "a.txt", "".join(f"{name} boil the rice\n" for name in ids.split()))


@pytest.mark.parametrize(
    "text",
    [
        "1 In the beginning\n2 And the earth\n3 And then",
        "1. Boil the rice\n2. Pour the tea\n3. Serve",
        "1914 was a hard year\n1918 was better\n1939 was not",
        "1st prize goes to tea\n2nd prize goes to rice\n3rd to miso",
        "2024-01-05 we had tea\n2024-01-06 we had rice\n2024-01-07 nothing",
        "10:30 call the shop\n11:00 buy rice",
        "1:1 in the beginning\n1:2 and the earth",
        "Q1 sales rose\nQ2 sales fell\nQ3 sales held",
        "p53 binds the site\nBRCA1 does not\nCOVID-19 is a disease",
        "acdp3 has one region\nacdp4 has two",
        "5kg of rice\n10kg of tea\n3D printing",
        "100-year-old trees fall\n200-year-old houses stand",
        "Alice went home\nBob stayed\nCarol left",
        "Alice: hot tea\nBob: no, thanks",
        "w1 w2 w3\nw2 w7 w1\nw3 w1",
        "the_DT tea_NN\na_DT rice_NN",
        "as he showed (2019)\nas she showed (2020)",
        "he laughed (loudly)\nshe left (again)",
        "Hello, world\nGood, night\nYes, please",
        "hot\ttea\nwarm green\ttea\nhot\trice",
        "はい,そうです\nいいえ,違います",
        "{ a brace starts this\n[1] and a note",
        "PAR1 is a receptor\nPAR2 is too",
        "text\nis a word",
    ],
)
def test_ordinary_text_is_plain(tmp_path, text):
    (tmp_path / "text").write_text(text, "utf-8")
    assert OpenText(tmp_path / "text").layout.name == "plain"


def test_a_row_with_too_many_cells_is_named(tmp_path):
    with pytest.raises(FormatError, match=r"a\.csv:4: 3 cells under 2"):
        read(tmp_path, "a.csv", 'id,text\n1,"hot\ntea"\n2,tea, please\n')


@pytest.mark.parametrize(
    "call",
    [
        "train",
        "count",
        "segment --lang en",
        "ppl m.arpa",
        "cluster --classes 2",
        "prune m.arpa --keep 0.5 --tune",
    ],
)
@pytest.mark.parametrize(("name", "flags"), [("a.csv", "--field said"), ("a.ids", "--input-format kaldi")])
def test_commands_give_what_the_plain_text_gives(cli, tmp_path, monkeypatch, call, name, flags):
    monkeypatch.chdir(tmp_path)
    lmtools.train(SENTENCES).save("m.arpa")
    for file, content in (
        ("a.txt", lines("{text}")),
        ("a.csv", table(",", ("id", "said"))),
        ("a.ids", lines("{id} {text}")),
    ):
        Path(file).write_bytes(content.encode())
    plain = cli(*call.split(), "a.txt")
    assert (plain.status, cli(*call.split(), name, *flags.split()).out) == (0, plain.out)
    assert cli(*call.split(), "-", *flags.split(), stdin=Path(name).read_bytes()).out == plain.out


def test_the_flags_pass_over_a_side_text_that_they_do_not_fit(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lmtools.train(SENTENCES).save("a.arpa")
    lmtools.train(["boil boil the", "rice"]).save("b.arpa")
    Path("a.txt").write_bytes(lines("{text}").encode())
    call = ["ppl", "a.arpa", "--mix", "b.arpa", "--tune", "a.txt"]
    assert (
        cli(*call, "--input-format", "kaldi", stdin=lines("{id} {text}")).out == cli(*call, "a.txt").out != ""
    )


def in_memory(kind, columns):
    if kind == "dicts":
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    if kind == "dict":
        return columns
    library = pytest.importorskip(kind)
    return {
        "pyarrow": lambda: library.table(columns),
        "datasets": lambda: library.Dataset.from_dict(columns),
    }.get(kind, lambda: library.DataFrame(columns))()


@pytest.mark.parametrize("kind", ["dicts", "dict", "pandas", "polars", "pyarrow", "datasets"])
def test_a_table_in_python_gives_its_column(kind):
    model = lmtools.train(SENTENCES)
    texts = [*SENTENCES, None]
    expected = model.score_batch([*SENTENCES, ""]).log10_prob.tolist()
    frame = in_memory(kind, {"n": [1, 2, 3, 4], "said": texts})
    assert model.score_batch(frame, field="said").log10_prob.tolist() == expected
    assert (
        model.score_batch(in_memory(kind, {"n": [1, 2, 3, 4], "text": texts})).log10_prob.tolist() == expected
    )
    if kind != "dicts":
        assert model.score_batch(frame["said"]).log10_prob.tolist() == expected
    scores = lmtools.score_table(model, frame, field="said")
    assert (scores["n"], scores["lm_log10_prob"]) == ([1, 2, 3, 4], pytest.approx(expected, abs=1e-4))
    with pytest.raises(UsageError, match="'n', 'said', and field="):
        lmtools.train(frame)


def test_a_lazy_frame_gives_what_its_table_does():
    frame = in_memory("polars", {"n": [1, 2, 3], "said": SENTENCES})
    model = lmtools.train(frame.lazy(), field="said")
    assert lmtools.ppl(model, frame.lazy().rename({"said": "text"})) == lmtools.ppl(model, SENTENCES)
    assert model.counts == lmtools.train(SENTENCES).counts
    lazy, eager = (lmtools.score_table(model, text, field="said") for text in (frame.lazy(), frame))
    assert lazy == eager


def test_only_a_command_that_has_input_format_advises_it(cli, tmp_path):
    (tmp_path / "c.tsv").write_text('FOOD\t"rice\nFOOD\ttea\n', "utf-8")
    error = cli("train", "--classes", tmp_path / "c.tsv", stdin="hot tea").err
    assert "c.tsv:1: a quoted cell" in error and "--input-format" not in error


@pytest.mark.parametrize("kind", ["dicts", "pandas", "pyarrow"])
def test_a_record_in_python_has_a_sentence_on_each_line_as_in_a_file(kind):
    frame = in_memory(kind, {"said": ["hot tea\nrice", "miso"], "n": [1, 2]})
    model = lmtools.train(frame, field="said", weights=[1, 1])
    expected = lmtools.train(["hot tea", "rice", "miso"])
    assert model.score_batch(frame, field="said").log10_prob[0] == pytest.approx(
        expected.score("hot tea") + expected.score("rice"), abs=1e-4
    )


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".jsonl", ".parquet"])
def test_counts_as_a_table_hold_no_formula_and_read_back(cli, tmp_path, suffix):
    if suffix == ".parquet":
        pytest.importorskip("pyarrow")
    text = "=1+1 @SUM(A1) \"q '=x -5 \u3000 a,b\n"
    file = tmp_path / f"c{suffix}"
    assert cli("count", "--lang", "none", "-o", file, stdin=text).status == 0
    assert cli("count", "--counts", file).out == cli("count", "--lang", "none", stdin=text).out
    if suffix.endswith("sv"):
        rows = csv.reader(file.read_text("utf-8").splitlines(), delimiter="," if suffix == ".csv" else "\t")
        cells = {row[0] for row in rows}
        assert {"'=1+1", "'@SUM(A1)", '"q', "-5"} <= cells


def test_a_workbook_is_read_as_its_csv_would_be(cli, tmp_path):
    book = pytest.importorskip("openpyxl").Workbook()
    rows = [["Item", "Sentence"], [1, 'say "thé", please'], [2.5, "hot tea"]]
    for row in [["Stimuli"], [], *rows]:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    with open(tmp_path / "a.csv", "w", encoding="utf-8", newline="") as stream:
        csv.writer(stream).writerows(rows)
    lmtools.train(SENTENCES).save(model := tmp_path / "m.arpa")
    ours, expected = (
        cli("score", model, tmp_path / name, "--field", "sentence") for name in ("a.xlsx", "a.csv")
    )
    assert ours.out == expected.out and "thé" in ours.out
    (tmp_path / "a.xlsx").write_bytes((tmp_path / "a.xlsx").read_bytes()[:2000])
    assert "not a workbook, or damaged" in cli("train", tmp_path / "a.xlsx").err


@pytest.mark.parametrize("ids", ["1 2 3 4 5", "1088 19 7302 118 26"])
def test_plain_numbers_that_start_many_lines_do_not_become_words(tmp_path, ids):
    content = "".join(f"{name} boil the rice\n" for name in ids.split())
    with pytest.raises(FormatError, match="kaldi"):
        read(tmp_path, "a.txt", content)
    assert read(tmp_path, "text", content) == ["boil the rice"] * 5


@pytest.mark.parametrize(
    "call",
    [
        "train prose.txt {}",
        "train prose.txt --order 2 --tune {}",
        "select prose.txt -n 2 --like {}",
        "filter prose.txt --max-perplexity 1000 --reference {}",
    ],
)
@pytest.mark.parametrize(
    ("name", "form", "flags"),
    [
        ("a.csv", "u_{},{}", "--field said"),
        ("a.ids", "u_{} {}", "--input-format kaldi"),
        ("a.ref", "{1} (u_{0})", "--input-format trn"),
    ],
)
def test_flags_for_one_text_leave_the_prose_beside_it_whole(
    cli, tmp_path, monkeypatch, call, name, form, flags
):
    monkeypatch.chdir(tmp_path)
    foods = ["rice", "tea", "fish", "miso", "beans", "noodles", "eggs", "leeks", "tofu", "yams"]
    said = [f"we boil the {one} with the {other} for an hour" for one in foods for other in foods]
    Path("prose.txt").write_text("".join(f"we boil the {food} for an hour\n" for food in foods), "utf-8")
    Path("a.txt").write_text("\n".join(said), "utf-8")
    titles = ["id,said"] if name == "a.csv" else []
    Path(name).write_text("\n".join(titles + [form.format(*row) for row in enumerate(said)]), "utf-8")
    plain, laid_out = cli(*call.format("a.txt").split()), cli(*call.format(name).split(), *flags.split())
    assert (plain.status, laid_out.status) == (0, 0)
    assert laid_out.out == plain.out != ""


def test_counts_that_a_spreadsheet_saved_again_are_read(cli):
    saved = 'sep=;\n"Ngram";"Count";"Note"\n"hot tea";2;\n"tea";3;common\n'
    assert (
        cli("count", "--counts", stdin=saved).out
        == cli("count", "--counts", stdin="hot tea\t2\ntea\t3\n").out
        != ""
    )


def test_dicts_are_numbered_throughout_and_stand_alone():
    model = lmtools.train(SENTENCES)
    with pytest.raises(FormatError, match=":5001: the field 'text' is not a string"):
        lmtools.score_table(model, [{"text": "tea"}] * 5000 + [{"text": 5}])
    with pytest.raises(UsageError, match="list of dicts"):
        lmtools.score_table(model, [{"text": "tea"}, "rice"])


def test_a_title_may_be_a_number(tmp_path):
    assert read(tmp_path, "a.csv", table(",", ("2019", "2020")), "2020") == SENTENCES


def test_an_object_that_holds_no_text_is_named():
    with pytest.raises(UsageError, match="not NoneType"):
        lmtools.ppl(lmtools.train(SENTENCES), None)


def test_repeated_titles_are_numbered_as_pandas_numbers_them():
    titles = ["text", *["a", "b"] * 2000]
    columns = pytest.importorskip("pandas").read_csv(io.StringIO(",".join(titles))).columns
    assert distinct_titles(titles) == list(columns)
    assert distinct_titles(["a", "a.1", "a", "a.1"]) == ["a", "a.1", "a.2", "a.1.1"]
