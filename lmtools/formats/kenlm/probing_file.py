"""Opens a probing file where it lies, and checks it enough that no look-up can go astray."""

from dataclasses import dataclass

import numpy as np

from lmtools.formats.damage import cut_short, damaged
from lmtools.formats.kenlm.hash_tables import (
    BACKOFF,
    PROB,
    HashTable,
    ProbingLayout,
    extended_key,
    find_cell,
    home_cell,
    home_slot,
)
from lmtools.formats.kenlm.header import Header
from lmtools.formats.kenlm.opened_file import NOT_FOUND, KenlmFile
from lmtools.formats.kenlm.words import FileWords
from lmtools.formats.record import record_at_end
from lmtools.formats.stored import ModelInput
from lmtools.runtime.kernels import Bytes, Floats, kernel, load8, uint64
from lmtools.runtime.parallel import over_rows

_SLOTS_PER_CHECK = 1 << 20


@dataclass(frozen=True, eq=False)
class ProbingFile(KenlmFile):
    tables: list[HashTable]
    """From the bigrams up."""


@kernel
def _check_slots(start: int, stop: int, cells: Floats, table: HashTable) -> tuple[int, bool]:
    """The number of keys in some slots, and whether each has sound values and lies where a search would find it."""
    keys, sound, run_length = 0, True, 0
    while run_length < table.slots and load8(
        cells, table.start + (start - run_length - 1) % table.slots * table.width
    ):
        run_length += 1
    for slot in range(start, stop):
        cell = table.start + slot * table.width
        key = load8(cells, cell)
        run_length = (run_length + 1) * (key != 0)
        distance = slot - home_slot(key, table.slots)
        distance += table.slots * (distance < 0)
        prob, backoff = cells[uint64(cell + PROB)], cells[uint64(cell + min(BACKOFF, table.width - 1))]
        is_number = (prob == prob) & ((abs(backoff) < np.inf) | (table.width <= BACKOFF))
        sound &= (key == 0) | (distance < run_length) & is_number
        keys += key != 0
    return keys, sound


def _count_keys(cells: Floats, table: HashTable, promised: int, order: int, name: str) -> int:
    checks = over_rows(_check_slots, range(table.slots), cells, table, size=_SLOTS_PER_CHECK)
    keys = sum(count for count, _ in checks)
    if not promised <= keys < table.slots or not all(sound for _, sound in checks):
        raise damaged(name, f"its table of {order}-grams is wrong")
    return keys


@kernel
def _is_in_a_bigram(cells: Floats, bigrams: HashTable, word: int, word_count: int) -> bool:
    for other in range(word_count):
        for key in (extended_key(word, other), extended_key(other, word)):
            if find_cell(cells, bigrams, key, home_cell(bigrams, key)) != NOT_FOUND:
                return True
    return False


def _read_words(data: Bytes, layout: ProbingLayout, name: str) -> FileWords:
    """The word list, which must agree with the table of the words' hashes."""
    numbers = data[: 4 * layout.words.stop].view(np.uint32)
    version, count = numbers[layout.words.start - 2 : layout.words.start].tolist()
    if version != 0 or not 0 < count <= layout.unigrams.slots:
        raise damaged(name, "its number of words is wrong")
    words = FileWords.read(data[4 * layout.tables[-1].stop :], count, name)
    slots = numbers[layout.words.start :].view([("hash", "<i8"), ("id", "<u4")])
    slots = slots[slots["hash"] != 0]
    hashes = np.zeros(count + 1, np.int64)
    hashes[slots["id"].clip(0, count)] = slots["hash"]
    if not np.array_equal(hashes[1:-1], words.hashes):
        raise damaged(name, "its words do not match their hashes")
    return words


def open_probing(source: ModelInput, header: Header, data: Bytes) -> ProbingFile:
    layout, name = ProbingLayout.of(header), source.name
    if len(data) < 4 * layout.tables[-1].stop:
        raise cut_short(name)
    cells, words = data[: 4 * layout.tables[-1].stop].view(np.float32), _read_words(data, layout, name)
    counts = [
        _count_keys(cells, table, header.counts[order - 1], order, name)
        for order, table in enumerate(layout.tables, 2)
    ]
    room, word_count = (
        cells[layout.unigrams.start : layout.unigrams.stop].reshape(-1, layout.unigrams.width),
        len(words.words),
    )
    unigrams = room[:word_count, :2].copy()
    # Probability 1 with a weight of +0.0 is all zero bytes. A sound model has that for <s> or </s> at most.
    if (
        np.isnan(unigrams).any()
        or np.isinf(unigrams[:, 1]).any()
        or np.count_nonzero(unigrams.view(np.int64) == 0) > 2
    ):
        raise damaged(name, "its 1-grams are wrong")
    record = record_at_end(room[word_count:].view(np.uint8).ravel(), name)
    vocabulary, our_ids = words.vocabulary(
        source,
        record,
        unigrams[0, 0],
        lambda word: _is_in_a_bigram(cells, layout.tables[0], word, word_count),
    )
    counts = [len(vocabulary), *counts]
    while counts[-1] == 0:
        counts.pop()
    return ProbingFile(
        name, cells, counts, unigrams, vocabulary, our_ids, record, layout.tables[: len(counts) - 1]
    )
