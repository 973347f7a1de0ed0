"""Text as word ids on disk, for the several passes that classes need."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from lmtools.errors import FormatError
from lmtools.estimate.corpus import Encoder, VocabularyRule
from lmtools.kernels import Ids, Longs
from lmtools.parallel import ordered_map
from lmtools.text.spooling import Spool, spooled
from lmtools.text.vocabulary import Vocabulary
from lmtools.text.word_table import WordTable

_PAIRS_AT_ONCE = 1 << 21


@dataclass(frozen=True)
class IdText:
    """`types` has every distinct token, and `vocabulary` the words that the rule keeps."""

    types: Vocabulary
    counts: Longs
    """Per type."""
    vocabulary: Vocabulary
    word_of: Ids
    """Per type: its id in `vocabulary`, the unknown word's, or `GAP`."""
    _pieces: Spool[tuple[int, Ids]]
    _type_of: dict[int, Ids]

    def streams(self, new_ids: Ids | None = None) -> Iterator[Ids]:
        """Whole sentences, from `<s>` to `</s>`, as the ids of `types` or as what `new_ids` maps those to."""
        maps = {key: ids if new_ids is None else new_ids[ids] for key, ids in self._type_of.items()}
        return ordered_map(lambda piece: maps[piece[0]].take(piece[1]), self._pieces)


@contextmanager
def id_text(blocks: Iterable[bytes], name: str, rule: VocabularyRule) -> Iterator[IdText]:
    """Read blocks of tokens once. `name` is for messages."""
    encoder = Encoder()
    with spooled(piece for piece in ordered_map(encoder.encode, blocks) if len(piece[1])) as pieces:
        seen, seen_ids = encoder.joined()
        counts = {thread: np.zeros(len(ids), np.int64) for thread, ids in seen_ids.items()}
        for thread, ids in pieces:
            np.add.at(counts[thread], ids, 1)
        types, type_of = Vocabulary.sort(seen)
        totals = np.zeros(len(types), np.int64)
        for thread, ids in seen_ids.items():
            totals[type_of[ids]] += counts[thread]
        if not totals.any():
            raise FormatError(f"{name}: there are no words to train on")
        table = WordTable()
        table.add_words(types.spelling())
        vocabulary, word_of = rule.apply(table, lambda: totals)
        by_thread = {thread: type_of[ids] for thread, ids in seen_ids.items()}
        yield IdText(types, totals, vocabulary, word_of[: len(types)], pieces, by_thread)


def _batches(streams: Iterable[Ids]) -> Iterator[Ids]:
    batch, size = [], 0
    for stream in streams:
        batch.append(stream)
        if (size := size + len(stream)) >= _PAIRS_AT_ONCE:
            yield np.concatenate(batch)
            batch, size = [], 0
    yield np.concatenate([np.empty(0, np.int32), *batch])


def _merged(parts: list[tuple[Longs, Longs]]) -> tuple[Longs, Longs]:
    keys, counts = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(keys, kind="stable")  # This merges sorted runs.
    keys = keys[order]
    starts = np.flatnonzero(np.diff(keys, prepend=-1))
    return keys[starts], np.add.reduceat(counts[order], starts)


def count_pairs(streams: Iterable[Ids], eos: int) -> tuple[Longs, Longs]:
    """The rising keys `first << 32 | second` of neighbours in a sentence, and their counts. Gaps are left out."""

    def count(stream: Ids) -> tuple[Longs, Longs]:
        keys = stream[:-1].astype(np.int64) << 32 | stream[1:]
        return np.unique(keys[(keys >= 0) & (stream[:-1] != eos)], return_counts=True)

    parts: list[tuple[Longs, Longs]] = []
    for part in ordered_map(count, _batches(streams)):
        parts.append(part)
        if sum(len(keys) for keys, _ in parts) > 3 * len(parts[0][0]) + 4 * _PAIRS_AT_ONCE:
            parts = [_merged(parts)]
    return _merged(parts)
