import gzip
import io
import json
import random
import sys
from collections import Counter
from importlib import import_module

import brotli
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

import lmtools
from lmtools.filtering.filtering import filter
from lmtools.filtering.judging.characters import CharacterIds
from lmtools.filtering.judging.prose import measure_lines
from lmtools.filtering.judging.reference_texts import clean_sample, sample_lines
from lmtools.filtering.judging.trigrams import build_table, train_characters
from lmtools.filtering.numbering import Numbering
from tests.benchmarks.junk import make_junk
from tests.filtering.prose import ENGLISH, JAPANESE
from tests.recipe_inputs import GERMAN

zstd = import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")

MENU = "Home | Shop | Our Story | Contact"


def records(text):
    return [json.loads(line) for line in text.splitlines()]


@pytest.mark.parametrize(("prose", "other"), [(ENGLISH, JAPANESE), (JAPANESE, ENGLISH)], ids=["en", "ja"])
def test_unseen_prose_stays_and_junk_goes(prose, other):
    junk = [line for lines in make_junk(prose * 10).values() for line in lines]
    kept = filter([*prose, *junk, *other[:5]]).lines
    assert kept[: len(prose)] == prose
    assert len(kept) - len(prose) <= 0.02 * len(junk) and not set(kept) & set(other)


def test_each_dropped_line_is_kept_with_its_reason_and_place(cli, tmp_path):
    lines = {
        ENGLISH[0]: None,
        MENU: "menu",
        "": None,
        "for (k = 0; k < n; k++) { free(p[k]); }": "code",
        "Nous avons marché jusqu'à la gare sans dire un mot.": "wrong language",
        JAPANESE[0]: "wrong language",
        "and the and the " * 9: "repetitive",
        "  " + ENGLISH[0].replace(" ", "  "): "repeat",
        "ok": "too short",
    }
    result = cli("filter", "--lang", "en", "--rejects", tmp_path / "r", stdin="\n".join(lines))
    assert result.out == ENGLISH[0] + "\n" and "kept 1 of 8 lines" in result.err
    assert [(r["text"], r["reason"], r["source"]) for r in records((tmp_path / "r").read_text("utf-8"))] == [
        (text, reason, f"standard input:{n}") for n, (text, reason) in enumerate(lines.items(), 1) if reason
    ]


def test_long_runs_go_although_their_perplexity_is_low():
    assert filter(["ー" * 30, "あ" * 20, "ですです" * 10], lang="ja").lines == []


def test_repeats_are_found_across_blocks_whatever_the_cores():
    rng = random.Random(0)
    lines = [f"{rng.choice(ENGLISH)} It was {rng.randrange(2000)}." for _ in range(40_000)]
    assert filter(lines, jobs=1).lines == filter(lines, jobs=3).lines == list(dict.fromkeys(lines))
    assert filter(lines, keep_repeats=True).kept == len(lines)


def test_a_reference_teaches_another_language():
    rng = random.Random(0)
    words = ["".join(rng.choice("бвгдклмнпрст") + rng.choice("аеиоу") for _ in range(3)) for _ in range(60)]
    text = [" ".join(rng.choices(words, k=9)) + "." for _ in range(320)]
    shuffled = ["".join(rng.sample(line, len(line))) for line in text[300:]]
    assert filter([*ENGLISH, *text[300:], *shuffled, MENU], reference=text[:300]).lines == text[300:]


@pytest.mark.parametrize(("lang", "prose"), [("en", ENGLISH), ("ja", JAPANESE)])
def test_a_reference_in_a_built_in_language_is_not_its_own_rival(lang, prose):
    assert filter([*prose, MENU], reference=sample_lines(lang)[::2] + prose[:1]).kept >= len(prose) - 2


@pytest.mark.parametrize("recorded", [True, False])
def test_a_character_model_calibrates_itself(recorded):
    characters = lmtools.Segmenter("en", "char")
    text = sample_lines("en")
    model = (
        lmtools.train(text, lang=characters) if recorded else lmtools.train(map(characters.tokenize, text))
    )
    junk = make_junk(ENGLISH)
    assert (
        filter([*ENGLISH, *junk["shuffled"], *junk["base64"], MENU, *JAPANESE], model=model).lines == ENGLISH
    )


@pytest.fixture
def unigrams(tmp_path):
    """The perplexity of `a` is 4, of `b` 8 and of `c` 16. The unknown word is the likeliest of all."""
    probabilities = {"</s>": 1 / 4, "a": 1 / 4, "b": 1 / 16, "c": 1 / 64, "<unk>": 27 / 64}
    rows = "".join(f"{np.log10(p)}\t{word}\n" for word, p in probabilities.items())
    (tmp_path / "m.arpa").write_text(
        f"\\data\\\nngram 1=6\n\n\\1-grams:\n-99\t<s>\n{rows}\n\\end\\\n", "utf-8"
    )
    return tmp_path / "m.arpa"


@pytest.mark.parametrize(
    ("flags", "kept"),
    [
        (["--max-perplexity", 8.1], "b a"),
        (["--max-perplexity", 20, "--min-perplexity", 5], "c b"),
        (["--percentile", 25], "a"),
        (["--percentile", 50], "b a"),
        (["--percentile", 100], "c b z a"),
    ],
)
def test_the_cut_is_where_the_user_says_and_nonsense_gains_nothing(cli, unigrams, flags, kept):
    assert cli("filter", "--model", unigrams, *flags, stdin="c\nb\n\nz\na\n").out.split() == kept.split()


def test_documents_can_be_cut_whole(cli, unigrams):
    documents = [{"id": 1, "body": "a\nc"}, {"id": 2, "body": "b\nb b"}, {"id": 3, "body": "c c"}]
    flags = ["--model", unigrams, "--jsonl", "body", "--format", "jsonl", "--per", "document"]
    result = cli("filter", *flags, "--percentile", 33, stdin="\n".join(map(json.dumps, documents)))
    assert records(result.out) == documents[:1]


def test_a_word_model_segments_as_it_was_trained_across_many_blocks():
    model = lmtools.train(JAPANESE[:10], lang="ja")
    lines = [*JAPANESE, ""] * 400
    kept = filter(lines, model=model, max_perplexity=10, keep_repeats=True, jobs=1).lines
    assert kept == JAPANESE[:10] * 400


def test_json_lines_keep_their_other_fields(cli, tmp_path):
    documents = [{"n": 1, "text": f"{ENGLISH[0]}\r\n{MENU}\n{ENGLISH[1]}"}, {"text": MENU}, {"text": ""}]
    text = "\n".join(map(json.dumps, documents))
    assert cli("filter", stdin=text).out.splitlines() == ENGLISH[:2]
    cli("filter", "-o", tmp_path / "out.jsonl", stdin=text)
    assert records((tmp_path / "out.jsonl").read_text("utf-8")) == [{"n": 1, "text": "\n".join(ENGLISH[:2])}]


def test_lines_are_split_only_if_asked():
    assert filter([" ".join(ENGLISH)]).kept == 1
    assert filter([" ".join(ENGLISH)], split_sentences=True).lines == ENGLISH


@pytest.mark.parametrize(
    "sentences",
    [
        ["آیا تو هم می\u200cآیی؟", "بله می\u200cآیم."],
        ["मैं घर जा रहा हूँ।", "तुम कहाँ हो।"],
        ["ฉันทำงานทุกวัน"],
        ["今天天气很好，我们去公园。", "你去吗？"],
    ],
    ids=["fa", "hi", "th", "zh"],
)
def test_a_page_in_another_script_is_split_at_its_own_stops_and_keeps_its_letters(tmp_path, sentences):
    (tmp_path / "a.html").write_text(f"<p>{' '.join(sentences)}", "utf-8")
    filter(tmp_path / "a.html", lang="en", rejects=tmp_path / "r")
    assert [row["text"] for row in records((tmp_path / "r").read_text("utf-8"))] == sentences


def html(sentences):
    return f"<!DOCTYPE html><nav>{MENU}</nav><p>{''.join(sentences)}</p>"


def test_files_of_several_kinds_come_out_in_order(cli, tmp_path):
    padding = f"<!-- {'x' * 2_500_000} -->"  # Enough for worker processes to start.
    (tmp_path / "a.html").write_bytes((html(JAPANESE[:5]) + padding).encode("cp932"))
    (tmp_path / "b").write_bytes(gzip.compress((html(JAPANESE[5:10]) + padding).encode()))
    (tmp_path / "c.html").write_text("<div>" * 100_000, "utf-8")
    (tmp_path / "d.txt").write_text("\r\n".join(JAPANESE[10:]), "utf-16")
    result = cli("filter", *sorted(tmp_path.iterdir()), "--jobs", 2)
    assert result.out.splitlines() == JAPANESE and "1 tags nested" in result.err


def archive(compressed):
    stream = io.BytesIO()
    writer = WARCWriter(stream, gzip=compressed)

    def add(url, kind, body, status=None, headers=(), **more):
        http = status and StatusAndHeaders(status, list(headers), "HTTP/1.1")
        writer.write_record(
            writer.create_warc_record(url, kind, io.BytesIO(body), len(body), http_headers=http, **more)
        )

    packed = [("Content-Type", "text/html; charset=EUC-JP"), ("Content-Encoding", "gzip")]
    writer.write_record(writer.create_warcinfo_record("a.warc", {"about": JAPANESE[9]}))
    add("http://a.example/", "response", gzip.compress(html(JAPANESE[:2]).encode("euc-jp")), "200 OK", packed)
    add("http://b.example/", "response", html(JAPANESE[8:9]).encode(), "404 Not Found")
    add("http://c.example/", "response", b"GIF89a", "200 OK", [("Content-Type", "image/gif")])
    add("http://d.example/", "conversion", f"{MENU}\n{JAPANESE[2]}".encode(), warc_content_type="text/plain")
    return stream.getvalue()


@pytest.mark.parametrize("compressed", [True, False])
def test_warc_responses_and_wet_texts_are_read(cli, compressed):
    result = cli("filter", "--format", "jsonl", stdin=archive(compressed))
    assert [(r["source"][7], r["text"]) for r in records(result.out)] == list(
        zip("aad", JAPANESE, strict=False)
    )


@pytest.mark.parametrize("compressed", [True, False])
@pytest.mark.parametrize("missing", [20, 200, 300, 700])
def test_an_archive_cut_short_is_an_error(cli, tmp_path, compressed, missing):
    result = cli("filter", "-o", tmp_path / "out", stdin=archive(compressed)[:-missing])
    assert result.status == 1 and "cut short" in result.err and not (tmp_path / "out").exists()


def warc_record(kind, content_type, body):
    head = (
        f"WARC/1.0\r\nWARC-Type: {kind}\r\nWARC-Target-URI: http://a.example/\r\nContent-Type: {content_type}"
    )
    return f"{head}\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body + b"\r\n\r\n"


def chunked(body):
    chunks = [body[start : start + 50] for start in range(0, len(body), 50)]
    return b"".join(b"%x\r\n%s\r\n" % (len(chunk), chunk) for chunk in [*chunks, b""])


@pytest.mark.parametrize(
    ("headers", "pack"),
    [
        ("Content-Encoding: zstd", zstd.compress),
        ("Content-Encoding: br", brotli.compress),
        ("Transfer-Encoding: Chunked", chunked),
        ("transfer-encoding: chunked\r\ncontent-encoding: GZIP", lambda body: chunked(gzip.compress(body))),
        ("Transfer-Encoding: chunked\r\nContent-Encoding: gzip", lambda body: body),
    ],
    ids=["zstd", "br", "chunked", "both", "stored unpacked"],
)
def test_an_archived_response_is_unpacked_as_a_browser_would(cli, headers, pack):
    response = f"HTTP/1.1 200 OK\r\n{headers}\r\n\r\n".encode() + pack(html(JAPANESE).encode())
    assert (
        cli("filter", stdin=warc_record("response", "application/http", response)).out.splitlines()
        == JAPANESE
    )


def test_a_wet_text_keeps_its_lines_whatever_its_charset(cli):
    wet = warc_record("conversion", "Text/Plain; charset=utf-8", f"{MENU}\n{ENGLISH[0]}".encode())
    assert cli("filter", stdin=wet).out == ENGLISH[0] + "\n"


def test_text_that_was_once_misread_is_a_reject():
    lines = ["We met at the café on the corner.", "I don’t think that it will rain.", "ELA É MINHA IRMÃ»"]
    misread = [line.encode().decode("cp1252") for line in lines[:2]]
    report = filter([*lines, *misread], lang="en")
    assert report.lines[:2] == lines[:2] and report.dropped["wrong encoding"] == 2


COMMANDS = [
    "weather in Boston",
    "next track",
    "volume up",
    "play jazz",
    "call mum",
    "lights off",
    "set alarm",
    "skip song",
    "news headlines",
    "navigate home",
    "pause music",
    "Open the garage",
    "timer five minutes",
    "stock prices",
]


def test_short_spoken_commands_are_kept_or_the_cause_is_named():
    assert filter(COMMANDS).kept >= len(COMMANDS) - 2
    assert "--reference" in filter([*map(str.title, COMMANDS)]).advice


def test_a_reference_in_another_script_keeps_no_latin_line_for_its_loan_words():
    rng = random.Random(0)
    words = ["".join(map(chr, rng.sample(range(0x4E00, 0x4F00), 2))) for _ in range(100)]
    loans = " ".join(ENGLISH + sample_lines("foreign")[:5]).split()
    mixed = [f"{''.join(rng.choices(words, k=6))} {' '.join(rng.choices(loans, k=3))}。" for _ in range(1020)]
    assert filter([*sample_lines("foreign"), *ENGLISH, *mixed[:20]], reference=mixed[20:]).lines == mixed[:20]


def test_a_long_reference_is_sampled_evenly():
    lines = [f"{number} {ENGLISH[number % 20]}" for number in range(40_000)]
    sample = clean_sample(lines, "")
    assert 490_000 < sum(map(len, sample)) <= 500_000 and sample == clean_sample(lines[::-1] * 2, "")
    tenths = Counter(int(line.split()[0]) // 4000 for line in sample)
    assert len(tenths) == 10 and max(tenths.values()) < 1.3 * min(tenths.values())


def test_the_plot_shows_the_reasons_and_the_cut(cli, tmp_path):
    pytest.importorskip("matplotlib")
    cli("filter", "--plot", tmp_path / "p.svg", "--max-perplexity", 50, stdin="\n".join([*ENGLISH, MENU]))
    assert all(
        label in (tmp_path / "p.svg").read_text("utf-8") for label in ["kept (20)", "menu (1)", "cut at 50.0"]
    )
    assert filter([{"text": ""}], lang="en", plot=tmp_path / "empty.svg").dropped == {"no text": 1}


@pytest.mark.parametrize(
    ("flags", "text", "status", "message"),
    [
        ([], "", 1, "no text"),
        (["--percentile", 50], "\n", 1, "no text"),
        ([], MENU, 0, "nothing was kept"),
        (["--percentile", 50], MENU, 0, "nothing was kept"),
        ([], "\\data\\\nngram 1=3\n", 1, "language model"),
        ([], '{"body": "a"}\n{"body": "b"}', 1, "the fields are 'body'"),
        ([], json.dumps([{"text": ENGLISH[0]}]), 1, "object on each line"),
        ([], json.dumps({"text": ENGLISH[0], "n": 1}, indent=1), 1, "object on each line"),
        ([], JAPANESE[0].encode("cp932"), 1, "--encoding"),
        (["--lang", "fr"], "a", 2, "--reference"),
        (["--percentile", 0], "a", 2, "--percentile 30"),
        (["--max-perplexity", "nan"], "a", 2, "start at 1"),
        (["--rejects", "-"], "a", 2, "different files"),
        (["--plot", "a.doc"], "a", 2, ".png"),
    ],
)
def test_what_goes_wrong_is_said(cli, flags, text, status, message):
    result = cli("filter", *flags, stdin=text)
    assert (result.status, result.out) == (status, "") and message in result.err


@pytest.fixture(scope="module")
def models():
    lines = ["ab aé", "茶 a😀b", "bba"] * 3
    alphabet = CharacterIds(lines)
    texts = [(lines, 3), (lines, 1), (lines[:1], 3), ([" a  b\xad ", "bb"], 3), (lines[1:2], 3)]
    trained = [train_characters(alphabet, text, order) for text, order in texts]
    return build_table(alphabet, trained), [model for model, _ in trained]


@given(st.lists(st.text("ab é茶😀한", max_size=12), max_size=5))
def test_one_table_scores_as_its_five_models_do(models, lines):
    table, trained = models
    for means, line in zip(measure_lines(table, lines)[0], lines, strict=True):
        if spelt := [f"{ord(character):x}" for character in " ".join(line.split())]:
            expected = [lmtools.ppl(model, [spelt], lang="none").perplexity_with_oovs for model in trained]
            assert 10**-means == pytest.approx(expected, rel=1e-4)


def test_keys_are_numbered_as_a_dictionary_would():
    keys = np.random.default_rng(0).integers(-100_000, 100_000, 300_000) << 20
    numbering = Numbering()
    numbers = np.concatenate([numbering.add(part) for part in np.split(keys, 3)])
    expected = {key: number for number, key in enumerate(Counter(keys.tolist()))}
    assert numbers.tolist() == [expected[key] for key in keys.tolist()]


def test_prose_in_capitals_stays_as_it_was_written():
    shouted = [*map(str.upper, ENGLISH), "HE SAID NOTHING MORE ABOUT IT"]
    assert filter([*shouted, MENU.upper(), "EUROPE"]).lines == shouted
    assert filter([*ENGLISH, MENU], reference=[*map(str.upper, sample_lines("en"))]).kept >= len(ENGLISH) - 2


def test_labels_go_unless_the_reference_has_them():
    labels = ["Weather", "The Way Things Were", "what we do | where we are | who to ask"]
    assert filter([*labels, "Thank you", "Yes."], lang="en").lines == ["Thank you", "Yes."]
    assert filter(["会社情報", "ありがとう"], lang="ja").lines == ["ありがとう"]
    titles = [line.rstrip(".?!").title() for line in sample_lines("en")]
    assert filter(labels[1:2], reference=titles).kept == 1


def test_plain_words_among_the_menus_of_a_flattened_page_go(cli):
    item, article = "Who we are", [*ENGLISH[:4], "What happened next", *ENGLISH[4:8]]
    pages = [["Home", "", "", "", "", item, "Contact Us", *article, "Privacy", "Site Map"], [item]]
    text = "\n".join(json.dumps({"text": "\n".join(page)}) for page in pages)
    assert cli("filter", stdin=text).out.splitlines() == [*article, item]


def test_other_fields_pass_through_as_they_were_written(cli):
    line = '{"z":12345678901234567890.10,"text" : %s,"a":"\\u00e9"}\n'
    before = json.dumps(f"{MENU}\n\n{ENGLISH[0]}\n\n{MENU}\n\n{ENGLISH[1]}")
    whole = line % json.dumps(ENGLISH[2].replace("nests", "cafés") + "\n")
    result = cli("filter", "--format", "jsonl", stdin=line % before + whole)
    assert result.out == line % json.dumps(f"{ENGLISH[0]}\n\n{ENGLISH[1]}") + whole


@pytest.mark.parametrize("name", ["a", "a.txt"])
def test_json_lines_are_known_in_utf_16_and_under_another_name(tmp_path, name):
    (tmp_path / name).write_text("\n".join(json.dumps({"text": line}) for line in ENGLISH), "utf-16")
    assert filter(tmp_path / name).lines == ENGLISH


def test_a_page_in_another_encoding_than_it_says_names_the_flag(cli):
    page = f"<html><meta charset=utf-8>{html(JAPANESE)}".encode("cp932")
    assert "check --encoding" in cli("filter", stdin=page).err
    assert cli("filter", "--encoding", "shift_jis", stdin=page).out.splitlines() == JAPANESE


def test_chat_verse_and_sentences_full_of_names_are_not_menus(cli):
    chat = ["are you coming to the party tonight", "well - I was going to say - never mind that now"]
    verse = ["The evening falls upon the hill,", "And all the birds are still,"]
    news = ["The President of the United States, Barack Obama, visited New York on Tuesday.[1]"]
    records = [
        ["Alice Brown", chat[0], "Mary Jones", chat[1]],
        ["The Road Home", "By Mary Jones", *verse],
        news,
    ]
    text = "\n".join(json.dumps({"text": "\n".join(lines)}) for lines in records)
    assert cli("filter", stdin=text).out.splitlines() == [*chat, *verse, *news]


@pytest.mark.parametrize(("lang", "count"), [("de", 2), ("en", 3), ("simple", 3)])
def test_a_page_in_the_latin_script_is_split_by_the_rules_of_lang(tmp_path, lang, count):
    (tmp_path / "a.html").write_text(
        "<p>Der alte Lehrer kommt am 3. Mai. Er wartet vor dem Bahnhof.", "utf-8"
    )
    report = filter(tmp_path / "a.html", lang=lang, reference=GERMAN)
    assert report.kept + report.dropped.total() == count
