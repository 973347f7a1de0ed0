"""How well pronunciations are guessed for every twentieth word of pocketsphinx's CMUdict, after learning the others.

Usage: python tests/benchmarks/pronunciations.py
Phonetisaurus is run too, if its command is on PATH.
"""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from rapidfuzz.distance.Levenshtein import distance

from lmtools.speech.guessing import PronunciationGuesser
from lmtools.speech.lexicon import Lexicon, read_lexicon


def by_lmtools(known, words):
    return PronunciationGuesser(known).guess(words)


def by_phonetisaurus(known, words):
    with tempfile.TemporaryDirectory() as folder:
        lexicon, model = Path(folder, "lexicon.txt"), Path(folder, "model.fst")
        lexicon.write_text("\n".join(known.kaldi_lines()), "utf-8")
        subprocess.run(["phonetisaurus", "train", "--model", model, lexicon], check=True, capture_output=True)
        printed = subprocess.check_output(["phonetisaurus", "predict", "--model", model, *words], text=True)
    return dict(line.partition(" ")[::2] for line in printed.splitlines())


def error_rates(guesses, truth):
    """A guess is compared with the nearest of the word's pronunciations. A missing one is all wrong."""
    nearest = [
        min((distance(guesses.get(word, "").split(), right.split()), len(right.split())) for right in own)
        for word, own in truth.items()
    ]
    errors, lengths = zip(*nearest, strict=True)
    return sum(map(bool, errors)) / len(errors), sum(errors) / sum(lengths)


def cpu_seconds():
    return sum(os.times()[:4])


def main():
    entries = read_lexicon().entries
    truth = {word: entries[word] for word in list(entries)[10::20]}
    known = Lexicon({word: own for word, own in entries.items() if word not in truth})
    print(f"{len(known.entries):,} words are learnt from, and {len(truth):,} are guessed")
    print("| Guesser | Wrong words | Wrong phones | Processor time |\n| --- | --- | --- | --- |")
    guessers = {"lmtools": by_lmtools}
    if shutil.which("phonetisaurus"):
        guessers["Phonetisaurus"] = by_phonetisaurus
    for name, guess in guessers.items():
        start = cpu_seconds()
        words, phones = error_rates(guess(known, list(truth)), truth)
        print(f"| {name} | {words:.1%} | {phones:.2%} | {cpu_seconds() - start:.0f} s |", flush=True)


if __name__ == "__main__":
    main()
