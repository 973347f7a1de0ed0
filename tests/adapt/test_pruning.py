import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

import lmtools
from tests.reference import SMOOTHINGS, Backoff, assert_same, assert_sound, corpora, pruning_cost
from tests.texts import zipf_sentences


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


@given(corpora(), st.integers(2, 5), st.sampled_from([0, 0.1, 0.29, 0.5]), st.integers(2, 3))
def test_the_budget_is_met_exactly(corpus, order, keep, min_order):
    model = lmtools.train(corpus, order=order)
    pruned = lmtools.prune(model, keep=keep, min_order=min_order)
    assert_sound(pruned)
    assert pruned.counts[: min_order - 1] == model.counts[: min_order - 1]
    assert (
        sum(pruned.counts[min_order - 1 :]) == round(keep * 100) * sum(model.counts[min_order - 1 :]) // 100
    )


def test_a_count_of_ngrams():
    model = lmtools.train(zipf_sentences(300))
    assert sum(lmtools.prune(model, ngrams=123).counts[1:]) == 123
    assert lmtools.prune(model, ngrams=10**9).counts == model.counts


@given(corpora(), st.sampled_from(SMOOTHINGS))
def test_keeping_everything_changes_nothing(corpus, smoothing):
    model = lmtools.train(corpus, order=4, smoothing=smoothing)
    assert_same(Backoff.of(lmtools.prune(model, keep=1)), Backoff.of(model))
