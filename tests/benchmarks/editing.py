"""Compares edited models with ones trained that way: editing.py TRAIN TEST, on text with capitals."""

import sys
from pathlib import Path

import lmtools


def main(train_file, test_file):
    train, test = (Path(file).read_text("utf-8").splitlines() for file in (train_file, test_file))
    lower_train, lower_test = ([line.lower() for line in lines] for lines in (train, test))

    def row(name, text, *models):
        print(
            f"| {name} |", " | ".join(f"{lmtools.ppl(model, text).perplexity:.1f}" for model in models), "|"
        )

    print("| Edit | Edited | Trained that way |\n| --- | --- | --- |")
    whole = lmtools.train(train, order=5, smoothing="kneser-ney")
    for order in (3, 2):
        trained = lmtools.train(train, order=order, smoothing="kneser-ney")
        row(f"Kneser-Ney, order 5 to {order}", test, lmtools.convert(whole, order=order), trained)
        row("The same, only dropping rows", test, lmtools.Model(whole.table.truncated(order)), trained)
    for smoothing in ("kneser-ney", "witten-bell"):
        edited = lmtools.convert(lmtools.train(train, smoothing=smoothing), case="lower")
        row(
            f"{smoothing} trigram to lower case",
            lower_test,
            edited,
            lmtools.train(lower_train, smoothing=smoothing),
        )


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
