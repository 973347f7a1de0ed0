import pytest

import lmtools
from lmtools.model import completing

TEXT = ["the tea is hot", "the <unk> is tepid", "the tea is té", "the toast is hot", "a <unk> tea"]


@pytest.mark.parametrize("limit", [0, 100])
@pytest.mark.parametrize("prefix", ["", "t", "te", "té", "tea", "<", "zz"])
def test_completions_are_the_next_words_that_start_so(monkeypatch, limit, prefix):
    monkeypatch.setattr(completing, "MAX_SCORED_ONE_BY_ONE", limit)
    words = lmtools.train(TEXT)
    for model in words, lmtools.train(TEXT, classes=3), lmtools.mix([words, lmtools.train(TEXT[:2])]):
        for context in "", "the", "zzq the tea is":
            expected = {w: p for w, p in model.next(context, None) if w.startswith(prefix) and w[0] != "<"}
            found = model.next(context, None, prefix=prefix)
            assert dict(found) == pytest.approx(expected, rel=1e-5)
            assert model.next(context, 2, prefix=prefix) == found[:2]


def test_the_prefix_is_put_in_the_case_of_the_model(cli, tmp_path):
    lmtools.train(TEXT, lang={"case": "upper"}).save(tmp_path / "m.lmb")
    assert cli("next", tmp_path / "m.lmb", "the", "--prefix", "te", "--top", "1").out.startswith("TEA\t")


def test_a_model_of_characters_says_that_it_completes_no_words():
    with pytest.raises(lmtools.UsageError, match="whole words"):
        lmtools.train(TEXT, lang={"unit": "char"}).next("the", prefix="te")


TYPED = ["We live in London.", "I met Mr. Lee in the long hall.", "We like NASA.", "They say no."]


def test_small_letters_also_find_words_with_capitals():
    model = lmtools.train(TYPED, lang={"lang": "en", "spoken": True})
    everything = dict(model.next("We live in", None))
    found = model.next("We live in", prefix="lon")
    assert [word for word, _ in found] == ["London", "long"]
    assert dict(found) == pytest.approx({word: everything[word] for word in ("London", "long")}, rel=1e-5)
    assert model.next("We live in", 1, prefix="lon") == found[:1]
    assert [word for word, _ in model.next("We like", prefix="na")] == ["NASA"]
    assert [word for word, _ in model.next("We live in", prefix="Lon")] == ["London"]


@pytest.mark.parametrize("spoken", [False, True])
def test_a_word_after_a_final_stop_starts_a_sentence(spoken):
    model = lmtools.train(TYPED, lang={"lang": "en", "spoken": spoken})
    for context in "They say no.", "They say no. ", 'They say "no!"':
        assert model.next(context, prefix="") == model.next("", prefix="")
    assert model.next("I met Mr.", prefix="") != model.next("", prefix="")
    assert model.next("They say no.", 1)[0][0] == ("We" if spoken else "</s>")
