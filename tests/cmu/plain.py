"""The toolkits' counting and estimation, on dictionaries."""

from collections import Counter, defaultdict
from pathlib import Path

from tests.reference import Backoff

UNK = "<UNK>"


def tokens(file):
    return Path(file).read_text("utf-8").split()


def vocab(file="a.vocab"):
    return [UNK, *(line for line in Path(file).read_text("utf-8").splitlines() if not line.startswith("##"))]


def known(file, words):
    words = set(words)
    return [token if token in words else UNK for token in tokens(file)]


def ngrams(stream, n):
    return Counter(zip(*(stream[i:] for i in range(n)), strict=False))


def id_counts(file, n=3, vocab_file="a.vocab"):
    ids = {word: number for number, word in enumerate(vocab(vocab_file))}
    return ngrams([ids.get(token, 0) for token in tokens(file)], n)


def listing(counts):
    return "".join(f"{' '.join(map(str, ngram))} {count}\n" for ngram, count in sorted(counts.items()))


def arpa(file):
    return Backoff.parse(Path(file).read_text("utf-8").split("\\class\\")[0])


def katz_shares(counts, widest):
    n = Counter(counts)
    for limit in range(widest, 1, -1):
        if all(n[r] for r in range(1, limit + 1)) and (common := (limit + 1) * n[limit + 1] / n[1]) < 1:
            shares = {
                r: ((r + 1) * n[r + 1] / (r * n[r]) - common) / (1 - common) for r in range(1, limit + 1)
            }
            if all(0 < share <= 1 for share in shares.values()):
                return shares
    return {}


def higher_orders(top, method, cutoffs, unigrams, types_before_cutoffs=False):
    """The back-off model of top-order counts, given its unigram probabilities."""
    n, counts, after = len(next(iter(top))), Counter(), defaultdict(list)
    for ngram, count in top.items():
        for length in range(1, n + 1):
            counts[ngram[:length]] += count
    for ngram in counts:
        after[ngram[:-1]].append(ngram)
    kept = {ngram for ngram in counts if len(ngram) > 1 and counts[ngram] > cutoffs[len(ngram) - 2]}
    of_order = {k: [count for ngram, count in counts.items() if len(ngram) == k] for k in range(2, n + 1)}
    shares = {k: katz_shares(values, 7) for k, values in of_order.items()}
    rare = {k: (values.count(1), values.count(2)) for k, values in of_order.items()}
    for context in sorted(filter(None, after), key=len, reverse=True) if method == "good_turing" else ():
        if all(ngram in kept and counts[ngram] not in shares[len(ngram)] for ngram in after[context]):
            counts.update(context[:length] for length in range(1, len(context) + 1))
    model, total = Backoff(dict(unigrams), {}), sum(top.values())
    for context in sorted(filter(None, after), key=len):
        listed, (n1, n2) = [ngram for ngram in after[context] if ngram in kept], rare[len(context) + 1]
        types = len(after[context] if types_before_cutoffs else listed)
        for ngram in listed:
            c, all_c = counts[ngram], counts[context]
            model.prob[ngram] = {
                "good_turing": shares[len(ngram)].get(c, 1) * c / all_c,
                "witten_bell": c / (all_c + types),
                "absolute": (c - n1 / (n1 + 2 * n2)) / all_c,
                "linear": (1 - n1 / total) * c / all_c,
            }[method]
        lower = sum(model.p(ngram[-1], context[1:]) for ngram in listed)
        model.backoff[context] = (1 - sum(model.prob[ngram] for ngram in listed)) / (1 - lower)
    return model
