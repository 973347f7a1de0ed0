"""Tells prose from junk by character models of a reference text.

A line must have a low enough perplexity, and the reference's trigram must explain it better than each rival
does: the reference's own unigram, and trigrams of menus, of code and of other languages. The limits come from
cross-validation on the reference. Lines in capitals are read in lower case.
"""

import random
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from lmtools.files.reading import as_block, count_lines
from lmtools.filtering.judging.characters import CharacterIds, decode
from lmtools.filtering.judging.reference_texts import ANY_SCRIPT, BUILT_IN, own_script, sample_lines
from lmtools.filtering.judging.shapes import (
    blank_or_repetitive,
    character_kinds,
    damage,
    line_end,
    read_shape,
)
from lmtools.filtering.judging.trigrams import (
    MODELS,
    Scores,
    TrigramTable,
    build_table,
    score_line,
    train_characters,
)
from lmtools.filtering.reasons import Reason
from lmtools.runtime.kernels import Bytes, Doubles, Flags, Longs, inline, kernel
from lmtools.runtime.parallel import ordered_map
from lmtools.text.tokens import padded

FOLDS = 5
MAX_HELD_OUT_LINES = 400
"""The most lines that are scored in each fold."""
TAIL_PERCENT = 2
"""The share of held-out lines that may fall on the wrong side of a limit."""
MAX_DEVIATIONS = 4
"""A log perplexity is too high if it is this many standard deviations above the reference's mean."""
MIN_CHARACTERS = 3
CAPITALS_MARGIN = 0.1
"""Capitals hide the Title Case of a menu, so a line in capitals must beat the model of menus by this much more."""
DOUBT = 3.0
"""A few words are weak evidence. Where a test gives a line the benefit of the doubt, it adds this in log10."""
MAX_PHRASE_CHARACTERS = 30
LEAD_SHARE = 0.3
"""A large reference beats the small foreign sample on any text, so a line needs this share of the usual lead."""
MAX_SCRIPTLESS_CHARACTERS = 5
"""A longer line must have a letter of the reference's script."""

_RIVALS = tuple(map(int, (Reason.SCRAMBLED, Reason.MENU, Reason.CODE, Reason.WRONG_LANGUAGE)))
"""The reason that goes with each model after the first."""


class Assessment(NamedTuple):
    """A judge's findings on each line of a block. Perplexity is cut later, since the user may choose where."""

    reasons: Bytes
    log10_prob: Doubles
    tokens: Longs


class _Limits(NamedTuple):
    min_margins: tuple[float, ...]
    """By how much the reference's trigram must beat each rival, in log10 probability a character."""
    min_lead: float
    """The margin over other languages that a line needs, after the benefit of the doubt."""
    max_log10_perplexity: float
    drops_labels: bool
    script: tuple[int, int]


@inline
def _uses_script(data: Bytes, at: int, end: int, script: tuple[int, int]) -> bool:
    while at < end:
        code, at = decode(data, at)
        if script[0] <= code < script[1]:
            return True
    return False


@inline
def _rival_reason(scores: Scores, tokens: int, limits: _Limits, shouted: bool, phrase: bool) -> int:
    """If any rival beats the reference, the line is named after the one that explains it best."""
    doubt = DOUBT if phrase and tokens <= MAX_PHRASE_CHARACTERS else 0.0
    beaten, reason, lowest = False, Reason.KEPT.value, np.inf
    for rival in range(len(_RIVALS)):
        margin = (scores[0] - scores[rival + 1] + doubt) / tokens
        if shouted and _RIVALS[rival] == Reason.MENU.value:
            margin -= CAPITALS_MARGIN
        beaten |= margin < limits.min_margins[rival]
        if margin < lowest:
            reason, lowest = _RIVALS[rival], margin
    if not beaten:
        return Reason.KEPT.value
    unexplained = -max(scores) / tokens > limits.max_log10_perplexity
    return Reason.HIGH_PERPLEXITY.value if unexplained and reason != Reason.WRONG_LANGUAGE.value else reason


@kernel
def _assess(data: Bytes, kinds: Bytes, table: TrigramTable, limits: _Limits, out: Assessment) -> None:
    start = 0
    for line in range(len(out.reasons)):
        end, is_ascii = line_end(data, start)
        in_capitals, open_ended, label, phrase = read_shape(data, start, end, kinds)
        scores, tokens = score_line(table, data, start, end, in_capitals)
        reason = Reason.KEPT.value if is_ascii else damage(data, start, end)
        if tokens <= MIN_CHARACTERS:
            reason = reason or (Reason.BLANK.value if tokens == 1 else Reason.TOO_SHORT.value)
        reason = reason or _rival_reason(scores, tokens, limits, in_capitals and open_ended, phrase)
        if not reason and label and limits.drops_labels:
            reason = Reason.MENU.value
        reason = reason or blank_or_repetitive(data, start, end, kinds)
        if not reason and tokens > MAX_SCRIPTLESS_CHARACTERS + 1:
            leads = scores[0] - scores[-1] + DOUBT >= limits.min_lead * tokens
            if not (leads and _uses_script(data, start, end, limits.script)):
                reason = Reason.WRONG_LANGUAGE.value
        out.reasons[line], out.log10_prob[line], out.tokens[line] = reason, scores[0], tokens
        start = end + 1


@kernel
def _measure(data: Bytes, kinds: Bytes, table: TrigramTable, means: Doubles, shapes: Flags) -> None:
    """Each line's log probability a character under each model; and whether it is in capitals, and a label."""
    start = 0
    for line in range(len(means)):
        end = line_end(data, start)[0]
        shapes[line, 0], _, shapes[line, 1], _ = read_shape(data, start, end, kinds)
        scores, tokens = score_line(table, data, start, end, shapes[line, 0])
        for model in range(MODELS):
            means[line, model] = scores[model] / tokens
        start = end + 1


def measure_lines(table: TrigramTable, lines: Sequence[str]) -> tuple[Doubles, Flags]:
    means, shapes = np.empty((len(lines), MODELS)), np.empty((len(lines), 2), np.bool_)
    _measure(padded(as_block(lines)), character_kinds(), table, means, shapes)
    return means, shapes


def _as_transcript(line: str) -> str:
    return " ".join(re.findall(r"[\w']+", line.lower()))


def _margins(means: Doubles) -> Doubles:
    """By how much the reference's trigram beats each rival on each line. There is a column for each rival."""
    return means[:, :1] - means[:, 1:]


class ProseJudge:
    """The models of one reference, and their limits. It holds only arrays, and so pickles."""

    def __init__(self, reference: Sequence[str], foreign: Sequence[str], built_in: str | None = None) -> None:
        """The `built_in` references are as small as the foreign sample, and so need no further test of language.

        The English one is also learnt in lower case without punctuation, as transcripts are written.
        """
        reference = [line.lower() if line.isupper() else line for line in reference]
        menus = sample_lines("menus")
        junk = [[*menus, *map(str.lower, menus)], sample_lines("code"), foreign]
        alphabet = CharacterIds([*reference, *(line for lines in junk for line in lines)])
        junk_models = [train_characters(alphabet, lines) for lines in junk]

        def table_of(lines: Sequence[str]) -> TrigramTable:
            lines = [*lines, *map(_as_transcript, lines)] if built_in == "en" else lines
            return build_table(
                alphabet, [train_characters(alphabet, lines, order) for order in (3, 1)] + junk_models
            )

        self._kinds, self._table = character_kinds(), table_of(reference)
        prose, shuffled = _cross_validate(reference, table_of)
        margins = np.percentile(_margins(prose), TAIL_PERCENT, axis=0)
        # Against the unigram, the limit lies halfway between a tie and the best of the shuffled lines.
        margins[0] = np.percentile(_margins(shuffled)[:, 0], 100 - TAIL_PERCENT) / 2
        # Real text strays further than a small reference does from itself, so the looser limit is taken.
        limit = float(
            max(MAX_DEVIATIONS * prose[:, 0].std() - prose[:, 0].mean(), -np.median(shuffled[:, 0]))
        )
        self.max_perplexity = 10**limit
        self._usual_gain = float(np.median(_margins(prose)[:, 0]))
        lead = -np.inf if built_in else LEAD_SHARE * np.median(_margins(prose)[:, -1])
        drops_labels = bool(measure_lines(self._table, reference)[1][:, 1].mean() <= TAIL_PERCENT / 100)
        script = ANY_SCRIPT if built_in else own_script(reference)
        self._limits = _Limits(
            tuple(np.minimum(0, margins).tolist()), float(lead), limit, drops_labels, script
        )

    @classmethod
    def of_reference(cls, reference: Sequence[str]) -> "ProseJudge":
        """The judge of whatever language some clean lines are in."""
        foreign = sample_lines("foreign")
        first = cls(reference, foreign)
        # Whatever is in the reference's own language must not count as foreign.
        others = [line for line, alike in zip(foreign, first._predicts(foreign), strict=True) if not alike]
        for lang in BUILT_IN:
            if np.mean(built_in_judge(lang).assess_block(as_block(reference)).reasons == Reason.KEPT) < 1 / 3:
                others += sample_lines(lang)
        return cls(reference, others or foreign)

    def _predicts(self, lines: Sequence[str]) -> Flags:
        """Whether each line seems to be in the reference's language, by the trigram's gain over the unigram."""
        spellings = (lines, [*map(_as_transcript, lines)])
        gains = [_margins(measure_lines(self._table, spelling)[0])[:, 0] for spelling in spellings]
        low, high = self._limits.script
        in_script = [any(low <= ord(letter) < high for letter in line) for line in lines]
        return (np.max(gains, axis=0) > self._usual_gain / 3) & in_script  # type: ignore[no-any-return]

    def assess_block(self, block: bytes) -> Assessment:
        """Judge whole lines."""
        lines = count_lines(block)
        out = Assessment(np.empty(lines, np.uint8), np.empty(lines), np.empty(lines, np.int64))
        _assess(padded(block), self._kinds, self._table, self._limits, out)
        return out

    def assess(self, blocks: Iterable[bytes]) -> Iterator[Assessment]:
        """`assess_block` for each block, on all cores."""
        return ordered_map(self.assess_block, blocks)


def _cross_validate(
    reference: Sequence[str], table_of: Callable[[Sequence[str]], TrigramTable]
) -> tuple[Doubles, Doubles]:
    """The scores of held-out lines, as they are and with their characters shuffled."""
    rng, prose, shuffled = random.Random(0), [], []
    for fold in range(FOLDS):
        table = table_of([line for number, line in enumerate(reference) if number % FOLDS != fold])
        held_out = reference[fold::FOLDS][:MAX_HELD_OUT_LINES]
        prose.append(measure_lines(table, held_out)[0])
        shuffled.append(measure_lines(table, ["".join(rng.sample(line, len(line))) for line in held_out])[0])
    return np.concatenate(prose), np.concatenate(shuffled)


@cache
def built_in_judge(lang: str) -> ProseJudge:
    """The judge of Japanese or of English."""
    others = [line for other in ("foreign", *BUILT_IN) if other != lang for line in sample_lines(other)]
    return ProseJudge(sample_lines(lang), others, lang)
