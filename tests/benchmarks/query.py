"""Times scoring beside KenLM's `query` and its Python module.

python tests/benchmarks/query.py model.arpa long.txt sentences.txt
"""

import argparse
import shlex
import statistics
import subprocess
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
    print(f"| {work} | {mine:.2f} µs a call | kenlm | {peer:.2f} µs | {peer / mine:.1f}x |")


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


def compare_commands(files, text, folder, runs):
    """`query` uses one core, so it is also run as two processes, each on a half of the text that is cut beforehand."""
    subprocess.run(
        f"split -n l/2 {text} {folder}/half.; head -n 100 {text} > {folder}/short", shell=True, check=True
    )
    for kind, (file, their_file) in files.items():
        details = {"ppl": "summary", "score": "sentence", "score --per word": "word"}
        for command in details if kind == ".lmb" else ["ppl"]:
            query = f"query -v {details[command]} {their_file}"
            halves = f"{query} < {folder}/half.aa & {query} < {folder}/half.ab; wait"
            peers = [
                Contender("query", f"{query} < {text}", ("query",)),
                Contender("two of it", halves, ("query",)),
            ]
            compare(
                f"`{command}`, {kind}", Contender("lmtools", f"lmtools {command} {file} {text}"), peers, runs
            )
        peer = Contender("query", f"query -v summary {their_file} < {folder}/short", ("query",))
        ours = Contender("lmtools", f"lmtools ppl {file} {folder}/short")
        compare(f"`ppl` of 100 sentences, {kind}", ours, [peer], runs)


def compare_module(model, theirs, lines, runs):
    def score_each(scorer):
        return lambda: list(map(scorer.score, lines))

    def full_scores(scorer):
        return lambda: [len(list(scorer.full_scores(line))) for line in lines]

    def base_scores(scorer, module):
        before, after = module.State(), module.State()
        return lambda: [scorer.BaseScore(before, word, after) for word in words]

    words = " ".join(lines).split()[:100_000]
    compare_calls("`score_batch`", lambda: model.score_batch(lines), score_each(theirs), len(lines), runs)
    compare_calls("`score`", score_each(model), score_each(theirs), len(lines), runs)
    compare_calls("`full_scores`", full_scores(model), full_scores(theirs), len(lines), runs)
    compare_advance(model, theirs, lines, runs)
    compare_calls("`BaseScore`", base_scores(model, lmtools), base_scores(theirs, kenlm), len(words), runs)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("text", type=shlex.quote, help="for the commands")
    parser.add_argument("sentences", type=Path, help="for the Python calls")
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    print_header()
    with tempfile.TemporaryDirectory() as folder:
        lmb, probing, trie = (f"{folder}/model.{suffix}" for suffix in ("lmb", "bin", "trie"))
        for output in ([lmb], [probing], [trie, "--bits", "8"]):
            subprocess.run(["lmtools", "convert", args.model, "-o", *output], check=True)
        # Each kind has our file, and the one that KenLM gets.
        files = {".lmb": (lmb, probing), "probing": (probing, probing), "trie": (trie, trie)}
        compare_commands(files, args.text, folder, args.runs)
        lines = args.sentences.read_text(encoding="utf-8").splitlines()
        for kind, (file, their_file) in files.items():
            print(f"| Calls on {kind} | | | | |")
            compare_module(lmtools.load(file), kenlm.Model(their_file), lines, 2 * args.runs + 1)


if __name__ == "__main__":
    main()
