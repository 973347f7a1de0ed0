"""Guessed pronunciations, in a made-up language whose rules are known, and in English."""

import random
import re

import pytest

import lmtools
from lmtools.speech.guessing import PronunciationGuesser
from lmtools.speech.lexicon import Lexicon, read_lexicon

SYLLABLES = [onset + vowel for onset in ("t", "s", "sh", "c", "x", "m") for vowel in "aeio"]
WORDS = sorted({"".join(random.Random(seed).choices(SYLLABLES, k=2 + seed % 3)) for seed in range(900)})


def said(word):
    """Two letters make one phone, one makes two, c depends on the next letter, and a final e is silent."""
    for letters, phones in ("sh", "H"), ("x", "KS"), ("c(?=[ei])", "S"), ("c", "K"), ("e$", ""):
        word = re.sub(letters, phones, word)
    return " ".join(word.upper())


@pytest.fixture
def lexicon(tmp_path):
    lines = [f"{word} {said(word)}" for word in WORDS] + ["ma M A", "ma M O", "!SIL SIL"]
    (tmp_path / "lexicon.txt").write_text("\n".join(lines), "utf-8")
    return tmp_path / "lexicon.txt"


def test_the_rules_of_spelling_are_learnt():
    new = WORDS[::10]
    guesser = PronunciationGuesser(Lexicon({word: [said(word)] for word in WORDS if word not in new}))
    assert guesser.guess(new) == {word: said(word) for word in new}


@pytest.mark.parametrize(
    ("listed", "expected"),
    [({"tm": ["T I E M"], "ms": ["E M E S"]}, "E S T I E M"), ({"tm": ["T M"]}, "S T M")],
)
def test_a_word_with_no_vowel_is_spelt_out_if_the_lexicon_does_that(listed, expected):
    names = {"t": ["T I"], "m": ["E M"], "s": ["E S"]}
    guesser = PronunciationGuesser(Lexicon({word: [said(word)] for word in WORDS} | names | listed))
    assert guesser.guess(["stm"]) == {"stm": expected}


def test_most_english_phones_are_right():
    pytest.importorskip("pocketsphinx")
    from rapidfuzz.distance.Levenshtein import distance

    entries = read_lexicon().entries
    words = list(entries)
    guesser = PronunciationGuesser(Lexicon({word: entries[word] for word in words[::10]}))
    pairs = [
        (phones.split(), entries[word][0].split()) for word, phones in guesser.guess(words[5::400]).items()
    ]
    assert len(pairs) > 300
    assert sum(distance(*pair) for pair in pairs) < 0.15 * sum(len(right) for _, right in pairs)


@pytest.mark.parametrize(("name", "alternative"), [("new.dict", "ma(2) M O"), ("new.txt", "ma M O")])
def test_the_lexicon_is_kept_and_the_guesses_come_last(cli, lexicon, tmp_path, name, alternative):
    text = ["MA shoxacicomi Cécoshitata", "Cécoshitata 42 <unk>"]
    lmtools.train(text).save(tmp_path / "m.arpa")
    done = cli("export", "lexicon", tmp_path / "m.arpa", "--lexicon", lexicon, "-o", tmp_path / name)
    assert done.status == 0 and "cannot be guessed (42)" in done.err and "grams" not in done.err
    lines = (tmp_path / name).read_text("utf-8").splitlines()
    assert lines[-2:] == [f"Cécoshitata {said('cecoshitata')}", f"shoxacicomi {said('shoxacicomi')}"]
    assert alternative in lines and "MA M A" in lines
    assert read_lexicon(lexicon).entries.items() <= read_lexicon(tmp_path / name).entries.items()


def test_a_lexicon_of_another_script_is_named(lexicon, tmp_path):
    with pytest.raises(lmtools.LmtoolsError, match="none of the model's words or letters"):
        lmtools.export_lexicon(lmtools.train(["зелёный чай"]), tmp_path / "new.dict", lexicon=lexicon)


def test_the_lexicon_is_never_overwritten(lexicon):
    with pytest.raises(lmtools.UsageError):
        lmtools.export_lexicon(lmtools.train(["ma"]), lexicon, lexicon=lexicon)
