"""Seeded random text."""

import random
from functools import cache
from itertools import accumulate


@cache
def zipf_sentences(count, words=1000, seed=0):
    """Sentences whose words follow Zipf's law, and often follow from the word before."""
    rng = random.Random(seed)
    weights = list(accumulate(rank**-1.2 for rank in range(1, words + 1)))
    sentences = []
    for _ in range(count):
        ranks = rng.choices(range(words), cum_weights=weights, k=rng.randint(1, 16))
        for i in range(1, len(ranks)):
            if rng.random() < 0.4:
                ranks[i] = (ranks[i - 1] * 7 + seed + 1) % words
        sentences.append(" ".join(f"w{rank}" if rank % 5 else f"longer-word-{rank}" for rank in ranks))
    return tuple(sentences)
