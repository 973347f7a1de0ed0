import math
import random
from collections import Counter
from itertools import pairwise

import pytest

import lmtools
from lmtools.classes import exchange
from lmtools.classes import text as class_text
from lmtools.classes.clustering import cluster
from tests.texts import zipf_sentences


def likelihood(sentences, class_of):
    """Of the class bigram, but for a constant."""
    lines = [["<s>", *(class_of[word] for word in line.split()), "</s>"] for line in sentences]
    pairs = Counter(pair for line in lines for pair in pairwise(line))
    totals = Counter(name for line in lines for name in line[1:-1])
    return sum(n * math.log(n) for n in pairs.values()) - 2 * sum(n * math.log(n) for n in totals.values())


def kinds(size):
    return [[f"{kind}{number}" for number in range(size)] for kind in ("adj", "det", "noun", "verb")]


def grammatical(count, kinds, seed=0):
    rng = random.Random(seed)
    return [
        [rng.choice(kinds[k]) for k in rng.choice([(1, 2, 3), (1, 0, 0, 2, 3, 1, 2)])] for _ in range(count)
    ]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("size", [3, 10, 100])
def test_it_finds_the_classes_that_made_the_text(size, seed):
    found = cluster(grammatical(3000, kinds(size), seed), 4)
    assert sorted(map(sorted, found.values())) == list(map(sorted, kinds(size)))


def test_no_single_move_is_left_that_helps_much(monkeypatch):
    monkeypatch.setattr(exchange, "ENOUGH_NATS", 1e-9)
    text = zipf_sentences(150, words=40)
    classes = cluster(text, 5)
    class_of = {word: name for name, words in classes.items() for word in words}
    reached = likelihood(text, class_of)
    assert (
        max(likelihood(text, class_of | {word: name}) for word in class_of for name in classes) < reached + 1
    )


def test_the_result_does_not_depend_on_how_work_is_shared(monkeypatch):
    text = zipf_sentences(30_000)
    expected = cluster(text, 30, jobs=1)
    monkeypatch.setattr(exchange, "_WORK_PER_THREAD", 1)
    monkeypatch.setattr(class_text, "_PAIRS_AT_ONCE", 100)
    assert cluster(text, 30, jobs=3) == expected
    assert len(expected) == 30
    assert all(expected.values())


def test_a_mixture_with_classes_beats_the_word_model():
    text, test = grammatical(500, kinds(40))[:400], grammatical(500, kinds(40))[400:]
    words = lmtools.train(text)
    mixture = lmtools.mix([words, lmtools.train(text, classes=4, smoothing="witten-bell-interpolated")])
    assert lmtools.ppl(mixture, test).perplexity < 0.9 * lmtools.ppl(words, test).perplexity


def test_the_written_classes_give_the_same_model(cli, tmp_path):
    text = "\n".join([*zipf_sentences(300), '" =1 , # class <c01> member'])
    assert cli("cluster", "--classes", 12, "-o", tmp_path / "c.tsv", stdin=text).status == 0
    listed, learnt = (
        cli("train", "--classes", classes, stdin=text).out for classes in (tmp_path / "c.tsv", 12)
    )
    assert listed.split("\\data\\")[1] == learnt.split("\\data\\")[1]


def test_few_words_give_few_classes():
    assert cluster(["a b a"], 200) == {"<c1>": ["a"], "<c2>": ["b"]}
    assert cluster(["a b a c"], 1, vocab_size=1) == {"<c1>": ["<unk>", "a"]}
    with pytest.raises(lmtools.FormatError, match="no words"):
        cluster([" "])
