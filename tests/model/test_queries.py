import csv
import json
import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lmtools
from tests.reference import SMOOTHINGS, Backoff, corpora
from tests.texts import zipf_sentences

TEXT = ["warm green tea", "hot green tea please", "hot rice", "uh hot tea"]


@pytest.fixture
def model_file(tmp_path):
    lmtools.train(TEXT).save(tmp_path / "m.lmb")
    return tmp_path / "m.lmb"


def stepwise(model, words):
    total, state = 0, model.begin()
    for word in [*words, "</s>"]:
        log10_prob, state = model.step(state, word)
        total += log10_prob
    return total


@given(corpora(), corpora("abcdez", 4), st.integers(1, 5), st.sampled_from(SMOOTHINGS))
def test_every_way_of_scoring_agrees_with_dictionaries(corpus, sentences, order, smoothing):
    model = lmtools.train(corpus, order=order, smoothing=smoothing)
    plain = Backoff.of(model)
    expected = pytest.approx([plain.log10_sentence(sentence) for sentence in sentences], abs=1e-4)
    assert [model.score(" ".join(sentence)) for sentence in sentences] == expected
    assert [sum(score for score, _, _ in model.full_scores(sentence)) for sentence in sentences] == expected
    assert list(model.score_batch(sentences).log10_prob) == expected
    assert [stepwise(model, sentence) for sentence in sentences] == expected
    context = ("<s>", *(word if word in model else "<unk>" for word in sentences[0]))
    assert dict(model.next(sentences[0], None)) == pytest.approx(
        {
            word: plain.p(word, context[-model.order :][1:] if len(context) >= model.order else context)
            for word in plain.words
        },
        rel=1e-4,
    )


@pytest.mark.parametrize("closed", [False, True])
def test_behaves_as_the_kenlm_module(tmp_path, closed):
    kenlm = pytest.importorskip("kenlm")
    lmtools.train(zipf_sentences(500), order=4, closed=closed).save(tmp_path / "m.arpa")
    ours, theirs = lmtools.Model(tmp_path / "m.arpa"), kenlm.Model(str(tmp_path / "m.arpa"))
    assert ours.order == theirs.order
    for word in ("w1", "zzq", "<unk>", "<s>", "</s>"):
        assert (word in ours) == (word in theirs)
    for sentence in ["", "<unk> w1", *zipf_sentences(100, seed=1)]:
        assert ours.perplexity(sentence) == pytest.approx(theirs.perplexity(sentence), rel=1e-4)
        for ends in [(True, True), (True, False), (False, True), (False, False)]:
            assert ours.score(sentence, *ends) == pytest.approx(
                theirs.score(sentence, *ends), rel=1e-6, abs=1e-4
            )
            expected = [pytest.approx(row, abs=1e-4) for row in theirs.full_scores(sentence, *ends)]
            assert list(ours.full_scores(sentence, *ends)) == expected


def test_ppl_by_hand(cli, tmp_path):
    lmtools.train(TEXT).save(tmp_path / "m.arpa")
    plain = Backoff.of(lmtools.train(TEXT))
    known = [
        ("hot", ("<s>",)),
        ("green", ("<s>", "hot")),
        ("</s>", ()),
        ("rice", ("<s>",)),
        ("</s>", ("rice",)),
    ]
    log10_prob = sum(math.log10(plain.p(*pair)) for pair in known)
    unknown = math.log10(plain.p("<unk>", ("hot", "green")))
    result = json.loads(cli("ppl", tmp_path / "m.arpa", "--json", stdin="hot green zzq\n\n<s> rice </s>").out)
    assert result.pop("hits") == [2, 2, 1]
    assert result == pytest.approx(
        {
            "sentences": 2,
            "words": 4,
            "oovs": 1,
            "oov_rate": 0.25,
            "log10_prob": log10_prob,
            "perplexity": 10 ** (-log10_prob / 5),
            "perplexity_with_oovs": 10 ** (-(log10_prob + unknown) / 6),
        },
        rel=1e-5,
    )


def test_nonsense_shows_its_oovs_and_scores_badly(cli, model_file):
    assert "2 (100.00%)" in cli("ppl", model_file, stdin="zzq qqz").out
    nonsense, phrase = lmtools.load(model_file).score_batch(["zzq qqz", "hot tea"]).perplexity
    assert nonsense > phrase
    assert lmtools.ppl(lmtools.train(TEXT, closed=True), ["hot zzq"]).perplexity_with_oovs is None


def test_a_backward_model_scores_text_as_it_is_written():
    backward, mirrored = (
        lmtools.train(TEXT, reverse=True),
        lmtools.train([line.split()[::-1] for line in TEXT]),
    )
    assert backward.score("hot green tea") == pytest.approx(mirrored.score("tea green hot"))
    assert [line.split()[::-1] for line in backward.sample(5)] == [
        line.split() for line in mirrored.sample(5)
    ]


def test_raw_text_is_segmented_as_in_training(cli, tmp_path):
    lmtools.train(["猫が寝る。犬が走る。"], lang="ja").save(tmp_path / "ja.arpa")
    model = lmtools.load(tmp_path / "ja.arpa")
    assert model.score("猫が走る。") == model.score(["猫", "が", "走る", "。"])
    assert lmtools.ppl(model, ["猫が走る。犬が寝る。"]).sentences == 2
    assert cli("next", tmp_path / "ja.arpa", "猫が", "--top", 1).out.startswith("寝る\t")
    unrecorded = lmtools.train(["猫 が 寝る 。"])
    for score in (unrecorded.score, lambda line: lmtools.ppl(unrecorded, [line])):
        with pytest.raises(lmtools.FormatError, match="--lang ja"):
            score("猫が庭で寝ている。")


def test_sentence_rows_line_up_with_the_input(cli, model_file):
    lines = ["hot tea", "", "zzq rice", " ", "tea </s> <s> rice"]
    rows = list(
        csv.DictReader(cli("score", model_file, stdin="\r\n".join(lines)).out.splitlines(), delimiter="\t")
    )
    model = lmtools.load(model_file)
    assert [float(row["log10_prob"]) for row in rows] == pytest.approx(
        list(map(model.score, lines)), abs=1e-4
    )
    assert [float(row["perplexity"]) for row in rows] == pytest.approx(
        list(map(model.perplexity, lines)), abs=1e-3
    )
    assert [row["line"] + row["words"] + row["oovs"] for row in rows] == ["120", "200", "321", "400", "520"]


def test_word_rows_keep_words_as_text(cli, model_file):
    out = cli("score", model_file, "--per", "word", stdin='\nhot =1+1 " - a"b').out
    rows = list(csv.DictReader(out.splitlines(), delimiter="\t"))
    assert [row["word"] for row in rows] == ["hot", "'=1+1", '"', "-", 'a"b', "</s>"]
    assert [row["line"] + row["order"] + row["oov"] for row in rows[:2]] == ["220", "211"]
    assert float(rows[0]["surprisal"]) == pytest.approx(-math.log2(2 / 7), abs=1e-4)


def test_json_lines_keep_their_fields(cli, model_file):
    records = [{"id": 1, "body": "hot tea\nhot rice"}, {"id": 2, "body": ""}, {"body": "茶", "more": [1]}]
    result = cli(
        "score", model_file, "--jsonl", "body", "--per", "word", stdin="\n".join(map(json.dumps, records))
    )
    scored, model = list(map(json.loads, result.out.splitlines())), lmtools.load(model_file)
    assert [
        {key: value for key, value in row.items() if not key.startswith("lm_")} for row in scored
    ] == records
    assert scored[0]["lm_log10_prob"] == pytest.approx(
        model.score("hot tea") + model.score("hot rice"), abs=1e-4
    )
    assert [(word["word"], word["oov"]) for word in scored[2]["lm_per_word"]] == [
        ("茶", True),
        ("</s>", False),
    ]
    assert "no field 'text'" in cli("score", model_file, "--jsonl", "text", stdin=json.dumps(records[0])).err


def test_json_lines_keep_long_numbers(cli, model_file):
    line = '{"text":"hot tea","id":12345678901234567890.5,"x":1e400'
    assert cli("score", model_file, "--jsonl", "text", stdin=line + "} ").out.startswith(line + ', "lm_')
    assert cli("score", model_file, stdin=line + "}").out.startswith(line + ', "lm_')


def test_a_batch_of_many_blocks_keeps_its_order():
    model, sentences = lmtools.train(zipf_sentences(500)), zipf_sentences(60_000, words=30_000)
    scores = model.score_batch(iter(sentences), jobs=3)
    assert list(scores.words) == [len(sentence.split()) for sentence in sentences]
    assert list(scores.log10_prob[::997]) == pytest.approx([model.score(line) for line in sentences[::997]])
    assert len(model.score_batch([]).log10_prob) == 0


def models_of_every_kind():
    first, second = lmtools.train(TEXT), lmtools.train(["hot miso", "tea"], order=2, unk="[unk]")
    return [first, lmtools.mix([first, second], weights=[2, 1]), lmtools.Transparent(first, ["uh", "um"])]


@pytest.mark.parametrize("kind", range(3))
def test_next_step_and_sample_agree_with_score(kind):
    model = models_of_every_kind()[kind]
    following = dict(model.next("hot uh", None))
    assert sum(following.values()) == pytest.approx(1, abs=1e-5)
    for word, prob in following.items():
        assert 10 ** list(model.full_scores(["hot", "uh", word], eos=word == "</s>"))[2][0] == pytest.approx(
            prob, rel=1e-4
        )
    assert stepwise(model, ["hot", "um", "green", "zzq"]) == pytest.approx(
        model.score("hot um green zzq"), abs=1e-5
    )
    sampled, not_empty = Counter(model.sample(20_000, seed=1)), 1 - 10 ** model.score("")
    for sentence in ["hot rice", "hot tea", "tea", "hot", "uh hot tea", "warm green tea"]:
        expected = 20_000 * 10 ** model.score(sentence) / not_empty
        assert abs(sampled[sentence] - expected) < 4.5 * math.sqrt(expected) + 1


def test_sampling_is_seeded(cli, model_file):
    first, again, other = (
        cli("sample", model_file, "-n", 9000, "--seed", seed, "--jobs", jobs).out
        for seed, jobs in [(1, 1), (1, 3), (2, 1)]
    )
    assert first == again != other
    assert first.splitlines() == list(lmtools.load(model_file).sample(9000, seed=1))


def test_transparent_words_are_scored_but_not_remembered(cli, model_file, tmp_path):
    model = lmtools.load(model_file)
    scores = list(lmtools.Transparent(model, ["uh", "um"]).full_scores("hot uh um green tea"))
    assert scores[:1] + scores[3:] == list(model.full_scores("hot green tea"))
    assert scores[1:3] == [list(model.full_scores(f"hot {filler}"))[1] for filler in ("uh", "um")]
    (tmp_path / "fillers.txt").write_text("uh\num\n", "utf-8")
    out = cli(
        "ppl", model_file, "--transparent", tmp_path / "fillers.txt", "--json", stdin="hot uh um green tea"
    ).out
    assert json.loads(out)["log10_prob"] == pytest.approx(
        np.sum([score for score, _, oov in scores if not oov])
    )


def test_transparent_words_follow_the_case_of_the_model():
    model = lmtools.train(["hot tea", "uh cold rice"], lang={"case": "upper"})
    with_filler = list(lmtools.Transparent(model, ["uh"]).full_scores("hot uh tea"))
    assert with_filler[2] == list(model.full_scores("hot tea"))[1]
