import random
import shutil
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lmtools
from tests import reference
from tests.reference import SMOOTHINGS, Backoff, arpa_text, assert_same, assert_sound, corpora
from tests.texts import zipf_sentences


@settings(max_examples=300)
@given(
    corpora(),
    st.integers(1, 5),
    st.sampled_from(SMOOTHINGS),
    st.integers(0, 2),
    st.sampled_from([None, ["a", "b"], ["a", "b", "c", "z"]]),
    st.booleans(),
    st.booleans(),
)
def test_agrees_with_dictionaries_and_sums_to_one(corpus, order, smoothing, cutoff, vocab, closed, reverse):
    cutoffs = [cutoff] * (order - 1)
    model = lmtools.train(
        corpus, order=order, smoothing=smoothing, cutoffs=cutoffs, vocab=vocab, closed=closed, reverse=reverse
    )
    sentences = [sentence[::-1] for sentence in corpus] if reverse else corpus
    assert_same(assert_sound(model), reference.train(sentences, order, smoothing, cutoff, vocab, closed))


@pytest.mark.parametrize("smoothing", SMOOTHINGS)
def test_discounts_fitted_to_a_larger_corpus(smoothing):
    corpus = [line.split() for line in zipf_sentences(400, words=60)]
    model = lmtools.train(corpus, order=2, smoothing=smoothing)
    assert_same(assert_sound(model), reference.train(corpus, 2, smoothing))


@pytest.mark.parametrize("smoothing", SMOOTHINGS)
@pytest.mark.parametrize(
    ("text", "closed"),
    [("電気 を つけ て\n電気 を 消し て", False), ("a a b b\nb a\na b", False), ("a a\na i\ni a\ni i", True)],
)
def test_degenerate_counts(smoothing, text, closed):
    model = lmtools.train(text.split("\n"), smoothing=smoothing, closed=closed)
    assert_sound(model)
    assert_sound(lmtools.prune(lmtools.merge([model, model]), keep=0.5))


@pytest.mark.parametrize("closed", [False, True])
@pytest.mark.parametrize("smoothing", ["linear", "absolute", "witten-bell"])
def test_contexts_that_list_nearly_every_word(smoothing, closed):
    model = lmtools.train(zipf_sentences(2000, 30), order=4, smoothing=smoothing, closed=closed)
    assert Backoff.of(model).worst_total() < 1e-5


def test_witten_bell_by_hand():
    model = Backoff.of(lmtools.train(["a b"] * 5 + ["a c"], order=2))
    assert model.p("b", ("a",)) == pytest.approx(5 / 8, rel=1e-5)
    assert sum(model.p(word, ("a",)) for word in ("a", "</s>", "<unk>")) == pytest.approx(2 / 8, rel=1e-5)


def test_a_listed_word_that_never_occurs():
    model = Backoff.of(lmtools.train(["tea rice"], vocab=["tea", "rice", "miso"]))
    assert sorted(model.words) == ["</s>", "<unk>", "miso", "rice", "tea"]
    assert model.p("miso") > 0.01


@pytest.mark.parametrize("unk", ["two words", "<s>", "caf\udce9"])
def test_an_impossible_unknown_word_is_refused(unk):
    with pytest.raises(lmtools.UsageError, match="--unk takes one word"):
        lmtools.train(["tea rice"], unk=unk)


def test_the_unknown_word_is_spelt_as_in_the_vocabulary():
    assert list(lmtools.train(["tea rice"], vocab=["tea", "<UNK>"]).vocabulary) == [
        "</s>",
        "<UNK>",
        "<s>",
        "tea",
    ]


def test_a_vocabulary_that_misses_the_whole_text():
    with pytest.raises(lmtools.FormatError, match=r"'rice'.*'TEA'"):
        lmtools.train(["we had some warm green tea and a bowl of rice"], vocab=["<unk>", "RICE", "TEA"])


def test_vocab_size_keeps_the_commonest_with_ties_in_byte_order():
    model = lmtools.train(["d d d c b a", "<unk> <unk> <unk> <unk>"], vocab_size=2)
    assert list(model.vocabulary) == ["</s>", "<s>", "<unk>", "a", "d"]


@pytest.mark.parametrize("unk", ["[unk]", "<UNK>", "OOV"])
def test_a_chosen_unknown_word_is_known_again(tmp_path, unk):
    lmtools.train(["a <unk> b", "a c"], vocab=["a", "b"], unk=unk).save(tmp_path / "m.arpa")
    model = lmtools.load(tmp_path / "m.arpa")
    assert set(model.vocabulary) == {"<s>", "</s>", "a", "b", unk}
    assert model.vocabulary.unk_word == unk
    assert Backoff.of(model).p(unk, ("a",)) == pytest.approx(2 / 3, rel=1e-5)


@pytest.mark.parametrize("smoothing", ["witten-bell", "kneser-ney"])
@pytest.mark.parametrize("order", [1, 10, 20])
def test_high_orders_end_at_the_longest_sentence(order, smoothing):
    model = lmtools.train([list("abcabcabdabcab")] * 50 + [list("cab")], order=order, smoothing=smoothing)
    assert model.order == min(order, 16)
    assert_sound(model)
    assert_same(assert_sound(lmtools.merge([model, model])), Backoff.of(model), 1e-4)


def test_many_blocks_give_the_same_counts_on_any_number_of_threads():
    corpus = zipf_sentences(60_000, words=30_000)
    model = lmtools.train(corpus, jobs=5)
    assert arpa_text(model) == arpa_text(lmtools.train(corpus, jobs=1))
    counts = reference.count([line.split() for line in corpus], 3)
    assert sum(model.counts) == len({*counts, ("<unk>",)})
    for context in random.Random(1).sample([ngram for ngram in counts if len(ngram) == 2], 3):
        after = {ngram: c for ngram, c in counts.items() if ngram[:-1] == context}
        for ngram, c in after.items():
            assert model.prob(ngram) == pytest.approx(c / (sum(after.values()) + len(after)), rel=1e-5)


@pytest.mark.skipif(not shutil.which("lmplz"), reason="needs KenLM's lmplz")
@pytest.mark.parametrize("cutoffs", [[0, 0, 0], [0, 1, 1]])
def test_kneser_ney_equals_lmplz(cutoffs):
    corpus = zipf_sentences(4000, words=20_000)
    command = ["lmplz", "-o", "4", "-S", "100M", "--prune", "0", *map(str, cutoffs)]
    text = subprocess.run(
        command, input="\n".join(corpus) + "\n", capture_output=True, encoding="utf-8", check=True
    ).stdout
    theirs, ours = (
        Backoff.parse(text),
        Backoff.of(lmtools.train(corpus, order=4, smoothing="kneser-ney", cutoffs=cutoffs)),
    )
    theirs.prob[("<s>",)] = ours.prob[("<s>",)]
    assert set(ours.prob) == set(theirs.prob)
    assert max(abs(ours.prob[ngram] / p - 1) for ngram, p in theirs.prob.items()) < 2.3e-4
    assert (
        max(abs(ours.backoff.get(ngram, 1) / weight - 1) for ngram, weight in theirs.backoff.items()) < 2.3e-4
    )


def test_a_vocabulary_is_put_in_the_case_of_the_text():
    text, lang = ["I like Boston", "I like tea"], {"case": "lower"}
    model = lmtools.train(text, lang=lang, vocab=["I", "Boston", "boston", "like", "<UNK>"])
    assert set(model.vocabulary) == {"<s>", "</s>", "<UNK>", "i", "like", "boston"}
    assert not any(oov for _, _, oov in model.full_scores("I like Boston"))
