"""Segmenting, beside one-process loops over the same libraries. Those that have batch calls use all cores."""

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
    out.write(" ".join(f"{{word.surface}}+{{word.feature.pos1}}" for word in tagger(line.rstrip("\\n"))) + "\\n")
"""
NLTK = """
from nltk.tokenize import NLTKWordTokenizer, PunktSentenceTokenizer
sentences, words = PunktSentenceTokenizer(), NLTKWordTokenizer()
for line in text:
    for sentence in sentences.tokenize(line):
        out.write(" ".join(words.tokenize(sentence)) + "\\n")
"""
ICU = """
from icu4py.breakers import SentenceBreaker, WordBreaker
for line in text:
    for sentence in SentenceBreaker(line, "{lang}"):
        out.write(" ".join(word for word in WordBreaker(sentence, "{lang}") if not word.isspace()) + "\\n")
"""
SPOKEN = """
import re
from nltk.tokenize import PunktSentenceTokenizer
from icu4py.messageformat import MessageFormat
spell = MessageFormat("{{n,spellout}}", "en").format
sentences = PunktSentenceTokenizer()
for line in text:
    for sentence in sentences.tokenize(line):
        sentence = re.sub(r"\\d{{1,15}}", lambda number: spell({{"n": int(number[0])}}), sentence)
        out.write(" ".join(re.findall(r"[\\w']+", sentence)).upper() + "\\n")
"""
SENTENCEPIECE = """
from sentencepiece import SentencePieceProcessor
model = SentencePieceProcessor(model_file={sentencepiece!r})
while lines := text.readlines(1 << 20):
    for pieces in model.encode([line.strip() for line in lines], out_type=str, num_threads=-1):
        out.write(" ".join(pieces) + "\\n")
"""
TOKENIZERS = """
from tokenizers import Tokenizer
model = Tokenizer.from_file({tokenizer_json!r}).compile()
piece = {{number: piece for piece, number in model.get_vocab().items()}}.get
while lines := text.readlines(1 << 20):
    for encoding in model.encode_batch([line.strip() for line in lines], add_special_tokens=False):
        out.write(" ".join(map(piece, encoding.ids)) + "\\n")
"""
CHARACTERS = """
for line in text:
    out.write(" ".join("▁".join(line.split())) + "\\n")
"""
LOWER = """
for line in text:
    out.write(" ".join(line.lower().split()) + "\\n")
"""
HAQUMEI = """
from haqumei import Haqumei
reader = Haqumei()
for line in text:
    out.write(" ".join(f"{{w.string}}+{{w.pron}}+{{w.pos}}" for w in reader.run_frontend(line.strip())) + "\\n")
"""
WORK = {
    "ja": ("--lang ja", "fugashi `-Owakati`", WAKATI),
    "pos": ("--lang ja --format pos", "fugashi's nodes", NODES),
    "julius": ("--lang ja --format julius", "haqumei", HAQUMEI),
    "en": ("--lang en", "nltk", NLTK),
    "icu": ("--lang {lang}", "icu4py", ICU),
    "spoken": ("--lang en --spoken --case upper", "nltk's Punkt, icu4py and re", SPOKEN),
    "sentencepiece": ("--tokenizer {sentencepiece}", "sentencepiece", SENTENCEPIECE),
    "tokenizers": ("--tokenizer {tokenizer_json}", "tokenizers", TOKENIZERS),
    "char": ("--lang none --unit char", "`str.join`", CHARACTERS),
    "case": ("--lang none --case lower", "`str.lower`", LOWER),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text")
    parser.add_argument("work", nargs="+", choices=WORK)
    parser.add_argument("--lang", default="ru", help="for icu")
    parser.add_argument("--sentencepiece", help="a .model file")
    parser.add_argument("--tokenizer-json")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    print_header()
    files = f"text, out = open({arguments.text!r}, encoding='utf-8'), open(1, 'w', encoding='utf-8')"
    for name in arguments.work:
        flags, peer, loop = WORK[name]
        ours = shlex.join(["lmtools", "segment", *flags.format(**vars(arguments)).split(), arguments.text])
        theirs = shlex.join([sys.executable, "-c", files + loop.format(**vars(arguments))])
        compare(name, Contender("lmtools", ours), [Contender(peer, theirs)], arguments.runs)


if __name__ == "__main__":
    main()
