"""A table as the arrays of a binary file."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from lmtools.formats.lmb.container import BinaryFile, Column, damaged
from lmtools.runtime.kernels import Ids, Rows, kernel, prefetch_ahead
from lmtools.runtime.parallel import over_rows
from lmtools.table.backoff_table import LOG10_ZERO, BackoffTable
from lmtools.table.trie import MAX_ORDER, Trie
from lmtools.text.tokens import PADDING, SPACE, scan
from lmtools.text.vocabulary import Vocabulary


def vocabulary_columns(vocabulary: Vocabulary, name: str = "vocabulary") -> dict[str, Column]:
    return {f"{name}.{part}": Column.of(getattr(vocabulary, part)) for part in ("data", "offsets", "slots")}


def table_facts(vocabulary: Vocabulary, counts: Sequence[int], record: Mapping[str, str]) -> dict[str, Any]:
    return {"counts": list(counts), "unknown_word": vocabulary.unk_word, "record": dict(record)}


def table_columns(table: BackoffTable) -> dict[str, Column]:
    trie = table.trie
    arrays = {"word": trie.word, "suffix": trie.suffix, "first": trie.first}
    values = {"log10_prob": table.log10_prob, "log10_backoff": table.log10_backoff}
    columns = {name: Column.of(array) for name, array in [*arrays.items(), *values.items()]}
    return vocabulary_columns(table.vocabulary) | columns


def read_vocabulary(file: BinaryFile, unk: object, name: str = "vocabulary") -> Vocabulary:
    """A vocabulary in which any look-up is safe."""
    data, offsets = file.array(f"{name}.data", np.uint8), file.array(f"{name}.offsets", np.int64)
    slots = file.array(f"{name}.slots", np.int64)
    sized = len(offsets) > 1 and len(slots) > 1 and len(slots).bit_count() == 1
    if not sized or data[-len(PADDING) :].tobytes() != PADDING or not isinstance(unk, str | None):
        raise damaged(file.name, "its vocabulary")
    return Vocabulary(data, offsets, unk, slots)


def read_table(file: BinaryFile) -> BackoffTable:
    """The table, with its lengths checked and nothing else read. Only scoring is safe before `verify_table`."""
    vocabulary = read_vocabulary(file, file.facts.get("unknown_word"))
    counts, record = file.facts.get("counts"), file.facts.get("record")
    if not (
        isinstance(counts, list)
        and 1 <= len(counts) <= MAX_ORDER
        and all(isinstance(count, int) and 0 < count < 2**31 for count in counts)
        and counts[0] == len(vocabulary)
        and isinstance(record, dict)
        and all(isinstance(value, str) for value in record.values())
    ):
        raise damaged(file.name, "its header")
    starts = tuple(np.cumsum([0, 1, *counts]).tolist())
    word, suffix, first = (file.array(name, np.int32) for name in ("word", "suffix", "first"))
    prob, backoff = (file.array(name, np.float32) for name in ("log10_prob", "log10_backoff"))
    if {len(word), len(suffix), len(prob)} != {starts[-1]} or {len(first) - 1, len(backoff)} != {starts[-2]}:
        raise damaged(file.name, "an array's length")
    return BackoffTable(vocabulary, Trie(starts, word, suffix, first), prob, backoff, record)


def is_whole(vocabulary: Vocabulary) -> bool:
    """Whether the offsets mark exactly the words of the data, and each is found under its own id."""
    text = vocabulary.data[: -len(PADDING)]
    ends = np.flatnonzero(text <= SPACE) + 1
    marked = np.array_equal(vocabulary.offsets, np.append(0, ends)) and ends[-1] == len(text)
    if not (marked and (text[ends - 1] == SPACE).all()):
        return False
    return np.array_equal(vocabulary.look_up(scan(vocabulary.spelling())), np.arange(len(vocabulary)))


def _is_linked(trie: Trie, word_count: int) -> bool:
    """Whether every row number and word id is in its range."""
    unigrams = np.array_equal(trie.word[trie.span(1)], np.arange(word_count))
    return bool(
        unigrams
        and (trie.first[list(trie.starts[:-1])] == trie.starts[1:]).all()
        and (trie.first[1:] >= trie.first[:-1]).all()
        and 0 <= trie.word[1:].min() <= trie.word[1:].max() < word_count
        and trie.suffix[0] == 0
        and all(
            low <= trie.suffix[trie.span(order)].min() <= trie.suffix[trie.span(order)].max() < high
            for order, (low, high) in enumerate(pairwise(trie.starts[:-1]), 1)
        )
    )


@kernel
def _is_sound(start: int, stop: int, first: Rows, word: Ids, suffix: Rows) -> bool:
    """Whether the words after each context rise, and each row's suffix is that word after the context's suffix."""
    sound = True
    for context in range(start, stop):
        low, high, previous = first[suffix[context]], first[suffix[context] + 1], -1
        for row in range(first[context], first[context + 1]):
            prefetch_ahead(word, suffix, row)
            sound &= (word[row] > previous) & (word[suffix[row]] == word[row]) & (low <= suffix[row] < high)
            previous = word[row]
    return sound


def verify_table(file: BinaryFile, table: BackoffTable) -> None:
    """Read the whole file, and refuse it unless any kernel may run on its table."""
    file.verify()
    in_range = all(
        LOG10_ZERO <= values.min() <= values.max() <= -LOG10_ZERO
        for values in (table.log10_prob, table.log10_backoff)
    )
    trie = table.trie
    linked = in_range and is_whole(table.vocabulary) and _is_linked(trie, len(table.vocabulary))
    if not (
        linked and all(over_rows(_is_sound, range(1, trie.context_count), trie.first, trie.word, trie.suffix))
    ):
        raise damaged(file.name, "its table")
