"""Kana pronunciations as the phonemes of Julius's Japanese acoustic models."""

import re
import unicodedata

from lmtools.segmenting.japanese.pronouncing import to_katakana

Phonemes = tuple[str, ...]

VOWELS = "aiueo"

_ROWS = {
    "": "アイウエオ",
    "k": "カキクケコ",
    "g": "ガギグゲゴ",
    "s": "サシスセソ",
    "z": "ザジズゼゾ",
    "t": "タチツテト",
    "d": "ダヂヅデド",
    "n": "ナニヌネノ",
    "h": "ハヒフヘホ",
    "b": "バビブベボ",
    "p": "パピプペポ",
    "m": "マミムメモ",
    "r": "ラリルレロ",
}
# In these tables, commas separate the entries. Each is a kana and then its phonemes.
_IRREGULAR = (
    "シ sh i,ジ j i,チ ch i,ヂ j i,ツ ts u,ヅ z u,フ f u,ヤ y a,ユ y u,ヨ y o,ワ w a,ヰ i,ヱ e,ヲ o,ヴ b u,"
    "ン N,ッ q,ァ a,ィ i,ゥ u,ェ e,ォ o,ャ y a,ュ y u,ョ y o,ヮ w a,ヵ k a,ヶ k e"
)
# The models have no ty or zy, and few have dy, so テュ and デュ take the nearest native sounds.
_BEFORE_SMALL_Y = (
    "キ ky,ギ gy,シ sh,ジ j,チ ch,ヂ j,ニ ny,ヒ hy,ビ by,ピ py,ミ my,リ ry,テ ch,デ j,フ hy,ヴ by"
)
# Here a kana has its consonant, and then the small vowels that can follow it.
_BEFORE_SMALL_VOWEL = (
    "シ sh e,ジ j e,ヂ j e,チ ch e,テ t i,デ d i,ト t u,ド d u,ス s i,ズ z i,"
    "ツ ts aieo,フ f aieo,ウ w ieo,ヴ b aieo"
)
# Julius stops at a triphone that its model lacks. Inside a word, q is only sure to exist before these.
_DOUBLED = frozenset({"b", "ch", "d", "f", "h", "k", "ky", "p", "py", "s", "sh", "t", "ts"})


def _morae() -> dict[str, tuple[str, ...]]:
    morae = {
        kana: tuple(f"{consonant} {vowel}".split())
        for consonant, row in _ROWS.items()
        for kana, vowel in zip(row, VOWELS, strict=True)
    }
    morae |= {kana: tuple(phones) for kana, *phones in map(str.split, _IRREGULAR.split(","))}
    for kana, consonant in map(str.split, _BEFORE_SMALL_Y.split(",")):
        morae |= {kana + small: (consonant, morae[small][1]) for small in "ャュョ"}
    for kana, consonant, vowels in map(str.split, _BEFORE_SMALL_VOWEL.split(",")):
        morae |= {kana + "ァィゥェォ"[VOWELS.index(vowel)]: (consonant, vowel) for vowel in vowels}
    return morae


_MORAE = _morae()
PHONEMES = frozenset().union(*_MORAE.values(), (f"{vowel}:" for vowel in VOWELS))
_MORA = re.compile("|".join(sorted(_MORAE, key=len, reverse=True)) + "|.")


def kana_to_phonemes(kana: str) -> Phonemes:
    """The phonemes of a pronunciation in hiragana or katakana; none if it holds anything else.

    This reads sounds, not spelling: the particle は must be given as ワ, and とう as トー.
    """
    phonemes: list[str] = []
    for mora in _MORA.findall(to_katakana(unicodedata.normalize("NFKC", kana))):
        last = phonemes[-1] if phonemes else ""
        if mora == "ー" or (mora in "ァィゥェォ" and last[:1] == _MORAE[mora][0]):
            if last and last in VOWELS:
                phonemes[-1] += ":"
        elif mora not in _MORAE:
            return ()
        else:
            if last == "q" and _MORAE[mora][0] not in _DOUBLED:
                phonemes.pop()
            if phonemes[-1:] != ["N"] or mora != "ン":
                phonemes += _MORAE[mora]
    return tuple(phonemes)
