"""`--size`: the largest model whose file fits in some number of bytes."""

import logging
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from lmtools.errors import UsageError
from lmtools.formats.output import ModelOutput
from lmtools.model.language_model import LanguageModel
from lmtools.pruning.deleting import special_words, with_only, words_by_frequency
from lmtools.runtime.memory import Size, parse_size
from lmtools.table.summary import without_summaries

log = logging.getLogger(__name__)

WORDS_SHARE = 0.5
"""The most of the file that the words may take. Beyond it, the rarest words go."""

_AIM, _ENOUGH = 0.99, 0.975
"""The share of the bytes that each attempt aims at, and the share that ends the search."""
_FIRST_GUESS_BYTES = 20
"""What an n-gram or a word is first taken to cost. The attempts that follow go by the measured cost."""

Sizer = Callable[[int], LanguageModel]
"""Gives a model with this many n-grams, or words."""


@dataclass(frozen=True)
class _Attempt:
    count: int
    size: int
    model: LanguageModel


def parse_file_size(size: Size) -> int:
    """`--size` in bytes. Its units are powers of 1,024, and a bare number is bytes."""
    return parse_size(int(size) if str(size).isdecimal() else size, "--size")


def file_size(model: LanguageModel, output: ModelOutput) -> int:
    """The bytes of the file that `output` would write, after any compression."""
    # A writer's warnings are given once, when the chosen model is saved.
    with without_summaries(logging.ERROR):
        return output.measure(model.stored())


def _size_if_within(max_bytes: int, model: LanguageModel, output: ModelOutput) -> int | None:
    """The size of the model's file, or None if it is too large."""
    if sum(model.counts) > max_bytes:  # An n-gram takes a byte or more, so this need not be measured.
        return None
    return size if (size := file_size(model, output)) <= max_bytes else None


def _attempt(make: Sizer, count: int, output: ModelOutput) -> _Attempt:
    model = make(count)
    return _Attempt(count, file_size(model, output), model)


def _largest(make: Sizer, fitting: _Attempt, most: int, max_bytes: float, output: ModelOutput) -> _Attempt:
    """From an attempt that fits, search the counts up to `most` for one that nearly fills `max_bytes`."""
    too_many, cost, last = most + 1, float(_FIRST_GUESS_BYTES), fitting
    while fitting.size < _ENOUGH * max_bytes and fitting.count + 1 < too_many:
        count = min(last.count + int((_AIM * max_bytes - last.size) / cost), most)
        if not fitting.count < count < too_many:  # The size jumps here, as when an order appears.
            count = (fitting.count + too_many) // 2
        attempt = _attempt(make, count, output)
        cost, last = max((attempt.size - last.size) / (count - last.count), 0.1), attempt
        fitting, too_many = (attempt, too_many) if attempt.size <= max_bytes else (fitting, count)
    return fitting


def _words_alone(model: LanguageModel) -> LanguageModel:
    """The unigrams and one bigram, since some decoders load no model without one."""
    table = model.table.truncated(2)
    return model.with_table(table.select(np.arange(table.trie.size) <= table.trie.starts[2]))


def _with_fewer_words(
    model: LanguageModel, max_bytes: int, output: ModelOutput
) -> tuple[LanguageModel, bool]:
    """The model of the likeliest words, and whether it fits without pruning.

    The words take `WORDS_SHARE` of the file, or more if all their n-grams then fit.
    """
    table, ranked = model.table, words_by_frequency(model.table)

    def whole(count: int) -> LanguageModel:
        return model.with_table(with_only(table, ranked[:count]))

    def words_alone(count: int) -> LanguageModel:
        # The values of the unigrams do not depend on the orders above the bigrams.
        return _words_alone(model.with_table(with_only(table.truncated(2), ranked[:count])))

    fewest = _attempt(words_alone, min(len(special_words(table.vocabulary)) + 1, len(ranked)), output)
    if fewest.size > max_bytes:
        return fewest.model, False
    # What the file holds whatever its words, such as its header, is not counted against them.
    room = fewest.size + WORDS_SHARE * (max_bytes - fewest.size)
    count = _largest(words_alone, fewest, len(ranked), room, output).count
    smaller = whole(count)
    if size := _size_if_within(max_bytes, smaller, output):
        smaller = _largest(whole, _Attempt(count, size, smaller), len(ranked), max_bytes, output).model
    if len(smaller.vocabulary) < len(ranked):
        log.info(f"Kept the {len(smaller.vocabulary):,} likeliest of {len(ranked):,} words")
    return smaller, bool(size)


def within_size(
    model: LanguageModel,
    max_bytes: int,
    output: ModelOutput,
    min_order: int,
    pruner_of: Callable[[LanguageModel], Sizer],
) -> LanguageModel:
    """The model pruned until its file nearly fills `max_bytes`, or the model itself if that fits.

    `pruner_of(model)` must give that model with a number of n-grams of `min_order` and up.
    """
    has_classes = model.stored().members is not None
    output.check(model.order, has_classes=has_classes)
    if _size_if_within(max_bytes, model, output):
        return model
    if not has_classes and file_size(_words_alone(model), output) > WORDS_SHARE * max_bytes:
        model, fits = _with_fewer_words(model, max_bytes, output)
        if fits:
            return model
    prune, most = pruner_of(model), sum(model.counts[min_order - 1 :])
    fewest = _attempt(prune, 1, output)
    if fewest.size > max_bytes:
        advice = "add `convert --expand` first, so that words can go" if has_classes else "lower --min-order"
        raise UsageError(
            f"the least that this model can be pruned to is {fewest.size:,} bytes; raise --size"
            + (f", or {advice}" if has_classes or min_order > 2 else "")
        )
    return _largest(prune, fewest, most, max_bytes, output).model
