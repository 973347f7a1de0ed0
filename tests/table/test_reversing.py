import random

import pytest

import lmtools
from lmtools.errors import LmtoolsError
from lmtools.model.ngram_model import Model
from lmtools.table.reversing import opposite_bigram, reversed_table


def sentences(seed, count):
    """Text in which each word depends on the two before it."""
    chance = random.Random(seed)
    for _ in range(count):
        words = [0, 0]
        while len(words) < 3 or chance.random() > 0.15:
            words.append((3 * words[-1] + words[-2] + int(chance.expovariate(0.5))) % 30)
        yield " ".join(f"w{word}" for word in words[2:])


TEXT, HELD_OUT = list(sentences(0, 2000)), list(sentences(1, 100))


@pytest.mark.parametrize("smoothing", ["kneser-ney", "witten-bell", "good-turing"])
@pytest.mark.parametrize("order", [1, 2, 3, 4, 6])
def test_the_reverse_gives_each_sentence_the_same_probability(order, smoothing):
    model = lmtools.train(TEXT, order=order, smoothing=smoothing, cutoffs=[0, 1][: order - 1] or None)
    backward = Model(reversed_table(model.table))
    again = Model(reversed_table(backward.table))
    assert backward.is_backward and not again.is_backward
    assert backward.counts == model.counts
    for sentence in HELD_OUT:
        assert backward.score(sentence) == pytest.approx(model.score(sentence), abs=0.01)
        assert again.score(sentence) == pytest.approx(model.score(sentence), abs=0.01)
    for context in "", "w3", "w9 w3 w1":
        assert backward.next_distribution(context).sum() == pytest.approx(1, abs=1e-4)


def test_the_reverse_is_as_good_as_a_model_trained_that_way():
    forward, trained = (lmtools.train(TEXT, smoothing="kneser-ney", reverse=way) for way in (False, True))
    derived = lmtools.ppl(Model(reversed_table(forward.table)), HELD_OUT).perplexity
    assert derived == pytest.approx(lmtools.ppl(trained, HELD_OUT).perplexity, rel=0.02)


def test_the_opposite_bigram_is_as_good_as_a_trained_one():
    backward = lmtools.train(TEXT, smoothing="kneser-ney", reverse=True)
    derived, trained = Model(opposite_bigram(backward.table)), lmtools.train(TEXT, order=2)
    assert derived.counts == trained.counts
    assert lmtools.ppl(derived, HELD_OUT).perplexity < 1.02 * lmtools.ppl(trained, HELD_OUT).perplexity


def test_a_model_whose_sentences_never_end_is_refused(tmp_path):
    lines = [
        "\\data\\",
        "ngram 1=2",
        "ngram 2=1",
        "\\1-grams:",
        "-99 <s> 0",
        "0 a 0",
        "\\2-grams:",
        "0 <s> a",
    ]
    (tmp_path / "m.arpa").write_text("\n".join([*lines, "\\end\\", ""]), "utf-8")
    with pytest.raises(LmtoolsError, match="only one of"):
        reversed_table(lmtools.load(tmp_path / "m.arpa").table)
