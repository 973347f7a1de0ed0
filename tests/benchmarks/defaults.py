"""Whether the defaults of `merge` and `prune` are ever worse than the plain methods that they replace.

python tests/benchmarks/defaults.py merge|prune A B [--only PATTERN]

A and B name tokenised corpora of different domains: A.train.txt and A.test.txt. Each line of output is a case, and
how much higher the default's perplexity is than that of `--method linear`, or of `--method stolcke` at each size.
The exit status is 1 if any is over 1% higher.
"""

import argparse
import logging
import random
import re
import sys
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import islice

import lmtools
from lmtools.estimation.discounts import SMOOTHINGS

LIMIT = 0.01
SHARES = (0.9, 0.5, 0.3, 0.1, 0.01)
TEST_WORDS = 10_000
EXPANDED = 300_000
"""The n-grams that a class model is expanded to before it is merged."""
COMMANDS = "commands"
"""Stands for a corpus that is made from a template, whose sentences truly recur."""

REPEATS = {
    "once": lambda text: text,
    "twice": lambda text: text * 2,
    "3 times": lambda text: text * 3,
    "10 times": lambda text: text * 10,
    "half 5 times": lambda text: text + text[: len(text) // 2] * 4,
    "by Zipf": lambda text: [
        line for rank, line in enumerate(text, 1) for _ in range(max(1, len(text) // 3 // rank))
    ],
    "first line only": lambda text: text[:1] * len(text),
}


def commands(count, seed):
    rng = random.Random(seed)
    slots = [
        ["please", "", "can you", "now"],
        ["turn on", "turn off", "dim", "check", "open"],
        ["the kitchen", "the hall", "the garden", "the front", "the back", "the guest"],
        ["light", "fan", "radio", "door", "heater", "window", "lamp"],
        ["", "now", "at five", "at six", "tomorrow"],
    ]
    return [
        " ".join(rng.choices(slot, [1 / rank for rank in range(1, len(slot) + 1)])[0] for slot in slots)
        for _ in range(count)
    ]


@cache
def sentences(corpus, part, count):
    if corpus == COMMANDS:
        return commands(count, part)
    with open(f"{corpus}.{part}.txt", encoding="utf-8") as file:
        return list(islice((line.strip() for line in file if line.split()), count))


def held_out(corpus, part):
    """About `TEST_WORDS` words, from all over the text."""
    text = sentences(corpus, part, 50_000)
    return text[:: max(1, round(sum(len(line.split()) for line in text) / TEST_WORDS))]


@dataclass(frozen=True)
class Case:
    """A model of the first lines of a corpus."""

    corpus: str
    lines: int
    smoothing: str
    repeats: str = "once"
    order: int = 3
    options: dict = field(default_factory=dict)
    pruned: bool = False

    def model(self):
        text = REPEATS[self.repeats](sentences(self.corpus, "train", self.lines))
        model = lmtools.train(text, order=self.order, smoothing=self.smoothing, lang="none", **self.options)
        return lmtools.prune(model, keep=0.2, method="stolcke") if self.pruned else model

    def __str__(self):
        details = [f"{name} {value}" for name, value in self.options.items()] + ["pruned"] * self.pruned
        name = self.corpus.rpartition("/")[2]
        return ", ".join(
            [f"{self.lines} of {name} {self.repeats}", f"{self.smoothing} {self.order}", *details]
        )


def cases(corpus, smoothing):
    case = Case(corpus, 2000, smoothing)
    yield from (replace(case, lines=lines) for lines in (10, 60, 500, 5000, 20_000))
    yield from (replace(case, order=order, lines=lines) for order in (2, 5) for lines in (200, 3000))
    yield from (replace(case, repeats=repeats) for repeats in REPEATS if repeats != "once")
    yield from (replace(case, repeats="10 times", lines=500, order=order) for order in (2, 4))
    for classes in (2, 5, 50):
        yield from (replace(case, lines=lines, options={"classes": classes}) for lines in (60, 500, 5000))
    yield replace(case, options={"cutoffs": [0, 1]})
    yield replace(case, pruned=True)
    yield from (replace(case, corpus=COMMANDS, lines=lines) for lines in (200, 20_000))


def perplexity(model, text):
    return lmtools.ppl(model, text, lang="none").perplexity


def merges(args, smoothing):
    """Each case beside its like, and beside an ordinary model. Then unequal sizes, three models and one domain."""
    ordinary = Case(args.second, 2000, "kneser-ney")
    for case in cases(args.first, smoothing):
        yield [case, replace(case, corpus=args.second)]
        yield [case, ordinary]
    small, large = Case(args.first, 400, smoothing), Case(args.second, 20_000, smoothing)
    yield from ([replace(small, lines=lines), large] for lines in (20, 400))
    yield [replace(small, repeats="10 times"), large]
    yield [replace(large, corpus=corpus, order=5) for corpus in (args.first, args.second)]
    yield [small, ordinary, Case(COMMANDS, 1000, smoothing)]
    yield [Case(args.first, 5000, smoothing), Case(args.first, 10_000, smoothing, order=4)]


def merge_results(args, smoothing):
    for parts in merges(args, smoothing):
        if re.search(args.only, name := " + ".join(map(str, parts))):
            models = [
                lmtools.convert(case.model(), expand=True, ngrams=EXPANDED)
                if "classes" in case.options
                else case.model()
                for case in parts
            ]
            text = [line for case in parts for line in held_out(case.corpus, args.part)]
            ours, plain = (lmtools.merge(models, method=method) for method in ("complementary", "linear"))
            yield name, [perplexity(ours, text) / perplexity(plain, text) - 1]


def prune_results(args, smoothing):
    """Each case, and then merges."""
    large = Case(args.second, 5000, smoothing)
    pairs = [[Case(args.first, lines, smoothing), large] for lines in (200, 5000)]
    for parts in [*([case] for case in cases(args.first, smoothing)), *pairs]:
        if re.search(args.only, name := " + ".join(map(str, parts))):
            models = [case.model() for case in parts]
            text = [line for case in parts for line in held_out(case.corpus, args.part)]
            points = lmtools.curve(
                lmtools.merge(models) if parts[1:] else models[0], text, keep=SHARES, lang="none"
            )
            ours, plain = ([p.perplexity for p in points if p.name == how] for how in ("auto", "stolcke"))
            yield name, [a / b - 1 for a, b in zip(ours, plain, strict=True)]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("job", choices=["merge", "prune"])
    parser.add_argument("first")
    parser.add_argument("second")
    parser.add_argument("--only", default="", help="run the cases whose names match this pattern")
    parser.add_argument("--part", default="test", help="the held-out text, such as dev")
    logging.disable(logging.WARNING)
    args, changes = parser.parse_args(), []
    for smoothing in SMOOTHINGS:
        for name, cells in (merge_results if args.job == "merge" else prune_results)(args, smoothing):
            print(
                *(f"{cell:+7.1%}" for cell in cells),
                "WORSE" if max(cells) > LIMIT else "     ",
                name,
                flush=True,
            )
            changes += cells
    changes.sort()
    best, median, worst = changes[0], changes[len(changes) // 2], changes[-1]
    print(f"{len(changes)} cells: best {best:+.1%}, median {median:+.1%}, worst {worst:+.2%}")
    sys.exit(worst > LIMIT)


if __name__ == "__main__":
    main()
