"""What each toolkit's evallm prints. Scripts pick these lines apart, so their layout is the original's."""

from collections.abc import Iterator

import numpy as np

from lmtools.classes.model import ClassModel
from lmtools.cmu.evaluation import Scored
from lmtools.cmu.files import UNK, Dialect
from lmtools.model.language_model import LanguageModel
from lmtools.runtime.kernels import Longs
from lmtools.text.word_table import ABSENT


def summary(
    scored: Scored, order: int, include_unks: bool, dialect: Dialect, part: slice = slice(None)
) -> str:
    """The perplexity, hits and OOVs of a part of the tokens."""
    is_oov, is_cue, counted = scored.is_oov[part], scored.is_cue[part], scored.counted(include_unks, part)
    words, cues, removed = int(counted.sum()), int(is_cue.sum()), int((is_oov & ~counted).sum())
    total = scored.log10_prob[part][counted].sum() * np.log(10)
    hits = np.bincount(scored.matched_order[part][counted], minlength=order + 1)
    with np.errstate(all="ignore"):
        entropy, perplexity = -total / words / np.log(2), np.exp(-total / words)
        shares, oov_share = 100 * hits / words, 100 * removed / max(words + removed, 1)
    gap = " " if dialect == "palmkit" else "  "
    hit_lines = [f"Number of {n}-grams hit = {hits[n]}{gap}({shares[n]:.2f}%)" for n in range(order, 0, -1)]
    if dialect == "cmu":
        lines = [
            f"Perplexity = {perplexity:.2f}, Entropy = {entropy:.2f} bits",
            f"Computation based on {words} words.",
            *hit_lines,
            f"{removed} OOVs ({oov_share:.2f}%) and {cues} context cues were removed from the calculation.",
        ]
        return "\n".join(lines)
    distinct = len(np.unique(scored.tokens[part][is_oov]))
    lines = [
        f"Number of word = {words} {'' if include_unks else '(excluding OOVs)'}",
        f"{removed} OOVs ({oov_share:4.2f}%) of {distinct} words and {cues} context cues "
        "are excluded from PP calculation.",
        f"Total log prob = {total:g}",
        f"Entropy = {entropy:g} (bit)",
        f"Perplexity = {perplexity:g}",
    ]
    if include_unks and distinct:
        lines.append(f"Adjusted Perplexity = {perplexity * distinct ** (is_oov.sum() / words):g}")
    return "\n".join(lines + hit_lines)


def _context_orders(scored: Scored) -> Longs:
    """For each token, the length of the longest listed n-gram that its history ends in."""
    orders: Longs = np.minimum(np.append(0, scored.matched_order[:-1]), scored.history)
    return orders


def cmu_annotations(scored: Scored, places: Longs, log_base: float) -> Iterator[bytes]:
    """In a back-off case, `-` is a step with a weight, and `x` a step from a context that is not listed."""
    spelt = [
        UNK if oov else scored.words[token] for token, oov in zip(scored.tokens, scored.is_oov, strict=True)
    ]
    columns = scored.history, scored.log10_prob, scored.matched_order, _context_orders(scored)
    rows = zip(places.tolist(), *(column[places].tolist() for column in columns), strict=True)
    unit = float(np.log10(log_base))
    for i, history, log10_prob, matched, listed in rows:
        steps = (b"%d%s" % (n, b"-" if n <= listed + 1 else b"x") for n in range(history + 1, matched, -1))
        event = b" ".join([b"P(", spelt[i], b"|", *spelt[i - history : i], b")"])
        values = 10**log10_prob, log10_prob / unit, b"".join(steps), matched
        yield event + b" = %g logprob = %f bo_case = %s%d\n" % values


def palmkit_annotations(scored: Scored, places: Longs, model: LanguageModel) -> Iterator[bytes]:
    """A word has its id in a sorted vocabulary. Per order from 1: `H` is a hit, and `b` a step with a weight."""
    unk = model.vocabulary.unk
    numbers = np.where(scored.is_oov, 0, scored.ids + ((scored.ids < unk) | (unk == ABSENT))).tolist()
    spelt = [
        b"%s[%d]" % (scored.words[t] if n else UNK, n) for t, n in zip(scored.tokens, numbers, strict=True)
    ]
    shares = None
    if isinstance(model, ClassModel):
        shares = dict(
            zip(model.members.word[model.members.first[:-1]].tolist(), model.members.prob, strict=True)
        )
    listed = _context_orders(scored)
    for i in places.tolist():
        history, matched = int(scored.history[i]), int(scored.matched_order[i])
        prob = 10 ** scored.log10_prob[i]
        context = b"".join(b" %s " % word for word in spelt[i - history : i])
        share = shares[scored.ids[i]] if shares and numbers[i] else None
        factors = b"= %g * %g\t" % (prob / share, share) if share else b""
        steps = (b"H" * matched).ljust(listed[i] + 1, b"b").ljust(history + 1, b"-")
        yield b"P( %s %s%s)\t%s= %g\t%s\n" % (spelt[i], b"|" * bool(history), context, factors, prob, steps)
