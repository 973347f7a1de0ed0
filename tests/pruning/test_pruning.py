import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lmtools
from lmtools.pruning.pruning import METHODS
from tests.reference import SMOOTHINGS, Backoff, arpa_text, assert_same, assert_sound, corpora, pruning_cost
from tests.texts import zipf_sentences

methods = st.sampled_from(METHODS)


@given(corpora(), st.sampled_from(SMOOTHINGS), st.sampled_from([3e-4, 2e-3, 1e-2]))
def test_a_threshold_drops_the_rows_that_cost_less(corpus, smoothing, threshold):
    model = lmtools.train(corpus, smoothing=smoothing)
    full = Backoff.of(model)
    worth = [
        ngram for ngram in full.prob if len(ngram) == 1 or math.expm1(pruning_cost(full, ngram)) >= threshold
    ]
    needed = {ngram[i:j] for ngram in worth for j in range(1, len(ngram) + 1) for i in range(j)}
    pruned = assert_sound(lmtools.prune(model, threshold=threshold, method="stolcke"))
    assert pruned.prob == pytest.approx({ngram: full.prob[ngram] for ngram in needed}, rel=1e-5)


@given(corpora(), st.integers(2, 5), st.sampled_from([0, 0.1, 0.29, 0.5]), st.integers(2, 3), methods)
def test_the_budget_is_met_exactly(corpus, order, keep, min_order, method):
    model = lmtools.train(corpus, order=order)
    pruned = lmtools.prune(model, keep=keep, min_order=min_order, method=method)
    assert_sound(pruned)
    assert pruned.counts[: min_order - 1] == model.counts[: min_order - 1]
    assert (
        sum(pruned.counts[min_order - 1 :]) == round(keep * 100) * sum(model.counts[min_order - 1 :]) // 100
    )


def test_a_count_of_ngrams():
    model = lmtools.train(zipf_sentences(300))
    assert sum(lmtools.prune(model, ngrams=123).counts[1:]) == 123
    assert sum(lmtools.prune(model, ngrams=1e2).counts[1:]) == 100
    for count in (0.1, math.inf, math.nan, -1):
        with pytest.raises(lmtools.UsageError, match="whole number"):
            lmtools.prune(model, ngrams=count)
    assert lmtools.prune(model, ngrams=10**9).counts == model.counts


@given(corpora(), st.sampled_from(SMOOTHINGS), methods)
def test_keeping_everything_changes_nothing(corpus, smoothing, method):
    model = lmtools.train(corpus, order=4, smoothing=smoothing)
    assert_same(Backoff.of(lmtools.prune(model, keep=1, method=method)), Backoff.of(model))


@given(
    corpora(),
    st.sampled_from(SMOOTHINGS),
    st.integers(1, 6),
    st.booleans(),
    st.sampled_from([0, 1]),
    st.sampled_from([0.2, 0.6, 0.95]),
    methods,
)
def test_any_model_can_be_pruned_twice(corpus, smoothing, order, closed, cutoff, keep, method):
    model = lmtools.train(
        corpus, order=order, smoothing=smoothing, closed=closed, cutoffs=[cutoff] * (order - 1)
    )
    for _ in range(2):
        model = lmtools.prune(model, keep=keep, method=method)
        small = assert_sound(model)
        assert all(small.p(word, context) > 1e-12 for context in small.contexts() for word in small.words)


UNUSUAL = {
    "no markers": "-0.5 a -0.2\n-0.5 b -0.1\n-0.4 c\n\\2-grams:\n-0.2 a b\n-0.9 a c\n-0.1 b a\n-1.2 b b",
    "no end": "-99 <s> -1\n-0.3 a -0.2\n-0.3 b\n\\2-grams:\n-0.1 <s> a\n-0.9 <s> b\n-0.1 a b\n-1 a a",
    "no start": "-0.5 </s>\n-0.5 a -0.2\n-0.4 b\n\\2-grams:\n-0.1 a </s>\n-0.9 a b\n-0.2 b a\n-1 b b",
    "nothing backs off": "-99 <s> -99\n-0.3 </s>\n-0.3 a -99\n\\2-grams:\n0 <s> a\n-0.3 a a\n-0.3 a </s>\n0 </s> <s>",
    "never ends": "0 <s> -99\n-99 </s>\n0 a -99\n\\2-grams:\n0 <s> a\n0 a a\n-99 a </s>\n-99 <s> </s>",
}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("name", UNUSUAL)
def test_unusual_models(tmp_path, name, method):
    file = tmp_path / "model.arpa"
    file.write_text(f"\\data\\\nngram 1=3\nngram 2=4\n\\1-grams:\n{UNUSUAL[name]}\n\\end\\\n", "utf-8")
    small = lmtools.prune(file, ngrams=2, method=method)
    assert_sound(small)
    assert small.counts == [3, 2]


def test_a_threshold_chooses_the_same_rows_under_every_method():
    model = lmtools.train(zipf_sentences(300), smoothing="kneser-ney")
    auto, refit, stolcke = (Backoff.of(lmtools.prune(model, threshold=1e-4, method=name)) for name in METHODS)
    assert set(auto.prob) == set(refit.prob) == set(stolcke.prob)
    assert refit.prob != stolcke.prob


@pytest.fixture(scope="module")
def texts():
    sentences = zipf_sentences(6000)
    return sentences[:5000], sentences[5000:]


@pytest.mark.parametrize("smoothing", SMOOTHINGS)
@pytest.mark.parametrize("cutoffs", [None, [0, 1]])
def test_the_default_is_no_worse_than_stolcke(texts, smoothing, cutoffs):
    model = lmtools.train(texts[0], smoothing=smoothing, cutoffs=cutoffs)
    for keep in (0.5, 0.1, 0.01):
        auto, stolcke = (lmtools.prune(model, keep=keep, method=name) for name in ("auto", "stolcke"))
        assert lmtools.ppl(auto, texts[1]).perplexity < 1.005 * lmtools.ppl(stolcke, texts[1]).perplexity


def test_tuning_is_no_worse_than_any_method(texts):
    model = lmtools.train(texts[0])
    for text in (texts[1], texts[0][:500]):
        tuned = lmtools.ppl(lmtools.prune(model, keep=0.5, tune=iter(text)), text).perplexity
        for method in METHODS:
            assert tuned <= lmtools.ppl(lmtools.prune(model, keep=0.5, method=method), text).perplexity


def test_the_result_does_not_depend_on_jobs():
    model = lmtools.train(zipf_sentences(20000), order=4)
    assert arpa_text(lmtools.prune(model, keep=0.1, jobs=1)) == arpa_text(
        lmtools.prune(model, keep=0.1, jobs=3)
    )


def test_a_class_model_stays_one(texts):
    model = lmtools.train(texts[0], classes=20)
    small = lmtools.prune(model, keep=0.2, tune=texts[1])
    assert type(small) is type(model)
    assert sum(small.counts[1:]) == sum(model.counts[1:]) // 5


def test_a_job_that_cannot_fit_is_refused_with_its_size(monkeypatch, texts):
    model = lmtools.train(texts[0])
    monkeypatch.setattr("lmtools.runtime.memory.SMALL_BYTES", 0)
    monkeypatch.setattr("lmtools.runtime.memory.available_memory", lambda: 1000)
    with pytest.raises(lmtools.LmtoolsError, match=r"needs about \d+M more memory.*--method stolcke"):
        lmtools.prune(model, keep=0.1)


def test_the_command_tunes_on_piped_text(cli, tmp_path, texts):
    lmtools.train(texts[0]).save(tmp_path / "model.arpa")
    result = cli("prune", tmp_path / "model.arpa", "--ngrams", 500, "--tune", "-", stdin="\n".join(texts[1]))
    assert result.status == 0
    assert "with stolcke" in result.err
    assert sum(len(ngram) > 1 for ngram in Backoff.parse(result.out).prob) == 500


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        ("--keep 10", 2, "--keep 0.1"),
        ("--keep 0.1 --ngrams 5", 2, "give one of"),
        ("--keep 0.1 --method best", 2, "auto, refit, stolcke"),
        ("--keep 0.1 --method refit --tune -", 2, "leave out --method"),
        ("--keep 0.1 --tune -", 1, "no words"),
    ],
)
def test_wrong_calls(cli, tmp_path, flags, status, message):
    lmtools.train(["a b"]).save(tmp_path / "model.arpa")
    result = cli("prune", tmp_path / "model.arpa", *flags.split())
    assert (result.status, result.out) == (status, "")
    assert message in result.err


@pytest.mark.parametrize("smoothing", SMOOTHINGS)
@pytest.mark.parametrize(
    ("lines", "repeats", "classes"),
    [(60, 1, 5), (2000, 1, 5), (60, 1, None), (300, 10, None), (1, 5000, None)],
)
def test_the_default_is_never_much_worse_than_stolcke(smoothing, lines, repeats, classes):
    text = zipf_sentences(3000)
    model = lmtools.train(text[:lines] * repeats, smoothing=smoothing, classes=classes)
    points = lmtools.curve(model, text[2000:], keep=[0.9, 0.3, 0.1])
    default, plain = (
        [point.perplexity for point in points if point.name == name] for name in ("auto", "stolcke")
    )
    assert max(np.divide(default, plain)) < 1.01
