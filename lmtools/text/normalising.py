"""One spelling for raw text, and the tokens that segmenting leaves alone."""

import re
import unicodedata
from functools import lru_cache

NORMALISATION = "nfkc"

MARKER = re.compile(r"(</?s>|<unk>|<UNK>|\[unk\])")
"""Sentence markers and the unknown word. Each stays one token, with no tag."""

# Most text needs no change, and finding the rest is several times faster than NFKC on all of it.
_UNUSUAL = re.compile(r"[^\n -~、-』ぁ-ゖァ-ー一-鿿][^\n -~、-』ぁ-ゖァ-ー一-鿿]{0,200}+[ﾞﾟ]?")
# NFKC would change the meaning of these (10² to 102, ①② to 12), or break them into several tokens.
_FOLDED = re.compile(r"[^…‥゛゜´¨￣²³¹¼-¾⁰-₉⅐-⅟①-⑳]+")
_INVISIBLE = re.compile(
    "[\xad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff\U000e0100-\U000e01ef]"
)
_SPACE = re.compile(r"[\s\x00-\x1f\x7f-\x9f]")


@lru_cache(maxsize=1 << 12)
def _fold(run: str) -> str:
    # Windows and JIS decode the same wave dash to different characters.
    run = _INVISIBLE.sub("", run).replace("\uff5e", "\u301c")
    run = _FOLDED.sub(lambda match: unicodedata.normalize("NFKC", match[0]), run)
    return _SPACE.sub(" ", run)


def normalise(text: str) -> str:
    """NFKC, without invisible characters. All white space and controls but LF become ASCII spaces."""
    # NFC joins a combining mark to a usual character before it.
    return unicodedata.normalize("NFC", _UNUSUAL.sub(lambda match: _fold(match[0]), text))
