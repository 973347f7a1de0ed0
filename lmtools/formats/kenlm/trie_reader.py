"""Reads a KenLM trie into a table."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import cycle

import numpy as np

from lmtools.formats.bit_fields import unpack_field
from lmtools.formats.damage import cut_short, damaged
from lmtools.formats.kenlm.header import Header, Kind
from lmtools.formats.kenlm.trie_layout import (
    QUANTISER_VERSION,
    RESERVED_BACKOFFS,
    UNIGRAM,
    Compression,
    LevelLayout,
    TrieLayout,
)
from lmtools.formats.kenlm.words import FileWords
from lmtools.formats.record import record_at_end
from lmtools.formats.reverse_trie import Level
from lmtools.formats.stored import ModelInput
from lmtools.runtime import progress
from lmtools.runtime.kernels import Bytes, Floats, Ids, Longs
from lmtools.runtime.memory import require_memory
from lmtools.runtime.parallel import map_all, split
from lmtools.table.backoff_table import BackoffTable, in_range
from lmtools.table.building import NgramRows, TableBuilder
from lmtools.table.trie import Trie, check_size
from lmtools.text.vocabulary import Vocabulary

_MOST_BITS = 25
_CENTRE_ROUNDING = 1e-4
"""KenLM rounds the mean of each bin, so a centre may lie this far below the one before."""
_BYTES_PER_ROW = 64


def _settings(data: Bytes, start: int, name: str) -> list[int]:
    """The three bytes that start the quantiser, or a table of pointers."""
    if start + 3 > len(data):
        raise cut_short(name)
    return list(data[start : start + 3].tobytes())


def _compression(header: Header, data: Bytes, name: str) -> Compression:
    compression = Compression()
    if header.kind in (Kind.QUANTISED_TRIE, Kind.QUANTISED_COMPRESSED_TRIE):
        version, *bits = _settings(data, TrieLayout.of(header, compression).quantiser, name)
        if version != QUANTISER_VERSION or not 1 <= min(bits) <= max(bits) <= _MOST_BITS:
            raise damaged(name, f"its quantiser is of version {version}, with {bits[0]} and {bits[1]} bits")
        compression = Compression(*bits)
    if header.kind >= Kind.COMPRESSED_TRIE and len(header.counts) > 2:
        version, pointer_bits, _ = _settings(data, TrieLayout.of(header, compression).levels[0].start, name)
        if version != 0:
            raise damaged(name, f"its pointers are compressed by version {version}")
        compression = compression._replace(pointer_bits=pointer_bits)
    return compression


def _centres(data: Bytes, layout: TrieLayout, compression: Compression, name: str) -> Iterator[Floats]:
    """The centres of each order's probabilities and then of its back-off weights, from the bigrams up."""
    rest = data[layout.quantiser + 8 : layout.unigrams].view(np.float32)
    for bits, reserved in cycle(
        [(compression.prob_bits, 0), (compression.backoff_bits, len(RESERVED_BACKOFFS))]
    ):
        centres, rest = np.split(rest, [1 << (bits or 0)])
        if (
            np.isnan(centres).any()
            or not (centres[reserved + 1 :] >= centres[reserved:-1] - _CENTRE_ROUNDING).all()
        ):
            raise damaged(name, "its quantiser's values are out of order")
        yield centres


def _pointers(data: Bytes, layout: LevelLayout, count: int) -> Longs:
    *others, bits = layout.widths
    pointers = unpack_field(
        data[layout.rows.start :], count + 1, sum(layout.widths), sum(others), bits
    ).astype(np.int64)
    if layout.pointer_table:
        rises = data[layout.pointer_table.start : layout.pointer_table.stop].view("<i8")[1:]
        pointers += np.cumsum(np.bincount(rises.clip(0, count + 1), minlength=count + 2)[:-1]) << bits
    return pointers


def _level(data: Bytes, layout: LevelLayout, count: int, centres: Iterator[Floats] | None) -> Level:
    rows, widths, is_top = data[layout.rows.start :], layout.widths, len(layout.widths) == 2
    word, *values = (
        unpack_field(rows, count, sum(widths), sum(widths[:field]), widths[field])
        for field in range(3 - is_top)
    )
    if centres is None:
        prob, backoff = (values[0] | np.uint32(1 << 31)).view(np.float32), values[-1].view(np.float32)
    else:
        prob = next(centres)[values[-1]]
        backoff = prob if is_top else next(centres)[values[0]]
    if is_top:
        return Level(0, word.view(np.int32), prob, backoff[:0], np.empty(0, np.int64))
    return Level(0, word.view(np.int32), prob, backoff, _pointers(data, layout, count))


def read_trie(source: ModelInput, header: Header, data: Bytes) -> BackoffTable:
    name, compression = source.name, _compression(header, data, source.name)
    layout = TrieLayout.of(header, compression)
    top = layout.levels[-1]
    if len(data) < top.rows.stop:
        raise cut_short(name)
    check_size([1 + sum(header.counts)])
    require_memory(_BYTES_PER_ROW * sum(header.counts), f"reading {name}")
    numbers = data[layout.hashes : layout.quantiser].view("<i8")
    if not 0 <= numbers[0] <= header.counts[0]:
        raise damaged(name, "its number of words is wrong")
    word_count = int(numbers[0]) + 1
    words = FileWords.read(data[top.rows.stop :], word_count, name)
    if not np.array_equal(words.hashes, numbers[1:word_count]):
        raise damaged(name, "its words do not match their hashes")
    unigrams = data[layout.unigrams : layout.levels[0].start].view(UNIGRAM)[: word_count + 1]
    values = (unigrams[field][:-1].copy() for field in ("log10_prob", "log10_backoff"))
    levels = [Level(0, np.arange(word_count, dtype=np.int32), *values, unigrams["next"].astype(np.int64))]  # type: ignore[call-arg]
    centres = _centres(data, layout, compression, name) if compression.prob_bits else None
    record = record_at_end(data[top.rows.start : top.rows.stop], name)
    for level, room in zip(layout.levels, header.counts[1:], strict=True):
        count = int(levels[-1].next[-1])
        if count != room and not (record and level is top and 0 <= count < room):
            raise damaged(name, f"its number of {len(levels) + 1}-grams is wrong")
        levels.append(_level(data, level, count, centres))

    def is_used(word: int) -> bool:
        return bool(levels[0].next[word] != levels[0].next[word + 1] or (levels[1].word == word).any())

    vocabulary, our_ids = words.vocabulary(source, record, levels[0].log10_prob[0], is_used)
    table = _table_of_levels(levels, vocabulary, our_ids, name, record)
    if table.trie.size > 1 + sum(len(level.word) for level in levels) - np.count_nonzero(our_ids < 0):
        raise damaged(name, "it has n-grams whose contexts are not listed")
    return table


def _table_of_levels(
    levels: Sequence[Level], vocabulary: Vocabulary, our_ids: Ids, name: str, record: Mapping[str, str]
) -> BackoffTable:
    """The table of a file's levels, which are checked first. Their back-off weights must be numbers, never NaN.

    `our_ids` has the id in `vocabulary` of each of the file's words, or -1 for one that no n-gram may hold.
    """
    for order, level in enumerate(levels, 1):
        if not _is_sound(level, levels[order - 2] if order > 1 else None, len(our_ids)):
            raise damaged(name, f"its {order}-grams are wrong")
    starts = tuple(np.cumsum([0, 1, *(len(level.word) for level in levels)]).tolist())
    # Read from the right, the n-grams form an ordinary trie, which can spell them out.
    first = [
        [1],
        *(level.next[:-1] + start for level, start in zip(levels[:-1], starts[2:], strict=False)),
        starts[-1:],
    ]
    word = np.concatenate([[0], *(level.word for level in levels)], dtype=np.int32, casting="unsafe")
    mirrored = Trie(starts, our_ids[word], word[:0], np.concatenate(first, dtype=np.int32, casting="unsafe"))
    if mirrored.word[starts[2] :].min(initial=0) < 0 or (
        len(levels) > 1 and np.diff(levels[0].next)[our_ids < 0].any()
    ):
        raise damaged(name, "an n-gram has a word that is not listed")

    def piece(order: int, rows: range) -> NgramRows:
        level, part = levels[order - 1], slice(rows.start - starts[order], rows.stop - starts[order])
        backoff = level.log10_backoff[part] if len(level.log10_backoff) else np.zeros(len(rows), np.float32)
        return NgramRows(
            mirrored.ngrams(order, rows)[::-1].copy(), *in_range(level.log10_prob[part], backoff)
        )

    unigrams, listed = piece(1, mirrored.rows(1)), our_ids >= 0
    values = np.empty((2, len(vocabulary)), np.float32)
    values[:, our_ids[listed]] = unigrams.log10_prob[listed], unigrams.log10_backoff[listed]
    builder = TableBuilder(vocabulary, values[0], values[1], starts[-1])
    with progress.task(f"Reading {name}", starts[-1]) as advance:
        for order in range(2, len(levels) + 1):
            builder.add_order(map_all(partial(piece, order), split(mirrored.rows(order))))
            advance(len(mirrored.rows(order)))
    return builder.finish(record)


def _is_sound(level: Level, parents: Level | None, word_count: int) -> bool:
    """Whether its values are numbers, its parents point at all of it, and the words of each one's children rise."""
    if np.isnan(level.log10_prob).any() or not np.isfinite(level.log10_backoff).all():
        return False
    if parents is None:
        return len(level.word) == word_count
    pointers, word = parents.next, level.word
    if (pointers[0], pointers[-1]) != (0, len(word)) or (pointers[1:] < pointers[:-1]).any():
        return False
    rises = np.ones(len(word) + 1, bool)
    rises[1:-1] = word[1:] > word[:-1]
    rises[pointers] = True
    return bool(rises.all() and 0 <= word.min(initial=0) <= word.max(initial=0) < word_count)
