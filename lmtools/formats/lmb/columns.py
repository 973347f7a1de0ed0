"""A model as the named arrays of an `.lmb` file."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import pairwise
from typing import IO, Any

import numpy as np

from lmtools.formats.damage import damaged
from lmtools.formats.lmb.container import BinaryFile, binary_size, write_binary
from lmtools.formats.mapping import mapped_bytes
from lmtools.formats.options import WriteOptions
from lmtools.formats.stored import MappedFile, ModelInput, OpenedModel, StoredModel
from lmtools.runtime.kernels import Ids, Rows, kernel, prefetch_ahead
from lmtools.runtime.parallel import over_rows
from lmtools.table.backoff_table import LOG10_ZERO, BackoffTable
from lmtools.table.members import MAX_MEMBER_WORDS, Members
from lmtools.table.sorted_rows import Column, table_columns
from lmtools.table.trie import MAX_ORDER, Trie
from lmtools.text.tokens import PADDING, SPACE, scan
from lmtools.text.vocabulary import Vocabulary

_MEMBER_ARRAYS: dict[str, Any] = {
    "first": np.int32,
    "word": np.int32,
    "class_id": np.int32,
    "log10_prob": np.float32,
}


def _facts(vocabulary: Vocabulary, counts: Sequence[int], record: Mapping[str, str]) -> dict[str, Any]:
    return {"counts": list(counts), "unknown_word": vocabulary.unk_word, "record": dict(record)}


def size(vocabulary: Vocabulary, counts: Sequence[int], record: Mapping[str, str], _: WriteOptions) -> int:
    columns = _vocabulary_columns(vocabulary, "vocabulary") | table_columns(counts, lambda name, order: ())
    return binary_size(_facts(vocabulary, counts, record), columns)


def write(model: StoredModel, stream: IO[bytes]) -> None:
    rows, members = model.rows, model.members
    facts = _facts(rows.vocabulary, rows.counts, rows.record)
    columns = _vocabulary_columns(rows.vocabulary, "vocabulary") | table_columns(rows.counts, rows.chunks)
    if members:
        facts["classes"] = {"unknown_word": members.vocabulary.unk_word}
        columns |= _vocabulary_columns(members.vocabulary, "members.vocabulary")
        columns |= {f"members.{name}": Column.of(getattr(members, name)) for name in _MEMBER_ARRAYS}
    write_binary(stream, facts, columns)


def read(source: ModelInput) -> OpenedModel:
    path, file = source.path(), BinaryFile.parse(mapped_bytes(source).data, source.name)
    table = _read_table(file)
    members = _read_members(file, len(table.vocabulary)) if "classes" in file.facts else None
    mapped = MappedFile(path, file.checksum) if path else None
    return OpenedModel(table, members, mapped=mapped, verify=partial(_verify_table, file, table))


def _vocabulary_columns(vocabulary: Vocabulary, name: str) -> dict[str, Column]:
    return {f"{name}.{part}": Column.of(getattr(vocabulary, part)) for part in ("data", "offsets", "slots")}


def _read_vocabulary(file: BinaryFile, unk: object, name: str = "vocabulary") -> Vocabulary:
    """A vocabulary, checked just enough that no look-up can read outside its arrays."""
    data, offsets = file.array(f"{name}.data", np.uint8), file.array(f"{name}.offsets", np.int64)
    slots = file.array(f"{name}.slots", np.int64)
    sized = len(offsets) > 1 and len(slots) > 1 and len(slots).bit_count() == 1
    if not sized or data[-len(PADDING) :].tobytes() != PADDING or not isinstance(unk, str | None):
        raise damaged(file.name, "its vocabulary is wrong")
    return Vocabulary(data, offsets, unk, slots)


def _read_table(file: BinaryFile) -> BackoffTable:
    """The table, with only its lengths checked. Only scoring is safe before `_verify_table`."""
    vocabulary = _read_vocabulary(file, file.facts.get("unknown_word"))
    counts, record = file.facts.get("counts"), file.facts.get("record")
    if not (
        isinstance(counts, list)
        and 1 <= len(counts) <= MAX_ORDER
        and all(isinstance(count, int) and 0 < count < 2**31 for count in counts)
        and counts[0] == len(vocabulary)
        and isinstance(record, dict)
        and all(isinstance(value, str) for value in record.values())
    ):
        raise damaged(file.name, "its header is wrong")
    starts = tuple(np.cumsum([0, 1, *counts]).tolist())
    word, suffix, first = (file.array(name, np.int32) for name in ("word", "suffix", "first"))
    prob, backoff = (file.array(name, np.float32) for name in ("log10_prob", "log10_backoff"))
    if {len(word), len(suffix), len(prob)} != {starts[-1]} or {len(first) - 1, len(backoff)} != {starts[-2]}:
        raise damaged(file.name, "an array's length is wrong")
    return BackoffTable(vocabulary, Trie(starts, word, suffix, first), prob, backoff, record)


def _read_members(file: BinaryFile, class_count: int) -> Members:
    """The members of the classes. Kernels index with these arrays, so all of them are checked."""
    facts = file.facts["classes"]
    unk = facts.get("unknown_word") if isinstance(facts, dict) else facts
    vocabulary = _read_vocabulary(file, unk, "members.vocabulary")
    first, word, class_id, log10_prob = (
        file.array(f"members.{name}", kind) for name, kind in _MEMBER_ARRAYS.items()
    )
    if not (
        _words_are_consistent(vocabulary)
        and len(first) - 1 == len(class_id) == len(log10_prob) > 0
        and (first[0], first[-1]) == (0, len(word))
        and 0 < np.diff(first).min() <= np.diff(first).max() <= MAX_MEMBER_WORDS
        and 0 <= class_id.min() <= class_id.max() < class_count
        and 0 <= word.min() <= word.max() < len(vocabulary)
        and np.bincount(word, minlength=len(vocabulary)).all()
        and LOG10_ZERO <= log10_prob.min() <= log10_prob.max() <= 0
    ):
        raise damaged(file.name, "a member of a class is wrong")
    return Members(vocabulary, first, word, class_id, log10_prob)


def _words_are_consistent(vocabulary: Vocabulary) -> bool:
    """Whether the offsets mark exactly the words of the data, and each is found under its own id."""
    text = vocabulary.data[: -len(PADDING)]
    ends = np.flatnonzero(text <= SPACE) + 1
    marked = np.array_equal(vocabulary.offsets, np.append(0, ends)) and ends[-1] == len(text)
    if not (marked and (text[ends - 1] == SPACE).all()):
        return False
    return np.array_equal(vocabulary.look_up(scan(vocabulary.spelling())), np.arange(len(vocabulary)))


def _numbers_are_in_range(trie: Trie, word_count: int) -> bool:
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
def _rows_are_consistent(start: int, stop: int, first: Rows, word: Ids, suffix: Rows) -> bool:
    """Whether the words after each context rise, and each row's suffix is that word after the context's suffix."""
    sound = True
    for context in range(start, stop):
        low, high, previous = first[suffix[context]], first[suffix[context] + 1], -1
        for row in range(first[context], first[context + 1]):
            prefetch_ahead(word, suffix, row)
            sound &= (word[row] > previous) & (word[suffix[row]] == word[row]) & (low <= suffix[row] < high)
            previous = word[row]
    return sound


def _verify_table(file: BinaryFile, table: BackoffTable) -> None:
    """Refuse a table that is not safe for every kernel. A right checksum does not prove that it is."""
    trie, columns = table.trie, (table.log10_prob, table.log10_backoff)
    contexts = range(1, trie.context_count)
    if not (
        all(LOG10_ZERO <= values.min() <= values.max() <= -LOG10_ZERO for values in columns)
        and _words_are_consistent(table.vocabulary)
        and _numbers_are_in_range(trie, len(table.vocabulary))
        and all(over_rows(_rows_are_consistent, contexts, trie.first, trie.word, trie.suffix))
    ):
        raise damaged(file.name, "its table is wrong")
