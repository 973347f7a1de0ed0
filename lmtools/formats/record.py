"""Keeps a model's record, and its spelling of the unknown word, in another program's format."""

import json
import struct
import zlib
from collections.abc import Mapping, Sequence

from lmtools.formats.damage import damaged
from lmtools.runtime.kernels import Bytes
from lmtools.text.vocabulary import UNKNOWN_WORDS, Vocabulary

UNKNOWN_WORD_KEY = "unknown word"
ENCODING_KEY = "encoding"
"""In a trailer: that of the words, if it is not UTF-8."""

_RECORD_END = struct.Struct("<I8s")
_RECORD_MARK = b"lmtools1"
_MAX_RECORD_BYTES = 1 << 28


def with_unknown_word(
    record: Mapping[str, str], vocabulary: Vocabulary, usual: Sequence[str] = UNKNOWN_WORDS
) -> Mapping[str, str]:
    """The record, with the spelling of the unknown word unless a reader finds it as the first of the `usual` ones."""
    unk, found = vocabulary.unk_word, next((word for word in usual if word in vocabulary), None)
    return record if unk is None or unk == found else {**record, UNKNOWN_WORD_KEY: unk}


def packed_record(record: Mapping[str, str]) -> bytes:
    """A model's record, to be put at the end of some room that the decoder skips."""
    if not record:
        return b""
    data = zlib.compress(json.dumps(dict(record), ensure_ascii=False).encode(errors="replace"))
    return data + _RECORD_END.pack(len(data), _RECORD_MARK)


def record_at_end(room: Bytes, name: str) -> dict[str, str]:
    """The record that ends some room. Other programs' files have none."""
    end = len(room) - _RECORD_END.size
    if end < 0 or room[-len(_RECORD_MARK) :].tobytes() != _RECORD_MARK:
        return {}
    size, _ = _RECORD_END.unpack(room[end:].tobytes())
    try:
        unpacker = zlib.decompressobj()
        record = json.loads(unpacker.decompress(room[max(end - size, 0) : end].tobytes(), _MAX_RECORD_BYTES))
        if unpacker.eof and all(isinstance(value, str) for value in record.values()):
            return dict(record)
    except (zlib.error, ValueError, AttributeError, RecursionError):
        pass
    raise damaged(name, "the record of how it was made is unreadable")


def trailer(vocabulary: Vocabulary, record: Mapping[str, str]) -> bytes:
    """The record and any unusual spelling of the unknown word, for a decoder that never reads to a file's end."""
    return packed_record(with_unknown_word(record, vocabulary))
