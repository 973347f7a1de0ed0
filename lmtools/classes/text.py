"""Text as word ids on disk, for the several passes that classes need."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lmtools.errors import FormatError
from lmtools.estimation.corpus import EncodedBlock, Encoder, VocabularyRule
from lmtools.estimation.weighting import MILLION
from lmtools.files.reading import File
from lmtools.files.spooling import Spool, spooled
from lmtools.runtime.kernels import Doubles, Flags, Ids, Longs
from lmtools.runtime.parallel import grouped, ordered_map
from lmtools.text.vocabulary import Vocabulary
from lmtools.text.word_table import WordTable

_PAIRS_AT_ONCE = 1 << 19


class Pairs(NamedTuple):
    keys: Longs
    """Rising; each is `first << 32 | second`."""
    times: Longs


@dataclass(frozen=True)
class IdText:
    """`types` has every distinct token, and `vocabulary` the words that the rule keeps."""

    types: Vocabulary
    counts: Longs
    """How often each type occurs."""
    amounts: Doubles
    """The same, times the weights of the texts."""
    weights: list[float]
    """The weight of each stream."""
    vocabulary: Vocabulary
    word_of: Ids
    """Per type: its id in `vocabulary`, the unknown word's, or `GAP`."""
    _pieces: Spool[EncodedBlock]
    _type_of: dict[int, Ids]

    def streams(self, new_ids: Ids | None = None) -> Iterator[Ids]:
        """Whole sentences, from `<s>` to `</s>`, as the ids of `types` or as what `new_ids` maps those to."""
        maps = {key: ids if new_ids is None else new_ids[ids] for key, ids in self._type_of.items()}
        return _streams(self._pieces, maps)


def id_text(blocks: Iterable[bytes], name: str, rule: VocabularyRule) -> AbstractContextManager[IdText]:
    """Read blocks of tokens once. `name` is for messages."""
    return weighted_id_text([(blocks, 1.0)], name, rule, None)


@contextmanager
def weighted_id_text(
    texts: Iterable[tuple[Iterable[bytes], float]], name: str, rule: VocabularyRule, temp_dir: File | None
) -> Iterator[IdText]:
    """`id_text` of several texts, each with its weight."""
    encoder, weights = Encoder(), []

    def encoded() -> Iterator[EncodedBlock]:
        blocks = ((block, weight) for text, weight in texts for block in text)
        for piece, weight in ordered_map(lambda pair: (encoder.encode(pair[0]), pair[1]), blocks):
            if len(piece[1]):
                weights.append(weight)
                yield piece

    with spooled(encoded(), temp_dir) as pieces:
        if not weights:
            raise FormatError(f"{name}: there are no words to train on")
        seen, seen_ids = encoder.joined()
        types, type_of = Vocabulary.sort(seen)
        by_thread = {thread: type_of[ids] for thread, ids in seen_ids.items()}
        counts, amounts = count_ids(_streams(pieces, by_thread), weights, len(types))
        table = WordTable()
        table.add_words(types.spelling())
        vocabulary, word_of = rule.apply(table, lambda: np.rint(amounts * MILLION).astype(np.int64))
        yield IdText(types, counts, amounts, weights, vocabulary, word_of[: len(types)], pieces, by_thread)


def _streams(pieces: Iterable[EncodedBlock], new_ids: Mapping[int, Ids]) -> Iterator[Ids]:
    return ordered_map(lambda piece: new_ids[piece[0]].take(piece[1]), pieces)


def count_ids(streams: Iterable[Ids], weights: Iterable[float], size: int) -> tuple[Longs, Doubles]:
    """How often each id below `size` occurs, without and with the weights of the streams."""
    counts, extra = np.zeros(size + 1, np.int64), np.zeros(size + 1)  # The last entry takes `GAP`.
    for stream, weight in zip(streams, weights, strict=True):
        np.add.at(counts, stream, 1)
        if weight != 1:
            np.add.at(extra, stream, weight - 1)
    return counts[:-1], (counts + extra)[:-1]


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


def count_pairs(
    streams: Iterable[Ids],
    eos: int,
    touching: Flags | None = None,
    check: Callable[[int], None] = lambda _: None,
) -> Pairs:
    """The neighbours in a sentence, without gaps. `touching` flags ids, and keeps the pairs that hold one.

    `check` is told how many pairs are held, before more memory is taken for them.
    """

    def count(batch: list[Ids]) -> Pairs:
        stream = np.concatenate(batch)
        keys = stream[:-1].astype(np.int64) << 32 | stream[1:]
        wanted = (keys >= 0) & (stream[:-1] != eos)
        if touching is not None:
            wanted &= touching[stream[:-1]] | touching[stream[1:]]
        return Pairs(*np.unique(keys[wanted], return_counts=True))

    total = Pairs(np.empty(0, np.int64), np.empty(0, np.int64))
    parts: list[Pairs] = []
    for part in ordered_map(count, grouped(streams, len, lambda _: _PAIRS_AT_ONCE)):
        waiting = sum(len(keys) for keys, _ in parts)
        check(len(total.keys) + waiting + len(part.keys))
        if waiting > max(len(total.keys) // 4, _PAIRS_AT_ONCE):
            total, parts = _added(total, parts), []
        parts.append(part)
    return _added(total, parts)
