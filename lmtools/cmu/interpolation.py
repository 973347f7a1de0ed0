"""`interpolate`: mixture weights for streams of probabilities, by expectation maximisation."""

import logging
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from lmtools.cmu.files import Dialect, read_rows, read_text, write_blocks, write_rows
from lmtools.cmu.tables import parse_numbers, write_probabilities
from lmtools.errors import FormatError, UsageError
from lmtools.files.reading import File, display_name
from lmtools.merging.mixture_weights import Doubles, improving_weights

MAX_TAGS = 100_000

log = logging.getLogger(__name__)


def read_lambdas(file: File, tags: int, models: int) -> Doubles:
    """Weights as `[tag, model]`, from bare numbers or from cmuclmtk's lines of a name and a number."""
    rows = [fields for _, fields in read_rows(file)]
    named = len(rows) == tags * models and all(len(fields) > 1 for fields in rows)
    numbers = [fields[-1] for fields in rows] if named else chain.from_iterable(rows)
    try:
        weights = np.array(list(map(float, numbers))).reshape(tags, models)
    except ValueError:
        weights = np.zeros((1, 1))
    if not (weights.min() >= 0 and np.allclose(weights.sum(axis=1), 1, 0, 0.011)):
        for_tags = f" for each of {tags} tags" if tags > 1 else ""
        raise FormatError(f"{display_name(file)}: expected {models} weights that sum to one{for_tags}")
    normalised: Doubles = weights / weights.sum(axis=1, keepdims=True)
    return normalised


@dataclass(frozen=True)
class _Data:
    prob: Doubles
    """As `[item, model]`."""
    tags: NDArray[np.int32]
    captions: list[str]
    say: Callable[[str], None]

    def mixed(self, weights: Doubles, items: slice) -> Doubles:
        total: Doubles = np.einsum("im,im->i", weights[self.tags[items]], self.prob[items])
        return np.maximum(total, 1e-300)

    def fit(self, weights: Doubles, free: NDArray[np.bool_], items: slice, stop_ratio: float) -> Doubles:
        """Improve the `free` weights until the perplexity falls by less than `stop_ratio`."""
        rounds, previous = improving_weights(self.prob[items].T, weights, self.tags[items], free), np.inf
        for weights, mixed in rounds:  # noqa: B007
            perplexity = np.exp(-np.log(mixed).mean())
            if perplexity / previous >= stop_ratio:
                break
            previous = perplexity
        return weights

    def report(self, weights: Doubles, items: slice) -> None:
        """Show the perplexity of each tag's items, and of them all."""
        logs, tags = np.log(self.mixed(weights, items)), self.tags[items]
        sizes, sums = (np.bincount(tags, values, len(weights)) for values in (None, logs))
        for caption, row, size, total in zip(self.captions, weights, sizes, sums, strict=True):
            result = f" --> PP = {np.exp(-total / size):f}" if size else ""
            self.say(f"{caption:20} weights: {'  '.join(f'{w:.3f}' for w in row)}  ({size} items){result}")
        self.say(f"=============>  TOTAL PP = {np.exp(-logs.mean()):f}")


def _read(files: Sequence[File], tags: File | None, captions: File | None, dialect: Dialect) -> _Data:
    columns = [parse_numbers(read_text(f), display_name(f), 1, np.float64, "one probability") for f in files]
    labels = np.zeros((len(columns[0]), 1), np.int32)
    if tags is not None:
        labels = parse_numbers(read_text(tags), display_name(tags), 1, np.int32, "one tag, a whole number")
    for file, size in zip([*files, tags], [*map(len, columns), len(labels)], strict=True):
        if size == 0:
            raise FormatError(f"{file}: it is empty; did the command that made it fail?")
        if size != len(columns[0]):
            raise FormatError(
                f"{file}: it has {size:,} lines, and {files[0]} has {len(columns[0]):,}; "
                "score one text with models of one vocabulary, or with -include_unks"
            )
    if labels.max() >= MAX_TAGS:
        raise FormatError(f"{tags}: tags run from 0 to {MAX_TAGS - 1:,}; number them from 0")
    names = [f"TAG {tag}" for tag in range(labels.max() + 1)]
    for tag, (_, fields) in zip(range(len(names)), read_rows(captions) if captions else [], strict=False):
        names[tag] = b" ".join(fields).decode(errors="replace")
    return _Data(np.hstack(columns), labels[:, 0], names, print if dialect == "palmkit" else log.info)


def _rounds(size: int, first: int | None, last: int | None, cv: bool) -> list[tuple[slice, slice | None]]:
    """The items to fit on and to test on."""
    if not cv and first is None and last is None:
        return [(slice(None), None)]
    cut = size // 2 if cv else size - last if last is not None else first or 0
    if not 0 < cut < size:
        raise UsageError(f"there are {size:,} items, and both fitting and testing need some")
    head, tail = slice(cut), slice(cut, None)
    return [(head, tail), (tail, head)] if cv else [(head, tail)] if first is None else [(tail, head)]


def interpolate(
    streams: Sequence[tuple[File, bool]],
    *,
    test_all: bool = False,
    test_first: int | None = None,
    test_last: int | None = None,
    cv: bool = False,
    tags: File | None = None,
    captions: File | None = None,
    in_lambdas: File | None = None,
    out_lambdas: File | None = None,
    probs: File | None = None,
    stop_ratio: float = 0.999,
    dialect: Dialect = "cmu",
) -> Doubles:
    """Fit and print a weight for each tag and stream. A stream is a file, and whether its weight is fixed.

    With `test_all`, CMU only tests the weights in `in_lambdas`, and palmkit fits on all the items.
    """
    only_tests = test_all and dialect == "cmu"
    if test_all + cv + (test_first is not None) + (test_last is not None) > 1:
        raise UsageError("give only one of -test_all, -test_first, -test_last and -cv")
    if only_tests and in_lambdas is None:
        raise UsageError("-test_all fits nothing, so it needs weights: add -in_lambdas FILE")
    if not 0 <= stop_ratio <= 1:
        raise UsageError("-stop_ratio takes a number from 0 to 1, as in -stop_ratio 0.999")
    files, free = [file for file, _ in streams], np.array([not fixed for _, fixed in streams])
    data = _read(files, tags, captions, dialect)
    shape = len(data.captions), len(files)
    start = np.full(shape, 1 / len(files)) if in_lambdas is None else read_lambdas(in_lambdas, *shape)
    fitted: list[Doubles] = []
    tested: list[Doubles] = []
    for train, test in _rounds(len(data.prob), test_first, test_last, cv):
        fitted.append(start if only_tests else data.fit(start, free, train, stop_ratio))
        data.report(fitted[-1], train)
        if test is not None:
            data.say("NOW TESTING ...")
            data.report(fitted[-1], test)
        tested.insert(0, data.mixed(fitted[-1], test or train))
    if cv:
        data.say(f"Two-way cross validation: Total PP = {np.exp(-np.log(np.concatenate(tested)).mean()):f}")
    if probs is not None:
        write_probabilities(probs, np.concatenate(tested))
    rows = np.vstack(fitted).tolist()
    if dialect == "palmkit":
        write_rows(out_lambdas or "-", ([b"%f" % weight for weight in row] for row in rows))
        return fitted[-1]
    write_rows("-", ([b"%.10f" % weight for weight in row] for row in rows if not only_tests))
    if out_lambdas is not None:
        pairs = (pair for row in rows for pair in zip(map(os.fsencode, files), row, strict=True))
        write_blocks(out_lambdas, (b"%s   %.10f\n" % pair for pair in pairs))
    return fitted[-1]
