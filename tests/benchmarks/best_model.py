"""`train --tune` beside pocolm, whose scripts must be on PATH.

python tests/benchmarks/best_model.py quality DEV TEST TEXT... --work FOLDER
python tests/benchmarks/best_model.py speed DEV TEST TEXT... --work FOLDER

All the texts are tokenised. pocolm's models stay in the folder, and a later `quality` run uses them again.
"""

import argparse
import re
import shutil
import subprocess
from fractions import Fraction
from pathlib import Path
from shlex import join

import numpy as np
from runner import Contender, compare, print_header

import lmtools
from lmtools.model.text_scores import SentenceMarking, encode_block
from lmtools.pruning.pruning import Pruner, Target
from lmtools.table.scoring import BREAK

SIZES = {1: ("1/2", "1/3"), 4: ("2/3", "1/2"), 20: ("1",), 100: ("1",)}
"""For pocolm's model at each fraction of its full size, the shares of its n-grams that ours gets."""


def prepare(args):
    """Lay the texts out as pocolm wants them. Return the number of words in the vocabulary."""
    (args.work / "text").mkdir(parents=True, exist_ok=True)
    for text, name in [(args.dev, "dev.txt"), *((text, text.name) for text in args.texts)]:
        if text.resolve() != (args.work / "text" / name).resolve():
            shutil.copy(text, args.work / "text" / name)
    words = sorted({word for text in args.texts for word in text.read_bytes().split()})
    (args.work / "words.txt").write_bytes(b"\n".join(words) + b"\n")
    return len(words)


def pocolm_training(args):
    return f"train_lm.py --wordlist=words.txt --num-splits={args.splits} text {args.order} work lm"


def pocolm_pruning(ngrams, fraction):
    pruning = f"prune_lm_dir.py --target-num-ngrams={ngrams} lm lm{fraction}"
    return f"{pruning} && format_arpa_lm.py lm{fraction} > p{fraction}.arpa"


def longer_ngrams(arpa):
    with arpa.open(encoding="utf-8") as file:
        return sum(map(int, re.findall(r"ngram \d+=(\d+)", file.read(500))[1:]))


def perplexity(model, test):
    """Of the known words, each on the condition that the word is known. pocolm gives `<unk>` far more mass."""
    ids = encode_block(model, test.read_bytes(), SentenceMarking())[1].ids
    stream = np.concatenate([np.full(model.order, BREAK, np.int32), ids])
    places = np.flatnonzero((stream >= 0) & ~model.entries.is_oov(stream))
    windows = stream[places[:, None] + np.arange(-model.order, 1)]
    windows[:, 0], windows[:, -1] = BREAK, model.vocabulary.unk
    unknown = 10.0 ** model.score_ids(windows.ravel()).log10_prob[model.order :: model.order + 1]
    return 10 ** -np.mean(
        model.score_ids(stream).log10_prob[places] - np.log10(1 - unknown), dtype=np.float64
    )


def quality(args, words):
    def run(command):
        subprocess.run(command, shell=True, cwd=args.work, check=True, stderr=subprocess.DEVNULL)

    # With no limit to speak of, `train` gives its teacher. Pruning that here saves fitting it for every size.
    teacher = lmtools.train(args.texts, order=args.order, tune=args.dev, ngrams=10**12, lang="none")
    pruner = Pruner(teacher, "refit")
    print("| pocolm's n-grams | Its perplexity | Our share of them: perplexity |")
    for fraction, shares in SIZES.items():
        arpa = args.work / f"p{fraction}.arpa"
        if not arpa.exists() and fraction == 1:
            run(f"{pocolm_training(args)} && format_arpa_lm.py lm > p1.arpa")
        elif not arpa.exists():
            run(pocolm_pruning(words + longer_ngrams(args.work / "p1.arpa") // fraction, fraction))
        size, cells = longer_ngrams(arpa), []
        for share in shares:
            ours = pruner.shrunk(Target(ngrams=int(size * Fraction(share))))
            cells.append(f"{share}: {perplexity(ours, args.test):.1f}")
        print(
            f"| {size:,} | {perplexity(lmtools.load(arpa), args.test):.1f} | {', '.join(cells)} |", flush=True
        )


def speed(args, words):
    """From text to an ARPA file with a twentieth of the n-grams."""
    ngrams = sum(lmtools.train(args.texts, order=args.order, lang="none").counts[1:]) // 20
    flags = ["--order", args.order, "--tune", args.dev, "--ngrams", ngrams, "-o", args.work / "ours.arpa"]
    ours = join(map(str, ["lmtools", "train", *args.texts, "--lang", "none", *flags]))
    peer = f"{join(['cd', str(args.work)])} && rm -rf work lm lm20 && {pocolm_training(args)}"
    peer += f" && {pocolm_pruning(words + ngrams, 20)}"
    print_header()
    compare("To a twentieth", Contender("lmtools", ours), [Contender("pocolm", peer, ("train_lm.py",))], 1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("job", choices=["quality", "speed"])
    parser.add_argument("dev", type=Path)
    parser.add_argument("test", type=Path)
    parser.add_argument("texts", type=Path, nargs="+")
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--order", type=int, default=4)
    parser.add_argument("--splits", type=int, default=2, help="pocolm's processes")
    arguments = parser.parse_args()
    {"quality": quality, "speed": speed}[arguments.job](arguments, prepare(arguments))
