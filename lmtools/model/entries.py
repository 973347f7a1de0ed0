"""The numbers that stand for tokens when a model scores them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any

import numpy as np

from lmtools.errors import UsageError
from lmtools.runtime.kernels import Flags, Ids, bound, brief_kernel
from lmtools.table.scoring import BREAK, START
from lmtools.text.tags import tags_of
from lmtools.text.tokens import Tokens, scan
from lmtools.text.vocabulary import Vocabulary
from lmtools.text.word_table import ABSENT

_INT32 = np.dtype(np.int32)


def as_ids(values: Any, dimensions: int) -> Ids:
    """Whole numbers, as kernels take them."""
    array = np.ascontiguousarray(values)
    ids = array if array.dtype is _INT32 else array.astype(np.int32) if array.dtype.kind in "iuf" else None
    if ids is None or ids.ndim != dimensions or (ids is not array and (ids != array).any()):
        raise UsageError(
            f"ids and states are whole numbers of 32 bits, and these need {dimensions} dimensions"
        )
    return ids


@brief_kernel
def _are_entries(size: int, stream: Ids) -> bool:
    are_all = True
    for i in range(len(stream)):
        are_all &= (stream[i] >= BREAK) & (stream[i] < size)
    return are_all


@cache
def _range_check() -> Callable[[int, Ids], bool]:
    return bound(_are_entries, [], [0, np.empty(0, np.int32)])


@dataclass(frozen=True, eq=False)
class Entries:
    """An *entry* is a word's id, `ABSENT` for any other word, `START` or `BREAK`. A *stream* is an array of them."""

    vocabulary: Vocabulary
    tags: Vocabulary | None = None
    """For words like `tea+NOUN`: the entry `len(vocabulary) + t` is then an unknown word that has the tag `t`."""
    unlisted: Ids = field(default_factory=lambda: np.empty(0, np.int32))
    """Words that have an id, but are scored as unknown."""
    transparent: Ids = field(default_factory=lambda: np.empty(0, np.int32))
    """Words that later words are not predicted from."""

    @cached_property
    def size(self) -> int:
        """The number of entries that are not negative."""
        return len(self.vocabulary) + len(self.tags or ())

    def checked(self, values: Any) -> Ids:
        """A stream that is safe to index with."""
        stream = as_ids(values, 1)
        if not _range_check()(self.size, stream):
            raise UsageError(
                f"this model's ids run from {BREAK} to {self.size - 1:,}; take them from its `word_ids`"
            )
        return stream

    def of_tokens(self, tokens: Tokens) -> Ids:
        """The entry of each token."""
        entries = self.vocabulary.look_up(tokens)
        if self.tags and len(unknown := np.flatnonzero(entries == ABSENT)):
            tag_tokens = tags_of(tokens, unknown)
            tags = self.tags.look_up(tag_tokens)
            tags[tag_tokens.start == tokens.start[unknown]] = ABSENT  # These tokens have no tag.
            entries[unknown] = self._of_tags(self.tags, tags)
        return entries

    def is_oov(self, stream: Ids) -> Flags:
        """Which entries are outside the vocabulary, or are the unknown word itself."""
        oov: Flags = (stream == ABSENT) | (stream == self.vocabulary.unk)
        if self.tags:
            oov |= stream >= len(self.vocabulary)
        return oov | np.isin(stream, self.unlisted) if len(self.unlisted) else oov

    def is_context(self, stream: Ids) -> Flags:
        """Which entries later words are predicted from."""
        return ~np.isin(stream, self.transparent) if len(self.transparent) else np.ones(len(stream), bool)

    def translation(self, inner: "Entries", words: Ids) -> Ids:
        """Indexed by these entries, it gives those of a wrapped model, in which our words have the entries `words`."""
        tags = np.full(len(self.tags or ()), ABSENT)
        if self.tags and inner.tags:
            tags = inner._of_tags(inner.tags, inner.tags.look_up(scan(self.tags.spelling())))
        return np.concatenate([words, tags, [BREAK, START, ABSENT]]).astype(np.int32)

    def _of_tags(self, names: Vocabulary, tags: Ids) -> Ids:
        """The entries of unknown words with these tags. A tag that names no class counts as the unknown class."""
        tags[np.isin(tags, (ABSENT, names.bos, names.eos))] = names.unk
        return np.where(tags == ABSENT, ABSENT, len(self.vocabulary) + tags)
