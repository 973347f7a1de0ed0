"""Times `train` beside lmplz, from text to an ARPA file.

python tests/benchmarks/train.py corpus.txt --orders 3 5 --lmplz-memory 200M 1G 2G

lmplz's time depends on its -S, and more is not better. There is a row for each setting; the fastest one counts.
"""

import argparse
import shlex
import subprocess
import tempfile
from pathlib import Path

from runner import Contender, compare, print_header


def ngram_count(arpa):
    with open(arpa, encoding="utf-8") as lines:
        header = iter(lines.readline, "\\1-grams:\n")
        return sum(int(line.split("=")[1]) for line in header if line.startswith("ngram "))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="tokenised, uncompressed text")
    parser.add_argument("--orders", type=int, nargs="+", default=[3, 5])
    parser.add_argument("--smoothings", nargs="+", default=["kneser-ney"])
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--lmplz-memory", nargs="+", default=["200M", "1G", "2G"], help="settings of -S")
    parser.add_argument("--lmplz-runs", type=int, default=3)
    parser.add_argument("--alone", action="store_true", help="leave out lmplz")
    args = parser.parse_args()
    print_header()
    with tempfile.TemporaryDirectory() as folder:
        corpus, output = shlex.quote(str(args.corpus)), Path(folder, "ours.arpa")
        peer_output = Path(folder, "peer.arpa")
        for smoothing in args.smoothings:
            for order in args.orders:
                train = f"lmtools train --lang none --order {order} --smoothing {smoothing}"
                # Warms both caches.
                subprocess.run(f"{train} {corpus} -q -o {output}", shell=True, check=True)
                work = (
                    f"{args.corpus.stem}, {smoothing} {order}-gram, {ngram_count(output) / 1e6:.1f}M n-grams"
                )
                lmplz = f"lmplz -o {order} -T {folder} --skip_symbols --discount_fallback"
                peers = [
                    Contender(
                        f"lmplz -S {size}",
                        f"{lmplz} -S {size} < {corpus} > {peer_output}",
                        ("lmplz",),
                        args.lmplz_runs,
                    )
                    for size in args.lmplz_memory
                ]
                compare(
                    work,
                    Contender("lmtools", f"{train} < {corpus} > {output}"),
                    peers if smoothing == "kneser-ney" and not args.alone else [],
                    args.runs,
                    lambda: [file.unlink(missing_ok=True) for file in (output, peer_output)],
                )


if __name__ == "__main__":
    main()
