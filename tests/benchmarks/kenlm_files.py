"""Times reading and writing KenLM's files beside its own programs, and measures the error of quantising.

python tests/benchmarks/kenlm_files.py convert model.arpa long.txt
python tests/benchmarks/kenlm_files.py train corpus.txt --order 5 --memory 512M
python tests/benchmarks/kenlm_files.py quantise model.arpa test.txt
"""

import argparse
import shlex
import tempfile
from pathlib import Path

import numpy as np
from runner import Contender, compare, measure, print_header

import lmtools

KINDS = {"probing": ("m.bin", "probing"), "an 8-bit trie": ("m.trie --bits 8", "-q 8 -a 255 trie")}
"""Our output and `build_binary`'s flags for the same structure."""


def convert(args, folder):
    print_header()
    model, text, theirs = shlex.quote(args.input), shlex.quote(args.text), f"{folder}/theirs"
    for kind, (output, flags) in reversed(KINDS.items()):
        ours = Contender("lmtools", f"lmtools convert {model} -o {folder}/{output}")
        peer = Contender("build_binary", f"build_binary {flags} {model} {theirs}", ("build_binary",))
        compare(f"ARPA to {kind}", ours, [peer], args.runs)
    peer = Contender("query", f"query -v summary {theirs} < {text}", ("query",))
    compare("`ppl` on probing", Contender("lmtools", f"lmtools ppl {theirs} {text}"), [peer], args.runs)
    for kind, file in {"Probing": theirs, "A trie": f"{folder}/m.trie"}.items():
        compare(
            f"{kind} to ARPA",
            Contender("lmtools", f"lmtools convert {file} -o {folder}/m.arpa"),
            [],
            args.runs,
        )


def train(args, folder):
    print_header()
    text, arpa = shlex.quote(args.input), f"{folder}/m.arpa"
    for memory in ["", f" --memory {args.memory}"][: 1 + bool(args.memory)]:
        for kind, (output, flags) in KINDS.items():
            ours = f"lmtools train {text} --order {args.order} --smoothing kneser-ney{memory} -o {folder}/{output}"
            theirs = f"lmplz -o {args.order} -S 2G < {text} > {arpa} && build_binary {flags} {arpa} {folder}/theirs"
            peers = [] if args.no_peers or memory else [Contender("KenLM", theirs, ("lmplz", "build_binary"))]
            compare(f"Text to {kind}{memory}", Contender("lmtools", ours), peers, args.runs)


def quantise(args, folder):
    lines = Path(args.text).read_text(encoding="utf-8").splitlines()

    def token_scores(file):
        model = lmtools.load(file)
        return np.array([score for line in lines for score, _, _ in model.full_scores(line)])

    exact, trie = token_scores(args.input), f"{folder}/m.trie"
    print("| Bits | lmtools | KenLM |\n| --- | --- | --- |")
    for bits in (8, 6, 4):
        errors = []
        for command in (
            f"lmtools convert {shlex.quote(args.input)} --bits {bits} -o {trie}",
            f"build_binary -q {bits} trie {shlex.quote(args.input)} {trie}",
        ):
            measure(command)
            errors.append(np.sqrt(np.mean((token_scores(trie) - exact) ** 2)))
        print(f"| {bits} | {errors[0]:.4f} | {errors[1]:.4f} |")


def main():
    jobs = {"convert": convert, "train": train, "quantise": quantise}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("input")
    parser.add_argument("text", nargs="?")
    parser.add_argument("--order", type=int, default=5)
    parser.add_argument("--memory")
    parser.add_argument("--no-peers", action="store_true", help="for train, where they take minutes")
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        jobs[args.job](args, folder)


if __name__ == "__main__":
    main()
