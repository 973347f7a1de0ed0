"""Lists the n-grams of a KenLM trie, for the jobs that need more than scores."""

from functools import partial

import numpy as np

from lmtools.formats.damage import damaged
from lmtools.formats.kenlm.trie_file import TrieFile
from lmtools.formats.kenlm.trie_rows import PackedLevel, values_at, word_at
from lmtools.runtime import progress
from lmtools.runtime.kernels import Floats, Ids, kernel, uint64
from lmtools.runtime.memory import require_memory
from lmtools.runtime.parallel import map_all, over_rows, split
from lmtools.table.backoff_table import BackoffTable, in_range
from lmtools.table.building import NgramRows, TableBuilder
from lmtools.table.trie import Trie

_BYTES_PER_ROW = 56


@kernel
def _unpack_words(start: int, stop: int, cells: Floats, level: PackedLevel, our_ids: Ids, words: Ids) -> None:
    for row in range(start, stop):
        words[uint64(row)] = our_ids[uint64(word_at(cells, level, row))]


@kernel
def _unpack_values(first_row: int, cells: Floats, level: PackedLevel, values: Floats) -> None:
    for i in range(values.shape[1]):
        values[0, i], values[1, i] = values_at(cells, level, first_row + i)


def _mirrored(file: TrieFile) -> Trie:
    """Read from the right, the n-grams form an ordinary trie, which can spell them out. Its root takes row 0."""
    word, word_count = np.zeros(1 + file.starts[-1], np.int32), len(file.our_ids)
    word[1 : 1 + word_count] = file.our_ids
    for level, start, stop in zip(file.levels, file.starts[1:], file.starts[2:], strict=False):
        over_rows(_unpack_words, range(start, stop), file.cells, level, file.our_ids, word[1:])
    if (
        word[1 + word_count :].min(initial=0) < 0
        or np.diff(file.first[: word_count + 1])[file.our_ids < 0].any()
    ):
        raise damaged(file.name, "an n-gram has a word that is not listed")
    return Trie((0, *(1 + start for start in file.starts)), word, word[:0], 1 + np.insert(file.first, 0, 0))


def table_of_trie(file: TrieFile) -> BackoffTable:
    require_memory(_BYTES_PER_ROW * file.starts[-1], f"listing the n-grams of {file.name}")
    mirrored = _mirrored(file)

    def piece(order: int, rows: range) -> NgramRows:
        values = np.empty((2, len(rows)), np.float32)
        _unpack_values(rows.start - 1, file.cells, file.levels[order - 2], values)
        return NgramRows(mirrored.ngrams(order, rows)[::-1].copy(), *in_range(-values[0], values[1]))

    prob, backoff = file.unigrams[file.file_ids].T
    builder = TableBuilder(file.vocabulary, *in_range(-prob, backoff), mirrored.size)
    with progress.task(f"Reading {file.name}", mirrored.size) as advance:
        for order in range(2, len(file.levels) + 2):
            builder.add_order(map_all(partial(piece, order), split(mirrored.rows(order))))
            advance(len(mirrored.rows(order)))
    table = builder.finish(file.record)
    if table.trie.size > 1 + sum(file.counts):
        raise damaged(file.name, "it has n-grams whose contexts are not listed")
    return table
