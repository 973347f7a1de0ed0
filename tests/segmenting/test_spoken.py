import json
import logging
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

import lmtools
from lmtools.errors import UsageError

CAPITALS = ["<pad>", "<s>", "</s>", "<unk>", "|", *string.ascii_uppercase, "'"]


def said(text, lang="en", **settings):
    return " / ".join(lmtools.segment([text], lang=lang, spoken=True, **settings))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("“I didn’t,” said Mr. Lee — well-known. 'Why?'", "I didn't said Mister Lee well known / Why"),
        ("1,234 cats & 21 dogs", "one thousand two hundred thirty four cats and twenty one dogs"),
        ("$1, $3.50 and £0.05", "one dollar three dollars and fifty cents and five pence"),
        ("$2.5 million or 3 €", "two point five million dollars or three euros"),
        (
            "12.5% of 5km at -3°C",
            "twelve point five percent of five kilometers at minus three degrees Celsius",
        ),
        ("In 1984, the 1990s, the 21st", "In nineteen eighty four the nineteen nineties the twenty first"),
        ("at 9:05 or 10:00", "at nine oh five or ten o'clock"),
        ("007, 2.0 and 1.2.3", "zero zero seven two point zero and one point two point three"),
        ("$5M, $2B or $3 Million", "five million dollars two billion dollars or three Million dollars"),
        ("up .5% to $.50", "up zero point five percent to fifty cents"),
        ("0.1212121212121212", "zero point" + " one two" * 8),
        (
            "2021-03-04 or 1999/12/31.",
            "March fourth twenty twenty one or December thirty first nineteen ninety nine",
        ),
        (
            "25/12/1990, 12/25/1990",
            "December twenty fifth nineteen ninety December twenty fifth nineteen ninety",
        ),
        ("03/04/2021", "three four twenty twenty one"),
        ("-1/2 or 1/4-1/2", "minus one half or one quarter one half"),
        ("2/30/2021", "two thirty twenty twenty one"),
        (
            "May 2, the 3rd June, 4 July 1776",
            "May second the third of June the fourth of July seventeen seventy six",
        ),
        ("In May 1990, by March 5%", "In May nineteen ninety by March five percent"),
        (
            "3/4 cup, 1 1/2 km, 2⅛ or ½%",
            "three quarters cup one and a half kilometers two and an eighth or one half of a percent",
        ),
        ("24/7, 9/11, 11/2 and 1/2/3", "twenty four seven nine eleven eleven two and one two three"),
        ("10:30:15 or 9:00:00", "ten thirty and fifteen seconds or nine o'clock"),
        ("pages 5-6 <unk> :-)", "pages five six <unk>"),
    ],
)
def test_english(text, expected):
    assert said(text) == expected


@pytest.mark.parametrize(
    ("lang", "text", "expected"),
    [
        ("de", "1.200,50 € und 2,5 %", "eintausendzweihundert Euro fünfzig und zwei Komma fünf Prozent"),
        ("de", "Am 3. Mai, der 2. Tag", "Am dritten Mai der zweite Tag"),
        ("de", "Am 04.03.2021 kam er.", "Am vierten März zweitausendeinundzwanzig kam er"),
        ("de", "um 1:00 Uhr oder 09.30 Uhr", "um ein Uhr oder neun Uhr dreißig"),
        (
            "es",
            "2/3/1999-5/3/1999",
            "dos de marzo de mil novecientos noventa y nueve cinco de marzo de mil novecientos noventa y nueve",
        ),
        ("en-US", "3/4/2021", "March fourth twenty twenty one"),
        ("en-GB", "3/4/2021", "the third of April twenty twenty one"),
        ("es", "el 3/4/1999", "el tres de abril de mil novecientos noventa y nueve"),
        ("ja", "2021/3/4に", "二千 二十 一 年 三 月 四 日 に"),
        ("ru", "5 000 ₽ и 21%", "пять тысяч рублей и двадцать один процент"),
        ("fr", "Le 1er mai, l’homme", "Le premier mai l'homme"),
        ("tr", "%50 arttı.", "yüzde elli arttı"),
        ("ja", "50%と1,000円。", "五十 パーセント と 千 円"),
        ("hi", "₹1,00,000 हैं।", "एक लाख रुपए हैं"),
    ],
)
def test_other_languages(lang, text, expected):
    assert said(text, lang) == expected


@pytest.mark.parametrize(("lang", "remedy"), [("none", "--lang en"), ("ur", "write them out")])
def test_numbers_are_never_said_in_another_language(lang, remedy):
    assert said("a, b!", lang) == "a b"
    with pytest.raises(UsageError, match=remedy):
        said("a 3", lang)


@given(st.sampled_from(["en", "de", "ru", "zh", "ar"]), st.text("0123456789٣.,:/½-%$€ kmst'年"))
def test_no_digit_is_left(lang, text):
    assert not any(map(str.isdigit, said(text, lang)))


def test_an_alphabet_gives_its_case_and_letters_and_the_rest_is_counted(caplog):
    with caplog.at_level(logging.INFO, "lmtools"):
        assert said("Café Œuvre's Straße, 2 猫 and 猫犬", alphabet=CAPITALS) == (
            "CAFE OEUVRE'S STRASSE TWO <unk> AND <unk>"
        )
    assert "<unk>: 2; it lacks 猫, 犬" in caplog.text
    assert said("Größe", "de", alphabet=[*CAPITALS, "Ö", "ß"]) == "GRÖßE"
    assert said("It's", alphabet=list("ist ")) == "its"


def test_a_model_holds_its_alphabet_and_check_compares_them(cli, tmp_path):
    vocab, model = tmp_path / "vocab.json", tmp_path / "m.arpa"
    vocab.write_text(json.dumps({token: index for index, token in enumerate(CAPITALS)}), "utf-8")
    text = "I didn't pay $5 at the café.\n"
    for flags, fault in [
        ([], "--alphabet"),
        (["--spoken", "--case", "lower"], "--case upper"),
        (["--case", "upper"], "split in two"),
    ]:
        cli("train", "--lang", "en", *flags, "-o", model, stdin=text.replace("é", "e"))
        result = cli("check", model, "--alphabet", vocab)
        assert result.status == 1 and fault in result.out
    cli("train", "--lang", "en", "--alphabet", vocab, "-o", model, stdin=text)
    assert cli("check", model, "--alphabet", vocab).status == 0
    vocab.unlink()
    loaded = lmtools.load(model)
    assert loaded.score(text) == loaded.score(["I", "DIDN'T", "PAY", "FIVE", "DOLLARS", "AT", "THE", "CAFE"])
