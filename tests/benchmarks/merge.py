"""Merging beside OpenGrm.

python tests/benchmarks/merge.py speed LARGE.arpa SMALL.arpa
python tests/benchmarks/merge.py quality A B --smoothing kneser-ney --order 3
python tests/benchmarks/merge.py domain A B --order 4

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
    compare("Merge, ARPA to ARPA", Contender("lmtools", ours), [] if args.alone else [peer], args.runs)
    if args.tune:
        compare("With `--tune`", Contender("lmtools", f"{ours} --tune {quote(args.tune)}"), [], args.runs)


def sentences(corpus, part):
    return [line for line in Path(f"{corpus}.{part}.txt").read_text("utf-8").split("\n") if line.split()]


def mixed(first, second):
    """As many words of one text as of the other."""
    texts = [(text, list(accumulate(len(line.split()) for line in text))) for text in (first, second)]
    words = min(totals[-1] for _, totals in texts)
    return [line for text, totals in texts for line in text[: bisect_right(totals, words)]]


def spread(text, count):
    return text[:: max(len(text) // count, 1)][:count]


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
        merged = folder / f"{method}.arpa"
        subprocess.run(
            ["bash", "-o", "pipefail", "-c", opengrm_merge(*files, merged, method, weights)], check=True
        )
        show(f"Mixed: OpenGrm {method}", merged, mixed(*test))
    show("Mixed: pooled text", lmtools.train(train[0] + train[1], **settings), mixed(*test))
    show("Mixed: linear", lmtools.merge(models, method="linear"), mixed(*test))
    show("Mixed: default", lmtools.merge(models), mixed(*test))
    show("Mixed: tuned", lmtools.merge(models, tune=mixed_dev), mixed(*test))
    show("Mixed: tuned on 100 sentences", lmtools.merge(models, tune=spread(mixed_dev, 100)), mixed(*test))


def domain(args, folder):
    """400 sentences of B go into a model of A. Each cell is the perplexity of B's test text, and of A's."""
    settings = {"order": args.order, "smoothing": args.smoothing}
    base = lmtools.train(sentences(args.first, "train"), **settings)
    small = lmtools.train(spread(sentences(args.second, "train"), 400), **settings)
    dev, test = (
        [sentences(corpus, part) for corpus in (args.second, args.first)] for part in ("dev", "test")
    )
    merges = {
        "Default": {},
        "`--weights 0.9,0.1`": {"weights": [0.9, 0.1]},
        "`--weights 0.4,0.6`": {"weights": [0.4, 0.6]},
        "`--tune`, 100 sentences of each": {"tune": spread(dev[0], 100) + spread(dev[1], 100)},
    }
    models = {name: lmtools.merge([base, small], **options) for name, options in merges.items()}
    print("| Model | Unpruned | A tenth | By `stolcke` | A hundredth | By `stolcke` |")
    for name, model in {"Base": base, **models}.items():
        pruned = [
            lmtools.prune(model, keep=k, method=how) for k in (0.1, 0.01) for how in ("auto", "stolcke")
        ]
        cells = [
            " / ".join(f"{lmtools.ppl(m, text).perplexity:.0f}" for text in test) for m in [model, *pruned]
        ]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
    print("OOVs in B:", *(lmtools.ppl(model, test[0]).oovs for model in (base, models["Default"])))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("job", choices=["speed", "quality", "domain"])
    parser.add_argument("first")
    parser.add_argument("second")
    parser.add_argument("--smoothing", default="kneser-ney")
    parser.add_argument("--order", type=int, default=3)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--tune", help="held-out text, to time tuning too")
    parser.add_argument("--alone", action="store_true", help="do not time OpenGrm")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        {"speed": speed, "quality": quality, "domain": domain}[args.job](args, Path(folder))


if __name__ == "__main__":
    main()
