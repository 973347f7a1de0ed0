"""Times conversion and scoring beside KenLM's programs and module.

python tests/benchmarks/query.py model.arpa long.txt sentences.txt --lmplz-model same-model-by-lmplz.arpa
"""

import argparse
import shlex
import statistics
import tempfile
import time
from pathlib import Path

import kenlm
from runner import Contender, compare, print_header

import lmtools


def compare_calls(work, ours, theirs, count, runs):
    ours()
    seconds = {ours: [], theirs: []}
    for _ in range(runs):
        for call, times in seconds.items():
            start = time.perf_counter()
            call()
            times.append(time.perf_counter() - start)
    mine, peer = (statistics.median(times) / count * 1e6 for times in seconds.values())
    print(f"| {work} | {mine:.1f} µs a call | kenlm | {peer:.1f} µs | {peer / mine:.1f}x |")


def compare_advance(model, theirs, lines, runs):
    """Take 100 sentences at a time through their first twelve words. Only kenlm looks the words up as it goes."""
    sentences = [words[:12] for words in map(str.split, lines) if len(words) >= 12]
    steps = [
        words
        for start in range(0, len(sentences) - 99, 100)
        for words in zip(*sentences[start : start + 100], strict=True)
    ]
    ids = list(map(model.word_ids, steps))

    def advance():
        states = model.start_states(100)
        for words in ids:
            states = model.advance(states, words)[1]

    def base_score():
        states, after = ([kenlm.State() for _ in range(100)] for _ in range(2))
        for words in steps:
            list(map(theirs.BaseScore, states, words, after))
            states, after = after, states

    compare_calls("`advance` on 100 states", advance, base_score, len(steps), runs)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=shlex.quote)
    parser.add_argument("text", type=shlex.quote, help="for the commands")
    parser.add_argument("sentences", type=Path, help="for the Python calls")
    parser.add_argument("--lmplz-model", type=shlex.quote, help="the model in lmplz's row order")
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    print_header()
    with tempfile.TemporaryDirectory() as folder:
        binary, probing = Path(folder, "model.lmb"), Path(folder, "model.bin")
        for work, model in [
            ("ARPA to binary, lmplz's row order", args.lmplz_model),
            ("ARPA to binary", args.model),
        ]:
            if model:
                ours = Contender("lmtools", f"rm -f {binary}; lmtools convert {model} -o {binary}")
                peer = Contender(
                    "build_binary", f"rm -f {probing}; build_binary {model} {probing}", ("build_binary",)
                )
                compare(work, ours, [peer], args.runs)
        size, peer_size = binary.stat().st_size / 1e6, probing.stat().st_size / 1e6
        print(f"| Binary size | {size:.0f} MB | probing | {peer_size:.0f} MB | |")
        for command, detail in [("ppl", "summary"), ("score", "sentence"), ("score --per word", "word")]:
            ours = Contender("lmtools", f"lmtools {command} {binary} {args.text}")
            peer = Contender(f"query -v {detail}", f"query -v {detail} {probing} < {args.text}", ("query",))
            compare(f"`{command}`", ours, [peer], args.runs)
        model, theirs = lmtools.load(binary), kenlm.Model(str(probing))
        lines = args.sentences.read_text(encoding="utf-8").splitlines()
        for work, ours_call, their_call in [
            ("`score_batch`", lambda: model.score_batch(lines), lambda: list(map(theirs.score, lines))),
            (
                "`score`, a call each",
                lambda: list(map(model.score, lines)),
                lambda: list(map(theirs.score, lines)),
            ),
            (
                "`full_scores`",
                lambda: [len(list(model.full_scores(line))) for line in lines],
                lambda: [len(list(theirs.full_scores(line))) for line in lines],
            ),
        ]:
            compare_calls(work, ours_call, their_call, len(lines), 2 * args.runs + 1)
        compare_advance(model, theirs, lines, 2 * args.runs + 1)


if __name__ == "__main__":
    main()
