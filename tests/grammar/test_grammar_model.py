"""N-gram models of grammars, against counts of their sentences."""

import itertools
from collections import Counter

import numpy as np
import pytest

import lmtools
from lmtools.errors import LmtoolsError
from lmtools.grammar.julian import read_grammar
from lmtools.grammar.model import grammar_model
from lmtools.grammar.sentences import sample_grammar


def write(folder, rules, **categories):
    (folder / "g.grammar").write_text(rules, "utf-8")
    voca = [f"% {name}\n" + "".join(f"{w} a\n" for w in words.split()) for name, words in categories.items()]
    (folder / "g.voca").write_text("".join(voca), "utf-8")
    return folder / "g.grammar"


def listed(model):
    """The probability of each n-gram in the table."""
    table = model.table
    return {
        tuple(model.vocabulary[word] for word in ngram): 10 ** float(log10_prob)
        for order in range(1, model.order + 1)
        for ngram, log10_prob in zip(
            table.trie.ngrams(order).T, table.log10_prob[table.trie.span(order)], strict=True
        )
    }


def test_a_finite_grammar_gives_the_model_of_its_sentences(tmp_path):
    path = write(tmp_path, "S : HOW TEA\nS : TEA\n", HOW="hot iced", TEA="tea chai", UNUSED="milk")
    text = ["tea", "chai"] * 2 + [
        " ".join(pair) for pair in itertools.product(["hot", "iced"], ["tea", "chai"])
    ]
    expected = listed(lmtools.train(text, order=5, smoothing="witten-bell-interpolated"))
    assert listed(grammar_model(read_grammar(path), order=5, sample_size=8)) == pytest.approx(
        expected, rel=1e-4
    )


def test_loops_and_shared_words_give_the_frequencies_of_samples(tmp_path):
    rules = "S : B LIST E\nS : B LIST END E\nLIST : LIST AND ITEM\nLIST : ITEM\n"
    path = write(tmp_path, rules, B="<s>", E="</s>", ITEM="tea rice", AND="and then", END="then please")
    grammar = read_grammar(path)
    counts = Counter()
    for sentence in sample_grammar(grammar, 30_000, seed=0):
        words = ["<s>", *sentence.split(), "</s>"]
        counts.update(zip(words, words[1:], words[2:], strict=False))
    trigrams = {ngram: prob for ngram, prob in listed(grammar_model(grammar)).items() if len(ngram) == 3}
    assert trigrams.keys() == counts.keys()
    for ngram, prob in trigrams.items():
        context = sum(count for other, count in counts.items() if other[:2] == ngram[:2])
        assert prob == pytest.approx(counts[ngram] / context, abs=0.025)


def test_a_loop_over_many_categories_is_not_taken_for_an_endless_one(tmp_path):
    rules = "S : W\nS : S W\n" + "".join(f"W : C{n}\n" for n in range(1000))
    path = write(tmp_path, rules, **{f"C{n}": f"w{n}" for n in range(1000)})
    unigrams = listed(grammar_model(read_grammar(path), order=1))
    assert unigrams["</s>",] == pytest.approx(1 / 1002, rel=1e-3)  # A sentence has 1,001 words on average.


def test_too_many_ngrams_are_refused_before_they_are_made(tmp_path):
    path = write(tmp_path, "S : W W W\n", W=" ".join(f"w{n}" for n in range(1000)))
    with pytest.raises(LmtoolsError, match="20,000,000 3-grams; use --order 2"):
        grammar_model(read_grammar(path))


def test_merging_makes_the_grammars_sentences_likelier(cli, tmp_path):
    path = write(tmp_path, "S : HOW TEA\n", HOW="hot iced", TEA="tea chai")
    assert cli("grammar", "arpa", path, "-o", tmp_path / "g.arpa").status == 0
    general = lmtools.train(["tea is hot", "iced rice is odd", "chai is tea"])
    merged = lmtools.merge([general, lmtools.load(tmp_path / "g.arpa")])
    assert lmtools.ppl(merged, ["iced chai"]).perplexity < lmtools.ppl(general, ["iced chai"]).perplexity / 3
    assert np.isfinite(lmtools.ppl(merged, ["rice is hot"]).perplexity)
