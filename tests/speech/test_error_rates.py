import itertools
import json
import math
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lmtools.errors import FormatError
from lmtools.speech import significance
from lmtools.speech.error_rates import wer


def edit_distance(a, b):
    row = list(range(len(b) + 1))
    for i, x in enumerate(a, 1):
        previous, row = row, [i]
        for j, y in enumerate(b, 1):
            row.append(min(previous[j] + 1, row[-1] + 1, previous[j - 1] + (x != y)))
    return row[-1]


def with_errors(counts, length=10):
    """Utterances of `length` words, each with this many substitutions."""
    return {f"u{i}": "x " * count + "a " * (length - count) for i, count in enumerate(counts)}


def test_each_kind_of_error_is_counted():
    result = wer(
        {"1": "a b c d", "2": "e f", "3": "g", "4": ""}, {"4": "z", "3": "g", "2": "", "1": "a x c d"}
    )
    assert (result.substitutions, result.deletions, result.insertions) == (1, 2, 1)
    assert (result.rate, result.utterances, result.wrong_utterances) == (4 / 7, 4, 3)


words = st.lists(st.sampled_from("abc"), max_size=6)


@given(st.lists(st.tuples(words.filter(bool), words), min_size=1, max_size=3))
def test_errors_are_the_edit_distance(pairs):
    reference, hypothesis = ({str(i): " ".join(pair[k]) for i, pair in enumerate(pairs)} for k in (0, 1))
    result = wer(reference, hypothesis)
    assert result.errors == sum(edit_distance(*pair) for pair in pairs)
    assert result.deletions - result.insertions == sum(len(a) - len(b) for a, b in pairs)


@pytest.mark.parametrize("length", [12, 3000])
def test_the_kinds_of_error_are_those_of_jiwer(length):
    jiwer, chance = pytest.importorskip("jiwer"), random.Random(0)
    said, heard = (
        {str(i): " ".join(chance.choices(["a", "b", "tea", "茶"], k=length + i)) for i in range(5)}
        for _ in range(2)
    )
    ours, theirs = wer(said, heard), jiwer.process_words(list(said.values()), list(heard.values()))
    for kind in "substitutions", "deletions", "insertions":
        assert getattr(ours, kind) == getattr(theirs, kind)


def test_characters_do_not_depend_on_segmentation():
    result = wer({"1": "電気をつけて"}, {"1": "電気 を\u3000消し て"}, unit="char")
    assert (result.errors, result.length, result.interval) == (2, 6, None)


def test_unsegmented_japanese_has_no_word_error_rate():
    with pytest.raises(FormatError, match="--unit char"):
        wer({"1": "今日は天気が良いので、公園まで散歩に行きました。"}, {"1": "今日 は 天気 が 良い"})


def test_case_and_punctuation():
    reference, hypothesis = {"1": "DON’T go, 'CAFE\u0301'!"}, {"1": "don't go café"}
    assert wer(reference, hypothesis).errors == 2
    assert wer(reference, hypothesis, ignore_punctuation=True).errors == 0
    assert wer(reference, hypothesis, ignore_punctuation=True, case_sensitive=True).errors == 2


def test_the_interval_matches_the_normal_approximation():
    result = wer(with_errors([0] * 400), with_errors([0, 4] * 200))
    margin = 1.96 * 0.2 / math.sqrt(400)
    assert result.interval == pytest.approx((0.2 - margin, 0.2 + margin), abs=0.002)


def test_the_normal_limit_agrees_with_the_bootstrap(monkeypatch):
    chance = random.Random(0)
    reference = {str(i): "a " * chance.randint(1, 12) for i in range(900)}
    hypothesis = {i: " ".join(chance.choice("aaax") for _ in text.split()) for i, text in reference.items()}
    limit = wer(reference, hypothesis).interval
    monkeypatch.setattr(significance, "NORMAL_FROM", 1000)
    assert limit != wer(reference, hypothesis).interval == pytest.approx(limit, abs=0.001)


def test_the_p_value_matches_the_exact_permutation_test():
    extra = [2, 1, 1, -1, 3, 0, 1, 2, -2, 1]
    totals = [
        sum(map(math.prod, zip(signs, extra, strict=True))) for signs in itertools.product([1, -1], repeat=10)
    ]
    exact = sum(abs(total) >= sum(extra) for total in totals) / len(totals)
    result = wer(with_errors([0] * 10), with_errors([2 + e for e in extra]), baseline=with_errors([2] * 10))
    assert result.difference.p_value == pytest.approx(exact, abs=0.015)
    assert result.difference.rate == pytest.approx(0.08)


def test_pairing_finds_a_small_steady_gain_and_not_a_tie():
    counts = random.Random(0).choices(range(1, 9), k=40)
    truth, baseline = with_errors([0] * 40), with_errors(counts)
    better = wer(truth, with_errors([count - i % 2 for i, count in enumerate(counts)]), baseline=baseline)
    assert better.difference.significant
    assert better.interval[1] > better.baseline.interval[0]
    assert wer(truth, baseline, baseline=baseline).difference.p_value == 1


def test_unpaired_ids_are_refused_unless_partial():
    with pytest.raises(FormatError, match=r"hypothesis lacks 1 of the ids .*\(2\).*--partial"):
        wer({"1": "a", "2": "b"}, {"1": "a"})
    with pytest.raises(FormatError, match="reference lacks"):
        wer({"1": "a"}, {"1": "a", "2": "b"})
    assert wer({"1": "a", "2": "b"}, {"1": "a", "3": "c"}, partial=True).length == 1


def test_an_utterance_too_long_to_align_is_refused():
    with pytest.raises(FormatError, match="book: over 1,000,000 characters"):
        wer({"book": "a"}, {"book": "a " * 500_001})


def test_the_command(cli, tmp_path):
    reference = tmp_path / "ref.txt"
    reference.write_bytes("u1\tHOT TEA\r\n\r\nu2  green tea\r\n".encode("utf-16"))
    assert cli("wer", reference, stdin="u2 green sea\nu1 hot tea").out.startswith("WER 25.00%")
    assert json.loads(cli("wer", reference, "--json", stdin="u1\nu2\n").out)["deletions"] == 4
    compared = cli("wer", reference, reference, "-", stdin="u1 hot\nu2 green tea\n").out
    assert "Difference +25.00%" in compared
    assert "could be chance" in compared


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no transcripts"),
        ("u1 a\nu1 b", ":2: the id"),
        ("hot tea", "no id in common"),
        ("u1\thot tea\t0.9\nu2\ttea\t0.8", "over two columns"),
    ],
)
def test_bad_files(cli, tmp_path, text, cause):
    (tmp_path / "ref.txt").write_text("u1 hot tea\n", "utf-8")
    result = cli("wer", tmp_path / "ref.txt", stdin=text)
    assert result.status == 1
    assert cause in result.err


@pytest.mark.parametrize(
    ("reference", "hypothesis", "errors"),
    [
        ("İki", "iki", 0),
        ("ILIK IŞIK", "ılık Işık", 0),
        ("sık", "sik", 1),
        ("STRASSE", "straße", 0),
        ("I", "i", 0),
    ],
)
def test_case_is_ignored_in_any_language(reference, hypothesis, errors):
    assert wer({"1": reference}, {"1": hypothesis}).errors == errors


def test_the_two_apostrophes_are_one():
    assert wer({"1": "it’s"}, {"1": "it's"}, case_sensitive=True, ignore_punctuation=True).errors == 0


@pytest.mark.parametrize("text", ["我们今天下午去公园散步", "วันนี้เราไปเดินเล่นที่สวนสาธารณะ"])
def test_other_unspaced_languages_are_named(text):
    with pytest.raises(FormatError, match=r"(Chinese|Thai) with no spaces"):
        wer({"1": text}, {"1": text})


def test_a_few_right_utterances_have_the_exact_binomial_interval():
    result = wer(with_errors([0] * 3), with_errors([0] * 3), baseline=with_errors([0] * 3))
    bound = 1 - 0.025 ** (1 / 3)
    assert result.interval == pytest.approx((0, bound), abs=0.02)
    assert result.difference.interval == pytest.approx((-bound, bound), abs=0.02)


def test_the_interval_of_a_small_test_holds_the_true_rate():
    chance = random.Random(0)
    samples = [chance.choices([0, 1, 8], [0.7, 0.2, 0.1], k=6) for _ in range(100)]
    intervals = [significance.interval(errors, [10] * 6) for errors in samples]
    assert sum(low <= 0.1 <= high for low, high in intervals) >= 95


@pytest.mark.parametrize(
    ("name", "reference", "hypothesis", "flags"),
    [
        ("a.txt", "hot tea (u1)\ngreen tea (u2)\n", "green sea (u2 -3021)\nhot tea (u1 -977)\n", ""),
        ("a.txt", "hot tea green tea (u1)\n", "u1 hot tea green sea\n", ""),
        ("a.txt", "hot tea\nhot rice\n\n", "hot tea\nhot ice", ""),
        ("a.txt", "hot green tea\nrice\n", "hot green tea\n\n", ""),
        ("a.txt", "hot tea\ngreen tea\n", "hot tea\ngreen sea\n", "--input-format plain"),
        ("a.txt", "one hot tea\ntwo green tea\n", "two green sea\none hot tea\n", ""),
        ("a.txt", "u1 hot tea\0\nu2 green tea\n\x1a", "u1 hot sea\nu2 green tea\n", ""),
        ("a.tsv", 'u1\t"tea, please"\r\nu2\thot tea\r\n', "u1 tea, please\nu2 hot sea\n", ""),
        (
            "a.csv",
            'ID;Sentence\nu2;"tea; please"\nu1;hot tea\n',
            "u1 hot sea\nu2 tea; please\n",
            "--field sentence",
        ),
        ("a.csv", "u1,hot tea\nu2,green tea\n", "u1 hot sea\nu2 green tea\n", "--field 2"),
        (
            "a.json",
            '{"audio_filepath": "/a/u1.wav", "text": "hot tea green tea"}\n',
            "u1 hot sea green tea",
            "",
        ),
        ("a.jsonl", '{"text": "hot tea"}\n{"text": "green tea"}\n', "hot sea\ngreen tea\n", ""),
    ],
)
def test_each_layout_gives_the_same_errors(cli, tmp_path, name, reference, hypothesis, flags):
    (tmp_path / name).write_text(reference, "utf-8", newline="")
    result = json.loads(cli("wer", tmp_path / name, "--json", *flags.split(), stdin=hypothesis).out)
    assert (result["errors"], result["length"]) == (1, 4)


def test_lines_with_no_ids_must_be_unmistakable(cli, tmp_path):
    (tmp_path / "ref.txt").write_text("hot tea\ngreen tea\n", "utf-8")
    assert "--input-format plain" in cli("wer", tmp_path / "ref.txt", stdin="hot sea\ngreen tea\n").err
    assert "has 1 lines, not 2" in cli("wer", tmp_path / "ref.txt", stdin="got tea\n").err
    assert wer(["hot tea", "green tea"], ["hot sea", "green tea"]).rate == 0.25


def test_what_julius_printed_is_scored_by_its_best_sentences(tmp_path):
    log = "STAT: include config: julius.jconf\nSTAT: jconf successfully finalized\n"
    (tmp_path / "out.log").write_text(log, "utf-8")
    with pytest.raises(FormatError, match="Julius recognised nothing"):
        wer({"a": "hot tea"}, tmp_path / "out.log")
    log += (
        "Stat: adin_file: input speechfile: clips/a.wav\npass1_best: <s> not\n"
        "sentence1: <s> hot tea </s>\nsentence2: <s> not tea </s>\n"
        "Stat: adin_file: input speechfile: clips/b.wav\n<search failed>\n"
    )
    (tmp_path / "out.log").write_text(log, "utf-8")
    result = wer({"a": "hot tea", "b": "rice"}, tmp_path / "out.log")
    assert (result.errors, result.length) == (1, 3)
