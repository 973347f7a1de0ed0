"""Times reading and writing KenLM's files beside its own programs, and measures the error of quantising.

python tests/benchmarks/kenlm_files.py convert model.arpa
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


WRITE_METHODS = "mmap", "after"
"""`build_binary -w`. Which is faster depends on the machine."""


def build_binary(flags, arpa, output):
    return [
        Contender(
            f"build_binary -w {method}",
            f"rm -f {output}; build_binary -w {method} {flags} {arpa} {output}",
            ("build_binary",),
        )
        for method in WRITE_METHODS
    ]


def convert(args, folder):
    print_header()
    model = shlex.quote(args.input)
    compare("ARPA to .lmb", Contender("lmtools", f"lmtools convert {model} -o {folder}/m.lmb"), [], args.runs)
    for kind, (output, flags) in KINDS.items():
        ours = Contender("lmtools", f"lmtools convert {model} -o {folder}/{output}")
        compare(f"ARPA to {kind}", ours, build_binary(flags, model, f"{folder}/theirs"), args.runs)
        back = Contender("lmtools", f"lmtools convert {folder}/theirs -o {folder}/m.arpa")
        compare(f"KenLM's file of {kind} to ARPA", back, [], args.runs)
    for file in sorted(Path(folder).iterdir()):
        print(f"{file.name}: {file.stat().st_size / 1e6:.0f} MB")


def train(args, folder):
    """KenLM's time is that of one run of `lmplz`, and then one of `build_binary`."""
    text, arpa = shlex.quote(args.input), f"{folder}/m.arpa"
    lmplz_s = measure(f"lmplz -o {args.order} -S {args.lmplz_memory} -T {folder} < {text} > {arpa}")[0]
    print_header()
    for kind, (output, flags) in KINDS.items():
        build_s, peak = measure(f"build_binary {flags} {arpa} {folder}/theirs")
        print(f"| KenLM, {kind} | | | {lmplz_s:.1f} s + {build_s:.1f} s, {peak / 1e6:,.0f} MB | |")
        for memory in ["", f" --memory {args.memory}"]:
            ours = f"lmtools train {text} --order {args.order} --smoothing kneser-ney{memory} -o {folder}/{output}"
            compare(f"Text to {kind}{memory}", Contender("lmtools", ours), [], args.runs)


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
    parser.add_argument("--memory", default="512M")
    parser.add_argument("--lmplz-memory", default="1G")
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        jobs[args.job](args, folder)


if __name__ == "__main__":
    main()
