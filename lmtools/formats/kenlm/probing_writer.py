"""Writes a probing file, a part of each hash table at a time, so that it needs little memory.

A table's keys lie in the order of their home slots. The bytes are thus the same however it is cut into parts.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import IO

import numpy as np

from lmtools.formats.kenlm.hash_tables import BACKOFF, PROB, HashTable, ProbingLayout, extended_key, home_slot
from lmtools.formats.kenlm.header import Header, Kind
from lmtools.formats.kenlm.words import WordsToWrite, full_record, list_bytes, word_count
from lmtools.formats.options import WriteOptions
from lmtools.formats.record import packed_record
from lmtools.formats.scratch import Batch, Parts, Scratch, take_place
from lmtools.formats.stored import StoredModel
from lmtools.runtime import progress
from lmtools.runtime.kernels import (
    AHEAD,
    Bytes,
    Ids,
    Longs,
    Rows,
    int64,
    kernel,
    load8,
    prefetch,
    store8,
    uint32,
    uint64,
)
from lmtools.runtime.parallel import ordered_map
from lmtools.table.scoring import LOG10_UNLISTED
from lmtools.table.sorted_rows import Piece, SortedRows
from lmtools.text.vocabulary import Vocabulary

_SIGN = -(2**31)
_UNIGRAM_BYTES = 8


def _plan(vocabulary: Vocabulary, counts: Sequence[int], record: Mapping[str, str]) -> tuple[Header, bytes]:
    """The header and the packed record, for which the header asks room for more unigrams than there are.

    KenLM has no models of order 1, so such a model gets an empty table of bigrams.
    """
    packed = packed_record(full_record(vocabulary, record))
    unigrams = word_count(vocabulary) + max(len(packed) - 1, 0) // _UNIGRAM_BYTES
    return Header(Kind.PROBING, (unigrams, *(counts[1:] or [0]))), packed


def size(vocabulary: Vocabulary, counts: Sequence[int], record: Mapping[str, str], _: WriteOptions) -> int:
    return 4 * ProbingLayout.of(_plan(vocabulary, counts, record)[0]).tables[-1].stop + list_bytes(vocabulary)


@kernel
def _mark(rows: Rows, first_row: int, bits: Bytes) -> None:
    for row in rows:
        bits[uint64(row - first_row >> 3)] |= 1 << (row - first_row & 7)


def _suffix_bits(rows: SortedRows, order: int) -> Bytes:
    """A bit for each row of an order, which is set if the row is the suffix of another."""
    bits = np.zeros(rows.counts[order - 1] // 8 + 1, np.uint8)
    for suffixes in rows.chunks("suffix", order + 1) if order < rows.order else ():
        _mark(suffixes, rows.starts[order], bits)
    return bits


@kernel
def _find_keys(file_ids: Ids, ngrams: Ids, slots: int, part_slots: int, keys: Longs, parts: Ids) -> None:
    for i in range(len(keys)):
        key = int64(file_ids[uint32(ngrams[-1, i])])
        for position in range(len(ngrams) - 2, -1, -1):
            key = extended_key(key, file_ids[uint32(ngrams[uint64(position), i])])
        keys[i], parts[i] = key, uint64(home_slot(key, slots)) // uint64(part_slots)


@kernel
def _fill_slots(
    piece: Piece, keys: Longs, suffix_bits: Bytes, first_bit: int, parts: Ids, next_place: Rows, out: Ids
) -> None:
    prob, backoff = piece.log10_prob.view(np.int32), piece.log10_backoff.view(np.int32)
    for i in range(len(keys)):
        place, bit = take_place(next_place, parts[i]), first_bit + i
        is_suffix = suffix_bits[uint64(bit >> 3)] >> (bit & 7) & 1
        store8(out, place * out.shape[1], keys[i])
        out[place, PROB] = (prob[i] | _SIGN) ^ is_suffix << 31
        if len(backoff):
            out[place, BACKOFF] = (
                _SIGN if np.isnan(piece.log10_backoff[i]) else backoff[i] * (backoff[i] != _SIGN)
            )


def _deal(
    file_ids: Ids, suffix_bits: Bytes, first_row: int, table: HashTable, part_slots: int, piece: Piece
) -> Batch:
    """The filled slots of some rows, sorted by the part of the table in which each is at home."""
    keys, parts = np.empty(len(piece.log10_prob), np.int64), np.empty(len(piece.log10_prob), np.int32)
    _find_keys(file_ids, piece.ngrams, table.slots, part_slots, keys, parts)
    batch, next_place = Batch.room_for(parts, -(-table.slots // part_slots), table.width)
    _fill_slots(piece, keys, suffix_bits, piece.first_row - first_row, parts, next_place, batch.records)
    return batch


@kernel
def _plan_places(records: Ids, table_slots: int, first_slot: int, homes: Rows, next_place: Rows) -> int:
    """Find each record's home in its part, and where the records of each home start. Return where the last end."""
    for i in range(len(records)):
        homes[i] = home_slot(load8(records, i * records.shape[1]), table_slots) - first_slot
        next_place[uint32(homes[i])] += 1
    end = 0
    for home in range(len(next_place)):
        start = max(end, home)
        end = start + next_place[home]
        next_place[home] = start
    return max(end, len(next_place))


@kernel
def _place(records: Ids, homes: Rows, next_place: Rows, out: Ids) -> None:
    width = records.shape[1]
    for i in range(len(records)):
        prefetch(out, homes[uint64(min(i + AHEAD, len(homes) - 1))] * width)
        place = take_place(next_place, uint32(homes[i]))
        # The two halves overlap in a slot of three cells.
        store8(out, place * width, load8(records, i * width))
        store8(out, place * width + width - 2, load8(records, i * width + width - 2))


def _fill_part(records: Ids, table_slots: int, slots: range) -> tuple[Ids, Ids]:
    """Some slots of a table with the records that are at home there, and the records that run over their end."""
    homes, next_place = np.empty(len(records), np.int32), np.zeros(len(slots), np.int32)
    out = np.zeros(
        (_plan_places(records, table_slots, slots.start, homes, next_place), records.shape[1]), np.int32
    )
    _place(records, homes, next_place, out)
    return out[: len(slots)], out[len(slots) :]


def _put_first(records: Ids, slots: Ids) -> Ids:
    """Put records in the first slots, pushing later ones along into the gaps. Return any that are pushed out."""
    end = len(records)
    while end < len(slots) and np.count_nonzero(~slots[:end, :2].any(axis=1)) < len(records):
        end += 1
    queue = np.vstack([records, slots[:end][slots[:end, :2].any(axis=1)]])
    slots[:end] = queue[: len(slots)]
    return queue[len(slots) :]


def _table_parts(table: HashTable, part_slots: int, records_of: Callable[[int], Ids]) -> Iterator[Ids]:
    """The parts of a table in turn. `records_of` gives the records that are at home in a part."""

    def fill(part: int) -> tuple[Ids, Ids]:
        return _fill_part(records_of(part), table.slots, range(table.slots)[part * part_slots :][:part_slots])

    last = (table.slots - 1) // part_slots
    carried = fill(last)[1]  # A search that reaches the end of the table goes on at its start.
    for slots, overflow in ordered_map(fill, range(last + 1)):
        carried = np.vstack([_put_first(carried, slots), overflow])
        yield slots


def _unigrams(rows: SortedRows, file_ids: Ids, count: int) -> Bytes:
    values = np.zeros((count, 2), np.float32)
    values[0, 0] = LOG10_UNLISTED
    is_suffix = np.unpackbits(_suffix_bits(rows, 1), bitorder="little")
    for piece in rows.map_pieces(Piece.itself, 1):
        ids, prob = file_ids[piece.ngrams[0]], np.abs(piece.log10_prob)
        values[ids, 0] = np.where(is_suffix[piece.ngrams[0]], prob, -prob)
        if rows.order > 1:
            is_idle = (piece.successors == 0) & (piece.log10_backoff == 0)
            values[ids, 1] = np.where(is_idle, -0.0, piece.log10_backoff + 0.0)
    return values.view(np.uint8).ravel()


def write(model: StoredModel, stream: IO[bytes]) -> None:
    rows, words = model.rows, WordsToWrite.of(model.rows.vocabulary, by_hash=False)
    header, record = _plan(rows.vocabulary, rows.counts, rows.record)
    layout = ProbingLayout.of(header)
    stream.write(header.packed() + np.array([0, word_count(rows.vocabulary)], "<u4").tobytes())
    ids = np.arange(1, len(words.hashes) + 1, dtype=np.int32)
    entries = np.column_stack([words.hashes.view(np.int32).reshape(-1, 2), ids])
    stream.writelines(part.data for part in _table_parts(layout.words, layout.words.slots, lambda _: entries))
    unigrams = _unigrams(rows, words.file_ids, layout.unigrams.slots)
    stream.write(unigrams[: len(unigrams) - len(record)].tobytes() + record)
    with progress.task("Writing the model", sum(table.slots for table in layout.tables)) as advance:
        for order, table in enumerate(layout.tables, 2):
            part_count = -(-table.slots // rows.batch_rows)
            part_slots = -(-table.slots // part_count)
            batches: Iterator[Batch] = iter([])
            if order <= rows.order:
                deal = partial(
                    _deal, words.file_ids, _suffix_bits(rows, order), rows.starts[order], table, part_slots
                )
                batches = rows.map_pieces(deal, order, rows.batch_rows)
            with Scratch(rows, model.options) as scratch:
                parts = Parts(batches, -(-table.slots // part_slots), table.width, scratch)
                for slots in _table_parts(table, part_slots, parts.take):
                    stream.write(slots.data)
                    advance(len(slots))
                del parts
    stream.write(words.listed)
