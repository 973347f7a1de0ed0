"""`prune`: a smaller model, with no corpus."""

import math
from dataclasses import dataclass
from fractions import Fraction

from lmtools import progress
from lmtools.adapt.relative_entropy import costliest, protect_needed, row_costs
from lmtools.errors import UsageError
from lmtools.model.loading import ModelSource, word_table
from lmtools.model.masses import Masses
from lmtools.model.ngram_model import Model
from lmtools.model.summary import log_kept
from lmtools.model.trie import MAX_ORDER, Trie
from lmtools.parallel import using_jobs

METHODS = ("stolcke",)


@dataclass(frozen=True)
class Target:
    """How small to make a model: exactly one of `keep`, `ngrams` and `threshold`."""

    keep: float | None = None
    ngrams: int | None = None
    threshold: float | None = None
    min_order: int = 2

    def __post_init__(self) -> None:
        if [self.keep, self.ngrams, self.threshold].count(None) != 2:
            raise UsageError("give one of --keep 0.1, --ngrams 1000000 and --threshold 1e-8")
        if self.keep is not None and not 0 <= self.keep <= 1:
            raise UsageError("--keep takes a share from 0 to 1, as in --keep 0.1 for a tenth")
        if self.ngrams is not None and self.ngrams < 0:
            raise UsageError("--ngrams takes a count, as in --ngrams 1000000")
        if self.threshold is not None and not 0 <= self.threshold < math.inf:
            raise UsageError("--threshold takes a small positive number, as in --threshold 1e-8")
        if not 2 <= self.min_order <= MAX_ORDER:
            raise UsageError(f"--min-order takes a number from 2 to {MAX_ORDER}, as in --min-order 3")

    def rows(self, trie: Trie) -> int:
        """How many rows a share or a count leaves, with the root and the orders that are not pruned."""
        fixed = trie.starts[min(self.min_order, trie.order + 1)]
        if self.ngrams is not None:
            return min(fixed + self.ngrams, trie.size)
        return fixed + math.floor(Fraction(str(self.keep)) * (trie.size - fixed))

    def __str__(self) -> str:
        sizes = {"keep": self.keep, "ngrams": self.ngrams, "threshold": self.threshold}
        size = next(f"{name} {value}" for name, value in sizes.items() if value is not None)
        return f"{size}, from order {self.min_order}"


def stolcke(masses: Masses, target: Target) -> Masses:
    """Drop the rows that cost least. The others keep their probabilities."""
    cost = row_costs(masses, masses.log_history(), target.min_order)
    protect_needed(masses.trie, cost, target.min_order)
    if target.threshold is not None:
        keep = cost >= math.log1p(target.threshold)
    else:
        keep = costliest(cost, target.rows(masses.trie))
    del cost
    return masses.select(keep)


def prune(
    model: ModelSource,
    *,
    keep: float | None = None,
    ngrams: int | None = None,
    threshold: float | None = None,
    min_order: int = 2,
    method: str = "stolcke",
    encoding: str = "utf-8",
    jobs: int | None = None,
) -> Model:
    """Shrink a model, or a model file, by relative entropy.

    Of the n-grams of `min_order` and up it keeps the share `keep`, the count `ngrams`, or those whose loss would
    raise the model's own perplexity by a fraction of `threshold` or more.
    """
    target = Target(keep, ngrams, threshold, min_order)
    if method not in METHODS:
        raise UsageError(f"--method takes {' or '.join(METHODS)}, not {method!r}")
    with using_jobs(jobs):
        table = word_table(model, encoding)
        record, before = {**table.record, "pruned": f"{method}, {target}"}, table.trie.counts
        with progress.task("Pruning"):
            masses = Masses.of(table)
            del table
            table = stolcke(masses, target).into_table(record)
    log_kept(table.trie.counts, before)
    return Model(table)
