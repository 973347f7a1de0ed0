"""Opens a KenLM trie where it lies, and checks it enough that no look-up can go astray."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from lmtools.formats.damage import cut_short, damaged
from lmtools.formats.kenlm.header import Header, Kind
from lmtools.formats.kenlm.opened_file import KenlmFile
from lmtools.formats.kenlm.trie_layout import (
    QUANTISER_VERSION,
    RESERVED_BACKOFFS,
    UNIGRAM,
    Compression,
    LevelLayout,
    TrieLayout,
)
from lmtools.formats.kenlm.trie_rows import PackedLevel, field, values_at, word_at
from lmtools.formats.kenlm.words import FileWords
from lmtools.formats.record import record_at_end
from lmtools.formats.stored import ModelInput
from lmtools.runtime.kernels import Bytes, Floats, Longs, Rows, int64, kernel, uint64
from lmtools.runtime.memory import require_memory
from lmtools.runtime.parallel import over_rows
from lmtools.table.trie import check_size

_MOST_BITS = 25
_CENTRE_ROUNDING = 1e-4
"""KenLM rounds the mean of each bin, so a centre may lie this far below the one before."""


@dataclass(frozen=True, eq=False)
class TrieFile(KenlmFile):
    levels: list[PackedLevel]
    """From the bigrams up."""
    starts: list[int]
    """The first row of each order, and then the number of rows."""
    first: Rows
    """For each row below the top order, its first child. The next entry says where its children end."""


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


def _centres(cells: Floats, layout: TrieLayout, compression: Compression, name: str) -> Iterator[int]:
    """The first cell of each order's centres of probabilities and then of back-off weights, from the bigrams up."""
    start = layout.quantiser // 4 + 2
    while compression.prob_bits and compression.backoff_bits:
        for bits, reserved in (compression.prob_bits, 0), (compression.backoff_bits, len(RESERVED_BACKOFFS)):
            centres = cells[start : start + (1 << bits)]
            rising = centres[reserved + 1 :] >= centres[reserved:-1] - _CENTRE_ROUNDING
            if np.isnan(centres).any() or not rising.all():
                raise damaged(name, "its quantiser's values are out of order")
            yield start
            start += 1 << bits


def _packed_level(layout: LevelLayout, first_row: int, centres: Iterator[int]) -> PackedLevel:
    word_bits, *others = layout.widths
    prob_centres, row_bits = next(centres, 0), sum(layout.widths)
    if len(others) == 1:
        values = word_bits, others[0], prob_centres, 0, 0, 0
    elif prob_centres:
        values = word_bits + others[0], others[1], prob_centres, word_bits, others[0], next(centres)
    else:
        values = word_bits, others[0], 0, word_bits + others[0], others[1], 0
    return PackedLevel(8 * layout.rows.start - first_row * row_bits, row_bits, word_bits, *values)


@kernel
def _unpack_pointers(
    start: int, stop: int, cells: Floats, level: PackedLevel, bits: int, rises: Longs, base: int, first: Rows
) -> None:
    """A pointer's low bits end its row. Its top bits grow by one at each of `rises`, which end beyond the rows."""
    top = int64(np.searchsorted(rises, start))
    for row in range(start, stop):
        while rises[uint64(top)] <= row:
            top += 1
        pointer = top << bits | field(cells, level, row, level.row_bits - bits, bits)
        first[uint64(row)] = min(base + pointer, np.iinfo(np.int32).max)


@kernel
def _check_rows(
    start: int, stop: int, cells: Floats, level: PackedLevel, word_count: int, first_row: int
) -> tuple[bool, int]:
    """Whether some rows hold words and numbers, and the number of *falls*: words that do not exceed the one before."""
    sound, falls, before = True, 0, word_at(cells, level, start - 1) if start > first_row else word_count
    for row in range(start, stop):
        word, (prob, backoff) = word_at(cells, level, row), values_at(cells, level, row)
        sound &= (word < word_count) & (prob == prob) & (abs(backoff) < np.inf)
        falls += word <= before
        before = word
    return sound, falls


@kernel
def _count_allowed_falls(
    start: int, stop: int, cells: Floats, level: PackedLevel, first: Rows, first_row: int
) -> int:
    """The falls at the first children of some parents. In sorted rows there are no others."""
    falls = 0
    for parent in range(start, stop):
        row = first[uint64(parent)]
        word, before = word_at(cells, level, row), word_at(cells, level, max(row - 1, first_row))
        falls += (row < first[uint64(parent + 1)]) & (word <= before)
    return falls


def _is_sound(cells: Floats, level: PackedLevel, parents: range, first: Rows, word_count: int) -> bool:
    """Whether the parents' pointers rise, the values are numbers, and the words of each parent's children rise."""
    pointers = first[parents.start : parents.stop + 1]
    if pointers[0] != parents.stop or (pointers[1:] < pointers[:-1]).any():
        return False
    checks = over_rows(
        _check_rows, range(parents.stop, int(pointers[-1])), cells, level, word_count, parents.stop
    )
    allowed = over_rows(_count_allowed_falls, parents, cells, level, first, parents.stop)
    return all(sound for sound, _ in checks) and sum(falls for _, falls in checks) == sum(allowed)


def _read_words(data: Bytes, header: Header, layout: TrieLayout, name: str) -> FileWords:
    """The word list, which must agree with the list of the words' hashes."""
    count, hashes = np.split(data[layout.hashes : layout.quantiser].view("<i8"), [1])
    if not 0 <= count[0] <= header.counts[0]:
        raise damaged(name, "its number of words is wrong")
    words = FileWords.read(data[layout.levels[-1].rows.stop :], int(count[0]) + 1, name)
    if not np.array_equal(words.hashes, hashes[: count[0]]):
        raise damaged(name, "its words do not match their hashes")
    return words


def _rises(data: Bytes, layout: LevelLayout, rows: range) -> Longs:
    """The rows at which the top bits of the pointers grow, and then one that is beyond them all."""
    table = data[layout.pointer_table.start : layout.pointer_table.stop].view("<i8")[1:]
    return np.append(rows.start + table.clip(0, len(rows)), rows.stop)


def open_trie(source: ModelInput, header: Header, data: Bytes) -> TrieFile:
    name, compression = source.name, _compression(header, data, source.name)
    layout = TrieLayout.of(header, compression)
    top = layout.levels[-1]
    if len(data) < top.rows.stop:
        raise cut_short(name)
    check_size([2 + sum(header.counts)])
    require_memory(4 * sum(header.counts[:-1]), f"reading {name}")
    cells, words = data[: top.rows.stop // 4 * 4].view(np.float32), _read_words(data, header, layout, name)
    word_count, record = len(words.words), record_at_end(data[top.rows.start : top.rows.stop], name)
    stored = data[layout.unigrams : layout.levels[0].start].view(UNIGRAM)[: word_count + 1]
    unigrams = np.stack([np.abs(stored["log10_prob"][:-1]), stored["log10_backoff"][:-1]], axis=1)
    if np.isnan(unigrams).any() or np.isinf(unigrams[:, 1]).any():
        raise damaged(name, "its 1-grams are wrong")
    first = np.empty(word_count + sum(header.counts[1:-1]) + 1, np.int32)
    first[: word_count + 1] = word_count + stored["next"].clip(0, header.counts[1] + 1)
    starts, levels, centres = [0, word_count], [], _centres(cells, layout, compression, name)
    for order, (level, room) in enumerate(zip(layout.levels, header.counts[1:], strict=True), 2):
        parents, count = range(*starts[-2:]), int(first[starts[-1]]) - starts[-1]
        if count != room and not (record and level is top and 0 <= count < room):
            raise damaged(name, f"its number of {order}-grams is wrong")
        levels.append(_packed_level(level, parents.stop, centres))
        if not _is_sound(cells, levels[-1], parents, first, word_count):
            raise damaged(name, f"its {order}-grams are wrong")
        starts.append(parents.stop + count)
        if level is not top:
            rows = range(parents.stop, starts[-1] + 1)  # One more row says where the last one's children end.
            pointers = level.widths[-1], _rises(data, level, rows), starts[-1], first
            over_rows(_unpack_pointers, rows, cells, levels[-1], *pointers)

    def is_used(word: int) -> bool:
        bigrams = range(starts[1], starts[2])
        return bool(first[word] < first[word + 1]) or any(
            over_rows(_has_word, bigrams, cells, levels[0], word)
        )

    vocabulary, our_ids = words.vocabulary(source, record, unigrams[0, 0], is_used)
    counts = [len(vocabulary), *(count for count in np.diff(starts[1:]).tolist() if count)]
    return TrieFile(name, cells, counts, unigrams, vocabulary, our_ids, record, levels, starts, first)


@kernel
def _has_word(start: int, stop: int, cells: Floats, level: PackedLevel, word: int) -> bool:
    found = False
    for row in range(start, stop):
        found |= word_at(cells, level, row) == word
    return found
