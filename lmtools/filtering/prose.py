"""Tells prose from junk by character models of a reference text.

A line must have a low enough perplexity, and the reference's trigram must explain it better than each rival
does: the reference's own unigram, and trigrams of menus, of code and of other languages. The limits come from
cross-validation on the reference. Lines in capitals are read in lower case.
"""

import random
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from lmtools.errors import FormatError
from lmtools.files.reading import as_lines
from lmtools.filtering.characters import Alphabet, LineTotals, TrigramScorer
from lmtools.filtering.reasons import Reason
from lmtools.filtering.shapes import read_shapes
from lmtools.model.ngram_model import Model
from lmtools.model.text_scores import perplexity_of
from lmtools.runtime.kernels import Bytes, Doubles, Flags, Longs
from lmtools.runtime.parallel import ordered_map
from lmtools.segmenting.lines import as_block

BUILT_IN = ("ja", "en")
FOLDS = 5
MIN_REFERENCE_LINES, MIN_REFERENCE_CHARACTERS = 20, 500
MAX_REFERENCE_CHARACTERS = 500_000
MAX_HELD_OUT_LINES = 400
"""The most lines that are scored in each fold."""
TAIL_PERCENT = 2
"""The share of held-out lines that may fall on the wrong side of a limit."""
MAX_DEVIATIONS = 4
"""A log perplexity is too high if it is this many standard deviations above the reference's mean."""
MIN_CHARACTERS = 3
MIN_VARIETY = 0.35
CAPITALS_MARGIN = 0.1
"""Capitals hide the Title Case of a menu, so a line in capitals must beat the model of menus by this much more."""

_RIVALS = (Reason.SCRAMBLED, Reason.MENU, Reason.CODE, Reason.WRONG_LANGUAGE)


class Assessment(NamedTuple):
    """A judge's findings on each line of a block. Perplexity is cut later, since the user may choose where."""

    reasons: Bytes
    log10_prob: Doubles
    tokens: Longs

    @property
    def perplexity(self) -> Doubles:
        return perplexity_of(self.log10_prob, self.tokens.astype(np.int32))


def sample_lines(name: str) -> list[str]:
    """One of the model-written texts that ship with the package."""
    return (files(__package__) / "references" / f"{name}.txt").read_text("utf-8").splitlines()


def _as_transcript(line: str) -> str:
    return " ".join(re.findall(r"[\w']+", line.lower()))


def _margins(totals: LineTotals) -> Doubles:
    """By how much the reference's trigram beats each rival on each line, in log10 probability a character."""
    return (totals.log10_prob[0] - totals.log10_prob[1:]) / totals.tokens  # type: ignore[no-any-return]


def _log10_perplexity(totals: LineTotals) -> Doubles:
    return -totals.log10_prob[0] / totals.tokens  # type: ignore[no-any-return]


def _joined(parts: Iterable[LineTotals]) -> LineTotals:
    return LineTotals(*map(np.hstack, zip(*parts, strict=True)))


def blank_or_repetitive(totals: LineTotals) -> Bytes:
    """The reasons that need no model. Perplexity cannot find a run such as ーーーーー, which is easy to predict."""
    faults = [totals.tokens == 1, totals.variety < MIN_VARIETY]
    return np.select(faults, [Reason.BLANK, Reason.REPETITIVE], Reason.KEPT).astype(np.uint8)


class ProseJudge:
    """The models of one reference, and their limits."""

    def __init__(
        self, reference: Sequence[str], foreign: Sequence[str], *, transcripts: bool = False
    ) -> None:
        """With `transcripts`, the reference is also learnt in lower case without punctuation."""
        self._transcripts = transcripts
        block, labels, *_ = read_shapes(as_block(reference))
        reference, self._drops_labels = as_lines(block), labels.mean() <= TAIL_PERCENT / 100
        menus = sample_lines("menus")
        junk = [[*menus, *map(str.lower, menus)], sample_lines("code"), foreign]
        self._alphabet = Alphabet([*reference, *(line for lines in junk for line in lines)])
        self._junk_models = [self._alphabet.train(lines) for lines in junk]
        self._scorer = self._train(reference)
        prose, shuffled = self._cross_validate(reference)
        margins = np.percentile(_margins(prose), TAIL_PERCENT, axis=1)
        # Against the unigram, the limit lies halfway between a tie and the best of the shuffled lines.
        margins[0] = np.percentile(_margins(shuffled)[0], 100 - TAIL_PERCENT) / 2
        self._min_margins = np.minimum(0, margins)
        # Real text strays further than a small reference does from itself, so the looser limit is taken.
        clean = _log10_perplexity(prose)
        limit = max(clean.mean() + MAX_DEVIATIONS * clean.std(), np.median(_log10_perplexity(shuffled)))
        self.max_perplexity = float(10**limit)
        self._usual_gain = float(np.median(_margins(prose)[0]))

    @classmethod
    def of_reference(cls, reference: Sequence[str]) -> "ProseJudge":
        """The judge of whatever language some clean lines are in."""
        foreign = sample_lines("foreign")
        first = cls(reference, foreign)
        # Whatever is in the reference's own language must not count as foreign.
        others = [line for line, alike in zip(foreign, first._predicts(foreign), strict=True) if not alike]
        for lines in map(sample_lines, BUILT_IN):
            others += lines if first._predicts(lines).mean() < 1 / 4 else []
        return cls(reference, others or foreign)

    def _predicts(self, lines: Sequence[str]) -> Flags:
        """Whether each line seems to be in the reference's language, by the trigram's gain over the unigram."""
        spellings = (lines, [*map(_as_transcript, lines)])
        scores = [self._scorer.score(as_block(spelling)) for spelling in spellings]
        gains = [_margins(totals)[0] * (totals.variety > 2 * MIN_VARIETY) for totals in scores]
        return np.max(gains, axis=0) > self._usual_gain / 3  # type: ignore[no-any-return]

    def _train(self, reference: Sequence[str]) -> TrigramScorer:
        lines = [*reference, *map(_as_transcript, reference)] if self._transcripts else reference
        models: list[Model] = [self._alphabet.train(lines, order) for order in (3, 1)]
        return TrigramScorer(self._alphabet, models + self._junk_models)

    def _cross_validate(self, reference: Sequence[str]) -> tuple[LineTotals, LineTotals]:
        """The scores of held-out lines, as they are and with their characters shuffled."""
        rng, prose, shuffled = random.Random(0), [], []
        for fold in range(FOLDS):
            scorer = self._train([line for number, line in enumerate(reference) if number % FOLDS != fold])
            held_out = reference[fold::FOLDS][:MAX_HELD_OUT_LINES]
            prose.append(scorer.score(as_block(held_out)))
            scrambled = ["".join(rng.sample(line, len(line))) for line in held_out]
            shuffled.append(scorer.score(as_block(scrambled)))
        return _joined(prose), _joined(shuffled)

    def assess_block(self, block: bytes) -> Assessment:
        """Judge whole lines. One that fails is named after the rival that explains it best, if any does."""
        block, labels, shouted, garbled = read_shapes(block)
        totals = self._scorer.score(block)
        margins = _margins(totals)
        margins[_RIVALS.index(Reason.MENU), shouted] -= CAPITALS_MARGIN
        beaten = (margins < self._min_margins[:, None]).any(axis=0)
        reasons = np.array(_RIVALS, np.uint8)[margins.argmin(axis=0)] * beaten
        unexplained = -totals.log10_prob.max(axis=0) / totals.tokens > np.log10(self.max_perplexity)
        reasons[beaten & unexplained & (reasons != Reason.WRONG_LANGUAGE)] = Reason.HIGH_PERPLEXITY
        reasons[labels & self._drops_labels & (reasons == Reason.KEPT)] = Reason.MENU
        reasons[totals.tokens <= MIN_CHARACTERS] = Reason.TOO_SHORT
        reasons[garbled] = Reason.WRONG_ENCODING
        faults = blank_or_repetitive(totals)
        # To the models, all letters of a foreign script are one symbol. So "repetitive" is the last resort.
        plain = (faults == Reason.BLANK) | (reasons == Reason.KEPT)
        return Assessment(np.where(plain, faults, reasons), totals.log10_prob[0], totals.tokens)

    def assess(self, blocks: Iterable[bytes]) -> Iterator[Assessment]:
        """`assess_block` for each block, on all cores."""
        return ordered_map(self.assess_block, blocks)


@cache
def built_in_judge(lang: str) -> ProseJudge:
    """The judge of Japanese or of English."""
    others = [line for other in ("foreign", *BUILT_IN) if other != lang for line in sample_lines(other)]
    return ProseJudge(sample_lines(lang), others, transcripts=lang == "en")


def clean_sample(lines: Iterable[str], name: str) -> list[str]:
    """The distinct lines at the start of a reference, in a fixed random order. Long ones are cut up."""
    sample: dict[str, None] = {}
    size = 0
    for piece in (piece for line in lines for piece in re.findall(r"\S.{0,499}", line)):
        size += len(piece) * (piece not in sample)
        sample[piece] = None
        if size >= MAX_REFERENCE_CHARACTERS:
            break
    if len(sample) < MIN_REFERENCE_LINES or size < MIN_REFERENCE_CHARACTERS:
        raise FormatError(
            f"{name}: a reference needs at least {MIN_REFERENCE_LINES} different lines "
            f"and {MIN_REFERENCE_CHARACTERS} characters of clean text"
        )
    return random.Random(0).sample(list(sample), len(sample))
