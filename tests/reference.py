"""Slow, plain versions of the algorithms, on dictionaries. They share no code with the library."""

import math
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from hypothesis import strategies as st

BOS, EOS, UNK = "<s>", "</s>", "<unk>"
SMOOTHINGS = ["witten-bell", "witten-bell-interpolated", "kneser-ney", "good-turing", "absolute", "linear"]


def corpora(words="abcde", max_sentences=12):
    sentence = st.lists(st.sampled_from(list(words)), min_size=1, max_size=7)
    return st.lists(sentence, min_size=1, max_size=max_sentences)


def arpa_text(model):
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder, "model.arpa"))
        return Path(folder, "model.arpa").read_text(encoding="utf-8")


class Backoff:
    """A back-off model: linear probabilities and weights by tuple of words."""

    def __init__(self, prob, backoff):
        self.prob, self.backoff = prob, backoff

    @classmethod
    def parse(cls, text):
        prob, backoff, order = {}, {}, 0
        for line in text.split("\n"):
            if line.startswith("\\"):
                order = int(line[1:].split("-")[0]) if line.endswith("-grams:") else 0
            elif order and line:
                fields = line.replace("\t", " ").split(" ")
                ngram = tuple(fields[1 : order + 1])
                prob[ngram] = 10 ** float(fields[0])
                if len(fields) > order + 1:
                    backoff[ngram] = 10 ** float(fields[-1])
        return cls(prob, backoff)

    @classmethod
    def of(cls, model):
        return cls.parse(arpa_text(model))

    @property
    def order(self):
        return max(map(len, self.prob))

    @property
    def words(self):
        """Those that can be predicted."""
        return [ngram[0] for ngram in self.prob if len(ngram) == 1 and ngram != (BOS,)]

    def contexts(self):
        order = self.order
        return [(), *(ngram for ngram in self.prob if len(ngram) < order)]

    def listed(self, context):
        return [word for word in self.words if (*context, word) in self.prob]

    def p(self, word, context=()):
        if (*context, word) in self.prob:
            return self.prob[(*context, word)]
        return self.backoff.get(context, 1) * self.p(word, context[1:]) if context else 0.0

    def history(self, context):
        """P(h) by the chain rule, with `<s>` as likely as `</s>`."""
        return math.prod(self.p(EOS if word == BOS else word, context[:i]) for i, word in enumerate(context))

    def log10_sentence(self, words):
        known = [BOS, *(word if (word,) in self.prob else UNK for word in words), EOS]
        order = self.order
        return sum(
            math.log10(self.p(known[i], tuple(known[max(0, i - order + 1) : i])))
            for i in range(1, len(known))
        )

    def worst_total(self):
        """The largest distance of any context's total from one."""
        words = self.words
        return max(abs(sum(self.p(word, context) for word in words) - 1) for context in self.contexts())

    def set_backoff(self, context):
        """Give the unlisted words what is left, or scale the listed ones if there are none."""
        listed = self.listed(context)
        total = sum(self.prob[(*context, word)] for word in listed)
        lower_left = sum(self.p(word, context[1:]) for word in self.words if word not in listed)
        self.backoff[context] = (1 - total) / lower_left if lower_left else 1
        for word in listed if not lower_left else ():
            self.prob[(*context, word)] /= total


def assert_sound(model):
    """The model is normalised, and its file has the layout that every decoder loads."""
    text = arpa_text(model)
    parsed = Backoff.parse(text)
    assert parsed.worst_total() < 5e-5
    assert all(0 <= p <= 1 for p in parsed.prob.values())
    assert all(map(math.isfinite, parsed.backoff.values()))
    ngrams = list(parsed.prob)
    assert ngrams == sorted(ngrams, key=lambda ngram: (len(ngram), [word.encode() for word in ngram]))
    sizes = Counter(map(len, ngrams))
    assert [line for line in text.split("\n") if line.startswith("ngram ")] == [
        f"ngram {order}={sizes[order]}" for order in range(1, parsed.order + 1)
    ]
    for ngram in (ngram for ngram in ngrams if len(ngram) > 1):
        assert ngram[1:] in parsed.prob
        assert ngram[:-1] in parsed.backoff
        assert BOS not in ngram[1:]
        assert EOS not in ngram[:-1]
    assert all(len(ngram) < len(sizes) for ngram in parsed.backoff)
    assert parsed.prob.get((BOS,), 0) < 1e-98
    return parsed


def assert_same(ours, theirs, tolerance=2e-5):
    """The same rows, and the same probability of every word after every context."""
    assert set(ours.prob) == set(theirs.prob)
    for context in theirs.contexts():
        for word in theirs.words:
            mine, expected = ours.p(word, context), theirs.p(word, context)
            assert math.isclose(mine, expected, rel_tol=tolerance, abs_tol=1e-12), (
                context,
                word,
                mine,
                expected,
            )


def count(sentences, order):
    """N-gram counts. None in a sentence is a gap that no n-gram crosses."""
    counts = Counter()
    for sentence in sentences:
        tokens = [BOS, *sentence, EOS]
        for n in range(1, order + 1):
            counts.update(
                g for i in range(len(tokens) - n + 1) if None not in (g := tuple(tokens[i : i + n]))
            )
    return counts


def _discounter(smoothing, counts):
    """The function from a count to what is left of it."""
    n = Counter(counts)
    if smoothing == "kneser-ney":
        amounts = [0.5, 1, 1.5]
        if n[1] and n[2] and n[3]:
            fitted = [r - (r + 1) * n[1] / (n[1] + 2 * n[2]) * n[r + 1] / n[r] for r in (1, 2, 3)]
            amounts = fitted if min(fitted) > 0 else amounts
        return lambda c: c - amounts[min(c, 3) - 1]
    if smoothing == "good-turing":
        for k in range(7, 1, -1):
            if all(n[r] for r in range(1, k + 1)) and (a := (k + 1) * n[k + 1] / n[1]) < 1:
                d = {r: ((r + 1) * n[r + 1] / (r * n[r]) - a) / (1 - a) for r in range(1, k + 1)}
                if all(0 < share <= 1 for share in d.values()):
                    return lambda c, d=d: c * d.get(c, 1)
        return lambda c: c - 0.5
    if smoothing == "absolute":
        return lambda c: c - (n[1] / (n[1] + 2 * n[2]) if n[1] and n[2] else 0.5)
    if smoothing == "linear":
        return lambda c: c * (1 - n[1] / sum(counts) if n[1] < sum(counts) else 0.5)
    return lambda c: c


def train(sentences, order, smoothing, cutoff=0, vocab=None, closed=False):
    vocab = set(vocab or (word for sentence in sentences for word in sentence))
    other = None if closed else UNK
    raw = count([[word if word in vocab else other for word in sentence] for sentence in sentences], order)
    counts = Counter(raw)
    if smoothing == "kneser-ney":
        for ngram in (ngram for ngram in raw if len(ngram) > 1):
            counts[ngram[1:]] -= raw[ngram] - 1
    del counts[(BOS,)]
    words = sorted(vocab | {EOS} | (set() if closed else {UNK}))
    model = Backoff({(BOS,): 0.0}, {})
    for n in range(1, order + 1):
        after = defaultdict(dict)
        for ngram in (ngram for ngram in counts if len(ngram) == n):
            after[ngram[:-1]][ngram[-1]] = counts[ngram]
        left_of = _discounter(smoothing, [c for seen in after.values() for c in seen.values()])
        for context, seen in after.items():
            kept = [word for word in seen if n == 1 or raw[(*context, word)] > cutoff]
            total = sum(seen.values()) + len(seen) * smoothing.startswith("witten-bell")
            total += sum(left_of(seen[word]) for word in kept) >= total
            shared = 0
            if n == 1 or smoothing == "kneser-ney":
                shared = 1 - sum(left_of(seen[word]) for word in kept) / total
            elif smoothing == "witten-bell-interpolated":
                shared = len(seen) / total
            for word in kept if n > 1 else words:
                lower = model.p(word, context[1:]) if n > 1 else 1 / len(words)
                model.prob[(*context, word)] = (
                    left_of(seen[word]) if word in seen else 0
                ) / total + shared * lower
            if kept and n > 1:
                model.set_backoff(context)
    return model


def merge(models, weights, method, tau=1):
    """For models of one vocabulary."""
    merged = Backoff({(BOS,): 0.0}, {})
    rows = sorted({ngram for model in models for ngram in model.prob} - {(BOS,)}, key=len)

    def estimate(model, word, context):
        listed = model.listed(context)
        if method == "linear" or word in listed:
            return model.p(word, context)
        leftover = sum(model.p(other, context) for other in model.words if other not in listed)
        lower_left = sum(merged.p(other, context[1:]) for other in model.words if other not in listed)
        return leftover * merged.p(word, context[1:]) / lower_left

    for n in range(1, len(rows[-1]) + 1):
        for *context, word in (ngram for ngram in rows if len(ngram) == n):
            context = tuple(context)
            trust = [
                weight * (model.history(context) ** tau if method != "linear" else 1)
                for model, weight in zip(models, weights, strict=True)
            ]
            estimates = [estimate(model, word, context) for model in models]
            merged.prob[(*context, word)] = sum(t * e for t, e in zip(trust, estimates, strict=True)) / sum(
                trust
            )
        for context in {ngram[:-1] for ngram in rows if len(ngram) == n > 1}:
            merged.set_backoff(context)
    return merged


def pruning_cost(model, ngram):
    """The relative entropy that dropping one row adds, summed over the whole vocabulary."""
    context = ngram[:-1]
    without = Backoff({key: p for key, p in model.prob.items() if key != ngram}, dict(model.backoff))
    without.set_backoff(context)
    before = {word: model.p(word, context) for word in model.words}
    return model.history(context) * sum(
        p * math.log(p / without.p(word, context)) for word, p in before.items()
    )
