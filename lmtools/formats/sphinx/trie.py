"""Reads and writes `.lm.bin`, a reverse trie whose values above the unigrams are 16-bit codes.

The file has the counts, each order's tables of values, the unigrams, each further order's rows, and the words.
Values are logarithms to the base 1.0001. Each order has an extra row, whose pointer ends the last real one's rows.
"""

import math
import struct
from collections.abc import Mapping, Sequence
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from lmtools.files.model_signs import SPHINX_TRIE_MAGIC as MAGIC
from lmtools.formats.bit_fields import pack_fields, unpack_field
from lmtools.formats.options import WriteOptions
from lmtools.formats.quantising import codebooks
from lmtools.formats.record import trailer
from lmtools.formats.reverse_trie import whole_levels
from lmtools.formats.sphinx import dmp
from lmtools.formats.stored import ModelInput, OpenedModel, StoredModel
from lmtools.formats.unpacking import Unpacker, extended, unigram_ids
from lmtools.runtime.kernels import Bytes, Floats
from lmtools.table.backoff_table import SMALL_LOG10
from lmtools.table.building import NgramRows
from lmtools.table.reversing import forward_table
from lmtools.table.sorted_rows import TableRows
from lmtools.text.vocabulary import Vocabulary

MAX_ORDER = 5
CODE_BITS = 16

_CODES = 1 << CODE_BITS
_LOG10_BASE = math.log10(1.0001)
_UNIGRAM = np.dtype([("prob", "<f4"), ("backoff", "<f4"), ("next", "<u4")])


def _widths(counts: Sequence[int], order: int) -> list[int]:
    """The bits of a row's word, back-off code, probability code and pointer. The top order has only two."""
    word_bits = counts[0].bit_length()
    if order == len(counts):
        return [word_bits, CODE_BITS]
    return [word_bits, CODE_BITS, CODE_BITS, counts[order].bit_length()]


def _rows_bytes(counts: Sequence[int], order: int) -> int:
    return ((counts[order - 1] + 1) * sum(_widths(counts, order)) + 7) // 8 + 8


def size(vocabulary: Vocabulary, counts: Sequence[int], record: Mapping[str, str], _: WriteOptions) -> int:
    order = len(counts)
    header = len(MAGIC) + 1 + 4 * order
    tables = 4 + 4 * _CODES * (2 * order - 3) if order > 1 else 0
    rows = _UNIGRAM.itemsize * (counts[0] + 1) + sum(_rows_bytes(counts, n) for n in range(2, order + 1))
    return header + tables + rows + 4 + int(vocabulary.offsets[-1]) + len(trailer(vocabulary, record))


def declared_counts(head: bytes) -> list[int]:
    """The n-grams of each order. A DMP file, which is never large, declares none."""
    order = int.from_bytes(head[len(MAGIC) :][:1]) if head.startswith(MAGIC) else 0
    starts = range(len(MAGIC) + 1, len(MAGIC) + 1 + 4 * order, 4) if order <= MAX_ORDER else ()
    return [int.from_bytes(head[start : start + 4], "little") for start in starts]


def write(model: StoredModel, stream: IO[bytes]) -> None:
    table = forward_table(model.rows.table())
    rows, vocabulary, counts = TableRows(table), table.vocabulary, table.trie.counts
    unigrams, *levels = whole_levels(rows, np.arange(len(vocabulary), dtype=np.int32))
    stream.write(MAGIC + struct.pack(f"<B{len(counts)}I", len(counts), *counts))
    if levels:
        stream.write(struct.pack("<i", 1))  # This once chose the kind of quantising.
    packed = []
    for order, level in enumerate(levels, 2):
        probs, backoffs = codebooks(rows, order, _CODES, _CODES - 1)
        stream.write(_to_base(probs.centres).data)
        fields = [level.word, probs.encode(level.log10_prob)]
        if order < len(counts):
            # Most back-off weights are 0, and the last code keeps them exact.
            stream.write(_to_base(np.append(backoffs.centres, 0)).data)
            weights = np.nan_to_num(level.log10_backoff)
            fields.insert(1, np.where(weights == 0, _CODES - 1, backoffs.encode(weights)))
            fields = [*(np.append(field, 0) for field in fields), level.next]
        packed.append(pack_fields(fields, _widths(counts, order)))
    records = np.zeros(len(vocabulary) + 1, _UNIGRAM)
    records["prob"][:-1] = _to_base(unigrams.log10_prob)
    records["backoff"][:-1] = _to_base(np.nan_to_num(unigrams.log10_backoff))
    records["next"] = unigrams.next
    stream.write(records.tobytes())
    for order, data in enumerate(packed, 2):
        stream.write(data.data)
        stream.write(bytes(_rows_bytes(counts, order) - len(data)))
    words = vocabulary.spelling().replace(b" ", b"\0")
    stream.write(struct.pack("<i", len(words)) + words + trailer(vocabulary, table.record))


def _to_base(log10_values: NDArray[Any]) -> Floats:
    return (log10_values.astype(np.float64) / _LOG10_BASE).astype("<f4")


def _to_log10(values: Floats) -> Floats:
    """Rounded as ARPA files show them, which undoes the error of changing the base."""
    with np.errstate(invalid="ignore"):
        exact = values.astype(np.float64) * _LOG10_BASE
        return np.where(np.abs(exact) < SMALL_LOG10, exact.round(10), exact.round(6)).astype(np.float32)


def read(source: ModelInput) -> OpenedModel:
    """Read either of Sphinx's binary formats."""
    if not source.head.startswith(MAGIC):
        return dmp.read(source)
    file = Unpacker(source)
    file.raw(len(MAGIC))
    order = file.number(np.uint8)
    file.require(1 <= order <= MAX_ORDER, "its order is impossible")
    counts = file.array(np.uint32, order).tolist()
    file.raw(4 * (order > 1))
    tables = [_to_log10(file.array(np.float32, _CODES)) for _ in range(2 * order - 3)]
    unigrams = file.array(_UNIGRAM, counts[0] + 1)
    orders = [
        NgramRows(
            unigram_ids(counts[0]), _to_log10(unigrams["prob"][:-1]), _to_log10(unigrams["backoff"][:-1])
        )
    ]
    pointers = unigrams["next"]
    for n in range(2, order + 1):
        # The header's counts give the layout, but only the pointers tell how many rows are in use. pocketsphinx's
        # own English model has room for six more bigrams than it holds, and two of its trigrams are out of order.
        data, widths = file.array(np.uint8, _rows_bytes(counts, n)), _widths(counts, n)
        suffixes = file.parents(pointers, counts[n - 1])
        word, *codes = (_field(data, widths, index, len(suffixes)) for index in range(min(len(widths), 3)))
        prob = tables[2 * n - 4][codes[-1]]
        backoff = tables[2 * n - 3][codes[0]] if n < order else prob[:0]
        orders.append(NgramRows(extended(orders[-1].ngrams[::-1], suffixes, word)[::-1], prob, backoff))
        if n < order:
            pointers = _field(data, widths, 3, len(suffixes) + 1)
    return file.model(file.words_and_record(file.spellings(counts[0])), orders)


def _field(data: Bytes, widths: list[int], index: int, count: int) -> NDArray[np.uint32]:
    return unpack_field(data, count, sum(widths), sum(widths[:index]), widths[index])
