"""Reads bingrams of versions 3 and 4, from Julius 3, and of version 5. A forward bigram in them is passed over."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lmtools.formats.bingram.layout import HEADER_BYTES, LONG_WORDS, NONE_24, OPPOSITE_MARKERS
from lmtools.formats.stored import ModelInput, OpenedModel
from lmtools.formats.unpacking import Unpacker, extended, unigram_ids
from lmtools.runtime.kernels import Floats, Longs, Rows
from lmtools.table.backoff_table import BACKWARD, DIRECTION_KEY
from lmtools.table.building import NgramRows
from lmtools.table.trie import MAX_ORDER


def declared_counts(head: bytes) -> list[int]:
    """The n-grams of each order of a file from a little-endian Julius 4, and otherwise nothing."""
    order = int.from_bytes(head[HEADER_BYTES : HEADER_BYTES + 4], "little")
    if not head.startswith(b"julius_bingram_v5") or order > MAX_ORDER:
        return []
    return [int.from_bytes(head[HEADER_BYTES + 9 + 4 * index :][:4], "little") for index in range(order)]


class _Links(NamedTuple):
    """An order's words, and where the rows of each context of the order below start and how many there are."""

    starts: NDArray[Any]
    sizes: NDArray[Any]
    words: NDArray[Any]


class _Order(NamedTuple):
    links: _Links | None
    """The unigrams have none."""
    prob: Floats
    backoff: Floats
    """Per context."""
    context_numbers: Longs | None = None
    """Per row, if the order is compact."""


def read(source: ModelInput) -> OpenedModel:
    file = Unpacker(source)
    header = file.raw(HEADER_BYTES).partition(b"\0")[0].decode(errors="replace")
    title, _, layout = header.partition("\n")
    file.require(re.fullmatch("julius_bingram_v[345]", title), "its version is not 3, 4 or 5")
    version, word_type = int(title[-1]), np.uint32 if layout.startswith(LONG_WORDS) else np.uint16
    file.byte_order = "<" if version > 3 and "byteorder=LE" in layout else ">"
    # Julius 3 has only backward trigrams, and files their bigrams under the word that comes first in the text.
    order, is_backward, bigrams_flipped = 3, 1, 1
    if version == 5:
        order, is_backward, bigrams_flipped = file.number(), file.number(), file.number(np.uint8)
    file.require(1 <= order <= MAX_ORDER and max(is_backward, bigrams_flipped) <= 1, "its header is broken")
    counts = file.array(np.uint32, order).tolist()
    context_count = file.number() if version == 4 else None
    words = file.spellings(counts[0])
    orders = (
        _orders(file, counts, word_type)
        if version == 5
        else _old_orders(file, counts, word_type, context_count)
    )
    known = file.words_and_record(
        [OPPOSITE_MARKERS.get(word, word) for word in words] if is_backward else words
    )
    if is_backward:
        known.record[DIRECTION_KEY] = BACKWARD
    return file.model(known, _rows(file, orders, bool(bigrams_flipped)))


def _numbers_24(file: Unpacker, count: int) -> Longs:
    high: Longs = file.array(np.uint8, count).astype(np.int64) << 16
    high |= file.array(np.uint16, count)
    return high


def _orders(file: Unpacker, counts: list[int], word_type: type) -> list[_Order]:
    """The arrays of version 5. Each optional one comes after a number that says whether it is there."""
    orders: list[_Order] = []
    for count in counts:
        has_24_bits, is_compact = file.array(np.uint8, 2)
        lower_contexts, contexts = file.number(), file.number()
        links = None
        if orders:
            starts = (
                _numbers_24(file, lower_contexts) if has_24_bits else file.array(np.uint32, lower_contexts)
            )
            links = _Links(starts, file.array(word_type, lower_contexts), file.array(word_type, count))
        prob = file.array(np.float32, count)
        backoff = file.array(np.float32, contexts if file.number() else 0)
        context_numbers = _numbers_24(file, count if file.number() else 0)
        file.require(
            not is_compact or len(orders) + 1 == len(counts) or len(context_numbers) == count,
            "an index is missing",
        )
        orders.append(_Order(links, prob, backoff, context_numbers if is_compact else None))
    for count in counts[0], counts[min(1, len(counts) - 1)]:
        file.array(np.float32, count if file.number() else 0)
    return orders


def _old_orders(
    file: Unpacker, counts: list[int], word_type: type, compact_contexts: int | None
) -> list[_Order]:
    """The arrays of versions 3 and 4. Only version 4 has compact bigrams, and 24-bit numbers."""
    word_count, bigram_count, trigram_count = counts
    prob, _, backoff = (file.array(np.float32, word_count) for _ in range(3))
    unigrams = _Order(None, prob, backoff)
    links = _Links(
        file.array(np.uint32, word_count),
        file.array(word_type, word_count),
        file.array(word_type, bigram_count),
    )
    _, prob = (file.array(np.float32, bigram_count) for _ in range(2))
    contexts = bigram_count if compact_contexts is None else compact_contexts
    context_numbers = None if compact_contexts is None else _numbers_24(file, bigram_count)
    bigrams = _Order(links, prob, file.array(np.float32, contexts), context_numbers)
    starts = file.array(np.uint32, contexts) if compact_contexts is None else _numbers_24(file, contexts)
    links = _Links(starts, file.array(word_type, contexts), file.array(word_type, trigram_count))
    return [unigrams, bigrams, _Order(links, file.array(np.float32, trigram_count), prob[:0])]


def _rows(file: Unpacker, orders: list[_Order], bigrams_flipped: bool) -> Iterator[NgramRows]:
    ngrams, context_rows = unigram_ids(len(orders[0].prob)), np.empty(0, np.int32)
    for number, order in enumerate(orders, 1):
        if order.links:
            file.require(len(order.links.sizes) == len(context_rows), "its counts disagree")
            ngrams = extended(ngrams, _prefixes(file, order.links, context_rows), order.links.words)
        if number == 2 and bigrams_flipped:
            ngrams = ngrams[::-1]
        backoff = np.zeros_like(order.prob)
        if number < len(orders):
            context_rows = _context_rows(file, order)
            backoff[context_rows] = order.backoff
        yield NgramRows(ngrams, order.prob, backoff)


def _context_rows(file: Unpacker, order: _Order) -> Rows:
    """The row of each context of an order."""
    numbers = np.arange(len(order.prob)) if order.context_numbers is None else order.context_numbers
    rows = np.flatnonzero((numbers < NONE_24) | (order.context_numbers is None)).astype(np.int32)
    file.require(
        np.array_equal(numbers[rows], np.arange(len(order.backoff))), "its contexts are out of order"
    )
    return rows


def _prefixes(file: Unpacker, links: _Links, context_rows: Rows) -> Rows:
    """The prefix of each row. A context's rows lie together, but the contexts may come in any order."""
    contexts = np.flatnonzero(links.sizes)
    contexts = contexts[np.argsort(links.starts[contexts], kind="stable")]
    pointers = np.append(links.starts[contexts], len(links.words))
    file.require(np.array_equal(np.diff(pointers), links.sizes[contexts]), "its pointers and sizes disagree")
    prefixes: Rows = context_rows[contexts][file.parents(pointers, len(links.words))]
    return prefixes
