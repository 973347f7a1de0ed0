"""Segmenting, beside the loops that people write: python segment.py [--ja RAW.txt] [--en RAW.txt]"""

import argparse
import shlex
import sys

from runner import Contender, compare, print_header

WAKATI = """
import fugashi
tagger = fugashi.Tagger("-Owakati")
for line in text:
    out.write(tagger.parse(line.rstrip("\\n")) + "\\n")
"""
NODES = """
import fugashi
tagger = fugashi.Tagger()
for line in text:
    out.write(" ".join(f"{word.surface}+{word.feature.pos1}" for word in tagger(line.rstrip("\\n"))) + "\\n")
"""
NLTK = """
from nltk.tokenize import NLTKWordTokenizer, PunktSentenceTokenizer
sentences, words = PunktSentenceTokenizer(), NLTKWordTokenizer()
for line in text:
    for sentence in sentences.tokenize(line):
        out.write(" ".join(words.tokenize(sentence)) + "\\n")
"""
WORK = [
    ("Japanese words", "ja", "surface", "fugashi `-Owakati` loop", WAKATI),
    ("Japanese `word+POS`", "ja", "pos", "fugashi node loop", NODES),
    ("English words", "en", "surface", "nltk loop", NLTK),
]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ja")
    parser.add_argument("--en")
    parser.add_argument("--format", choices=["surface", "pos"], help="time only this one")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    print_header()
    for work, lang, format, peer, loop in WORK:
        if (path := getattr(arguments, lang)) and arguments.format in (None, format):
            ours = shlex.join(["lmtools", "segment", "--lang", lang, "--format", format, path])
            files = f"text, out = open({path!r}, encoding='utf-8'), open(1, 'w', encoding='utf-8')"
            theirs = shlex.join([sys.executable, "-c", files + loop])
            compare(work, Contender("lmtools", ours), [Contender(peer, theirs)], arguments.runs)


if __name__ == "__main__":
    main()
