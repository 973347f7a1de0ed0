"""Perplexities of a backward model derived from a forward one, and of one trained backwards.

python reversing.py TRAIN TEST
"""

import sys
import time

import lmtools
from lmtools.pruning.lowering import lowered
from lmtools.table.reversing import opposite_bigram, reversed_table

train, test = sys.argv[1:]
for smoothing, order, cutoffs in [
    ("witten-bell", 3, None),
    ("witten-bell", 3, [1]),
    ("good-turing", 3, None),
    ("kneser-ney", 3, None),
    ("kneser-ney", 5, None),
]:
    forward, trained = (
        lmtools.train(train, order=order, smoothing=smoothing, cutoffs=cutoffs, reverse=reverse)
        for reverse in (False, True)
    )
    start = time.process_time()
    derived = lmtools.Model(reversed_table(forward.table))
    seconds = time.process_time() - start
    models = {
        "forward": forward,
        "derived": derived,
        "trained": trained,
        "first pass of the forward": lmtools.Model(opposite_bigram(derived.table, lowered(forward.table, 2))),
        "first pass of the backward": lmtools.Model(
            opposite_bigram(trained.table, reversed_table(lowered(trained.table, 2)))
        ),
        "trained bigram": lmtools.train(train, order=2, smoothing=smoothing, cutoffs=cutoffs),
    }
    figures = ", ".join(f"{name} {lmtools.ppl(model, test).perplexity:.2f}" for name, model in models.items())
    print(f"{smoothing} {order} {cutoffs}: {figures}; {sum(forward.counts):,} n-grams, {seconds:.1f} CPU s")
