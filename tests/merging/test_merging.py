import pytest
from hypothesis import given, settings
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


@settings(max_examples=200)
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


def test_directions_cannot_be_mixed():
    with pytest.raises(lmtools.LmtoolsError, match="backward"):
        lmtools.merge([lmtools.train(["a b"]), lmtools.train(["a b"], reverse=True)])


def test_the_largest_model_spells_the_unknown_word():
    base, domain = lmtools.train(["a b c [unk] d"], unk="[unk]"), lmtools.train(["a x"])
    assert {lmtools.merge(parts).vocabulary.unk_word for parts in ([base, domain], [domain, base])} == {
        "[unk]"
    }


def test_a_small_domain_model_is_trusted_less_and_outlives_pruning():
    general, domain = zipf_sentences(5000, 300), zipf_sentences(600, 400, seed=1)
    base, small = lmtools.train(general[:4500], smoothing="kneser-ney"), lmtools.train(domain[:100])
    merged, text = lmtools.merge([base, small]), general[4500:] + domain[100:]
    assert merged.record["merged"].endswith("tau 0.3")
    assert (
        lmtools.ppl(merged, text).perplexity
        < lmtools.ppl(lmtools.merge([base, small], tau=1), text).perplexity
    )
    pruned = lmtools.prune(merged, keep=0.1)
    assert lmtools.ppl(pruned, domain[100:]).perplexity < 0.7 * lmtools.ppl(base, domain[100:]).perplexity
