"""Katakana for what a dictionary gives no reading: kana, numbers and initials."""

import re

KATAKANA = re.compile("[ァ-ヺー]+")

_TO_KATAKANA = {code: code + 0x60 for code in range(ord("ぁ"), ord("ゖ") + 1)}
_DIGITS = "ゼロ イチ ニ サン ヨン ゴ ロク ナナ ハチ キュー".split()  # noqa: SIM905
_LETTERS = (  # noqa: SIM905
    "エー ビー シー ディー イー エフ ジー エイチ アイ ジェー ケー エル エム "
    "エヌ オー ピー キュー アール エス ティー ユー ブイ ダブリュー エックス ワイ ゼット"
).split()
_SOUND_CHANGES = {
    "サンヒャク": "サンビャク",
    "ロクヒャク": "ロッピャク",
    "ハチヒャク": "ハッピャク",
    "サンセン": "サンゼン",
    "ハチセン": "ハッセン",
}


def to_katakana(text: str) -> str:
    """The text with its hiragana turned into katakana."""
    return text.translate(_TO_KATAKANA)


def _below_ten_thousand(number: int) -> str:
    parts = []
    for digit, unit in zip(map(int, f"{number:04}"), ["セン", "ヒャク", "ジュー", ""], strict=True):
        if digit:
            parts.append(unit if unit and digit == 1 else _DIGITS[digit] + unit)
    return "".join(_SOUND_CHANGES.get(part, part) for part in parts)


def _number(digits: str) -> str:
    """A quantity. What starts with 0 or has over twelve digits is a code, and is read digit by digit."""
    if digits.startswith("0") or len(digits) > 12:
        return "".join(_DIGITS[int(digit)] for digit in digits)
    myriads = [
        (int(digits) // 10**power % 10**4, unit) for power, unit in [(8, "オク"), (4, "マン"), (0, "")]
    ]
    return "".join(_below_ten_thousand(count) + unit for count, unit in myriads if count)


def spell_letters(word: str) -> str:
    """The names of a word's Latin letters."""
    return "".join(_LETTERS[ord(letter) - ord("A")] for letter in re.findall("[A-Z]", word.upper()))


def guess_pronunciation(word: str) -> str:
    """The pronunciation that follows from a word's spelling, or nothing."""
    if re.fullmatch("[0-9]+", word):
        return _number(word)
    if re.fullmatch("[A-Z]{1,4}|[a-z]", word):
        return spell_letters(word)
    return to_katakana(word) if KATAKANA.fullmatch(to_katakana(word)) else ""
