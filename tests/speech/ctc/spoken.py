"""Made-up output of a speech model, and a sum over all its alignments."""

import itertools
import math
from collections import defaultdict

import numpy as np

LETTERS = ["<pad>", "|", *"ABCDEFGHIJKLMNOPQRSTUVWXYZ'"]


def spoken(tokens, labels=LETTERS, seed=0, noise=0.5):
    """Logits with a frame for each token, and a blank after it. Of a pair of tokens, the first is a little likelier."""
    tokens = list(tokens.upper().replace(" ", "|")) if isinstance(tokens, str) else tokens
    logits = np.random.default_rng(seed).normal(0, noise, (2 * len(tokens), len(labels)))
    logits[1::2, labels.index("<pad>")] += 14
    for place, token in enumerate(tokens):
        for rank, choice in enumerate([token] if isinstance(token, str) else token):
            logits[2 * place, labels.index(choice)] = 14 - rank
    return logits.astype(np.float32)


def misheard(text, wrong, seed=0):
    """Logits that favour `wrong`, which has the same length, wherever it differs from `text`."""
    pairs = zip(*(one.upper().replace(" ", "|") for one in (wrong, text)), strict=True)
    return spoken([pair if pair[0] != pair[1] else pair[0] for pair in pairs], seed=seed)


def every_text(logits, spellings):
    """The natural log probability of each text."""
    prob, totals = np.exp(logits.astype(float)), defaultdict(float)
    prob /= prob.sum(axis=1, keepdims=True)
    for path in itertools.product(range(len(spellings)), repeat=len(logits)):
        text = "".join(spellings[label] for label, _ in itertools.groupby(path))
        totals[" ".join(text.split())] += prob[range(len(path)), path].prod()
    return {text: math.log(total) for text, total in totals.items()}
