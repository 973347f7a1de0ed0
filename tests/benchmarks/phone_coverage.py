"""The triphones that `select --cover` covers, beside random sentences; and its time, beside reading the text.

Usage: python tests/benchmarks/phone_coverage.py count|time TEXT
"""

import random
import shlex
import sys
from collections import defaultdict

from runner import Contender, compare, print_header

from lmtools.files.reading import read_lines
from lmtools.speech.coverage import select_covering
from lmtools.speech.lexicon import read_lexicon

COUNT = 500


def triphones(sentences, entries):
    found = set()
    for sentence in sentences:
        phones = " ".join(entries[word][0] for word in sentence.split()).split()
        found.update(zip(phones, phones[1:], phones[2:], strict=False))
    return len(found)


def time_choosing(text):
    print_header()
    read = "import sys, lmtools.files.reading as r; sum(1 for _ in r.read_lines(sys.argv[1]))"
    compare(
        f"Choose {COUNT}",
        Contender("lmtools", f"lmtools select --cover triphones --count {COUNT} {shlex.quote(text)}"),
        [Contender("Reading the lines", shlex.join([sys.executable, "-c", read, text]))],
    )


def count_triphones(text):
    entries, chance = read_lexicon().entries, random.Random(0)
    by_length = defaultdict(list)
    for line in read_lines(text):
        if all(word in entries for word in line.split()):
            by_length[len(line.split())].append(line)
    usable = [line for lines in by_length.values() for line in lines]
    print(f"| Most words | Mean words | {COUNT} chosen | {2 * COUNT} random |\n| --- | --- | --- | --- |")
    for longest in None, 20, 10:
        chosen = select_covering(usable, count=COUNT, longest=longest)
        lengths = [len(line.split()) for line in chosen]
        matched = [chance.choice(by_length[length]) for length in 2 * lengths]
        counts = f"{triphones(chosen, entries):,} | {triphones(matched, entries):,}"
        print(f"| {longest or 'any'} | {sum(lengths) / COUNT:.0f} | {counts} |")


if __name__ == "__main__":
    {"count": count_triphones, "time": time_choosing}[sys.argv[1]](sys.argv[2])
