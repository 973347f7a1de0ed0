import numpy as np
import pytest

import lmtools
from tests.class_reference import ClassBackoff
from tests.reference import SMOOTHINGS, arpa_text, assert_same, assert_sound
from tests.texts import zipf_sentences


def trained(text, classes, **options):
    return ClassBackoff.of(lmtools.train(text, classes=classes, **options))


@pytest.mark.parametrize("smoothing", SMOOTHINGS)
def test_the_class_ngram_is_the_ngram_of_the_tags(smoothing):
    tags = [[f"T{len(word) + ord(word[-1]) % 7}" for word in line.split()] for line in zipf_sentences(200)]
    text = [
        list(map("+".join, zip(line.split(), own, strict=True)))
        for line, own in zip(zipf_sentences(200), tags, strict=True)
    ]
    options = {"smoothing": smoothing, "cutoffs": [0, 1]}
    assert_same(trained(text, "tags", **options).classes, assert_sound(lmtools.train(tags, **options)))


def test_tokens_split_at_their_last_plus():
    model = trained(["tea+N tea+N c+++N ++SYM + c++ +x and <unk>+V"], "tags")
    assert model.share("N", "tea+N") == pytest.approx(2 / 3)
    assert model.share("N", "c+++N") == pytest.approx(1 / 3)
    assert model.share("SYM", "++SYM") == model.share("V", "<unk>") == 1
    assert all(model.share(word, word) == 1 for word in ["+", "c++", "+x", "and"])


def test_words_outside_the_vocabulary_keep_their_tags():
    model = trained(["tea+N tea+N tea+N rice+N boils+V"], "tags", vocab_size=1)
    assert (model.share("N", "<unk>"), model.share("V", "<unk>")) == (pytest.approx(1 / 4), 1)


def test_an_unknown_word_keeps_its_tag_in_the_history():
    model = lmtools.train(["tea+N boils+V", "very+ADV hot+ADJ"], classes="tags")
    known, unknown = (list(model.full_scores(f"{word}+N boils+V")) for word in ("tea", "rice"))
    assert unknown[0][2]
    assert unknown[1:] == known[1:]


def test_raw_japanese_gives_a_part_of_speech_model(cli):
    model = cli("train", "--lang", "ja", "--classes", "tags", stdin="猫が寝る。犬が走る。").out
    assert "\n名詞 猫+名詞 -0.30103\n" in model
    assert "# segmenter: ja word pos" in model


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["tags"], 1, "tea+NOUN"),
        (["tags", "--lang", "en"], 2, "only Japanese"),
        (["0"], 2, "from 1 to 5,000"),
        (["-3"], 2, "from 1 to 5,000"),
        (["tag"], 2, "no file 'tag'"),
        (["2", "--counts"], 2, "whole sentences"),
        (["2", "--scheduler", "tcp://127.0.0.1:1"], 2, "in one process"),
        (["2", "--weights", "0.5", "--smoothing", "absolute"], 2, "whole counts"),
    ],
)
def test_wrong_classes_are_refused(cli, arguments, status, message):
    result = cli("train", "--classes", *arguments, stdin="warm green tea")
    assert (result.status, result.out) == (status, "")
    assert message in result.err


def test_classes_from_python_are_a_number_of_any_type_or_a_mapping():
    assert len(lmtools.train(["a b c"], classes=np.int64(2)).classes.vocabulary) == 2 + 3
    with pytest.raises(lmtools.UsageError, match="a dict"):
        lmtools.train(["a b c"], classes=[["a", "b"], ["c"]])


def test_the_longest_member_is_replaced_and_other_words_stay():
    classes = {"CITY": ["new york", "new york city", "york"]}
    model = trained(
        ["to new york city", "to new york", "new shoes", "to york to CITY", "to new", "york"], classes
    )
    expected = ["to CITY", "to CITY", "new shoes", "to CITY to CITY", "to new", "CITY"]
    words = ["to", "CITY", "new", "shoes", "city"]
    assert_same(model.classes, assert_sound(lmtools.train(expected, vocab=words)))


def test_shares_come_from_weights_or_from_counts():
    text = ["a a a b x y y y"]
    model = trained(text, {"COUNTED": ["a", "b", "c"], "GIVEN": {"x": 3, "y": 1, "z": 4}, "NEW": ["p", "q"]})
    assert [model.share("COUNTED", word) for word in "abc"] == pytest.approx([3 / 5, 1 / 5, 1 / 5], rel=1e-5)
    assert [model.share("GIVEN", word) for word in "xyz"] == pytest.approx([3 / 8, 1 / 8, 4 / 8], rel=1e-5)
    assert model.share("NEW", "p") == pytest.approx(1 / 2)


@pytest.mark.parametrize("classes", ["tags", {"X": ["a+N", "b+N c+V", "new"]}])
def test_a_weight_of_three_is_the_text_three_times(classes):
    often, once = "a+N d+V e+N", "b+N c+V c+V f+N f+N"
    options = {"classes": classes, "vocab_size": 4}
    expected = arpa_text(lmtools.train([often] * 3 + [once], **options))
    assert arpa_text(lmtools.train([often, once], weights=[3, 1], **options)) == expected


def test_fractional_weights_give_the_shares():
    model = trained(["a+N", "b+N"], "tags", weights=[0.75, 0.25])
    assert (model.share("N", "a+N"), model.share("N", "b+N")) == pytest.approx((0.75, 0.25), rel=1e-5)


def test_unseen_members_take_at_most_half_their_class():
    model = trained(["a a a"], {"X": ["a", *(f"new{number}" for number in range(50))]})
    assert (model.share("X", "a"), model.share("X", "new7")) == pytest.approx((0.5, 0.01), rel=1e-5)


def test_the_class_name_in_the_text_counts_for_every_member():
    model = lmtools.train(["to CITY"] * 98 + ["to boston"], classes={"CITY": ["boston", "paris"]})
    assert "CITY" not in model
    assert model.score("to paris") == pytest.approx(model.score("to boston"))


def test_a_word_in_two_classes_goes_by_its_neighbours():
    text = ["fly to boston", "call alice"] * 3 + ["fly to washington"] * 9 + ["call washington"] * 3
    model = trained(text, {"CITY": ["boston", "washington"], "NAME": ["alice", "washington"]})
    assert ("to", "NAME") not in model.classes.prob
    assert ("call", "CITY") not in model.classes.prob
    assert (model.share("CITY", "washington"), model.share("NAME", "washington")) == pytest.approx(
        (0.75, 0.5)
    )


def test_without_evidence_both_classes_get_occurrences():
    model = trained(["see may"] * 100, {"MONTH": ["may", "june"], "NAME": ["may", "bob"]})
    assert model.classes.prob["see", "MONTH"] == pytest.approx(model.classes.prob["see", "NAME"], rel=0.1)


def test_members_and_names_are_segmented_like_the_text():
    model = lmtools.train(["$CITYへ行く。", "大阪へ行く。"], classes={"$CITY": ["大阪", "東京都"]}, lang="ja")
    assert model.score("東京都へ行く。") == pytest.approx(model.score("大阪へ行く。"), abs=0.1)
    assert not {"$", "CITY", "$CITY"} & set(model.vocabulary)


@pytest.mark.parametrize("name", ["CITY", "City", "$city", "<CITY>"])
@pytest.mark.parametrize("lang", [{}, {"lang": "en", "spoken": True}, {"lang": "de"}])
def test_a_name_is_found_in_text_whose_case_is_changed(name, lang):
    raw = [f"Fly to {name} now", "A big city", "Fly to Mexico City"]
    model = trained(raw, {name: ["Boston", "Mexico City"]}, lang={"case": "lower", **lang})
    expected = trained(
        [f"fly to {name} now", "a big city", "fly to mexico city"], {name: ["boston", "mexico city"]}
    )
    assert_same(model.classes, expected.classes)


def test_a_name_is_part_of_a_member_only_where_the_whole_member_stands():
    classes = {"Street": ["Oak Street", "Street of Gold", "Elm Street"]}
    raw = ["Oak Street", "Soak Street", "AnOak Street", "Street of Gold", "Street of Golden Oak Street"]
    expected = ["oak street", "soak Street", "anoak Street", "street of gold", "Street of golden oak street"]
    assert_same(
        trained(raw, classes, lang={"case": "lower"}).classes,
        trained(expected, {"Street": [member.lower() for member in classes["Street"]]}).classes,
    )


def test_an_alphabet_spells_the_names_and_drops_the_members_that_it_cannot(caplog):
    lang = {"lang": "ru", "alphabet": list("абвгдезиклмнорстуя ")}
    model = lmtools.train(["летим в $CITY", "в wow"], classes={"$CITY": ["Москва", "Rome"]}, lang=lang)
    assert set(model.vocabulary) == {"<s>", "</s>", "<unk>", "летим", "в", "москва"}
    assert model.score("летим в Москва") > model.score("летим в Rome")
    assert "left out: Rome" in caplog.text


def test_a_word_of_a_member_may_be_a_class_name():
    model = lmtools.train(["to city"], classes={"city": ["mexico city", "rome"]})
    assert model.score("to mexico city") == pytest.approx(model.score("to rome"), abs=0.1)
    assert model.score("city") > -10


@pytest.mark.parametrize("closed", [False, True])
def test_listed_members_outlive_a_vocabulary_limit(closed):
    model = lmtools.train(["a a a b c"], classes={"X": ["c", "d"]}, vocab_size=1, closed=closed)
    assert [word for word in "abcd" if word in model] == ["a", "c", "d"]
    assert model.next_distribution("a").sum() == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("classes", [20, {"X": ["w1", "w2 w3"], "Y": ["w1", "w4"]}])
def test_cores_and_memory_change_nothing(classes):
    text = zipf_sentences(30_000)
    expected = arpa_text(lmtools.train(text, classes=classes, jobs=1))
    assert arpa_text(lmtools.train(text, classes=classes, jobs=3, memory="4G")) == expected


def test_learning_classes_is_refused_past_the_memory_limit(monkeypatch):
    monkeypatch.setattr("lmtools.estimation.budget.used_memory", lambda: 0)
    with pytest.raises(lmtools.LmtoolsError, match=r"learning classes .* needs at least --memory \d+M"):
        lmtools.train(zipf_sentences(3000, words=30_000), classes=5000, memory="200M")
