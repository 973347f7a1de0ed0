import pytest
from hypothesis import given
from hypothesis import strategies as st

from lmtools.speech.julius.kana import kana_to_phonemes

VOWELS = {vowel + length for vowel in "aiueo" for length in ("", ":")}
CONSONANTS = "b by ch d f g gy h hy j k ky m my n ny p py r ry s sh t ts w y z"


@pytest.mark.parametrize(
    ("kana", "phonemes"),
    [
        ("トーキョー", "t o: ky o:"),
        ("しんかんせん", "sh i N k a N s e N"),
        ("マッチャ", "m a q ch a"),
        ("ツヅミヲ", "ts u z u m i o"),
        ("イッ", "i q"),
        ("ﾊﾟｰﾃｨｰ", "p a: t i:"),
        ("ヴァイオリン", "b a i o r i N"),
        ("フォーーク", "f o: k u"),
        ("カァ", "k a:"),
        ("クァ", "k u a"),
        ("デュエット", "j u e q t o"),
        ("アッアッマ", "a a m a"),
        ("ンー", "N"),
        ("ー", ""),
        ("お茶", ""),
        ("*", ""),
    ],
)
def test_pronunciations(kana, phonemes):
    assert kana_to_phonemes(kana) == tuple(phonemes.split())


@given(st.text([*map(chr, range(ord("ァ"), ord("ヶ") + 1)), "ー"]))
def test_any_kana_gives_the_models_phonemes_with_a_vowel_after_each_consonant(kana):
    phonemes = kana_to_phonemes("ア" + kana)
    assert phonemes[0] in ("a", "a:")
    for phoneme, following in zip(phonemes, [*phonemes[1:], None], strict=True):
        assert phoneme in VOWELS | {"N", "q"} or (phoneme in CONSONANTS.split() and following in VOWELS)
