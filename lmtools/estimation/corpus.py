"""From blocks of tokens to one array of word ids, and the choice of vocabulary."""

import re
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from lmtools.errors import FormatError, UsageError
from lmtools.files.reading import BLOCK_BYTES
from lmtools.runtime.kernels import Ids, Longs, gather
from lmtools.runtime.parallel import map_all
from lmtools.segmenting.casing import change_cases
from lmtools.segmenting.segmenter import Segmenter
from lmtools.segmenting.tokenised import Lang
from lmtools.text.sentences import Markers, frame
from lmtools.text.tokens import scan
from lmtools.text.vocabulary import BOS, EOS, UNKNOWN_WORDS, Vocabulary, check_unknown_word
from lmtools.text.word_lists import WordList, read_word_list
from lmtools.text.word_table import ABSENT, WordTable

GAP = ABSENT
"""Stands for a word outside a closed vocabulary. No n-gram runs across it."""

BOS_ID, EOS_ID = 0, 1
_MARKERS = Markers(BOS_ID, EOS_ID, BOS_ID, EOS_ID)
_BETWEEN_WORDS = re.compile(rb"[^\0- >][ \t](?=[^\0- <])")

EncodedBlock = tuple[int, Ids]
"""Which of an `Encoder`'s tables was used, and a block's sentences in that table's ids."""
_FEW_WORDS = 8
"""A text with no more distinct words than this may miss the whole vocabulary by chance."""


@dataclass(frozen=True)
class VocabularyRule:
    """Which words a model has: those listed, the `size` commonest, or all that occur."""

    words: Sequence[str] | None = None
    size: int | None = None
    unk: str = "<unk>"
    closed: bool = False

    def __post_init__(self) -> None:
        if self.words is not None and self.size is not None:
            raise UsageError("give --vocab FILE or --vocab-size N, not both")
        if self.size is not None and self.size < 1:
            raise UsageError("--vocab-size takes a positive number, as in --vocab-size 20000")
        check_unknown_word(self.unk)

    @classmethod
    def given(
        cls,
        vocab: WordList | None,
        size: int | None,
        unk: str | None,
        closed: bool,
        encoding: str,
        lang: Lang,
    ) -> "VocabularyRule":
        """The rule for a user's flags. Unless `unk` is given, it is spelt as the list spells it.

        If `lang` puts the text in one case, so is the list, since its other words could never occur.
        """
        words = None if vocab is None else read_word_list(vocab, encoding)
        if words and isinstance(lang, Segmenter) and lang.case and not lang.tokenizer:
            words = list(dict.fromkeys(change_cases(words, lang)))
        if unk is None:
            unk = next((word for word in UNKNOWN_WORDS if word in (words or ())), UNKNOWN_WORDS[0])
        return cls(words, size, unk, closed)

    def apply(self, seen: WordTable, count_words: Callable[[], Longs]) -> tuple[Vocabulary, Ids]:
        """The vocabulary, and for each id in `seen` its id there: its own, the unknown word's, or `GAP`.

        `count_words` gives the count of each id in `seen`, and is only called if a size is set.
        """
        counts = count_words() if self.size is not None else np.empty(0, np.int64)
        seen_count = seen.size
        markers = seen.add_words(f"{BOS} {EOS}".encode())
        unknown = seen.add_words(" ".join([self.unk, *UNKNOWN_WORDS]).encode())
        listed = seen.add_words(" ".join(self.words or ()).encode())
        found = np.setdiff1d(listed[listed < seen_count], [*markers, *unknown])
        if self.words and seen_count > _FEW_WORDS and not len(found):
            example = seen.words().split()[seen_count - 1].decode(errors="replace")
            raise FormatError(
                f"no word of the text, such as {example!r}, is in the vocabulary, which has {self.words[-1]!r}; "
                "spell both in the same case and tokens"
            )
        keep = np.full(seen.size, self.words is None)
        keep[listed] = True
        keep[unknown] = keep[markers] = False
        if self.size is not None:
            candidates = np.flatnonzero(keep).astype(np.int32)
            byte_rank = Vocabulary.sort(seen, candidates)[1][candidates]
            keep[candidates[np.lexsort((byte_rank, -counts[candidates]))[self.size :]]] = False
        keep[markers] = True
        keep[unknown[0]] = not self.closed
        vocabulary, new_ids = Vocabulary.sort(seen, np.flatnonzero(keep).astype(np.int32), self.unk)
        new_ids[new_ids == ABSENT] = GAP if self.closed else vocabulary.unk
        return vocabulary, new_ids


@dataclass(frozen=True)
class Corpus:
    """`tokens` holds `<s> … </s>` for each sentence. It ends with `</s>` or `GAP`."""

    vocabulary: Vocabulary
    tokens: Ids

    def reversed(self) -> "Corpus":
        """Each sentence's words in reverse, still from `<s>` to `</s>`."""
        return Corpus(
            self.vocabulary, reverse_sentences(self.tokens, self.vocabulary.bos, self.vocabulary.eos)
        )


def reverse_sentences(tokens: Ids, bos: int, eos: int) -> Ids:
    """The tokens from last to first, with the two markers exchanged."""
    tokens = tokens[::-1].copy()
    starts = tokens == eos
    tokens[tokens == bos] = eos
    tokens[starts] = bos
    return tokens


def new_word_table() -> WordTable:
    """A table that holds the markers, as `BOS_ID` and `EOS_ID`."""
    table = WordTable()
    table.add_words(f"{BOS} {EOS}".encode())
    return table


def encode_sentences(block: bytes, table: WordTable) -> Ids:
    """The sentences of a block in the ids of a `new_word_table`. A very long line is scanned in parts."""
    parts: list[Ids] = []
    start = 0
    while start < len(block) or not parts:
        cut = _BETWEEN_WORDS.search(block, start + 4 * BLOCK_BYTES)
        stop = cut.end() if cut else len(block)
        tokens = scan(block[start:stop])
        ids = frame(tokens, table.add(tokens), _MARKERS).ids
        parts.append(ids[1 if start else 0 :].copy())  # No sentence starts at a cut.
        start = stop
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


class Encoder:
    """Numbers the words of blocks. Each thread has a table of its own, so that none waits for another."""

    def __init__(self) -> None:
        self.tables: dict[int, WordTable] = {}

    def encode(self, block: bytes) -> EncodedBlock:
        thread = threading.get_ident()
        if thread not in self.tables:
            self.tables[thread] = new_word_table()
        return thread, encode_sentences(block, self.tables[thread])

    def joined(self) -> tuple[WordTable, dict[int, Ids]]:
        """One table of all the words, and for each thread's table its ids' places in it."""
        seen = max(self.tables.values(), key=lambda table: table.size, default=new_word_table())
        own_ids = np.arange(seen.size, dtype=np.int32)
        return seen, {
            thread: own_ids if table is seen else seen.add_words(table.words())
            for thread, table in self.tables.items()
        }

    def corpus(self, pieces: Sequence[EncodedBlock], rule: VocabularyRule) -> Corpus:
        """The corpus of what `encode` gave."""
        seen, seen_ids = self.joined()
        ends = np.cumsum([0, *(len(ids) for _, ids in pieces)])

        def count_words() -> Longs:
            counts = np.zeros(seen.size, np.int64)
            for thread, ids in pieces:
                np.add.at(counts, seen_ids[thread][ids], 1)
            return counts

        vocabulary, new_ids = rule.apply(seen, count_words)
        final_ids = {thread: new_ids[ids] for thread, ids in seen_ids.items()}
        tokens = np.empty(ends[-1], np.int32)

        def renumber(index: int) -> None:
            thread, ids = pieces[index]
            gather(final_ids[thread], ids, tokens[ends[index] : ends[index + 1]], size=len(ids) + 1)

        map_all(renumber, range(len(pieces)))
        return Corpus(vocabulary, tokens)
