"""Times `wer` beside jiwer, as commands and as calls: python error_rates.py TEXT [word|char] [SIZE ...]

The references are SIZE lines of TEXT. A tenth of their units are replaced, dropped or doubled.
"""

import gc
import random
import statistics
import sys
import tempfile
import timeit
from itertools import cycle, islice
from pathlib import Path

import jiwer
from runner import Contender, compare, print_header

import lmtools
from lmtools.files.reading import read_lines
from lmtools.files.writing import write_lines
from lmtools.speech.transcripts import transcript_lines


def spoil(line, unit, chance):
    units = line.split() if unit == "word" else list(line)
    kept = [
        chance.choice([[chance.choice(units)], [], [one, one]]) if chance.random() < 0.1 else [one]
        for one in units
    ]
    return (" " * (unit == "word")).join(one for part in kept for one in part) or line


def time_size(lines, unit, folder):
    chance = random.Random(0)
    said = {f"u{number}": line for number, line in enumerate(lines)}
    heard = {name: spoil(line, unit, chance) for name, line in said.items()}
    for name, texts in ("said", said), ("heard", heard):
        write_lines(folder / name, transcript_lines(texts))
        write_lines(folder / f"{name}.bare", texts.values())
    work = f"{len(lines):,} utterances by {unit}"
    peer = f"jiwer -r {folder}/said.bare -h {folder}/heard.bare" + " --cer" * (unit == "char")
    ours = f"lmtools wer {folder}/said {folder}/heard --unit {unit}"
    compare(f"{work}, command", Contender("lmtools", ours), [Contender("jiwer", peer, ("jiwer",))])
    peer_call = jiwer.wer if unit == "word" else jiwer.cer
    calls = lambda: lmtools.wer(said, heard, unit=unit), lambda: peer_call(lines, list(heard.values()))
    ours_s, peer_s = (statistics.median(timeit.repeat(call, gc.enable, number=1, repeat=3)) for call in calls)
    print(f"| {work}, call | {ours_s:.3f} s | jiwer | {peer_s:.3f} s | {peer_s / ours_s:.1f}x |")


def main(text, unit="word", *sizes):
    print_header()
    for size in map(int, sizes or [3000, 100_000]):
        # jiwer's command drops lines of one character.
        lines = list(islice(cycle(line for line in read_lines(text) if len(line) > 12), size))
        with tempfile.TemporaryDirectory() as folder:
            time_size(lines, unit, Path(folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
