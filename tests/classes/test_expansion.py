import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lmtools
from lmtools.editing.converting import convert
from tests.class_reference import class_lists
from tests.reference import assert_sound, corpora
from tests.texts import zipf_sentences


@settings(max_examples=40)
@given(
    corpora(), st.integers(1, 3), st.integers(1, 4), st.sampled_from(["witten-bell", "kneser-ney"]), corpora()
)
def test_a_partition_expands_exactly(corpus, classes, order, smoothing, others):
    model = lmtools.train(corpus, classes=classes, order=order, smoothing=smoothing)
    expanded = convert(model, expand=True)
    assert_sound(expanded)
    assert list(expanded.vocabulary) == list(model.vocabulary)
    for sentence in others:
        assert expanded.score(sentence) == pytest.approx(model.score(sentence), abs=1e-3)


@settings(max_examples=60)
@given(
    corpora(),
    class_lists(),
    st.integers(1, 4),
    st.sampled_from(["witten-bell", "kneser-ney"]),
    st.booleans(),
    st.booleans(),
    st.none() | st.integers(0, 60),
)
def test_any_expansion_is_sound_and_within_its_budget(
    corpus, classes, order, smoothing, reverse, closed, budget
):
    model = lmtools.train(
        corpus, classes=classes, order=order, smoothing=smoothing, reverse=reverse, closed=closed
    )
    expanded = convert(model, expand=True, ngrams=budget)
    assert_sound(expanded)
    assert budget is None or sum(expanded.counts[1:]) <= budget
    assert not set(classes) & set(expanded.vocabulary)


def test_a_budget_is_filled_and_more_is_better():
    model = lmtools.train(zipf_sentences(2000), classes=20)
    perplexities = []
    for budget in (1000, 10_000, 100_000):
        expanded = convert(model, expand=True, ngrams=budget)
        assert 0.95 * budget <= sum(expanded.counts[1:]) <= budget
        perplexities.append(lmtools.ppl(expanded, zipf_sentences(2000)).perplexity)
    assert perplexities == sorted(perplexities, reverse=True)
    assert perplexities[-1] < 1.15 * lmtools.ppl(model, zipf_sentences(2000)).perplexity


@pytest.mark.parametrize("smoothing", ["witten-bell", "kneser-ney"])
def test_what_a_budget_leaves_out_costs_little(smoothing):
    text = zipf_sentences(3000)
    model = lmtools.train(text[:2000], classes=5, smoothing=smoothing)
    expanded = convert(model, expand=True, ngrams=3000)
    assert lmtools.ppl(expanded, text[2000:]).perplexity < 1.08 * lmtools.ppl(model, text[2000:]).perplexity


@pytest.mark.parametrize("smoothing", ["witten-bell", "kneser-ney"])
@pytest.mark.parametrize("budget", [None, 300, 3000])
def test_a_new_member_has_its_share_in_every_context(budget, smoothing):
    text = zipf_sentences(400)
    model = lmtools.train(text, classes={"X": {"w1": 50, "w2": 49, "novel": 1}}, smoothing=smoothing)
    expanded = convert(model, expand=True, ngrams=budget)
    new, old = expanded.vocabulary.ids(["novel", "w1"])
    for words in map(str.split, text[:60]):
        for end in range(len(words)):
            prob = expanded.next_distribution(words[:end])
            assert prob[new] / prob[old] == pytest.approx(1 / 50, rel=1e-3)
    assert expanded.next_distribution("w3 novel") == pytest.approx(
        expanded.next_distribution("w3 w1"), rel=1e-3
    )


@pytest.mark.parametrize("reverse", [False, True])
def test_members_of_several_words_survive(reverse):
    cities = {"CITY": {"boston": 1, "new york": 1, "san luis obispo": 1}}
    model = lmtools.train(["fly to boston today", "a new day"] * 20, classes=cities, reverse=reverse)
    expanded = convert(model, expand=True)
    for city in cities["CITY"]:
        assert expanded.score(f"fly to {city} today") == pytest.approx(
            model.score("fly to boston today"), abs=0.1
        )


def test_the_command_expands_only_when_asked(cli):
    model = cli("train", "--classes", "tags", stdin="tea+N boils+V\nrice+N cooks+V").out
    assert cli("convert", stdin=model).out == model
    expanded = cli("convert", "--expand", stdin=model).out
    assert "\\class\\" not in expanded
    assert "\ttea+N cooks+V" in expanded
    assert cli("convert", "--expand", stdin=expanded).out == expanded
    for wrong in (["--ngrams", 5], ["--expand", "--ngrams", -1]):
        assert cli("convert", *wrong, stdin=model).status == 2


@pytest.mark.parametrize("ending", ["", " street"])
def test_a_run_of_large_classes_is_expanded_within_the_budget(ending):
    """There are 3,000⁴ tuples, so this ends only if the time follows the budget."""
    names = ["NAME", "NUMBER", "STREET", "CITY"]
    classes = {name: [f"{name.lower()}{index}{ending}" for index in range(3000)] for name in names}
    model = lmtools.train(["send it to " + " ".join(names)], order=4, classes=classes)
    table = model.expanded(100_000)
    assert 0 < sum(table.trie.counts[1:]) <= 100_000
    assert lmtools.Model(table).prob("to name7") == pytest.approx(model.prob("to name7"), rel=0.05)
