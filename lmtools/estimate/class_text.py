"""Text as word ids on disk, for the several passes that classes need."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lmtools.errors import FormatError
from lmtools.estimate.corpus import Encoder, VocabularyRule
from lmtools.kernels import Flags, Ids, Longs
from lmtools.parallel import ordered_map
from lmtools.text.reading import File
from lmtools.text.spooling import Spool, spooled
from lmtools.text.vocabulary import Vocabulary
from lmtools.text.word_table import WordTable

_PAIRS_AT_ONCE = 1 << 20


class Pairs(NamedTuple):
    keys: Longs
    """Rising; each is `first << 32 | second`."""
    times: Longs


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
def id_text(
    blocks: Iterable[bytes], name: str, rule: VocabularyRule, temp_dir: File | None = None
) -> Iterator[IdText]:
    """Read blocks of tokens once. `name` is for messages."""
    encoder = Encoder()
    with spooled(
        (piece for piece in ordered_map(encoder.encode, blocks) if len(piece[1])), temp_dir
    ) as pieces:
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


def _added(total: Pairs, parts: list[Pairs]) -> Pairs:
    keys, counts = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(keys, kind="stable")  # This merges sorted runs.
    starts = np.flatnonzero(np.diff(keys := keys[order], prepend=-1))
    keys, counts = keys[starts], np.add.reduceat(counts[order], starts)
    places = np.searchsorted(total.keys, keys)
    known = places < np.searchsorted(total.keys, keys, "right")
    total.times[places[known]] += counts[known]
    places = places[~known]
    return Pairs(np.insert(total.keys, places, keys[~known]), np.insert(total.times, places, counts[~known]))


def count_pairs(streams: Iterable[Ids], eos: int, touching: Flags | None = None) -> Pairs:
    """The neighbours in a sentence, without gaps. `touching` flags ids, and keeps the pairs that hold one."""

    def count(stream: Ids) -> Pairs:
        keys = stream[:-1].astype(np.int64) << 32 | stream[1:]
        wanted = (keys >= 0) & (stream[:-1] != eos)
        if touching is not None:
            wanted &= touching[stream[:-1]] | touching[stream[1:]]
        return Pairs(*np.unique(keys[wanted], return_counts=True))

    total = Pairs(np.empty(0, np.int64), np.empty(0, np.int64))
    parts: list[Pairs] = []
    for part in ordered_map(count, _batches(streams)):
        if sum(len(keys) for keys, _ in parts) > max(len(total.keys) // 4, _PAIRS_AT_ONCE):
            total, parts = _added(total, parts), []
        parts.append(part)
    return _added(total, parts)
