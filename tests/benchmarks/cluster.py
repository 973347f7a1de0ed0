"""Clustering beside ClusterCat, and what classes add to a word trigram.

python tests/benchmarks/cluster.py speed TRAIN TEST [RUNS]
python tests/benchmarks/cluster.py gain TRAIN DEV TEST
"""

import sys
import tempfile
from pathlib import Path
from shlex import quote

from runner import Contender, compare, print_header

import lmtools
from lmtools.runtime.parallel import job_count

CLASSES = 200
SMOOTHING = "witten-bell-interpolated"


def clustercat_classes(file, words):
    """Its `word TAB class` lines. The words that it finds too rare go in the class of its `<unk>`."""
    class_of = dict(line.split("\t") for line in file.read_text("utf-8").split("\n") if line)
    classes = {}
    for word in set(words) - {"<s>", "</s>"}:
        classes.setdefault(f"<class{class_of.get(word, class_of['<unk>'])}>", []).append(word)
    return classes


def speed(train, test, runs=3):
    with tempfile.TemporaryDirectory() as folder:
        ours, theirs, text = Path(folder, "ours.tsv"), Path(folder, "theirs.tsv"), quote(train)
        peers = [
            Contender("training the trigram", f"lmtools train {text} -o {folder}/model.arpa"),
            Contender(
                "ClusterCat",
                f"clustercat -c {CLASSES} -j {job_count()} --in {text} --out {theirs}",
                ("clustercat",),
            ),
        ]
        print_header()
        command = f"lmtools cluster {text} --classes {CLASSES} -o {ours}"
        compare(f"{CLASSES} classes", Contender("lmtools", command), peers, int(runs))
        models = {"lmtools": lmtools.train(train, classes=ours, smoothing=SMOOTHING)}
        if theirs.exists():
            classes = clustercat_classes(theirs, models["lmtools"].vocabulary)
            models["ClusterCat"] = lmtools.train(train, classes=classes, smoothing=SMOOTHING)
    for name, model in models.items():
        print(f"{name}: class trigram perplexity {lmtools.ppl(model, test).perplexity:.1f}")


def gain(train, dev, test):
    classes = lmtools.train(train, classes=CLASSES, smoothing=SMOOTHING)
    expanded = lmtools.convert(classes, expand=True)
    print(f"Classes alone {lmtools.ppl(classes, test).perplexity:.1f}")
    print(f"Expanded {lmtools.ppl(expanded, test).perplexity:.1f}, {sum(expanded.counts):,} n-grams")
    print("| Word trigram | Alone | Mixed | Merged into one ARPA file |\n| --- | --- | --- | --- |")
    for smoothing in ("kneser-ney", "witten-bell"):
        words = lmtools.train(train, smoothing=smoothing)
        mixture = lmtools.mix([words, classes], tune=dev)
        merged = lmtools.merge([words, expanded], method="linear", weights=mixture.weights.tolist())
        alone, *others = (lmtools.ppl(model, test).perplexity for model in (words, mixture, merged))
        cells = " | ".join(f"{other:.1f} ({other / alone - 1:+.1%})" for other in others)
        print(f"| {smoothing} | {alone:.1f} | {cells} |", flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    {"speed": speed, "gain": gain}[sys.argv[1]](*sys.argv[2:])
