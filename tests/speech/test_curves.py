import math
import statistics

import pytest

import lmtools
from lmtools.speech import curves
from tests.texts import zipf_sentences

TRAIN, TEST = zipf_sentences(1200)[:1000], zipf_sentences(1200)[1000:]


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = lmtools.train(TRAIN)
    model.save("model.arpa")
    return model


def test_each_point_is_what_prune_and_ppl_give(model):
    points = curves.curve(model, iter(TEST), keep=[0.1, 0.5])
    smaller = [
        lmtools.prune(model, keep=keep, method=name) for name in ("auto", "stolcke") for keep in (0.5, 0.1)
    ]
    assert [point.name for point in points] == ["unpruned", "auto", "auto", "stolcke", "stolcke"]
    assert [(point.ngrams, point.perplexity) for point in points] == [
        (sum(one.counts[1:]), lmtools.ppl(one, TEST).perplexity) for one in [model, *smaller]
    ]


@pytest.mark.parametrize("reverse", [False, True])
def test_models_of_other_vocabularies_are_scored_on_the_same_words(model, reverse):
    known = set(" ".join(TRAIN).split())
    smaller = lmtools.train(TRAIN, vocab_size=50, reverse=reverse)
    larger = lmtools.train([*TRAIN, "new"], reverse=reverse)
    text = [*TEST, "w1 new w2"]
    points = curves.curve(model, text, keep=[], compare={"other": [smaller, larger]})
    for other, point in zip([smaller, larger], points[1:], strict=True):
        lacking = known - set(other.vocabulary)
        scores = [
            log10_prob - (math.log10(len(lacking)) if word in lacking else 0)
            for words in map(str.split, text)
            for word, (log10_prob, _, _) in zip(
                [*words[:: -1 if reverse else 1], "</s>"], other.full_scores(" ".join(words)), strict=True
            )
            if word in known or word == "</s>"
        ]
        assert point.perplexity == pytest.approx(10 ** -statistics.fmean(scores))
    assert points[1].perplexity > points[0].perplexity > lmtools.ppl(smaller, text).perplexity


def test_a_model_that_cannot_score_a_known_word_is_refused(model, tmp_path):
    (tmp_path / "closed.arpa").write_text(
        "\\data\\\nngram 1=3\n\\1-grams:\n-99 <s>\n-0.3 </s>\n-0.3 w1\n\\end\\\n", "utf-8"
    )
    with pytest.raises(lmtools.LmtoolsError, match="Theirs lacks 'w2'"):
        curves.curve(model, ["w1 w2"], compare={"Theirs": ["closed.arpa"]})


def test_the_command_draws_other_models_too(cli, model, tmp_path):
    pytest.importorskip("matplotlib")
    lmtools.prune(model, ngrams=77).save("other.arpa")
    flags = ["--keep", "0.5", "--method", "refit", "--compare", "Theirs=other.arpa", "--plot", "curve.svg"]
    rows = [
        line.split("\t")
        for line in cli("curve", "model.arpa", *flags, stdin="\n".join(TEST)).out.splitlines()
    ]
    assert [row[0] for row in rows] == ["model", "unpruned", "refit", "Theirs"]
    assert (rows[2][2], rows[3][1]) == ("50.0%", "77")
    assert "Theirs" in (tmp_path / "curve.svg").read_text("utf-8")


def test_word_error_is_measured_for_each_model(model, tmp_path, monkeypatch):
    pytest.importorskip("matplotlib")
    (tmp_path / "text").write_text("one W1 W2 W3 W4\n", "utf-8")
    heard = iter(["w1 w2 w3 w4", "w1 w2 w3"])
    monkeypatch.setattr(curves, "recognize", lambda *_, **__: {"one": next(heard)})
    options = {"keep": [0.1], "methods": ["auto"], "transcripts": "text"}
    points = curves.curve(model, TEST, audio={"one": "one.wav"}, plot="curve.svg", **options)
    assert [line.split("\t")[-1] for line in curves.table_lines(points)] == ["word_error", "0.00%", "25.00%"]
    assert "Word error" in (tmp_path / "curve.svg").read_text("utf-8")
    with pytest.raises(lmtools.LmtoolsError, match="two"):
        curves.curve(model, TEST, audio={"two": "two.wav"}, **options)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--keep 10,20", "--keep 0.1"),
        ("--keep half", "--keep 0.1,0.01"),
        ("--method auto,best", "auto, refit, stolcke"),
        ("--plot curve.gif", ".png"),
        ("--plot missing/curve.png", "folder"),
        ("--compare other.arpa", "IRSTLM=a.arpa"),
        ("--transcripts text", "--audio"),
    ],
)
def test_wrong_calls(cli, model, flags, message):
    result = cli("curve", "model.arpa", *flags.split(), stdin="w1")
    assert (result.status, result.out) == (2, "")
    assert message in result.err
