"""`prune`: a smaller model, with no corpus."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache, partial
from itertools import chain, starmap

from lmtools.classes.model import ClassModel
from lmtools.errors import FormatError, UsageError
from lmtools.files.reading import File
from lmtools.formats.output import ModelOutput
from lmtools.loading.footprint import Footprint
from lmtools.loading.loading import ModelSource
from lmtools.model.language_model import LanguageModel
from lmtools.model.text_scores import blocks_for
from lmtools.pruning.frequency_blend import ALTERNATIVES, FrequencyBlend
from lmtools.pruning.relative_entropy import costliest, protect_needed, row_costs
from lmtools.pruning.safeguard import (
    FLATTENINGS,
    NOVELTIES,
    TOO_FEW_TO_FIT,
    Candidate,
    is_small_or_dense,
    is_too_sure,
    less_predictable_text,
    safest,
)
from lmtools.pruning.shrinking import first_cut_costs, shrink
from lmtools.pruning.sizing import Sizer, parse_file_size, within_size
from lmtools.runtime import progress
from lmtools.runtime.kernels import Flags, Floats
from lmtools.runtime.memory import Size
from lmtools.runtime.parallel import using_jobs
from lmtools.runtime.spilling import spilling
from lmtools.scoring.perplexity import ppl
from lmtools.segmenting.tokenised import Lang
from lmtools.table.frequencies import Frequencies
from lmtools.table.normalised_table import NormalisedTable
from lmtools.table.refit import refit
from lmtools.table.summary import log_kept
from lmtools.table.trie import MAX_ORDER, Trie
from lmtools.text.sources import Text, split_tokens, text_name, with_layout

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


def _stolcke_costs(table: NormalisedTable, min_order: int) -> Floats:
    cost = row_costs(table, table.log_history(), min_order)
    protect_needed(table.trie, cost, min_order)
    return cost


def _texts(table: NormalisedTable, blend: FrequencyBlend, *, guarded: bool) -> dict[str, Frequencies]:
    """The frequencies to fit to, by name: the blend's own, or several if the model needs the safeguard."""
    smoothed = blend.smoothed(table)
    if not (guarded and (is_small_or_dense(table) or is_too_sure(table, blend.recounted))):
        return {str(blend): blend.of_smoothed(table, smoothed)}
    return {
        f"{blend}, for {novelty.of_words:.0%} new words": blend.of_smoothed(table, smoothed, novelty)
        for novelty in NOVELTIES
    } | {f"{blend}, {share:.0%} flatter": less_predictable_text(smoothed, share) for share in FLATTENINGS}


class Pruner:
    """Shrinks one model to any number of sizes. A blend of None stands for Stolcke's method."""

    def __init__(self, model: LanguageModel, method: str, *, once: bool = False) -> None:
        """Unless it is used only `once`, it keeps the results that are the same for every size."""
        FOOTPRINTS[method].require([model.counts])
        self._model, self._table = model, NormalisedTable.of(model.table)
        self.blend: FrequencyBlend | None = None
        keeping_the_last = lru_cache(0 if once else 1)
        self._texts = keeping_the_last(partial(_texts, self._table))
        self._stolcke_costs = keeping_the_last(partial(_stolcke_costs, self._table))
        self._first_cut_costs = keeping_the_last(first_cut_costs)
        self._guarded = method == "auto"
        if method == "refit" and self._table.trie.order > 1:
            self.blend = FrequencyBlend()
        elif method == "auto" and sum(self._table.trie.counts[1:]) >= TOO_FEW_TO_FIT:
            self.blend = FrequencyBlend.for_model(self._table)

    def _stolcke_rows(self, target: Target) -> Flags:
        """All but the rows that cost least."""
        cost = self._stolcke_costs(target.min_order)
        if target.threshold is not None:
            return cost >= math.log1p(target.threshold)
        return costliest(cost, target.rows(self._table.trie))

    def _plain(self, target: Target) -> Candidate:
        keep = self._stolcke_rows(target)
        return Candidate("stolcke", self._table.select(keep).into_table({}), keep)

    def _chosen(self, target: Target, blend: FrequencyBlend | None, *, guarded: bool) -> Candidate:
        trie = self._table.trie
        keep = self._stolcke_rows(target) if blend and target.threshold is not None else None
        if blend is None or (target.rows(trie) == trie.size if keep is None else keep.all()):
            return self._plain(target)

        def fitted(name: str, frequencies: Frequencies) -> Candidate:
            if keep is None:
                kept, rows = shrink(frequencies, target.rows(trie), target.min_order, self._first_cut_costs)
            else:
                kept, rows = Frequencies(frequencies.select(keep)), keep
            return Candidate(name, refit(kept).into_table({}), rows)

        texts = self._texts(blend, guarded=guarded)
        candidates = starmap(fitted, texts.items())
        if len(texts) == 1:
            return next(candidates)
        too_sure = is_too_sure(self._table, blend.recounted)
        return safest(self._plain(target), candidates, [*texts.values()], too_sure=too_sure)

    def model(self, target: Target, blend: FrequencyBlend | None, *, guarded: bool = False) -> LanguageModel:
        """The model of one size. If nothing is dropped, the probabilities stay as they are."""
        how, table, _ = self._chosen(target, blend, guarded=guarded)
        return self._model.with_table(
            replace(table, record={**self._model.table.record, "pruned": f"{how}, {target}"})
        )

    def shrunk(self, target: Target, sentences: Sequence[str] = ()) -> LanguageModel:
        """The method's model or, given held-out sentences, the best of that and those of several blends."""
        default = self.model(target, self.blend, guarded=self._guarded)
        if not sentences or self._table.trie.order == 1:
            return default

        def perplexity(model: LanguageModel) -> float:
            result = ppl(model, sentences, lang="none").perplexity
            log.info(f"Perplexity {result:,.2f} with {model.record['pruned'].removesuffix(f', {target}')}")
            return result

        others = [blend for blend in [*ALTERNATIVES, None] if blend != self.blend]
        return min(chain([default], (self.model(target, blend) for blend in others)), key=perplexity)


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
    field: str | None = None,
    input_format: str | None = None,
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
    tune = None if tune is None else with_layout(tune, field, input_format)
    if size is not None and [keep, ngrams, threshold].count(None) < 3:
        raise UsageError("--size says how much to keep; leave out --keep, --ngrams and --threshold")
    target = Target(keep, ngrams if size is None else 0, threshold, min_order)
    max_bytes = None if size is None else parse_file_size(size)
    output = ModelOutput.to_measure(to, bits)
    check_method(method)
    if tune is not None and method != "auto":
        raise UsageError("--tune chooses the method; leave out --method")
    with using_jobs(jobs), spilling([model], memory, temp_dir):
        [model] = FOOTPRINTS[method].read([model], encoding)
        output.check(has_classes=isinstance(model, ClassModel))
        sentences = [] if tune is None else held_out(model, tune, lang, encoding)

        def pruner_of(whole: LanguageModel) -> Sizer:
            pruner = Pruner(whole, method)
            # The search starts by measuring a model of one n-gram, which is not worth tuning.
            return lambda count: pruner.shrunk(replace(target, ngrams=count), sentences if count > 1 else ())

        with progress.task("Pruning"):
            if max_bytes is None:
                small = Pruner(model, method, once=True).shrunk(target, sentences)
            else:
                small = within_size(model, max_bytes, output, min_order, pruner_of)
    log.info(
        "The model fits as it is" if small is model else f"Pruned by {small.record.get('pruned', 'size')}"
    )
    log_kept(small.table.trie.counts, model.table.trie.counts)
    return small
