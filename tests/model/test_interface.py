"""Every kind of model, inside every wrapper, keeps the promises of the one interface."""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pytest

import lmtools
from lmtools.cmu.distant_bigram import DistantBigram
from lmtools.estimation.shards.model import ShardRows
from lmtools.table.scorer import TableScorer

TEXT = ["go to new york now", "go to york", "uh go to the new shop", "new york is new", "the shop is uh shut"]
TAGGED = ["go+V to+P york+N", "stop+V at+P leeds+N now+A", "go+V uh+I to+P hull+N", "york+N is+V shut+A"]
SENTENCES = [
    *TEXT,
    *TAGGED,
    "go um to new uh york zzq now",
    "go+V um to+P bath+N zzq now+A run+Q",
    "new uh um uh york uh is",
]


class OnlyScores:
    """Stands for a file whose n-grams can be scored but not listed."""

    def __init__(self, table):
        inner = TableScorer(table)
        self.vocabulary, self.counts, self.record = inner.vocabulary, inner.counts, inner.record
        self.state_width, self.score_ids, self.advance = inner.state_width, inner.score_ids, inner.advance
        self.step, self.table = inner.step, None


KINDS = {
    "word": lambda: lmtools.train(TEXT),
    "unigram": lambda: lmtools.train(TEXT, order=1),
    "closed": lambda: lmtools.train(TEXT, closed=True),
    "pruned": lambda: lmtools.prune(lmtools.train(TEXT, order=4), keep=0.4),
    "score-only": lambda: lmtools.Model(OnlyScores(lmtools.train(TEXT).table)),
    "learnt classes": lambda: lmtools.train(TEXT, classes=3),
    "phrases": lambda: lmtools.train(TEXT, classes={"CITY": ["new york", "york"], "AGE": ["new", "old"]}),
    "tags": lambda: lmtools.train(TAGGED, classes="tags"),
    "open tags": lambda: lmtools.train(TAGGED, classes="tags", vocab_size=6),
    "distant": lambda: DistantBigram(lmtools.train(TEXT, order=2).table, 1),
    "transparent": lambda: lmtools.Transparent(model_of("word"), ["uh", "um"]),
    "transparent tags": lambda: lmtools.Transparent(model_of("tags"), ["uh+I", "um", "bath+N"]),
    "mixture": lambda: lmtools.mix([model_of("word"), model_of("tags")], weights=[2, 1]),
    "partly transparent": lambda: lmtools.mix([model_of("transparent"), model_of("phrases")]),
}
WRAPPERS = {
    "bare": lambda model: model,
    "mixed with itself": lambda model: lmtools.mix([model, model]),
    "unused fillers": lambda model: lmtools.Transparent(model, ["erm"]),
    "both": lambda model: lmtools.mix([lmtools.Transparent(model, ["erm"])] * 2),
}


@cache
def model_of(kind):
    return KINDS[kind]()


def advanced(model, sentence):
    states, rows = model.start_states(), []
    for word in model.word_ids([*sentence.split(), "</s>"]):
        scores, states = model.advance(states, word[None])
        rows.append((scores.log10_prob[0], scores.matched_order[0]))
    return rows


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize("kind", KINDS)
def test_a_wrapper_that_adds_nothing_changes_nothing(kind, wrapper):
    model = model_of(kind)
    wrapped = WRAPPERS[wrapper](model)
    for sentence in SENTENCES:
        expected = [(max(score, -99), order, oov) for score, order, oov in model.full_scores(sentence)]
        found = [(max(score, -99), order, oov) for score, order, oov in wrapped.full_scores(sentence)]
        assert found == [pytest.approx(row, abs=1e-4) for row in expected]
        found = [(max(score, -99), order) for score, order in advanced(wrapped, sentence)]
        assert found == [pytest.approx(row[:2], abs=1e-4) for row in expected]
        state = wrapped.begin()
        for word, row in zip(sentence.split(), expected, strict=False):
            log10_prob, state = wrapped.step(state, word)
            assert max(log10_prob, -99) == pytest.approx(row[0], abs=1e-4)
    for context in ("go uh to new", "go+V um to+P bath+N"):
        assert dict(wrapped.next(context, None)) == pytest.approx(dict(model.next(context, None)), rel=1e-4)


@pytest.mark.parametrize("kind", KINDS)
def test_advancing_by_every_word_gives_the_distribution(kind):
    model = model_of(kind)
    states = model.start_states()
    for word in model.word_ids(["go", "uh", "to", "new"]):
        states = model.advance(states, word[None])[1]
    words, probs = zip(*model.next("go uh to new", None), strict=True)
    scores, _ = model.advance(states.repeat(len(words), axis=0), model.word_ids(words))
    assert 10**scores.log10_prob == pytest.approx(probs, rel=1e-4)
    assert sum(probs) == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("kind", ["word", "pruned", "phrases", "transparent", "mixture"])
def test_histories_that_no_longer_matter_share_a_state(kind):
    model = model_of(kind)
    states = model.start_states(2)
    for words in (["go", "the"], ["to", "shop"], ["zzq", "qqz"]):
        states = model.advance(states, model.word_ids(words))[1]
    assert np.array_equal(states[0], states[1])


def test_a_draw_passes_over_the_fillers_in_its_history():
    model = lmtools.Transparent(lmtools.train(["hot tea", "uh rice"] * 100), ["uh"])
    histories = np.tile(model.word_ids(["hot", "uh"]), (1000, 1))
    words = model.draw(histories, np.random.default_rng(0))
    assert np.mean(words == model.vocabulary.id("tea")) > 0.95


def test_a_mixture_saves_its_present_weights(tmp_path):
    parts = [model_of("word"), lmtools.train(["hot tea", "hot rice"])]
    mixture = lmtools.mix(parts)
    mixture.save(tmp_path / "before.arpa")
    mixture.tune(["hot tea"])
    mixture.save(tmp_path / "after.arpa")
    assert lmtools.load(tmp_path / "after.arpa").score("hot tea") == pytest.approx(
        mixture.score("hot tea"), abs=1e-3
    )
    assert lmtools.load(tmp_path / "before.arpa").score("hot tea") < mixture.score("hot tea") - 0.1


def test_a_sharded_model_is_loaded_once_by_many_threads(monkeypatch):
    model, loads, load = lmtools.train([TEXT, TEXT], weights=[1, 2]), [], ShardRows.table

    def slow_load(rows):
        loads.append(rows)
        time.sleep(0.05)
        return load(rows)

    monkeypatch.setattr(ShardRows, "table", slow_load)
    with ThreadPoolExecutor(4) as pool:
        scores = set(pool.map(model.score, [TEXT[0]] * 4))
    assert (len(loads), len(scores)) == (1, 1)
