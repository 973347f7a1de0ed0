import pytest

import lmtools
from lmtools.errors import FormatError, UsageError
from lmtools.segmenting.unspaced import unspaced_language


def segmented(text, **settings):
    return list(lmtools.segment([text], **settings))


@pytest.mark.parametrize(
    ("lang", "text", "expected"),
    [
        ("ru", "А. С. Пушкин жил на ул. Ленина. Да!", ["А . С . Пушкин жил на ул . Ленина .", "Да !"]),
        (
            "ru",
            "Он в г. Москва с 1990 г. Она в пос. Мирный.",
            ["Он в г . Москва с 1990 г .", "Она в пос . Мирный ."],
        ),
        ("ru", "Чай и т. д. Это мой друг. Да.", ["Чай и т . д .", "Это мой друг .", "Да ."]),
        ("de", "Am 3. Mai kam er. „Geh!“ sagte sie.", ["Am 3 . Mai kam er .", "„ Geh ! “ sagte sie ."]),
        ("de", "Dr. Lee geht weiter. Dann z.B. Eva.", ["Dr . Lee geht weiter .", "Dann z.B . Eva ."]),
        ("de", "Er mag z. B. Tee. Sie nicht.", ["Er mag z . B . Tee .", "Sie nicht ."]),
        ("fr", "« L’homme ! » Oui, 2,5 %.", ["« L'homme ! »", "Oui , 2,5 % ."]),
        ("zh", "我喜欢米饭。“天气好。”", ["我 喜欢 米饭 。", "“ 天气 好 。 ”"]),
        ("th", "ผมทำงาน", ["ผม ทำงาน"]),
        ("fa", "می\u200cروم.", ["می\u200cروم ."]),
        ("pt_BR", "Sa\u0303o <unk>, ﬁm.", ["São <unk> , fim ."]),
    ],
)
def test_sentences_and_words(lang, text, expected):
    assert segmented(text, lang=lang) == expected
    assert list(lmtools.segment(expected, lang=lang)) == expected


def test_a_region_keeps_the_tokenizer_of_its_language():
    assert segmented("I can't.", lang="en-GB") == ["I ca n't ."]


@pytest.mark.parametrize("code", ["russian", "jp", "r u"])
def test_what_is_not_a_code_is_refused(code):
    with pytest.raises(UsageError, match="--lang"):
        lmtools.Segmenter(code)


@pytest.mark.parametrize(
    ("lang", "case", "text", "expected"),
    [
        ("tr", "lower", "IŞIK İki", "ışık iki"),
        ("tr", "upper", "ışık iki", "IŞIK İKİ"),
        ("de", "lower", "Straße STRAẞE", "straße straße"),
        ("de", "upper", "Straße", "STRASSE"),
        ("el", "upper", "καλός", "ΚΑΛΟΣ"),
        ("none", "lower", "İki <UNK>\tA\xa0B", "iki <UNK> a\xa0b"),
        ("none", "upper", "<s> a [unk] </s>", "<s> A [unk] </s>"),
    ],
)
def test_case(lang, case, text, expected):
    assert segmented(text, lang=lang, case=case) == [expected]


def test_characters_need_no_language(cli, tmp_path):
    assert cli("segment", "--unit", "char", stdin="да  нет <unk>\n").out == "д а ▁ н е т <unk>\n"
    assert (
        cli("train", "--unit", "char", "--case", "lower", "-o", tmp_path / "m.arpa", stdin="Да нет\n").status
        == 0
    )
    model = lmtools.load(tmp_path / "m.arpa")
    assert model.score("ДА НЕТ") == model.score(list("да▁нет"))


@pytest.mark.parametrize("settings", [{"lang": "ru"}, {"lang": "ru", "spoken": True}, {"case": "lower"}])
def test_a_saved_model_prepares_each_line_as_its_text_was(tmp_path, settings):
    text = ["Он дал 5 яблок. Она ушла!", "", "...", "Да, он ушёл."]
    lmtools.train(text, lang=lmtools.Segmenter(**settings)).save(tmp_path / "m.lmb")
    model = lmtools.load(tmp_path / "m.lmb")
    assert lmtools.ppl(model, text).oovs == 0
    assert model.score_batch(text).log10_prob.tolist() == pytest.approx([model.score(line) for line in text])


@pytest.mark.parametrize(
    ("code", "text"), [("zh", "我喜欢吃米饭"), ("zh", "今天天气很好，我们去公园。"), ("th", "ผมชอบกินข้าว")]
)
def test_text_with_no_spaces_is_named(code, text):
    for lang in (None, {"case": "lower"}):
        with pytest.raises(FormatError, match=f"--lang {code}"):
            lmtools.train([text], lang=lang)
    assert text in lmtools.train([text], lang="none")
    assert unspaced_language(lmtools.Segmenter(code).tokenize(text)) is None


def test_chinese_is_not_segmented_as_japanese():
    with pytest.raises(FormatError, match="--lang zh"):
        segmented("我们喜欢吃米饭。")


def test_blank_lines_are_not_segmented_one_by_one():
    assert lmtools.Segmenter(format="pos").segment_block(b" \t\n" * 5_000_000)[0] == b""
