"""The clean texts that a judge learns from: those that ship with the package, and a sample of the user's."""

import heapq
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from importlib.resources import files

from lmtools.errors import FormatError

BUILT_IN = ("ja", "en")
MIN_LINES, MIN_CHARACTERS = 20, 500
MAX_CHARACTERS = 500_000
MIN_SCRIPT_SHARE = 0.8
"""A script belongs to a reference if this share of its lines use it."""

ANY_SCRIPT = (0, 0x110000)

_PIECE = re.compile(r"\S.{0,499}")
_KANA, _HAN, _HANGUL = (0x3041, 0x3100), (0x3400, 0xA000), (0xAC00, 0xD7A4)
_NOT_LATIN = re.compile(r"[^\W\d\0-\u036f\u1e00-\u1eff]")


def sample_lines(name: str) -> list[str]:
    """One of the model-written texts that ship with the package."""
    return (files(__package__) / "references" / f"{name}.txt").read_text("utf-8").splitlines()


def clean_sample(lines: Iterable[str], name: str) -> list[str]:
    """Distinct lines from all over a reference, up to `MAX_CHARACTERS`. Long ones are cut up.

    The lines with the highest checksums are taken, so neither the sample nor its order depends on the text's order.
    """
    heap: list[tuple[int, str]] = []
    taken: set[str] = set()
    size, lowest = 0, -1
    for line in lines:
        for piece in _PIECE.findall(line):
            if (checksum := zlib.crc32(piece.encode())) > lowest and piece not in taken:
                heapq.heappush(heap, (checksum, piece))
                taken.add(piece)
                size += len(piece)
                while size > MAX_CHARACTERS:
                    lowest, dropped = heapq.heappop(heap)
                    taken.remove(dropped)
                    size -= len(dropped)
    if len(heap) < MIN_LINES or size < MIN_CHARACTERS:
        raise FormatError(
            f"{name}: a reference needs at least {MIN_LINES} different lines "
            f"and {MIN_CHARACTERS} characters of clean text"
        )
    return [piece for _, piece in sorted(heap)]


def _script(letter: str) -> tuple[int, int]:
    """The range of code points around a letter. Most scripts keep their letters in one block of 128."""
    code = ord(letter)
    block = code // 128 * 128
    return next(
        ((low, high) for low, high in (_KANA, _HAN, _HANGUL) if low <= code < high), (block, block + 128)
    )


def own_script(lines: Sequence[str]) -> tuple[int, int]:
    """A range of code points that nearly every line draws on, other than Latin; or else all code points."""
    sample = lines[:500]
    users = Counter(script for line in sample for script in {*map(_script, {*_NOT_LATIN.findall(line)})})
    # Japanese shares its kanji with Chinese, so its kana come first.
    candidates = [_KANA, *(script for script, _ in users.most_common(1))]
    return next(
        (script for script in candidates if users[script] >= MIN_SCRIPT_SHARE * len(sample)), ANY_SCRIPT
    )
