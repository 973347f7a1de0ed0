"""Merging beside OpenGrm.

python tests/benchmarks/merge.py speed LARGE.arpa SMALL.arpa
python tests/benchmarks/merge.py quality A B --smoothing kneser-ney --order 3

A and B name tokenised corpora: A.train.txt, A.dev.txt and A.test.txt.
"""

import argparse
import shutil
import subprocess
import tempfile
from bisect import bisect_right
from itertools import accumulate
from pathlib import Path
from shlex import quote

from runner import Contender, compare, print_header

import lmtools

OPENGRM = ("ngramread", "ngrammerge", "ngramprint")


def opengrm_merge(first, second, output, method="model_merge", weights=(0.5, 0.5)):
    first, second, output = (quote(str(path)) for path in (first, second, output))
    return (
        f"ngramread --ARPA {first} {output}.a && ngramread --ARPA {second} {output}.b && "
        f"ngrammerge --method={method} --alpha={weights[0]} --beta={weights[1]} --normalize {output}.a {output}.b"
        f" | ngramprint --ARPA > {output} && rm {output}.a {output}.b"
    )


def speed(args, folder):
    ours = f"lmtools merge {quote(args.first)} {quote(args.second)} -o {folder}/ours.arpa"
    peer = Contender("OpenGrm", opengrm_merge(args.first, args.second, folder / "peer.arpa"), OPENGRM)
    print_header()
    compare("Merge, ARPA to ARPA", Contender("lmtools", ours), [peer], args.runs)


def sentences(corpus, part):
    return [line for line in Path(f"{corpus}.{part}.txt").read_text("utf-8").split("\n") if line.split()]


def mixed(first, second):
    """As many words of one text as of the other."""
    texts = [(text, list(accumulate(len(line.split()) for line in text))) for text in (first, second)]
    words = min(totals[-1] for _, totals in texts)
    return [line for text, totals in texts for line in text[: bisect_right(totals, words)]]


def quality(args, folder):
    corpora = args.first, args.second
    train, dev, test = ([sentences(corpus, part) for corpus in corpora] for part in ("train", "dev", "test"))
    settings = {"order": args.order, "smoothing": args.smoothing}
    models, files = (
        [lmtools.train(text, **settings) for text in train],
        [folder / "a.arpa", folder / "b.arpa"],
    )
    mixed_dev = mixed(*dev)
    weights = lmtools.mix(models, tune=mixed_dev).weights

    def show(name, model, text):
        print(f"| {name} | {lmtools.ppl(model, text).perplexity:.1f} |", flush=True)

    for model, file in zip(models, files, strict=True):
        model.save(file)
    for method in ("model_merge", "bayes_model_merge") if all(map(shutil.which, OPENGRM)) else ():
        if not (merged := folder / f"{method}.arpa").exists():
            command = opengrm_merge(*files, merged, method, weights)
            subprocess.run(["bash", "-o", "pipefail", "-c", command], check=True)
        show(f"Mixed: OpenGrm {method}", merged, mixed(*test))
    show("Mixed: pooled text", lmtools.train(train[0] + train[1], **settings), mixed(*test))
    show("Mixed: default", lmtools.merge(models), mixed(*test))
    for name, held_out, text in [("Mixed", mixed_dev, mixed(*test)), *zip(corpora, dev, test, strict=True)]:
        show(f"{name}: tuned linear", lmtools.merge(models, method="linear", tune=held_out), text)
        show(f"{name}: tuned", lmtools.merge(models, tune=held_out), text)
        few = held_out[:: max(len(held_out) // 100, 1)][:100]
        show(f"{name}: tuned on 100 sentences", lmtools.merge(models, tune=few), text)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("job", choices=["speed", "quality"])
    parser.add_argument("first")
    parser.add_argument("second")
    parser.add_argument("--smoothing", default="kneser-ney")
    parser.add_argument("--order", type=int, default=3)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument(
        "--keep", type=Path, help="a folder in which OpenGrm's merges are kept for the next run"
    )
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        (folder := args.keep or Path(scratch)).mkdir(exist_ok=True)
        {"speed": speed, "quality": quality}[args.job](args, folder)


if __name__ == "__main__":
    main()
