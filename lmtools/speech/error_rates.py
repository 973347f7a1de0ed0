"""Word and character error rates, their confidence intervals, and whether two systems differ."""

import os
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Literal

from lmtools.errors import FormatError, UsageError
from lmtools.files.layouts import TextFile
from lmtools.speech.significance import SIGNIFICANCE, Interval, interval, p_value
from lmtools.speech.transcripts import Transcripts, paired_transcripts, source_name
from lmtools.text.typed_text import fold, strip_punctuation

_WORD = re.compile(r"\w+")

MAX_UTTERANCE_CHARS = 1_000_000
"""Aligning takes time in proportion to an utterance's length times its errors."""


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
    reference: Transcripts | Sequence[str],
    hypothesis: Transcripts | Sequence[str],
    *,
    baseline: Transcripts | Sequence[str] | None = None,
    unit: Literal["word", "char"] = "word",
    case_sensitive: bool = False,
    ignore_punctuation: bool = False,
    partial: bool = False,
    field: str | None = None,
    input_format: str | None = None,
    encoding: str = "utf-8",
) -> ErrorRate:
    """The error rate of `hypothesis` and, given a `baseline`, whether the two really differ.

    Utterances are paired by id. All files must hold the same ids, unless `partial`, which scores the
    ids that they share. Lines with no ids, and lists of sentences, are paired in order.
    With `unit="char"`, white space is not counted.
    """
    if unit not in ("word", "char"):
        raise UsageError(f"--unit takes word or char, not {unit!r}")

    def units(text: str) -> Sequence[str]:
        text = unicodedata.normalize("NFC", text).replace("’", "'") if case_sensitive else fold(text)
        words = (strip_punctuation(text) if ignore_punctuation else text).split()
        return "".join(words) if unit == "char" else words

    name = source_name(reference, "the reference")
    sources = [reference, hypothesis] if baseline is None else [reference, hypothesis, baseline]
    sources = [
        TextFile(source, field, input_format) if isinstance(source, str | os.PathLike) else source
        for source in sources
    ]
    truth, *systems = paired_transcripts(sources, encoding, partial)
    for texts in truth, *systems:
        if max(map(len, texts.values()), default=0) > MAX_UTTERANCE_CHARS:
            longest = max(texts, key=lambda utterance: len(texts[utterance]))
            raise FormatError(
                f"{longest}: over {MAX_UTTERANCE_CHARS:,} characters; split it into several utterances"
            )
    if not any(map(units, truth.values())):
        raise FormatError(f"{name}: no words after the ids; expected lines like 'utt1 good morning'")
    if unit == "word" and not (sample := " ".join(islice(truth.values(), 1000))).isascii():
        from lmtools.segmenting.unspaced import LANGUAGE_NAMES, unspaced_language

        if code := unspaced_language(list(units(sample))):
            raise FormatError(
                f"{name}: this is {LANGUAGE_NAMES[code]} with no spaces between words; "
                "use --unit char, or put spaces between the words of each transcript"
            )
    if not case_sensitive:
        truth, *systems = _with_dotless_i([truth, *systems])
    tallies = [_Tally(truth.values(), map(texts.__getitem__, truth), units) for texts in systems]
    result = tallies[0].error_rate(unit)
    if baseline is None:
        return result
    return replace(result, baseline=tallies[1].error_rate(unit), difference=tallies[0].minus(tallies[1]))


def _with_dotless_i(sources: list[dict[str, str]]) -> list[dict[str, str]]:
    """In Turkish, I is the capital of ı. It is read so in each word that one of the texts spells with ı."""
    dotless = {
        word
        for texts in sources
        for text in texts.values()
        if "ı" in text
        for word in _WORD.findall(fold(text.replace("I", "ı")))
        if "ı" in word
    }

    def respell(word: re.Match[str]) -> str:
        turkish = word[0].replace("I", "ı")
        return turkish if fold(turkish) in dotless else word[0]

    if not dotless:
        return sources
    return [{name: _WORD.sub(respell, text) for name, text in texts.items()} for texts in sources]


class _Tally:
    """The edits that turn each reference into its hypothesis."""

    def __init__(
        self, references: Iterable[str], hypotheses: Iterable[str], units: Callable[[str], Sequence[str]]
    ) -> None:
        from rapidfuzz.distance.Levenshtein import editops

        self.errors: list[int] = []
        self.lengths: list[int] = []
        self.edits = {"replace": 0, "delete": 0, "insert": 0}
        for reference, hypothesis in zip(references, hypotheses, strict=True):
            said = units(reference)
            # The hint makes a long text's time grow with its errors, instead of with its length squared.
            edits = (
                editops(said, units(hypothesis), score_hint=64).as_list() if hypothesis != reference else []
            )
            for edit in edits:
                self.edits[edit[0]] += 1
            self.errors.append(len(edits))
            self.lengths.append(len(said))

    def error_rate(self, unit: str) -> ErrorRate:
        return ErrorRate(
            unit=unit,
            rate=sum(self.errors) / sum(self.lengths),
            interval=interval(self.errors, self.lengths),
            errors=sum(self.errors),
            substitutions=self.edits["replace"],
            deletions=self.edits["delete"],
            insertions=self.edits["insert"],
            length=sum(self.lengths),
            utterances=len(self.lengths),
            wrong_utterances=len(self.errors) - self.errors.count(0),
        )

    def minus(self, baseline: "_Tally") -> Difference:
        extra = [ours - theirs for ours, theirs in zip(self.errors, baseline.errors, strict=True)]
        p = p_value(extra)
        return Difference(
            sum(extra) / sum(self.lengths), interval(extra, self.lengths, signed=True), p, p < SIGNIFICANCE
        )
