"""Writes records in the format that the output's name says."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from lmtools.files.jsonl import jsonl_bytes
from lmtools.files.parquet import ParquetWriter
from lmtools.files.reading import File
from lmtools.files.records import Columns, Records, with_plain_line_ends
from lmtools.files.spreadsheet_writer import SpreadsheetWriter
from lmtools.files.workbook_writer import workbook_writer
from lmtools.files.writing import RECORD_FORMATS, content_suffix, open_output

WriteRecords = Callable[[Records, Columns], object]
"""Takes some records, and the columns to add to them or to put in the place of their own."""

_LINES = {"plain": "{text}\n", "kaldi": "{id} {text}\n", "trn": "{text} ({id})\n"}


def format_by_name(file: File) -> str | None:
    """The format of records that a name such as `a.jsonl.gz` asks for, if it asks for one."""
    return RECORD_FORMATS.get(content_suffix(file))


def line_format(records: Records) -> str:
    """The format in which to write records as lines of text. Transcripts keep their ids."""
    return records.layout if records.layout in _LINES else "plain"


def record_lines(records: Records, added: Columns, format: str) -> bytes:
    """The records as "plain", "kaldi" or "trn" lines. Those that have no ids are numbered."""
    if format == "plain" and records.field not in added:
        return records.block(keep_lines=False)
    texts = added.get(records.field, records.texts)
    ids = records.numbers if format == "plain" else records.ids() or records.numbers
    if format != "plain":  # A second line of a text would have no id.
        texts = [with_plain_line_ends(text).replace("\n", " ") for text in texts]
    lines = (_LINES[format].format(id=name, text=text) for name, text in zip(ids, texts, strict=True))
    return "".join(lines).encode(errors="replace")


@contextmanager
def open_records(file: File, format: str) -> Iterator[WriteRecords]:
    """Open a file, or "-", for one of `RECORD_FORMATS`. "plain", "kaldi" and "trn" hold no other columns."""
    name = "standard output" if str(file) == "-" else str(file)
    with open_output(file, record_format=format) as stream:
        if format == "parquet":
            with closing(ParquetWriter(stream, name)) as writer:
                yield writer.write
                writer.finish()
        elif format == "xlsx":
            with workbook_writer(stream, name) as book:
                yield book.write
        elif format in ("csv", "tsv"):
            yield SpreadsheetWriter(stream, name, "," if format == "csv" else "\t").write
        elif format == "jsonl":
            yield lambda records, added: stream.write(jsonl_bytes(records, added))
        else:
            yield lambda records, added: stream.write(record_lines(records, added, format))
