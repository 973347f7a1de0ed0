"""Writes what was kept and what was dropped, and sums it up."""

import logging
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import compress

import numpy as np

from lmtools.errors import FormatError, UsageError
from lmtools.files.jsonl import format_json
from lmtools.files.reading import File, as_lines
from lmtools.files.writing import open_output
from lmtools.filtering.inputs import kind_by_name
from lmtools.filtering.plotting import Histogram
from lmtools.filtering.reasons import NothingKeptError, Reason, tally
from lmtools.filtering.sieve import JudgedBatch, Sieve
from lmtools.runtime.kernels import Longs
from lmtools.segmenting.lines import as_block, take_lines

log = logging.getLogger(__name__)

_BLANK_LINES = re.compile(r"\n\s*\n")


@dataclass
class Report:
    """What a run kept and dropped."""

    kept: int = 0
    dropped: Counter[str] = field(default_factory=Counter)
    """Lines, by reason."""
    skipped: Counter[str] = field(default_factory=Counter)
    """Pages that gave no lines, by reason."""
    max_perplexity: float | None = None
    lines: list[str] = field(default_factory=list, repr=False)
    """The output, if no file was named for it."""
    advice: str | None = field(default=None, repr=False)
    """The flag to check, if one reason took more lines than were kept, and a wrong flag would explain it."""


def _sources(judged: JudgedBatch) -> Iterator[str]:
    for origin in judged.batch.origins:
        if origin.first_line:
            yield from (f"{origin.source}:{origin.first_line + line}" for line in range(origin.lines))
        else:
            yield from [origin.source] * origin.lines


def _rejects(judged: JudgedBatch) -> Iterator[str]:
    columns = (
        as_lines(judged.batch.block),
        judged.reasons.tolist(),
        judged.perplexities.of_lines.round(2).tolist(),
    )
    names = [*map(str, Reason)]
    for text, reason, perplexity, source in zip(*columns, _sources(judged), strict=True):
        if reason > Reason.BLANK:
            yield format_json(
                {"text": text, "reason": names[reason], "perplexity": perplexity, "source": source}
            )


def _records(judged: JudgedBatch, text_field: str) -> Iterator[str]:
    """A JSON object for each kept line. An object that came in goes out whole, without its dropped lines."""
    lines, sources, kept = as_lines(judged.batch.block), list(_sources(judged)), judged.kept.tolist()
    stays = (judged.reasons <= Reason.BLANK).tolist()
    start = 0
    for origin in judged.batch.origins:
        own = slice(start, start := start + origin.lines)
        if origin.record is None:
            for text, source in compress(zip(lines[own], sources[own], strict=True), kept[own]):
                yield format_json({"text": text, "source": source})
        elif any(kept[own]):
            yield origin.record.with_fields({text_field: _rejoined(lines[own], stays[own])})


def _rejoined(lines: list[str], stays: list[bool]) -> str:
    """The lines that stay, as one text. Where lines were dropped, a run of blank lines becomes one."""
    text = "\n".join(compress(lines, stays))
    return text if all(stays) else _BLANK_LINES.sub("\n\n", text).strip("\n")


class Outputs:
    """Where the lines go. `format` is "text" or "jsonl", by default as the output is named."""

    def __init__(
        self,
        output: File | None,
        format: str | None,
        rejects: File | None,
        plot: File | None,
        field: str = "text",
    ) -> None:
        if format not in (None, "text", "jsonl"):
            raise UsageError(f"--format takes text or jsonl, not {format!r}")
        if str(output) == str(rejects) == "-":
            raise UsageError("-o and --rejects need different files")
        for path in (os.path.realpath(file) for file in (output, rejects, plot) if file is not None):
            if os.path.isdir(path) or not os.path.isdir(os.path.dirname(path)):
                raise UsageError(f"{path}: cannot write there; name a file in a folder that exists")
        self._output, self._rejects, self._field = output, rejects, field
        self._jsonl = (format or kind_by_name(output or "")) == "jsonl"
        self._histogram = None if plot is None else Histogram(plot)

    def write(self, stream: Iterable[JudgedBatch], sieve: Sieve, *, must_keep: bool = False) -> Report:
        """With `must_keep`, keeping nothing is an error that leaves the output as it was."""
        report, counts, has_documents = Report(), np.zeros(len(Reason), np.int64), False
        with ExitStack() as outer:
            output = None if self._output is None else outer.enter_context(open_output(self._output))
            with ExitStack() as inner:
                rejects = None if self._rejects is None else inner.enter_context(open_output(self._rejects))
                for judged in stream:
                    counts += np.bincount(judged.reasons, minlength=len(Reason))
                    report.skipped += judged.batch.skipped
                    has_documents |= bool(judged.batch.origins) and judged.batch.has_documents
                    if output:
                        output.write(self._kept(judged))
                    else:
                        report.lines += as_lines(self._kept(judged))
                    if rejects:
                        rejects.write(as_block([*_rejects(judged)]))
                    if self._histogram:
                        self._histogram.add(judged.perplexities.of_lines, judged.reasons)
            report.kept, report.max_perplexity = int(counts[Reason.KEPT]), sieve.max_perplexity
            report.dropped.update(
                {str(why): int(counts[why]) for why in Reason if why > Reason.BLANK and counts[why]}
            )
            report.advice = _advice(counts, has_documents)
            _summarise(report, must_keep)
        if self._histogram:
            self._histogram.save(report.max_perplexity)
        return report

    def _kept(self, judged: JudgedBatch) -> bytes:
        if self._jsonl:
            return as_block([*_records(judged, self._field)])
        return take_lines(judged.batch.block, judged.kept)


def _advice(counts: Longs, has_documents: bool) -> str | None:
    """Pages are full of menus. A text file that seems to be is more likely one of short phrases."""
    if counts[Reason.WRONG_ENCODING] > counts[Reason.KEPT]:
        return "most lines are garbled; check --encoding"
    phrases = 0 if has_documents else counts[[Reason.MENU, Reason.TOO_SHORT]].sum()
    if counts[Reason.WRONG_LANGUAGE] > max(counts[Reason.KEPT], phrases):
        return "most lines are in another language; check --lang, or give a sample of it as --reference"
    if phrases > counts[Reason.KEPT]:
        return (
            "most lines look like menus; if they are commands or titles, give a sample of them as --reference"
        )
    return None


def _summarise(report: Report, must_keep: bool) -> None:
    total = report.kept + report.dropped.total()
    if not total:
        pages = f" (pages skipped: {tally(report.skipped)})" if report.skipped else ""
        raise (NothingKeptError if must_keep else FormatError)(f"there is no text to filter{pages}")
    if report.skipped:
        log.info(f"pages skipped: {tally(report.skipped)}")
    if not report.kept:
        advice = report.advice or "check --lang, or see --rejects"
        message = f"nothing was kept of {total:,} lines ({tally(report.dropped)}); {advice}"
        if must_keep:
            raise NothingKeptError(message)
        log.warning(message)
        return
    log.info(f"kept {report.kept:,} of {total:,} lines, with perplexity cut at {report.max_perplexity:,.1f}")
    if report.dropped:
        log.info(f"dropped {tally(report.dropped)}")
    if report.advice:
        log.warning(report.advice)
