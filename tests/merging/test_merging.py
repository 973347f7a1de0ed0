import pytest
from hypothesis import given
from hypothesis import strategies as st

import lmtools
from tests import reference
from tests.reference import SMOOTHINGS, Backoff, assert_same, assert_sound, corpora
from tests.texts import zipf_sentences

METHODS = st.sampled_from(["complementary", "linear"])


def models(words="abcde", **fixed):
    options = {
        "order": st.integers(1, 4),
        "smoothing": st.sampled_from(SMOOTHINGS),
        "closed": st.booleans(),
        "unk": st.sampled_from(["<unk>", "<UNK>", "[unk]"]),
    } | {name: st.just(value) for name, value in fixed.items()}
    return st.builds(lmtools.train, corpora(words, 8), **options)


@given(
    st.lists(models(vocab=list("abcde"), closed=False, unk="<unk>"), min_size=2, max_size=3),
    METHODS,
    st.sampled_from([0, 0.5, 1]),
)
def test_agrees_with_dictionaries(parts, method, tau):
    weights = [3, 1, 2][: len(parts)]
    merged = lmtools.merge(parts, method=method, weights=weights, tau=tau)
    assert_same(
        assert_sound(merged),
        reference.merge([Backoff.of(part) for part in parts], weights, method, tau),
        3e-4,
    )


@given(models("abc"), models("bcxy"), METHODS, st.sampled_from([1, 0.5, 0.1]))
def test_any_models_merge_and_prune_to_a_normalised_one(first, second, method, keep):
    merged = lmtools.merge([lmtools.prune(first, keep=keep), second], method=method)
    words = assert_sound(merged).words
    assert sum(word in words for word in ("<unk>", "<UNK>", "[unk]")) == bool(
        first.vocabulary.unk_word or second.vocabulary.unk_word
    )
    assert_sound(lmtools.prune(merged, keep=keep))


@given(models(), METHODS)
def test_a_model_merged_with_itself_is_unchanged(model, method):
    assert_same(Backoff.of(lmtools.merge([model, model], method=method, weights=[1, 4])), Backoff.of(model))


def test_unknown_mass_is_shared_in_the_other_model_s_proportions(tmp_path):
    (tmp_path / "a").write_text("\\data\\\nngram 1=2\n\\1-grams:\n-0.30103 a\n-0.30103 <UNK>\n\\end\\\n")
    (tmp_path / "b").write_text(
        "\\data\\\nngram 1=3\n\\1-grams:\n-0.30103 a\n-0.39794 b\n-1 <unk>\n\\end\\\n"
    )
    merged = assert_sound(lmtools.merge([tmp_path / "a", tmp_path / "b"]))
    assert merged.prob == pytest.approx({("a",): 0.5, ("b",): 0.4, ("<unk>",): 0.1}, rel=1e-5)


def test_order_lowers_the_result():
    model = lmtools.train(["a b c d"], order=4)
    assert_same(
        Backoff.of(lmtools.merge([model, model], order=2)), Backoff.of(lmtools.train(["a b c d"], order=2))
    )


def test_models_segmented_differently_are_refused():
    words = lmtools.train(["猫が寝る。"], lang="ja")
    characters = lmtools.train(["猫が寝る。"], lang=lmtools.Segmenter("ja", "char"))
    with pytest.raises(lmtools.LmtoolsError, match="--force"):
        lmtools.merge([words, characters])
    assert lmtools.merge([words, characters], force=True).record["segmenter"] == "ja word surface"
    assert lmtools.merge([lmtools.train(["猫 が"]), words]).record["segmenter"] == "ja word surface"


def test_a_backward_model_is_turned_round_to_merge_with_a_forward_one():
    text = zipf_sentences(300, 50)
    forward, backward = lmtools.train(text[:100]), lmtools.train(text[100:], reverse=True)
    merged = lmtools.merge([forward, backward], weights=[1e-9, 1], tau=0)
    assert not merged.table.is_backward
    assert merged.score(text[150]) == pytest.approx(backward.score(text[150]), abs=0.01)
    assert lmtools.merge([backward, backward]).table.is_backward


@pytest.mark.parametrize("combine", [lmtools.merge, lmtools.mix])
@pytest.mark.parametrize("other", ["boil the rice", "Boil the rice in Rome"])
def test_a_model_in_capitals_is_named_beside_one_that_is_not(combine, other):
    parts = [lmtools.train([other]), lmtools.train(["POUR THE RICE"])]
    with pytest.raises(
        lmtools.LmtoolsError, match=r"model 2 is in capitals.*'RICE'.*convert --case.*--force"
    ):
        combine(parts)
    assert {"RICE", "rice"} <= set(combine(parts, force=True).vocabulary)


@pytest.mark.parametrize(
    "texts", [["NHK の 番組 を 見る", "nhk news"], ["HOT TEA", "HOT RICE"], ["US I know it", "tell us"]]
)
def test_a_few_capitals_are_no_mismatch(texts):
    assert set(texts[0].split()) <= set(lmtools.merge([lmtools.train([text]) for text in texts]).vocabulary)


@pytest.mark.parametrize("smoothing", SMOOTHINGS)
@pytest.mark.parametrize(("lines", "repeats"), [(30, 1), (1000, 1), (1000, 3), (300, 10)])
def test_the_default_is_never_much_worse_than_linear(smoothing, lines, repeats):
    first, second = zipf_sentences(2000, 3000), zipf_sentences(2000, 3000, seed=1)
    parts = [lmtools.train(text, smoothing=smoothing) for text in (first[:lines] * repeats, second[:lines])]
    default, plain = (
        lmtools.ppl(lmtools.merge(parts, method=method), first[1000:] + second[1000:]).perplexity
        for method in ("complementary", "linear")
    )
    assert default < 1.01 * plain


def test_the_largest_model_spells_the_unknown_word():
    base, domain = lmtools.train(["a b c [unk] d"], unk="[unk]"), lmtools.train(["a x"])
    assert {lmtools.merge(parts).vocabulary.unk_word for parts in ([base, domain], [domain, base])} == {
        "[unk]"
    }


def test_a_small_domain_model_is_trusted_less_and_outlives_pruning():
    general, domain = zipf_sentences(5000, 300), zipf_sentences(600, 400, seed=1)
    base, small = lmtools.train(general[:4500], smoothing="kneser-ney"), lmtools.train(domain[:100])
    merged, text = lmtools.merge([base, small]), general[4500:] + domain[100:]
    assert "tau 0.3" in merged.record["merged"]
    assert (
        lmtools.ppl(merged, text).perplexity
        < lmtools.ppl(lmtools.merge([base, small], tau=1), text).perplexity
    )
    pruned = lmtools.prune(merged, keep=0.1)
    assert lmtools.ppl(pruned, domain[100:]).perplexity < 0.7 * lmtools.ppl(base, domain[100:]).perplexity


def test_a_model_put_in_one_case_merges_with_any_of_that_case():
    vendor = lmtools.convert(lmtools.train(["hot tea"]), case="upper")
    domain = lmtools.train(["Green tea."], lang=lmtools.Segmenter("en", case="upper", spoken=True))
    merged = lmtools.merge([vendor, domain])
    assert merged.score("Hot green tea!") == merged.score(["HOT", "GREEN", "TEA"])
    with pytest.raises(lmtools.LmtoolsError, match="--force"):
        lmtools.merge([lmtools.convert(vendor, case="lower"), domain])


@pytest.mark.parametrize("combine", [lmtools.merge, lmtools.mix])
def test_a_model_of_characters_is_not_combined_with_one_of_words(combine):
    letters = lmtools.train(["hot tea", "cold tea"], lang={"unit": "char"})
    words = lmtools.train(["boil the rice"])
    with pytest.raises(lmtools.LmtoolsError, match="model 2 is of characters and model 1 of whole words"):
        combine([words, letters])
    assert "rice" in combine([words, letters], force=True)
    assert "r" in combine([lmtools.train(["r i c e"]), letters])
