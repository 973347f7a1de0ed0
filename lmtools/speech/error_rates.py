"""Word and character error rates, their confidence intervals, and whether two systems differ."""

import logging
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from lmtools.errors import FormatError, UsageError
from lmtools.speech.extra import require_speech_extra
from lmtools.speech.listing import first_few
from lmtools.speech.transcripts import (
    Transcripts,
    fold,
    read_transcripts,
    source_name,
    strip_punctuation,
)
from lmtools.text.japanese import is_unsegmented

log = logging.getLogger(__name__)

Counts = NDArray[np.int64]
Interval = tuple[float, float]

RESAMPLES = 10_000
SIGNIFICANCE = 0.05
NORMAL_FROM = 500
"""With this many wrong utterances, the bootstrap gives way to its normal limit."""


@dataclass(frozen=True)
class Difference:
    """A system's error rate minus the baseline's, on the same utterances."""

    rate: float
    interval: Interval | None
    p_value: float
    significant: bool


@dataclass(frozen=True)
class ErrorRate:
    """Rates are fractions of `length`, the number of words or characters in the reference.

    `interval` is the 95% confidence interval of `rate`, or None for a single utterance.
    """

    unit: str
    rate: float
    interval: Interval | None
    errors: int
    substitutions: int
    deletions: int
    insertions: int
    length: int
    utterances: int
    wrong_utterances: int
    baseline: "ErrorRate | None" = None
    difference: Difference | None = None


def wer(
    reference: Transcripts,
    hypothesis: Transcripts,
    *,
    baseline: Transcripts | None = None,
    unit: Literal["word", "char"] = "word",
    case_sensitive: bool = False,
    ignore_punctuation: bool = False,
    partial: bool = False,
    encoding: str = "utf-8",
) -> ErrorRate:
    """The error rate of `hypothesis` and, given a `baseline`, whether the two really differ.

    Utterances are paired by id. All files must hold the same ids, unless `partial`, which scores the
    ids that they share. With `unit="char"`, white space is not counted.
    """
    require_speech_extra("wer", "jiwer")
    if unit not in ("word", "char"):
        raise UsageError(f"--unit takes word or char, not {unit!r}")

    def units(text: str) -> str:
        text = unicodedata.normalize("NFC", text) if case_sensitive else fold(text)
        words = (strip_punctuation(text) if ignore_punctuation else text).split()
        return " ".join("".join(words) if unit == "char" else words)

    name = source_name(reference, "the reference")
    truth = read_transcripts(reference, encoding)
    systems = []
    for source in [hypothesis] if baseline is None else [hypothesis, baseline]:
        systems.append(read_transcripts(source, encoding))
        truth = shared_ids(truth, name, systems[-1], source_name(source, "the hypothesis"), partial)
    ids = sorted(truth)
    expected = [units(truth[utterance]) for utterance in ids]
    lengths = np.array([len(text.split()) for text in expected])
    if not lengths.any():
        raise FormatError(f"{name}: no words after the ids; expected lines like 'utt1 good morning'")
    if unit == "word" and is_unsegmented(" ".join(expected[:1000]).split()):
        raise FormatError(
            f"{name}: this is Japanese with no spaces between words; use --unit char, or segment it"
        )
    edits = [_edits(expected, [units(texts[utterance]) for utterance in ids]) for texts in systems]
    if baseline is None:
        return _error_rate(unit, edits[0], lengths)
    difference = _difference((edits[0] - edits[1]).sum(axis=1), lengths)
    return _error_rate(unit, edits[0], lengths, _error_rate(unit, edits[1], lengths), difference)


def shared_ids(
    truth: Mapping[str, str], name: str, other: Mapping[str, object], other_name: str, partial: bool
) -> dict[str, str]:
    """The part of `truth` whose ids `other` has too. Unless `partial`, an unpaired id is an error."""
    shared = {utterance: text for utterance, text in truth.items() if utterance in other}
    if not shared:
        raise FormatError(
            f"{name} ({first_few(truth, 2)}) and {other_name} ({first_few(other, 2)}) have no id in common; "
            "each line must start with its utterance's id"
        )
    for ids, has, lacks in (truth, name, other_name), (other, other_name, name):
        if unpaired := [utterance for utterance in ids if utterance not in shared]:
            problem = f"{lacks} lacks {len(unpaired):,} of the ids in {has} ({first_few(unpaired, 3)})"
            if not partial:
                raise FormatError(f"{problem}; add them, or leave them out with --partial")
            log.info("%s; they are left out", problem)
    return shared


def _edits(references: list[str], hypotheses: list[str]) -> Counts:
    """A row for each utterance: its substitutions, deletions and insertions."""
    import jiwer

    split = jiwer.ReduceToListOfListOfWords()
    rows = []
    for alignment in jiwer.process_words(references, hypotheses, split, split).alignments:
        row = dict.fromkeys(["substitute", "delete", "insert", "equal"], 0)
        for chunk in alignment:
            row[chunk.type] += max(
                chunk.ref_end_idx - chunk.ref_start_idx, chunk.hyp_end_idx - chunk.hyp_start_idx
            )
        rows.append(list(row.values())[:3])
    return np.array(rows, np.int64)


def _error_rate(
    unit: str,
    edits: Counts,
    lengths: Counts,
    baseline: ErrorRate | None = None,
    difference: Difference | None = None,
) -> ErrorRate:
    errors = edits.sum(axis=1)
    substitutions, deletions, insertions = edits.sum(axis=0).tolist()
    return ErrorRate(
        unit=unit,
        rate=float(errors.sum() / lengths.sum()),
        interval=_interval(errors, lengths),
        errors=int(errors.sum()),
        substitutions=substitutions,
        deletions=deletions,
        insertions=insertions,
        length=int(lengths.sum()),
        utterances=len(lengths),
        wrong_utterances=int(np.count_nonzero(errors)),
        baseline=baseline,
        difference=difference,
    )


def _interval(errors: Counts, lengths: Counts) -> Interval | None:
    """The percentile bootstrap of Σ errors / Σ lengths over whole utterances (Bisani and Ney, 2004)."""
    if len(lengths) < 2:
        return None
    if np.count_nonzero(errors) >= NORMAL_FROM:
        rate = errors.sum() / lengths.sum()
        margin = (
            NormalDist().inv_cdf(1 - SIGNIFICANCE / 2)
            * np.linalg.norm(errors - rate * lengths)
            / lengths.sum()
        )
        return float(rate - margin), float(rate + margin)
    # Utterances with equal counts are drawn together, so that a large test set takes little longer.
    kinds, frequency = np.unique(np.column_stack([errors, lengths]), axis=0, return_counts=True)
    random = np.random.default_rng(0)
    draws = (random.multinomial(len(lengths), frequency / len(lengths), 100) for _ in range(RESAMPLES // 100))
    sums = np.concatenate([draw @ kinds for draw in draws])
    sums = sums[sums[:, 1] > 0]
    low, high = np.quantile(sums[:, 0] / sums[:, 1], [SIGNIFICANCE / 2, 1 - SIGNIFICANCE / 2])
    return float(low), float(high)


def _difference(extra_errors: Counts, lengths: Counts) -> Difference:
    """A two-sided permutation test: the two systems' outputs are swapped at random in each utterance."""
    sizes, frequency = np.unique(np.abs(extra_errors), return_counts=True)
    unswapped = np.random.default_rng(0).binomial(frequency, 0.5, (RESAMPLES, len(sizes)))
    as_extreme = np.count_nonzero(np.abs((2 * unswapped - frequency) @ sizes) >= abs(extra_errors.sum()))
    p_value = (int(as_extreme) + 1) / (RESAMPLES + 1)
    rate = float(extra_errors.sum() / lengths.sum())
    return Difference(rate, _interval(extra_errors, lengths), p_value, p_value < SIGNIFICANCE)
