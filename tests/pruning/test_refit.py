"""The parts of refit, against a Markov chain over whole histories."""

import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lmtools
from lmtools.pruning.frequency_blend import FrequencyBlend
from lmtools.pruning.recounting import as_kneser_ney
from lmtools.table import frequencies
from lmtools.table.normalised_table import NormalisedTable
from tests.reference import BOS, EOS, SMOOTHINGS, Backoff, corpora
from tests.texts import zipf_sentences


def histories(model):
    """The share of endless text from a trigram that follows each history of up to two words."""
    words = [word for word in model.words if word != EOS]
    states = [(BOS,), *((first, second) for first in [BOS, *words] for second in words)]
    moves = -np.eye(len(states))
    for source, state in enumerate(states):
        for word in model.words:
            moves[states.index((BOS,) if word == EOS else (state[-1], word)), source] += model.p(word, state)
    moves[0] = 1
    return dict(zip(states, np.linalg.solve(moves, np.eye(len(states))[0]), strict=True))


def expected(model, shares):
    """How often each n-gram ends at the next word, if `model` predicts it after histories of these shares."""
    joint = Counter()
    for state, share in shares.items():
        for word in model.words:
            joint.update({(*state[i:], word): share * model.p(word, state) for i in range(len(state) + 1)})
    return joint


def assert_stationary(model, tolerance, *settled):
    full = Backoff.of(model)
    joint = expected(full, histories(full))
    found = frequencies.stationary(NormalisedTable.of(model.table), *settled).prob[1:]
    assert found == pytest.approx([joint[ngram] for ngram in full.prob], abs=tolerance)


@given(corpora("abcd"), st.sampled_from(SMOOTHINGS))
@settings(max_examples=40)
def test_frequencies_are_those_of_the_chain(corpus, smoothing):
    assert_stationary(lmtools.train(corpus, smoothing=smoothing), 2e-3, 1e-6)


def test_sentences_of_one_length_settle():
    assert_stationary(lmtools.train(["a b c d", "a b a d", "c b c d"] * 3000), 0.02)


@given(corpora("abcd"), st.sampled_from(SMOOTHINGS), st.sampled_from([0.01, 0.03]))
@settings(max_examples=40)
def test_refit_is_nearer_to_the_full_model_than_stolcke(corpus, smoothing, threshold):
    model = lmtools.train(corpus, smoothing=smoothing)
    full = Backoff.of(model)
    shares = histories(full)

    def cross_entropy(method):
        small = Backoff.of(lmtools.prune(model, threshold=threshold, method=method))
        return -sum(
            share * full.p(word, state) * math.log(small.p(word, state))
            for state, share in shares.items()
            for word in full.words
        )

    assert cross_entropy("refit") <= cross_entropy("stolcke") + 1e-3


def test_a_refitted_model_predicts_each_kept_ngram_as_often_as_the_full_one():
    model = lmtools.train(zipf_sentences(400, words=15), smoothing="kneser-ney")
    full, small = Backoff.of(model), Backoff.of(lmtools.prune(model, keep=0.1, method="refit"))
    shares = histories(full)
    wanted, found = expected(full, shares), expected(small, shares)
    assert [found[ngram] for ngram in small.prob] == pytest.approx(
        [wanted[ngram] for ngram in small.prob], rel=0.02
    )


@pytest.mark.parametrize("smoothing", ["witten-bell", "witten-bell-interpolated", "absolute"])
def test_recounting_gives_the_kneser_ney_model_of_the_text(smoothing):
    text = zipf_sentences(3000)
    table = as_kneser_ney(NormalisedTable.of(lmtools.train(text, smoothing=smoothing).table))
    direct = NormalisedTable.of(lmtools.train(text, smoothing="kneser-ney").table)
    trigrams = direct.trie.span(3)
    assert np.median(np.abs(table.prob[trigrams] / direct.prob[trigrams] - 1)) < 0.02


def test_the_blend_comes_from_the_numbers_alone():
    def blend(**options):
        table = NormalisedTable.of(lmtools.train(zipf_sentences(5000), **options).table)
        return FrequencyBlend.for_model(table)

    assert blend(smoothing="kneser-ney") == FrequencyBlend()
    assert blend().recounted > 0.9
    assert blend(cutoffs=[0, 1]).chained > 0.5
