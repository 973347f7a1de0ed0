"""The characters of a text, and the alphabet of the models that judge it."""

from collections.abc import Iterable
from itertools import product

import numpy as np

from lmtools.runtime.kernels import Bytes, Ids, inline, int64, uint64
from lmtools.text.vocabulary import Vocabulary

MIN_COUNT = 3
"""A character that is seen less often than this is modelled by its kind, such as "rare kanji"."""
CODE_POINTS = 0x20001
"""How many code points are told apart. Higher ones are mostly rare kanji, and all count as the last."""
CASED_CODE_POINTS = 0x2000
"""The alphabets that have capitals lie below this."""
INVISIBLE = -1
"""The id of a character that is passed over, such as a soft hyphen."""
UNSEEN = "<unseen>"
"""A word of every alphabet that no character has. Its score shows what backing off costs."""

_SPACE, _IGNORED, _ZERO = ord(" "), 0xFEFF, ord("0")
_COMMON_KANJI, _RARE_KANJI, _HANGUL, _HIRAGANA, _KATAKANA, _BLOCKS = range(CODE_POINTS, CODE_POINTS + 6)


def _folding() -> Ids:
    """Maps each code point to its plain form, so that widths, digits, quotes and spaces are each alike."""
    fold = np.arange(CODE_POINTS, dtype=np.int32)
    fold[0xFF01:0xFF5F] = fold[0x21:0x7F]
    fold[:_SPACE] = fold[0x2000:0x200B] = fold[[0xA0, 0x202F, 0x3000]] = _SPACE
    fold[0xFE00:0xFE10] = fold[[0xAD, 0x200B, 0x200C, 0x200D, 0x200E, 0x200F, 0x2060]] = _IGNORED
    fold[_ZERO : _ZERO + 10] = fold[0xFF10:0xFF1A] = _ZERO
    fold[code_points("‘’“”–―『』～〜")] = code_points("''\"\"——「」ーー")
    return fold


def _kinds() -> Ids:
    """Maps each code point to its kind. Kanji, kana and hangul go by script, and others by blocks of 128."""
    kind = _BLOCKS + np.arange(CODE_POINTS, dtype=np.int32) // 128
    kind[0x3400:0xA000], kind[-1], kind[0xAC00:0xD7A4] = _RARE_KANJI, _RARE_KANJI, _HANGUL
    kind[0x3041:0x30A0], kind[0x30A0:0x3100] = _HIRAGANA, _KATAKANA
    # The common kanji are the first level of JIS X 0208, which fills these rows of EUC-JP.
    first_level = b"".join(map(bytes, product(range(0xB0, 0xD0), range(0xA1, 0xFF))))
    kind[code_points(first_level.decode("euc-jp", "ignore"))] = _COMMON_KANJI
    return kind


def code_points(text: str) -> Ids:
    """The code points of a text, each below `CODE_POINTS`."""
    return np.minimum(np.frombuffer(text.encode("utf-32-le"), np.int32), CODE_POINTS - 1)


class CharacterIds:
    """The vocabulary of a character model. Common characters have their own ids, and others share their kind's."""

    def __init__(self, lines: Iterable[str]) -> None:
        fold, symbol = _folding(), _kinds()
        counts = np.bincount(fold[code_points("".join(lines))], minlength=CODE_POINTS)
        counts[_SPACE:0x7F] = MIN_COUNT
        own = np.flatnonzero(counts >= MIN_COUNT)
        symbol[own] = own
        symbols = np.flatnonzero(np.bincount(symbol[counts > 0]))
        names = [*map("{:x}".format, symbols)]
        self.vocabulary = Vocabulary.of(["<s>", "</s>", "<unk>", UNSEEN, *names])
        id_of_symbol = np.full(symbol.max() + 1, self.vocabulary.unk, np.int32)
        id_of_symbol[symbols] = self.vocabulary.ids(names)
        ids = id_of_symbol[symbol]
        ids[_IGNORED] = INVISIBLE
        lower = np.arange(CODE_POINTS, dtype=np.int32)
        lower[:CASED_CODE_POINTS] = (
            np.strings.lower(lower[:CASED_CODE_POINTS].view("U1")).astype("U1").view("i4")
        )
        self.ids: Ids = np.stack([ids[fold], ids[lower[fold]]])
        """The id of each code point: in row 0 as it is, and in row 1 in lower case."""


@inline
def decode(data: Bytes, at: int) -> tuple[int, int]:
    """The code point that starts at `data[at]`, and where the next one starts. The UTF-8 must be valid."""
    code = int64(data[uint64(at)])
    if code < 0x80:
        return code, at + 1
    length = 2 + (code >= 0xE0) + (code >= 0xF0)
    code &= 0x7F >> length
    for k in range(1, length):
        code = code << 6 | int64(data[uint64(at + k)]) & 0x3F
    return min(code, CODE_POINTS - 1), at + length


@inline
def previous(data: Bytes, at: int) -> int:
    """Where the code point before `data[at]` starts."""
    at -= 1
    while data[at] & 0xC0 == 0x80:
        at -= 1
    return at
