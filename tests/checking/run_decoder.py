"""python run_decoder.py MODULE ARPA < sentences: prints each sentence's log10 probability, as JSON.

These libraries abort on some files, so tests run them in a process of their own.
"""

import json
import math
import sys


def with_kenlm(path, sentences):
    import kenlm

    model = kenlm.Model(path)
    return [sum(score for score, _, _ in model.full_scores(sentence)) for sentence in sentences]


def with_pocketsphinx(path, sentences):
    import pocketsphinx

    logs = pocketsphinx.LogMath()
    model = pocketsphinx.NGramModel(pocketsphinx.Config(), logs, path)

    def score(words):
        # In a 5-gram model, pocketsphinx gets the back-off of a three-word history wrong, so all are padded.
        ngrams = ([*words[end::-1], *["<s>"] * 4][: model.size()] for end in range(1, len(words)))
        return sum(logs.log_to_log10(model.prob(ngram)) for ngram in ngrams)

    return [score(["<s>", *sentence.split(), "</s>"]) for sentence in sentences]


def with_kaldilm(path, sentences):
    """Walk the FST, taking a back-off arc only where the word has none."""
    import kaldilm

    fst = kaldilm.arpa2fst(path, disambig_symbol="#0", write_symbol_table=f"{path}.words")
    with open(f"{path}.words", "rb") as table:
        spelling = {number.strip(): word for word, number in (line.decode().split("\t") for line in table)}
    lines = [line.split("\t") for line in fst.split("\n") if line]
    arcs = {}
    for fields in lines:
        if len(fields) > 2:
            arcs[fields[0], spelling[fields[2]]] = fields[1], float(fields[4]) if fields[4:] else 0
        else:
            arcs[fields[0], "</s>"] = None, float(fields[1]) if fields[1:] else 0

    def score(words):
        state, total = lines[0][0], 0
        for word in words:
            while (state, word) not in arcs:
                state, cost = arcs[state, "#0"]
                total += cost
            state, cost = arcs[state, word]
            total += cost
        return -total / math.log(10)

    return [score([*sentence.split(), "</s>"]) for sentence in sentences]


if __name__ == "__main__":
    scorer = {"kenlm": with_kenlm, "pocketsphinx": with_pocketsphinx, "kaldilm": with_kaldilm}[sys.argv[1]]
    print(json.dumps(scorer(sys.argv[2], sys.stdin.read().splitlines())))
