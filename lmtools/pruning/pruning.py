"""`prune`: a smaller model, with no corpus."""

import logging
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache, partial

from lmtools.errors import FormatError, UsageError
from lmtools.files.reading import File
from lmtools.formats.options import WriteOptions
from lmtools.formats.output import ModelOutput
from lmtools.loading.footprint import Footprint
from lmtools.loading.loading import ModelSource
from lmtools.model.language_model import LanguageModel
from lmtools.model.text_scores import blocks_for
from lmtools.pruning.frequency_blend import ALTERNATIVES, FrequencyBlend
from lmtools.pruning.refit import refit, shrink
from lmtools.pruning.relative_entropy import costliest, protect_needed, row_costs
from lmtools.pruning.sizing import Sizer, parse_file_size, within_size
from lmtools.runtime import progress
from lmtools.runtime.kernels import Flags
from lmtools.runtime.memory import Size
from lmtools.runtime.parallel import using_jobs
from lmtools.runtime.spilling import spilling
from lmtools.scoring.perplexity import ppl
from lmtools.segmenting.tokenised import Lang
from lmtools.table.frequencies import Frequencies
from lmtools.table.normalised_table import NormalisedTable
from lmtools.table.summary import log_kept
from lmtools.table.trie import MAX_ORDER, Trie
from lmtools.text.sources import Text, split_tokens, text_name

log = logging.getLogger(__name__)

FOOTPRINTS = {
    "auto": Footprint("pruning this model", "use --method stolcke, or a machine with more", 24, 36),
    "refit": Footprint("pruning this model", "use --method stolcke, or a machine with more", 24, 28),
    "stolcke": Footprint("pruning this model", "use a machine with more", 18, 10),
}
METHODS = tuple(FOOTPRINTS)


@dataclass(frozen=True)
class Target:
    """How small to make a model: exactly one of `keep`, `ngrams` and `threshold`."""

    keep: float | None = None
    ngrams: float | None = None
    """A whole number, which may be written as 1e6."""
    threshold: float | None = None
    min_order: int = 2

    def __post_init__(self) -> None:
        if [self.keep, self.ngrams, self.threshold].count(None) != 2:
            raise UsageError("give one of --keep 0.1, --ngrams 1000000, --size 20M and --threshold 1e-8")
        if self.keep is not None and not 0 <= self.keep <= 1:
            raise UsageError("--keep takes a share from 0 to 1, as in --keep 0.1 for a tenth")
        if self.ngrams is not None and not (self.ngrams >= 0 and self.ngrams % 1 == 0):
            raise UsageError("--ngrams takes a whole number, as in --ngrams 1000000")
        if self.threshold is not None and not 0 <= self.threshold < math.inf:
            raise UsageError("--threshold takes a small positive number, as in --threshold 1e-8")
        if not 2 <= self.min_order <= MAX_ORDER:
            raise UsageError(f"--min-order takes a number from 2 to {MAX_ORDER}, as in --min-order 3")

    def rows(self, trie: Trie) -> int:
        """How many rows a share or a count leaves, with the root and the orders that are not pruned."""
        fixed = trie.starts[min(self.min_order, trie.order + 1)]
        if self.ngrams is not None:
            return min(fixed + int(self.ngrams), trie.size)
        return fixed + math.floor(Fraction(str(self.keep)) * (trie.size - fixed))

    def __str__(self) -> str:
        sizes = {"keep": self.keep, "ngrams": self.ngrams and int(self.ngrams), "threshold": self.threshold}
        size = next(f"{name} {value}" for name, value in sizes.items() if value is not None)
        return f"{size}, from order {self.min_order}"


def check_method(method: str) -> None:
    if method not in METHODS:
        raise UsageError(f"--method takes one of {', '.join(METHODS)}; not {method!r}")


def stolcke_rows(table: NormalisedTable, target: Target) -> Flags:
    """All but the rows that cost least."""
    cost = row_costs(table, table.log_history(), target.min_order)
    protect_needed(table.trie, cost, target.min_order)
    if target.threshold is not None:
        return cost >= math.log1p(target.threshold)
    return costliest(cost, target.rows(table.trie))


class Pruner:
    """Shrinks one model to any number of sizes. A blend of None stands for Stolcke's method."""

    def __init__(self, model: LanguageModel, method: str) -> None:
        FOOTPRINTS[method].require([model.counts])
        self._model, self._table = model, NormalisedTable.of(model.table)
        self.blend: FrequencyBlend | None = None
        self._frequencies = lru_cache(1)(partial(FrequencyBlend.frequencies, table=self._table))
        if method != "stolcke" and self._table.trie.order > 1:
            self.blend = FrequencyBlend.for_model(self._table) if method == "auto" else FrequencyBlend()

    def models(self, targets: Iterable[Target], blend: FrequencyBlend | None) -> Iterator[LanguageModel]:
        """A model for each target. One that drops nothing leaves the probabilities as they are."""
        table = self._table
        for target in targets:
            keep = None if target.threshold is None else stolcke_rows(table, target)
            if blend is None or (target.rows(table.trie) == table.trie.size if keep is None else keep.all()):
                small, how = table.select(stolcke_rows(table, target) if keep is None else keep), "stolcke"
            else:
                frequencies = self._frequencies(blend)
                if keep is None:
                    kept = shrink(frequencies, target.rows(table.trie), target.min_order)
                else:
                    kept = Frequencies(frequencies.select(keep))
                small, how = refit(kept), str(blend)
            record = {**self._model.table.record, "pruned": f"{how}, {target}"}
            yield self._model.with_table(small.into_table(record))

    def shrunk(self, target: Target, sentences: list[str]) -> LanguageModel:
        """The default blend's model or, given held-out sentences, the best that several blends give."""
        if not sentences:
            return next(self.models([target], self.blend))

        def attempt(blend: FrequencyBlend | None) -> tuple[float, LanguageModel]:
            [model] = self.models([target], blend)
            perplexity = ppl(model, sentences, lang="none").perplexity
            log.info(f"Perplexity {perplexity:,.2f} with {blend or 'stolcke'}")
            return perplexity, model

        blends = dict.fromkeys([self.blend, *ALTERNATIVES, None] if self.blend else [None])
        return min(map(attempt, blends), key=lambda result: result[0])[1]


def held_out(model: LanguageModel, text: Text, lang: Lang, encoding: str) -> list[str]:
    """A text's sentences as the model's tokens, to be scored many times."""
    blocks = blocks_for(model, text, lang, encoding)
    sentences = [line for block in blocks for line in block.decode().split("\n") if split_tokens(line)]
    if not sentences:
        raise FormatError(f"{text_name(text)}: there are no words to score")
    return sentences


def prune(
    model: ModelSource,
    *,
    keep: float | None = None,
    ngrams: float | None = None,
    threshold: float | None = None,
    size: Size | None = None,
    to: str | ModelOutput = "arpa",
    bits: int | None = None,
    min_order: int = 2,
    method: str = "auto",
    tune: Text | None = None,
    lang: Lang = None,
    encoding: str = "utf-8",
    memory: Size | None = None,
    temp_dir: File | None = None,
    jobs: int | None = None,
) -> LanguageModel:
    """Shrink a model, or a model file.

    Of the n-grams of `min_order` and up it keeps the share `keep`, the count `ngrams`, or those whose loss would
    raise the model's own perplexity by a fraction of `threshold` or more. Or it keeps as many as fit in a file of
    `size`, such as "20M", in the format `to` with `bits`; then rare words go too, if they would take over half.

    The method "stolcke" leaves the kept probabilities as they are, "refit" brings them nearest to the full model,
    and "auto" also makes up for the model's smoothing. Given held-out text to `tune` on, "auto" tries several ways
    and keeps the best.
    """
    if size is not None and [keep, ngrams, threshold].count(None) < 3:
        raise UsageError("--size says how much to keep; leave out --keep, --ngrams and --threshold")
    target = Target(keep, ngrams if size is None else 0, threshold, min_order)
    max_bytes = None if size is None else parse_file_size(size)
    output = to if isinstance(to, ModelOutput) else ModelOutput("-", to, WriteOptions(bits))
    check_method(method)
    if tune is not None and method != "auto":
        raise UsageError("--tune chooses the method; leave out --method")
    with using_jobs(jobs), spilling([model], memory, temp_dir):
        [model] = FOOTPRINTS[method].read([model], encoding)
        sentences = [] if tune is None else held_out(model, tune, lang, encoding)

        def pruner_of(whole: LanguageModel) -> Sizer:
            pruner = Pruner(whole, method)
            return lambda count: pruner.shrunk(replace(target, ngrams=count), sentences)

        with progress.task("Pruning"):
            if max_bytes is None:
                small = Pruner(model, method).shrunk(target, sentences)
            else:
                small = within_size(model, max_bytes, output, min_order, pruner_of)
    log.info(
        "The model fits as it is" if small is model else f"Pruned by {small.record.get('pruned', 'size')}"
    )
    log_kept(small.table.trie.counts, model.table.trie.counts)
    return small
