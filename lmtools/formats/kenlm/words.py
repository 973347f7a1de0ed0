"""KenLM's vocabulary. It finds a word by its hash, gives the unknown word id 0, and lists the words last."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from lmtools.errors import UsageError
from lmtools.formats.damage import cut_short, damaged
from lmtools.formats.file_words import vocabulary_of
from lmtools.formats.record import UNKNOWN_WORD_KEY, with_unknown_word
from lmtools.formats.stored import ModelInput
from lmtools.runtime.kernels import Bytes, Ids, Longs, int64, kernel, load8, uint64
from lmtools.table.scoring import LOG10_UNLISTED
from lmtools.text.tokens import PADDING, SPACE, low_bytes, padded
from lmtools.text.vocabulary import Vocabulary
from lmtools.text.word_table import ABSENT

_UNKNOWN = "<unk>"
_MURMUR = 0xC6A4A7935BD1E995 - 2**64


@kernel
def _hash_words(data: Bytes, offsets: Longs, hashes: Longs) -> None:
    """Austin Appleby's MurmurHash64A, with seed 0, of each word. A separator follows each word."""
    for word in range(len(hashes)):
        start, end = offsets[word], offsets[word + 1] - 1
        value = (end - start) * _MURMUR
        while end - start >= 8:
            block = load8(data, start) * _MURMUR
            value = (value ^ (block ^ int64(uint64(block) >> uint64(47))) * _MURMUR) * _MURMUR
            start += 8
        if start < end:
            value = (value ^ low_bytes(load8(data, start), end - start)) * _MURMUR
        value = (value ^ int64(uint64(value) >> uint64(47))) * _MURMUR
        hashes[word] = value ^ int64(uint64(value) >> uint64(47))


def _hashes(data: Bytes, offsets: Longs) -> Longs:
    hashes = np.empty(len(offsets) - 1, np.int64)
    _hash_words(data, offsets, hashes)
    return hashes


def word_count(vocabulary: Vocabulary) -> int:
    """How many words the file has. KenLM gives a closed vocabulary an unknown word too."""
    return len(vocabulary) + (vocabulary.unk == ABSENT)


def list_bytes(vocabulary: Vocabulary) -> int:
    """The size of the list that ends the file."""
    unknown_bytes = len(vocabulary.unk_word.encode()) + 1 if vocabulary.unk_word else 0
    return len(vocabulary.data) - len(PADDING) - unknown_bytes + len(_UNKNOWN) + 1


def full_record(vocabulary: Vocabulary, record: Mapping[str, str]) -> Mapping[str, str]:
    """The record, with the model's own spelling of the unknown word, which KenLM always lists as `<unk>`."""
    return with_unknown_word(record, vocabulary, usual=[_UNKNOWN])


class WordsToWrite(NamedTuple):
    file_ids: Ids
    """For each of our ids."""
    hashes: Longs
    """Of the words from id 1 on."""
    listed: bytes

    @classmethod
    def of(cls, vocabulary: Vocabulary, *, by_hash: bool) -> "WordsToWrite":
        """A trie numbers its words `by_hash`. Hash tables allow any order, and get ours."""
        if ABSENT in (vocabulary.bos, vocabulary.eos):
            raise UsageError("KenLM needs both <s> and </s>, and this model lacks one; write it as ARPA")
        words = np.flatnonzero(np.arange(len(vocabulary)) != vocabulary.unk).astype(np.int32)
        hashes = _hashes(vocabulary.data, vocabulary.offsets)
        if by_hash:
            words = words[np.argsort(hashes[words].view(np.uint64))]
        file_ids = np.zeros(len(vocabulary), np.int32)
        file_ids[words] = np.arange(1, len(words) + 1)
        text = _UNKNOWN.encode() + b" " + vocabulary.spell(words)[0][: -len(PADDING)].tobytes()
        return cls(file_ids, hashes[words], text.replace(bytes([SPACE]), b"\0"))


class FileWords(NamedTuple):
    """The words of a file that is being read."""

    words: list[bytes]
    hashes: Longs
    """Of the words from id 1 on."""

    @classmethod
    def read(cls, data: Bytes, count: int, name: str) -> "FileWords":
        """The first `count` words of the list at the start of `data`."""
        text = data.tobytes()
        *words, _ = text.split(b"\0", count)
        if len(words) < count:
            raise cut_short(name)
        if words[0] != _UNKNOWN.encode():
            raise damaged(name, "its words are not where its header says")
        spelt = padded(text)
        return cls(words, _hashes(spelt, np.flatnonzero(spelt == 0)[:count] + 1))

    def vocabulary(
        self,
        source: ModelInput,
        record: dict[str, str],
        unknown_log10_prob: float,
        is_used: Callable[[int], bool],
    ) -> tuple[Vocabulary, Ids]:
        """The vocabulary, and our id for each of the file's words, or `ABSENT` for one that KenLM never finds.

        `is_used` says whether some bigram holds a word. The unknown word's spelling is taken out of `record`.
        """
        unk = record.pop(UNKNOWN_WORD_KEY, _UNKNOWN)
        is_closed = abs(unknown_log10_prob) == -LOG10_UNLISTED and not is_used(0)
        words = self.words[1:] if is_closed else [unk.encode(), *self.words[1:]]
        # What has a record was written by us, and so in UTF-8.
        vocabulary, ids = vocabulary_of(words, source, "utf-8" if record else None, unk)
        ids = np.append(np.full(int(is_closed), ABSENT, np.int32), ids)
        # An ARPA file may list a word twice, as a well-known patch does with </s>. KenLM then uses only one of them.
        for repeated in np.flatnonzero(np.bincount(ids[int(is_closed) :]) > 1):
            copies = np.flatnonzero(ids == repeated).tolist()
            ids[copies] = ABSENT
            ids[max(copies, key=is_used)] = repeated
        return vocabulary, ids
