"""`score`: a table of a text's scores, or its records with the scores added. Both stream."""

from collections.abc import Iterator
from itertools import chain, groupby
from operator import attrgetter
from typing import IO, Any

import numpy as np

from lmtools.errors import UsageError
from lmtools.files.jobs import job
from lmtools.files.reading import File, count_lines
from lmtools.files.record_output import format_by_name, open_records
from lmtools.files.records import Records, as_list
from lmtools.files.writing import open_output
from lmtools.loading.loading import ModelSource, as_model
from lmtools.model.language_model import LanguageModel
from lmtools.model.text_scores import SentenceMarking, score_block, sentence_scores
from lmtools.runtime.kernels import Bytes
from lmtools.runtime.parallel import ordered_map, using_jobs
from lmtools.scoring.score_tables import SENTENCE_HEADER, WORD_HEADER, sentence_rows, word_rows
from lmtools.scoring.scored_records import Scored, per_record, per_word
from lmtools.segmenting.tokenised import Lang, choose_segmenter, tokenised
from lmtools.text.columns import ColumnTable
from lmtools.text.sources import Text
from lmtools.text.text_records import read_records

_OWN_FORMAT = {"csv": "csv", "jsonl": "jsonl", "parquet": "jsonl"}
"""What each layout is written as, if the output's name says nothing. Any other becomes TSV."""


def _numbered(blocks: Iterator[bytes]) -> Iterator[tuple[int, bytes]]:
    line = 1
    for block in blocks:
        yield line, block
        line += count_lines(block)


def _write_table(model: LanguageModel, blocks: Iterator[bytes], per_word: bool, stream: IO[bytes]) -> None:
    """A blank line has a row as the sentence `<s> </s>`, so that rows line up with lines, but it has no words."""
    marking = SentenceMarking(keep_blank=not per_word, trace=per_word)

    def rows(part: tuple[int, bytes]) -> Bytes:
        line, block = part[0], score_block(model, part[1], marking)
        return (
            word_rows(line, block)
            if per_word
            else sentence_rows(line, sentence_scores(block, model.vocabulary.eos))
        )

    pieces = ordered_map(rows, _numbered(blocks))
    first = next(pieces, np.empty(0, np.uint8))  # An input that is refused should leave no header behind.
    stream.write((WORD_HEADER if per_word else SENTENCE_HEADER) + first.tobytes())
    stream.writelines(piece.data for piece in pieces)


def _check_per(per: str) -> None:
    if per not in ("sentence", "word"):
        raise UsageError(f"--per takes sentence or word, not {per!r}")


def _scored(model: LanguageModel, batches: Iterator[Records], per: str, lang: Lang) -> Scored:
    """Plain lines have nothing else to tell them apart, so they get their numbers as a column."""
    batches = (
        Records(
            records.name, "table", "text", records.numbers, {"line": records.numbers, "text": records.texts}
        )
        if records.layout == "plain"
        else records
        for records in batches
    )
    return per_word(model, batches, lang) if per == "word" else per_record(model, batches, lang)


@job(reads=["model", "text"], writes=["output"])
def score(
    model: ModelSource,
    text: Text,
    output: File = "-",
    *,
    per: str = "sentence",
    field: str | None = None,
    input_format: str | None = None,
    jsonl: str | None = None,
    lang: Lang = None,
    encoding: str = "utf-8",
    jobs: int | None = None,
) -> None:
    """Write a row `per` "sentence" or "word", as the name of `output` says: .tsv, .csv, .xlsx, .jsonl or .parquet.

    Records keep their other columns. `field` names the one with the text, and `jsonl=NAME` is short for
    `field=NAME, input_format="jsonl"`. To have the rows in Python, use `score_table`.
    """
    _check_per(per)
    with using_jobs(jobs):
        model = as_model(model, encoding)
        batches = read_records(text, encoding, field or jsonl, input_format or (jsonl and "jsonl"))
        first = next(batches, None)
        batches = chain([] if first is None else [first], batches)
        layout = ("jsonl" if jsonl else "plain") if first is None else first.layout
        format = format_by_name(output) or _OWN_FORMAT.get(layout, "tsv")
        if (layout, format) == ("plain", "tsv"):
            parts = (
                (name, (records.block(keep_lines=True) for records in own))
                for name, own in groupby(batches, attrgetter("name"))
            )
            with open_output(output) as stream:
                blocks = tokenised(parts, choose_segmenter(lang, model.record), keep_lines=True)
                return _write_table(model, blocks, per == "word", stream)
        if (layout, format, per) == ("jsonl", "jsonl", "word"):
            scored = per_record(model, batches, lang, nest_tokens=True)
        else:
            scored = _scored(model, batches, per, lang)
        with open_records(output, format) as write:
            for records, added in scored:
                write(records, added)
    return None


def score_table(
    model: ModelSource,
    text: Text,
    *,
    per: str = "sentence",
    field: str | None = None,
    input_format: str | None = None,
    lang: Lang = None,
    encoding: str = "utf-8",
    jobs: int | None = None,
) -> ColumnTable:
    """The table that `score` would write, as a dict of columns. `.to_pandas()` makes it a DataFrame."""
    _check_per(per)
    table, rows = ColumnTable(), 0
    with using_jobs(jobs):
        batches = read_records(text, encoding, field, input_format)
        for records, added in _scored(as_model(model, encoding), batches, per, lang):
            columns: dict[str, Any] = records.columns() | dict(added)
            table.update({name: [None] * rows for name in columns if name not in table})
            for name, values in table.items():
                values.extend(as_list(columns[name]) if name in columns else [None] * len(records))
            rows += len(records)
    return table
