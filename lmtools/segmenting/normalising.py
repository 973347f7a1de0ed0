"""Gives raw text one spelling for each character, and keeps sentence markers whole."""

import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache

MARKER = re.compile(r"(</?s>|<unk>|<UNK>|\[unk\])")
"""Sentence markers and the unknown word. Each stays one token, with no tag."""

# Most text needs no change, and finding the rest is several times faster than NFKC on all of it.
_UNUSUAL = re.compile(r"[^\n -~、-』ぁ-ゖァ-ー一-鿿][^\n -~、-』ぁ-ゖァ-ー一-鿿]{0,200}+[ﾞﾟ]?")
# NFKC would change the meaning of the characters left out here (10² to 102, ①② to 12), or break them up.
_SAFE_TO_FOLD = re.compile(r"[^…‥゛゜´¨￣²³¹¼-¾⁰-₉⅐-⅟①-⑳]+")
_INVISIBLE = re.compile(
    "[\xad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff\U000e0100-\U000e01ef]"
)
_COMBINED = re.compile(".[\u0300-\u036f\u3099\u309a]{1,30}")  # Bounded, as composing takes quadratic time.
_SPACE = re.compile(r"[\s\x00-\x1f\x7f-\x9f]")
_UNTIDY = re.compile(
    r"[\x00-\x09\x0b-\x1f\x7f-\xa0\xad\u1680\u2000-\u200b\u200e\u200f’\u2028-\u202f\u205f-\u2069\u3000"
    r"\ufb00-\ufdff\ufe00-\ufe0f\ufe70-\ufeff０-９Ａ-Ｚａ-ｚ％＄￥￡℃℉㎜-㎞㎏ｦ-ﾟ]"
)
_CONTROLS_TO_SPACES = bytes(code if code == ord("\n") else max(code, ord(" ")) for code in range(256))
_WORD = re.compile(r"\S{1,200}")


@lru_cache(maxsize=1 << 12)
def _fold(run: str) -> str:
    # Windows and JIS decode the same wave dash to different characters.
    run = _INVISIBLE.sub("", run).replace("\uff5e", "\u301c")
    run = _SAFE_TO_FOLD.sub(lambda match: unicodedata.normalize("NFKC", match[0]), run)
    return _SPACE.sub(" ", run)


def normalise(text: str) -> str:
    """NFKC, without invisible characters. All white space and controls but LF become ASCII spaces."""
    text = _UNUSUAL.sub(lambda match: _fold(match[0]), text)
    if unicodedata.is_normalized("NFC", text):
        return text
    return _COMBINED.sub(lambda match: unicodedata.normalize("NFC", match[0]), text)


def _tidy(match: re.Match[str]) -> str:
    character = match[0]
    if character == "’":
        around = match.string[max(match.start() - 1, 0) : match.end() + 1]
        return "'" if around[0].isalpha() and around[-1].isalpha() else character
    # Thai and Khmer put a zero-width space between words.
    if character == "\u200b" or _SPACE.match(character):
        return " "
    return "" if _INVISIBLE.match(character) else unicodedata.normalize("NFKC", character)


def compose(text: str) -> str:
    """NFC, with plain spaces and apostrophes, and plain letters for ligatures and full-width forms.

    NFKC would take Thai's ำ apart, so that no dictionary knew its words. Persian and Sinhala need their joiners.
    """
    if text.isascii():
        return single_spaces(text.replace("\x7f", " "))
    text = _UNTIDY.sub(_tidy, text)
    if unicodedata.is_normalized("NFC", text):
        return text
    return _WORD.sub(lambda match: unicodedata.normalize("NFC", match[0]), text)


def single_spaces(text: str) -> str:
    """The same tokens, with one space between them and none at the ends of a line."""
    data = text.encode(errors="replace").translate(_CONTROLS_TO_SPACES)
    if b"  " not in data.replace(b"\n", b" "):  # Most text is tidy, and one search is enough to tell.
        return data.strip(b" ").decode()
    while b"  " in data:
        data = data.replace(b"  ", b" ")
    return data.replace(b" \n", b"\n").replace(b"\n ", b"\n").strip(b" ").decode()


NORMALISATIONS: dict[str, Callable[[str], str]] = {"nfkc": normalise, "nfc": compose, "none": single_spaces}
"""Each normalisation, by the name that a model records."""


def around_markers(tokenize: Callable[[str], str], text: str) -> str:
    """Tokenise what lies between the markers, and keep each of them as a token."""
    if "<" not in text and "[" not in text:
        return tokenize(text)
    parts = MARKER.split(text)
    parts[::2] = [tokenize(part.strip(" ")) for part in parts[::2]]
    return " ".join(filter(None, parts))
