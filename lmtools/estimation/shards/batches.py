"""The input in batches, each with word ids of its own, so that no reader waits for a vocabulary."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lmtools.estimation.corpus import BOS_ID, EOS_ID, GAP, encode_sentences, new_word_table, reverse_sentences
from lmtools.estimation.shards.counting import Plan, send
from lmtools.estimation.shards.store import Content, ShardStore, narrowed
from lmtools.estimation.shards.tallies import AmountKind, Amounts, Tally
from lmtools.estimation.weighting import MILLION
from lmtools.runtime.kernels import Bytes, Ids, Longs, gather, kernel
from lmtools.runtime.parallel import split
from lmtools.text.tokens import scan
from lmtools.text.vocabulary import Vocabulary
from lmtools.text.word_table import ABSENT, WordTable

_SAMPLE_SIZE = 512


class Block(NamedTuple):
    """Whole lines of one input."""

    data: bytes
    weight: float = 1.0
    name: str = ""
    first_line: int = 1


@dataclass(frozen=True)
class Batch:
    """Running text, or the lines of count files one after another."""

    words: bytes
    """In the order of their ids, each followed by a space. The markers come first."""
    tokens: Ids
    amounts: Longs | int = MILLION
    """Millionths of an occurrence: for each token of text, for each line of counts, or one for all."""
    lengths: Bytes | None = None
    """For counts, the words on each line."""

    @classmethod
    def of_text(cls, blocks: Iterable[Block]) -> "Batch":
        table = new_word_table()
        parts = [(encode_sentences(block.data, table), round(block.weight * MILLION)) for block in blocks]
        tokens = np.concatenate([np.empty(0, np.int32), *(ids for ids, _ in parts)])
        weights = [weight for _, weight in parts]
        if len(set(weights)) <= 1:
            return cls(table.words(), tokens, max(weights, default=MILLION))
        return cls(table.words(), tokens, np.repeat(weights, [len(ids) for ids, _ in parts]))

    @classmethod
    def of_ids(cls, table: WordTable, parts: Sequence[Ids]) -> "Batch":
        """Text that is encoded already, with only those words of its table that it uses."""
        tokens = np.concatenate(parts)
        used = np.zeros(table.size, bool)
        used[tokens] = used[[BOS_ID, EOS_ID]] = True
        offsets = table.offsets[: table.size + 1]
        words = table.data[: offsets[-1]][np.repeat(used, np.diff(offsets))]
        return cls(words.tobytes(), gather(np.cumsum(used, dtype=np.int32) - np.int32(1), tokens))

    def reversed(self) -> "Batch":
        amounts = self.amounts if isinstance(self.amounts, int) else self.amounts[::-1]
        lengths = None if self.lengths is None else self.lengths[::-1]
        return Batch(self.words, reverse_sentences(self.tokens, BOS_ID, EOS_ID), amounts, lengths)

    def word_amounts(self) -> Longs:
        """How much each word occurs. In a count file, that is in the order that has the most of it."""
        words = self.words.count(b" ")
        if self.lengths is None:
            sums = np.zeros((1, words), np.int64)
            np.add.at(sums[0], self.tokens, self.amounts)
        else:
            sums = np.zeros((self.lengths.max(initial=1), words), np.int64)
            last_words = self.tokens[np.cumsum(self.lengths, dtype=np.int64) - 1]
            np.add.at(sums, (self.lengths - 1, last_words), self.amounts)
        return sums


class BatchSummary(NamedTuple):
    words: bytes
    word_amounts: Longs | None
    """As `[order − 1, word]`, if asked for."""
    sample: Ids
    """Some contexts, as `[position, context]`."""
    rows: int
    sentences: int
    total: float
    """The sum of all counts."""
    is_whole: bool


def read_batch(
    order: int, reverse: bool, count_words: bool, store: ShardStore, read: Callable[[], Batch]
) -> BatchSummary:
    """Read a batch, store it as `TEXT`, and describe it for the plan."""
    batch = read().reversed() if reverse else read()
    rows = len(batch.tokens if batch.lengths is None else batch.lengths)
    store.write(Content.TEXT, Batch(batch.words, narrowed(batch.tokens), batch.amounts, batch.lengths))
    starts = np.random.default_rng(store.shard).integers(len(batch.tokens) or 1, size=min(rows, _SAMPLE_SIZE))
    return BatchSummary(
        batch.words,
        batch.word_amounts() if count_words else None,
        batch.tokens.take(starts + np.arange(max(order - 1, 1))[:, None], mode="clip"),
        rows,
        int(np.count_nonzero(batch.tokens == EOS_ID)),
        float(np.broadcast_to(batch.amounts, rows).sum(dtype=np.float64)) / MILLION,
        not np.any(batch.amounts % MILLION),
    )


@kernel
def _longest_ngrams(tokens: Ids, bos: int, order: int, lengths: Bytes) -> None:
    """The length of the longest n-gram that ends at each token."""
    length = 0
    for i in range(len(tokens)):
        length = 0 if tokens[i] == GAP else 1 if tokens[i] == bos else min(length + 1, order)
        lengths[i] = length


def _tallies(batch: Batch, tokens: Ids, vocabulary: Vocabulary, order: int, plan: Plan) -> Iterator[Tally]:
    """A batch's n-grams, by length, in equal parts of at most `plan.rows`."""
    lengths, line_ends = batch.lengths, None
    if lengths is None:
        lengths = np.empty(len(tokens), np.uint8)
        _longest_ngrams(tokens, vocabulary.bos, order, lengths)
    else:
        line_ends = np.cumsum(lengths, dtype=np.int64) - 1
    parts = -(-len(lengths) // plan.rows)
    for part in split(range(len(lengths)), -(-len(lengths) // max(parts, 1)) or 1):
        for length in range(1, order + 1):
            rows = np.flatnonzero(lengths[part.start : part.stop] == length) + part.start
            ends = rows if line_ends is None else line_ends[rows]
            ngrams, starts = np.empty((length, len(rows)), np.int32), (ends - (length - 1)).astype(np.int32)
            for position, words in enumerate(ngrams):
                gather(tokens[position:], starts, words)
            if line_ends is not None:
                crossing = (ngrams[1:] == vocabulary.bos) | (ngrams[:-1] == vocabulary.eos)
                usable = ~crossing.any(axis=0) & (ngrams != GAP).all(axis=0)
                ngrams, rows = ngrams.compress(usable, axis=1), rows[usable]
            if len(rows):
                amounts: Amounts = batch.amounts if isinstance(batch.amounts, int) else batch.amounts[rows]
                yield Tally(ngrams, {AmountKind.IN_INPUT: amounts // (MILLION // plan.unit)})


def send_batch(vocabulary: Vocabulary, order: int, plan: Plan, store: ShardStore, _: None) -> None:
    """Cut a batch's `TEXT` into n-grams, and store them as the `TALLIES` of their shards."""
    batch: Batch = store.read_one(Content.TEXT)
    ids = vocabulary.look_up(scan(batch.words))
    ids[ids == ABSENT] = GAP if plan.closed else vocabulary.unk
    tokens = gather(ids, batch.tokens.astype(np.int32, copy=False))
    for tally in _tallies(batch, tokens, vocabulary, order, plan):
        send(store, plan.bounds, tally)
    if store.shard == 0:  # Every word has a unigram.
        send(store, plan.bounds, Tally(np.arange(len(vocabulary), dtype=np.int32)[None], {}))
