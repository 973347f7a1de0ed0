import random
import re

import pytest
from nltk.tokenize import NLTKWordTokenizer

from lmtools.segmenting import english
from lmtools.segmenting.segmenter import Segmenter
from lmtools.segmenting.segmenting import segment

ENGLISH = Segmenter("en")


@pytest.mark.parametrize(
    "sentence",
    [
        "Dr. Lee didn't pay $3.50 (or 1,200 yen) for the dogs' tea, did she?",
        "It's well-known; they'll say so at 10:30 -- or not.",
        "Wait... the U.S. team [all of it] left (early.)",
    ],
)
def test_tokens_agree_with_nltk_on_whole_sentences(sentence):
    assert ENGLISH.tokenize(sentence) == NLTKWordTokenizer().tokenize(sentence)


@pytest.mark.parametrize(
    "sentences",
    [
        ["Mr. Smith met Prof. J. Lee at 5 p.m. on Friday.", "They had tea, e.g. sencha."],
        ['"Stop!" she cried.', 'He said, "No."', "Why?", "Nobody knows"],
        ["it costs 3.50 now.", "it was less."],
        ["It is tokenised .", "It is split all the same ."],
    ],
)
def test_sentences(sentences):
    assert ENGLISH.sentences(" ".join(sentences)) == sentences


def test_the_usual_words_are_split_as_nltk_would_split_them(monkeypatch):
    rng, parts = random.Random(0), [*"\"([$-./,:;?!%)]'_5é", "'s", "n", "t", "tea", "tea", "10", "10"]
    words = {"".join(rng.choices(parts, k=rng.randint(2, 6))) for _ in range(20_000)}
    usual = sorted(filter(english._USUAL_WORD.fullmatch, words))
    quickly = list(map(english._split_word, usual))
    monkeypatch.setattr(english, "_USUAL_WORD", re.compile("(?!)"))
    assert len(usual) > 1000
    assert quickly == list(map(english._split_word, usual))


def test_curly_quotes_are_straightened():
    assert list(segment(["“I don’t,” he said."], lang="en")) == ['" I do n\'t , " he said .']


def test_markers_stay_whole():
    assert list(segment(["<s> Ask Mr. <unk>, then go. </s>"], lang="en")) == [
        "<s> Ask Mr. <unk> , then go . </s>"
    ]


def test_characters_keep_the_word_boundaries():
    assert list(segment(["Hot  tea. Go"], lang="en", unit="char")) == ["H o t ▁ t e a .", "G o"]


@pytest.mark.parametrize("unit", ["a", "a.", ". ", "'s", '."', "a, "])
def test_long_lines_lose_nothing(unit):
    assert "".join(segment([unit * 40_000], lang="en")).replace(" ", "") == unit.strip() * 40_000
