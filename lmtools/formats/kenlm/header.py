"""What every KenLM file starts with."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

from lmtools.errors import FormatError
from lmtools.formats.damage import cut_short, damaged
from lmtools.table.trie import MAX_ORDER

_MAGIC = b"mmap lm http://kheafield.com/code format version 5\n"
_SANITY = struct.pack("<56s3f3IQ", _MAGIC, 0.0, 1.0, -0.5, 1, 2**32 - 1, 0, 1)
"""Known numbers, by which KenLM tells whether a file was made on the same kind of machine."""
_PARAMETERS = struct.Struct("<B3xfI?3xI")
"""The order, the probing multiplier, the kind, whether the words follow, and the version of the kind."""


class Kind(IntEnum):
    PROBING = 0
    PROBING_WITH_REST_COSTS = 1
    TRIE = 2
    QUANTISED_TRIE = 3
    COMPRESSED_TRIE = 4
    QUANTISED_COMPRESSED_TRIE = 5


@dataclass(frozen=True)
class Header:
    kind: Kind
    counts: tuple[int, ...]
    """How many n-grams of each order there is room for. KenLM finds each part of the file from these."""
    multiplier: float = 1.5
    """How many slots a hash table has for each n-gram."""

    @property
    def is_trie(self) -> bool:
        return self.kind >= Kind.TRIE

    def packed(self) -> bytes:
        parameters = _PARAMETERS.pack(len(self.counts), self.multiplier, self.kind, True, self.is_trie)
        data = _SANITY + parameters + struct.pack(f"<{len(self.counts)}Q", *self.counts)
        return data + bytes(-len(data) % 8)

    @classmethod
    def read(cls, head: bytes, name: str) -> "Header":
        """The header at the start of a file's first bytes."""
        if b"incomplete" in head[: len(_MAGIC)]:
            raise FormatError(f"{name}: KenLM did not finish building this file; build it again")
        start = len(_SANITY) + _PARAMETERS.size
        if len(head) < start:
            raise cut_short(name)
        if not head.startswith(_SANITY):
            raise FormatError(
                f"{name}: this KenLM file is damaged, or is not of version 5 and little-endian; "
                "use the ARPA file that it was built from"
            )
        order, multiplier, kind, has_words, version = _PARAMETERS.unpack_from(head, len(_SANITY))
        if not (2 <= order <= MAX_ORDER and kind <= max(Kind) and version == (kind >= Kind.TRIE)):
            raise damaged(name, f"its header gives order {order}, and type {kind} of version {version}")
        if len(head) < start + 8 * order:
            raise cut_short(name)
        counts = struct.unpack_from(f"<{order}Q", head, start)
        if not (1 <= multiplier < 1e6 and 0 < counts[0] < 2**31 and max(counts) < 2**48):
            raise damaged(name, "its header gives impossible sizes")
        if not has_words:
            raise FormatError(
                f"{name}: this KenLM file has no word list, only hashes of its words, because it was made with "
                "build_binary -v; use the ARPA file that it was built from"
            )
        return cls(Kind(kind), counts, multiplier)


def is_trie(head: bytes) -> bool:
    """Whether a file's first bytes say that it is a trie."""
    is_whole = len(head) >= len(_SANITY) + _PARAMETERS.size
    return is_whole and _PARAMETERS.unpack_from(head, len(_SANITY))[2] >= Kind.TRIE


def is_quantised(head: bytes) -> bool:
    """Whether a trie's first bytes say that its values are rounded."""
    return Header.read(head, "").kind in (Kind.QUANTISED_TRIE, Kind.QUANTISED_COMPRESSED_TRIE)


def declared_counts(head: bytes) -> Sequence[int]:
    try:
        return Header.read(head, "").counts
    except FormatError:  # The reader will report it.
        return ()
