import math
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

import lmtools
from tests.reference import SMOOTHINGS, Backoff, arpa_text, assert_sound, corpora

smoothings, orders = st.sampled_from(SMOOTHINGS), st.integers(1, 4)


def phrases(count, seed):
    """Sentences of stock phrases, whose inner words are common and yet follow only one word."""
    stock, draw = random.Random(0), random.Random(seed)
    made = [" ".join(f"w{stock.randrange(400)}" for _ in range(stock.randint(1, 4))) for _ in range(500)]
    weights = [1 / rank for rank in range(1, len(made) + 1)]
    return [" ".join(draw.choices(made, weights, k=draw.randint(1, 5))) for _ in range(count)]


@given(corpora(), smoothings, orders, st.sets(st.sampled_from("abcde"), min_size=1, max_size=3))
def test_the_words_that_stay_keep_their_ratios(corpus, smoothing, order, gone):
    model = lmtools.train([*corpus, ["f", "a"]], order=order, smoothing=smoothing)
    before, after = Backoff.of(model), assert_sound(lmtools.convert(model, delete=gone))
    assert set(after.prob) == {ngram for ngram in before.prob if not gone & set(ngram)}
    for context in after.contexts():
        total = sum(before.p(word, context) for word in after.words)
        for word in after.words:
            assert math.isclose(after.p(word, context), before.p(word, context) / total, rel_tol=2e-4)


@given(corpora("abAB"), smoothings, orders)
def test_joined_words_give_the_ngrams_of_the_rewritten_text(corpus, smoothing, order):
    joined = lmtools.convert(lmtools.train(corpus, order=order, smoothing=smoothing), case="lower")
    rewritten = [[word.lower() for word in sentence] for sentence in corpus]
    assert set(assert_sound(joined).prob) == set(Backoff.of(lmtools.train(rewritten, order=order)).prob)


@pytest.mark.parametrize("smoothing", ["kneser-ney", "witten-bell", "good-turing"])
def test_a_model_put_in_lower_case_is_nearly_as_good_as_one_trained_so(smoothing):
    text, test = phrases(3000, 1), phrases(500, 2)
    joined = lmtools.convert(lmtools.train([*map(str.capitalize, text)], smoothing=smoothing), case="lower")
    trained = lmtools.train(text, smoothing=smoothing)
    assert lmtools.ppl(joined, test).perplexity < 1.03 * lmtools.ppl(trained, test).perplexity


@pytest.mark.parametrize("lang", ["tr", "TR", "tr_TR"])
def test_text_is_scored_in_the_new_case(lang):
    model = lmtools.convert(lmtools.train(["ılık içki", "ılık su"], unk="[oov]"), case="upper", lang=lang)
    assert {"ILIK", "İÇKİ", "<s>", "[oov]"} < set(model.vocabulary)
    assert model.score("ılık içki") == model.score(["ILIK", "İÇKİ"]) > model.score(["ılık", "içki"])


@pytest.mark.parametrize("order", [1, 2, 3])
def test_a_lowered_kneser_ney_model_is_nearly_as_good_as_a_trained_one(order):
    text, test = phrases(3000, 1), phrases(500, 2)
    whole = lmtools.train(text, order=5, smoothing="kneser-ney")
    bar = 1.02 * lmtools.ppl(lmtools.train(text, order=order, smoothing="kneser-ney"), test).perplexity
    assert lmtools.ppl(lmtools.convert(whole, order=order), test).perplexity < bar
    assert lmtools.ppl(lmtools.Model(whole.table.truncated(order)), test).perplexity > bar


def test_a_lowered_witten_bell_model_is_the_trained_one():
    text = phrases(300, 1)
    assert arpa_text(lmtools.convert(lmtools.train(text, order=4), order=3)) == arpa_text(lmtools.train(text))


def test_a_turned_model_gives_sentences_the_same_scores():
    model = lmtools.train(phrases(300, 1), smoothing="kneser-ney")
    turned = lmtools.convert(model, direction="backward")
    assert turned.is_backward and lmtools.convert(model, direction="forward") is model
    for sentence in phrases(5, 1):
        assert turned.score(sentence) == pytest.approx(model.score(sentence), abs=0.05)


@pytest.fixture
def convert(cli, tmp_path):
    model = cli("train", stdin="hot tea\ngreen tea\ncolour of rice\ncolor of tea\n").out

    def call(flag, listing):
        (tmp_path / "list").write_text(listing, encoding="utf-8")
        return cli("convert", flag, tmp_path / "list", stdin=model)

    return call


@pytest.mark.parametrize(
    "listing",
    [
        "colour color\nhot warm",
        "\ufeffcolour\tcolor\r\n\r\nhot\twarm\r\n",
        'old,new\n"colour",color\nhot,warm\n',
    ],
)
def test_renames_as_people_save_them(convert, listing):
    words = Backoff.parse(convert("--rename", listing).out).words
    assert words == ["</s>", "<unk>", "color", "green", "of", "rice", "tea", "warm"]


def test_a_lexicon_restricts_the_words(convert):
    result = convert("--vocab", "tea T IY\nhot HH AA T\nmiso M IY S OW\n")
    assert Backoff.parse(result.out).words == ["</s>", "<unk>", "hot", "tea"]
    assert "1 of the 3 listed words are not in the model" in result.err


@pytest.mark.parametrize(
    ("flag", "listing", "message"),
    [
        ("--vocab", "TEA\nHOT\n", "differ in case"),
        ("--rename", "warm hot\n", "old spelling first"),
        ("--rename", "hot warm\nhot cold\n", "list:2"),
        ("--rename", "hot very warm\n", "list:1"),
        ("--rename", "tea </s>\n", "sentence markers"),
    ],
)
def test_a_list_that_cannot_be_meant_is_named(convert, flag, listing, message):
    result = convert(flag, listing)
    assert (result.status > 0, result.out, message in result.err) == (True, "", True)


def test_word_lists_follow_the_case_of_the_model():
    model = lmtools.train(["I like Boston", "I like tea"])
    edited = lmtools.convert(model, case="upper", vocab=["I", "Boston", "like", "tea"], delete=["Tea"])
    assert set(edited.vocabulary) == {"<s>", "</s>", "<unk>", "I", "LIKE", "BOSTON"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"to": "kenlm"}, "cannot hold classes"),
        ({"case": "upper"}, "add --expand"),
        ({"unk": "a b"}, "--unk"),
        ({"case": "upper", "lang": "Turkish"}, "language's code"),
    ],
)
def test_what_cannot_be_done_to_a_class_model_is_refused_before_the_work(monkeypatch, options, message):
    monkeypatch.delattr("lmtools.editing.converting.lowered")
    with pytest.raises(lmtools.UsageError, match=message):
        lmtools.convert(lmtools.train(["hot tea", "hot rice"], classes=2), order=2, **options)


@pytest.mark.parametrize("unk", ["<unk>", "<UNK>", "OOV"])
def test_a_word_renamed_to_any_usual_unknown_word_joins_the_model_s_own(unk):
    model = lmtools.convert(lmtools.train(["hot tea"], order=1, unk=unk), rename={"tea": "<unk>"})
    assert set(model.vocabulary) == {"<s>", "</s>", "hot", unk}
    assert model.prob("zzq") > model.prob("hot")


@pytest.mark.parametrize("to", ["arpa", "sphinx", "bingram"])
def test_a_file_keeps_the_unknown_word_beside_another_usual_spelling(tmp_path, to):
    rows = "\\1-grams:\n-99 <s>\n-1 </s>\n-2 <unk>\n-3 <UNK>\n-1 a\n\\2-grams:\n-1 <s> a\n"
    (tmp_path / "m.arpa").write_text(f"\\data\\\nngram 1=5\nngram 2=1\n{rows}\\end\\\n", "utf-8")
    lmtools.convert(tmp_path / "m.arpa", unk="[unk]").save(tmp_path / "m", to=to)
    assert lmtools.load(tmp_path / "m").log10_prob("zzq") == pytest.approx(-2, abs=1e-3)
