"""Writes what was kept and what was dropped, in the formats that the files' names say."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain

import numpy as np

from lmtools.errors import UsageError
from lmtools.files.jsonl import jsonl_bytes
from lmtools.files.reading import File, as_lines
from lmtools.files.record_output import WriteRecords, format_by_name, line_format, open_records
from lmtools.files.records import PlainLines
from lmtools.files.writing import check_output_folder
from lmtools.filtering.cut import BUCKETS
from lmtools.filtering.plotting import Histogram
from lmtools.filtering.reasons import Reason
from lmtools.filtering.report import Report, advise, summarise
from lmtools.filtering.rows import Rows, document_rows, kept_documents, kept_rows, reject_rows, unread_records
from lmtools.filtering.sieve import JudgedBatch, Sieve
from lmtools.segmenting.lines import take_lines

_WITH_COLUMNS = ("jsonl", "csv", "tsv", "parquet", "xlsx")
BUCKET_IN_NAME = "{bucket}"


class Outputs:
    """Where the lines go. An output whose name holds `{bucket}` stands for three files."""

    def __init__(
        self,
        output: File | None,
        format: str | None,
        rejects: File | None,
        plot: File | None,
        *,
        buckets: bool = False,
    ) -> None:
        formats = ("text", "jsonl") if output is None else ("text", *_WITH_COLUMNS, "kaldi", "trn")
        if format not in (None, *formats):
            raise UsageError(f"--format takes {', '.join(formats)}, not {format!r}")
        if str(output) == str(rejects) == "-":
            raise UsageError("-o and --rejects need different files")
        self._files = [output]
        if output is not None and BUCKET_IN_NAME in os.fspath(output):
            if not buckets:
                raise UsageError(f"{output} names a file for each bucket; add --buckets")
            self._files = [os.fspath(output).replace(BUCKET_IN_NAME, bucket) for bucket in BUCKETS]
        for path in (os.path.realpath(file) for file in (*self._files, rejects, plot) if file is not None):
            check_output_folder(path)
        self._format = "plain" if format == "text" else format or format_by_name(output or "")
        if buckets and len(self._files) == 1 and self._format not in _WITH_COLUMNS:
            if self._format or str(output).endswith(".txt"):
                raise UsageError(
                    "text has no place for the bucket; write .jsonl or .parquet, or -o {bucket}.txt"
                )
            self._format = "jsonl"
        self._rejects = rejects
        self._histogram = None if plot is None else Histogram(plot)

    def write(self, stream: Iterator[JudgedBatch], sieve: Sieve, *, must_keep: bool = False) -> Report:
        """With `must_keep`, keeping nothing is an error that leaves the output as it was."""
        report, has_pages = Report(), False
        format, stream = self._settle_format(stream)
        with ExitStack() as outer:
            writers = [self._open(outer, file, format, report) for file in self._files]
            with ExitStack() as inner:
                if self._rejects is not None:
                    reject = self._open(
                        inner, self._rejects, format_by_name(self._rejects) or "jsonl", report
                    )
                for judged in stream:
                    has_pages |= bool(judged.batch.urls)
                    _count(judged, report)
                    if sieve.cut.buckets:
                        _write_buckets(judged, sieve.bucket_limits or (1, 1), writers, report)
                    else:
                        writers[0](*(_kept_lines(judged) if format == "plain" else kept_rows(judged)))
                    if self._rejects is not None:
                        reject(*reject_rows(judged))
                    if self._histogram:
                        self._histogram.add(judged.perplexities.of_lines, judged.reasons)
            report.max_perplexity, report.bucket_limits = sieve.max_perplexity, sieve.bucket_limits
            report.advice = advise(report, has_pages=has_pages)
            summarise(report, must_keep=must_keep)
        if self._histogram:
            self._histogram.save([report.max_perplexity, *(report.bucket_limits or ())])
        return report

    def _settle_format(self, stream: Iterator[JudgedBatch]) -> tuple[str, Iterator[JudgedBatch]]:
        """Unless the user names another format, transcripts keep their ids and all else becomes text."""
        stream = (judged for judged in stream if judged.batch.records is not None or judged.batch.urls)
        if self._format or (first := next(stream, None)) is None:
            return self._format or "plain", stream
        records = None if self._files == [None] else first.batch.records
        return "plain" if records is None else line_format(records), chain([first], stream)

    def _open(self, stack: ExitStack, file: File | None, format: str, report: Report) -> WriteRecords:
        if file is not None:
            return stack.enter_context(open_records(file, format))
        if format == "jsonl":
            return lambda records, added: report.lines.extend(as_lines(jsonl_bytes(records, added)))
        return lambda records, added: report.lines.extend(records.texts)


def _kept_lines(judged: JudgedBatch) -> Rows:
    return Rows(
        PlainLines("the output", "plain", "text", (), take_lines(judged.batch.block, judged.kept)), {}
    )


def _count(judged: JudgedBatch, report: Report) -> None:
    counts = np.bincount(judged.reasons, minlength=len(Reason)).tolist()
    report.kept += counts[Reason.KEPT]
    report.dropped += Counter({str(reason): counts[reason] for reason in Reason if reason > Reason.BLANK})
    report.dropped.update(str(reason) for _, reason, _ in unread_records(judged))
    report.skipped += judged.batch.skipped


def _write_buckets(
    judged: JudgedBatch, limits: tuple[float, float], writers: list[WriteRecords], report: Report
) -> None:
    """Write each document with its perplexity and bucket, to the one file or to that of its bucket."""
    documents = kept_documents(judged)
    perplexity = judged.perplexities.of_documents[documents]
    bucket = np.searchsorted(limits, perplexity, "right")
    report.buckets.update(
        dict(zip(BUCKETS, np.bincount(bucket, minlength=len(BUCKETS)).tolist(), strict=True))
    )
    for number, write in enumerate(writers):
        own = (bucket == number) | (len(writers) == 1)
        records, added = document_rows(judged, documents[own])
        names = np.take(BUCKETS, bucket[own]).tolist()
        write(records, {**added, "perplexity": perplexity[own].round(2), "bucket": names})
