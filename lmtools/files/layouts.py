"""The ways in which text is laid out in a file, as one table.

A layout that is certain is read. One that is only likely is refused in a line that names it and the flag that
reads it. Whatever shows the sign of no layout is plain text.
"""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice

from lmtools.errors import FormatError, UsageError
from lmtools.files import parquet
from lmtools.files.jobs import note_corpus, note_records
from lmtools.files.jsonl import read_jsonl, starts_with_record
from lmtools.files.model_signs import refuse_model
from lmtools.files.reading import File, Peeked, as_lines, count_lines, decode_blocks, display_name, read_bytes
from lmtools.files.records import DEFAULT_FIELD, PlainLines, Records
from lmtools.files.sheets import read_sheets
from lmtools.files.spreadsheets import looks_like_table, read_spreadsheet
from lmtools.files.transcript_lines import (
    FESTIVAL,
    KALDI,
    STM,
    TRN,
    LineForm,
    are_ids,
    hardly_repeat,
    likeliest_form,
)
from lmtools.files.workbooks import WORKBOOK_SUFFIXES, is_workbook
from lmtools.files.writing import PARQUET_SUFFIXES, content_suffix

_SAMPLE_BYTES = 1 << 16
_SAMPLE_LINES = 100
_TITLE_LINES = 10


@dataclass(frozen=True)
class TextFile(os.PathLike[str]):
    """A file, with what --field and --input-format say of it. It goes wherever a path does."""

    path: File
    field: str | None = None
    input_format: str | None = None
    is_side_text: bool = False
    """For a text such as --tune's: the flags were meant for the main text, and apply only if they fit this too."""
    is_one_of_several: bool = False
    """The flags may have been meant for another text of the job, so they leave this one alone if it is prose."""

    def __post_init__(self) -> None:
        if self.input_format not in (None, *READABLE):
            raise UsageError(f"--input-format takes {', '.join(READABLE)}, not {self.input_format!r}")

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    def __str__(self) -> str:
        return os.fspath(self.path)


def _text_of_folder(folder: TextFile) -> TextFile:
    """The transcripts of a Kaldi data directory. Its `utt2spk` proves that their lines start with ids."""
    text = os.path.join(folder, "text")
    if not os.path.isfile(text):
        raise FormatError(
            f"{folder}: this is a folder; name the files in it, as in {os.path.join(folder, '*.txt')}"
        )
    if os.path.isfile(os.path.join(folder, "utt2spk")):
        return TextFile(text, input_format="kaldi")
    return replace(folder, path=text)


class OpenText:
    """A file of text, of which only the start has been read.

    If it is `lenient`, bytes that are not of the encoding become U+FFFD, and a bad record is `Records.damaged`.
    If the job `expects_ids`, less is needed to take the file for transcripts. `chunks` are its bytes, if it has been
    opened already.
    """

    def __init__(
        self,
        file: File,
        encoding: str = "utf-8",
        *,
        lenient: bool = False,
        expects_ids: bool = False,
        chunks: Iterator[bytes] | None = None,
    ) -> None:
        given = file.file if isinstance(file, Peeked) else file
        self.file = given if isinstance(given, TextFile) else TextFile(given)
        if os.path.isdir(self.file) and given is file:
            file = given = self.file = _text_of_folder(self.file)
        self.name, self.lenient, self.only_text = display_name(file), lenient, False
        self.field, self.expects_ids = self.file.field or DEFAULT_FIELD, expects_ids
        chunks = chunks or read_bytes(self.file.path if given is file else file)
        head = next(chunks, b"")
        refuse_model(head, self.name)
        note_corpus(file)
        self.chunks: Iterator[bytes] = chain([head], chunks)
        self.is_parquet = (
            head.startswith(parquet.MAGIC) and not head[4:5].isalnum() and head[4:5] not in b" \r\n"
        )
        blocks = (
            iter(()) if self.is_parquet else decode_blocks(self.chunks, self.name, encoding, lenient=lenient)
        )
        self.first_block = next(blocks, b"")
        self.blocks = chain([self.first_block] if self.first_block else [], blocks)
        """The lines as they are, whatever the layout."""

    @cached_property
    def sample(self) -> list[str]:
        """The first lines that are not blank, or one empty line."""
        start = self.first_block[: self.first_block.rfind(b"\n", 0, _SAMPLE_BYTES) + 1]
        lines = (line for line in as_lines(start) if line.strip(" \t\x1a") and not line.startswith(";;"))
        return list(islice(lines, _SAMPLE_LINES)) or [""]

    @cached_property
    def layout(self) -> "Layout":
        """As the flags say, or the name, or the content."""
        asked, is_side_text = self.file.input_format, self.file.is_side_text
        if self.is_parquet:
            return LAYOUTS["parquet"]
        if self.file.is_one_of_several and self._flags_are_for_another_text():
            asked, is_side_text = None, True
        if asked and (asked == "plain" or not is_side_text):
            return LAYOUTS[asked]
        if named := self._named_layout():
            return named
        found = self._likely_layout()
        # Where the job has other files, --field only applies to one that looks like a table.
        field_applies = found.name in ("csv", "columns") or not (is_side_text or self.expects_ids)
        if self.file.field and field_applies and found.name != "jsonl":
            return LAYOUTS["csv"]
        is_expected = found.name == asked or (self.expects_ids and found.read)
        if found.is_certain or is_expected or (found.name == "kaldi" and self._has_kaldis_name):
            return found
        remedy = found.remedy or f"pass --input-format {found.name}"
        raise FormatError(
            f"{self.name}: this looks like {found.description}; {remedy}, "
            "or pass --input-format plain to take each line as a sentence"
        )

    @property
    def _has_kaldis_name(self) -> bool:
        return os.path.basename(self.file) == "text" or content_suffix(self.file) == ".text"

    def _named_layout(self) -> "Layout | None":
        suffix = content_suffix(self.file)
        if self.expects_ids and suffix == ".tsv" and not self.file.field:
            return None  # An id, a tab and a text are Kaldi's layout too.
        return next((layout for layout in LAYOUTS.values() if suffix in layout.suffixes), None)

    def _likely_layout(self) -> "Layout":
        found = next(layout for layout in LAYOUTS.values() if layout.sign(self))
        if not self.expects_ids or found.name not in ("plain", "counts"):
            return found
        form = likeliest_form(self.sample)
        return LAYOUTS[form.layout if form else "kaldi" if self._has_kaldis_name else "plain"]

    def _flags_are_for_another_text(self) -> bool:
        """Whether the start of the file rules out the layout or the field that was asked for."""
        asked, field = self.file.input_format, self.file.field
        if asked == "kaldi":
            starts = [word for line in self.sample for word in line.split()[:1]]
            is_table = bool(field) and looks_like_table(self.sample)
            return is_table or not (hardly_repeat(starts) or are_ids(starts) or "".join(starts).isdecimal())
        if asked == "jsonl":
            return not any(line.lstrip().startswith("{") for line in self.sample)
        if form := next((form for form in (TRN, STM, FESTIVAL) if form.layout == asked), None):
            return not any(form.pattern.fullmatch(line.strip()) for line in self.sample)
        if field and not field.isdecimal() and asked != "plain":
            cells = re.split(r"[\t,;|\n]", "\n".join(self.sample[:_TITLE_LINES]).casefold())
            return field.casefold() not in (cell.strip('" ') for cell in cells)
        return False

    def records(self, *, only_text: bool = False) -> Iterator[Records]:
        """With `only_text`, the other columns may be left out."""
        self.only_text = only_text
        if self.layout.name != "plain":
            note_records(self.file)
        assert self.layout.read
        return self.layout.read(self)


@dataclass(frozen=True)
class Layout:
    name: str
    description: str
    sign: Callable[[OpenText], object] = lambda text: False
    """Whether the start of a file shows this layout."""
    read: Callable[[OpenText], Iterator[Records]] | None = None
    suffixes: tuple[str, ...] = ()
    """A file with such a name certainly has this layout."""
    is_certain: bool = False
    """Whether the sign is proof."""
    remedy: str = ""
    """What to do with a file that shows the sign, if that is not to name the layout."""


def _plain(text: OpenText) -> Iterator[Records]:
    first = 1
    for block in text.blocks:
        yield PlainLines(text.name, "plain", "text", range(first, first := first + count_lines(block)), block)


def _spreadsheet(text: OpenText, quotes: bool = True) -> Iterator[Records]:
    if is_workbook(text.file) and not text.field.isdecimal():
        return read_sheets(text.file, text.field)
    return read_spreadsheet(text.blocks, text.name, text.field, text.lenient, quotes=quotes)


def _transcripts(form: LineForm, description: str, *suffixes: str) -> Layout:
    return Layout(
        form.layout,
        f"{description}, such as {form.example!r}",
        lambda text: form.fits(text.sample),
        lambda text: form.read(text.blocks, text.name, text.lenient),
        suffixes,
    )


def _has_id_column(text: OpenText) -> bool:
    """Whether each line is an id or a row number, and more cells. Two cells and a tab are Kaldi's layout."""
    cells = [re.match(r"([^\s,;|]+)([\t,;|])(?! )(.*[^\W\d].*)", line) for line in text.sample]
    if not all(cells) or len({cell[2] for cell in cells if cell}) > 1:
        return False
    ids, marks, rests = zip(*(cell.groups() for cell in cells if cell), strict=True)
    is_numbered = len(set(ids)) == len(ids) > 2 and all(map(str.isdecimal, ids)) and marks[0] in "\t|"
    if is_numbered and all(" " in rest or not rest.isascii() for rest in rests):
        return True
    return are_ids(ids) and (marks[0] != "\t" or all("\t" in rest and " " in rest for rest in rests))


def _starts(pattern: bytes) -> Callable[[OpenText], object]:
    return lambda text: re.match(pattern, text.first_block[: 1 << 12])


_LAYOUTS = [
    Layout(
        "parquet",
        "Parquet",
        read=lambda text: parquet.read_parquet(text.file, text.chunks, text.field, only_text=text.only_text),
        suffixes=PARQUET_SUFFIXES,
    ),
    Layout(
        "jsonl",
        "JSON Lines",
        lambda text: starts_with_record(text.first_block),
        lambda text: read_jsonl(text.blocks, text.name, text.field, text.lenient),
        (".jsonl", ".ndjson"),
        is_certain=True,
    ),
    Layout(
        "json",
        "one JSON value, not JSON Lines",
        _starts(rb'\s*(?:\[\s*\{\s*|\{\n\s*)"[^"\n]*": ?'),
        remedy="put one object on each line, as `jq -c '.[]'` does",
    ),
    Layout(
        "html",
        "a web page",
        _starts(rb"(?i)\s*<(?:!doctype html|html)\b"),
        remedy="`lmtools filter` writes its prose",
    ),
    Layout(
        "counts",
        "a list of counts",
        _starts(rb"\S+\t[\d.]+\n(?:[^\t\n]+\t[\d.]+\n){2,}+[^\n]*\Z"),
        remedy="`lmtools train` reads it with --counts",
    ),
    Layout(
        "subtitles",
        "subtitles",
        _starts(rb"WEBVTT\b|\s*\d+\n\d\d:\d\d:\d\d,\d+ --> "),
        remedy="take out their numbers and times",
    ),
    Layout(
        "ctm",
        "a CTM file, which has a word and its times on each line",
        _starts(rb"(?:;;.*\n)*(?:\S+ +\w{1,2} +\d+\.\d+ +\d+\.\d+ +\S+(?: +[\d.]+)?\n){2}"),
        remedy="give the transcripts that it was made from",
    ),
    Layout(
        "csv",
        "a table under titles",
        lambda text: looks_like_table(text.sample),
        _spreadsheet,
        (".csv", *WORKBOOK_SUFFIXES),
        remedy="name the column with the text, as in --field sentence",
    ),
    Layout("tsv", "a table with tabs", read=_spreadsheet, suffixes=(".tsv",)),
    Layout(
        "unquoted-tsv", "a table in which quotes are text", read=lambda text: _spreadsheet(text, quotes=False)
    ),
    Layout(
        "columns",
        "a table with ids and no titles",
        _has_id_column,
        remedy="give the number of the column with the text, as in --field 2",
    ),
    _transcripts(STM, "NIST's STM transcripts", ".stm"),
    _transcripts(FESTIVAL, "Festival's prompts"),
    _transcripts(TRN, "transcripts that end in an id", ".trn", ".transcription"),
    _transcripts(KALDI, "transcripts that start with an id"),
    Layout("plain", "text", lambda text: True, _plain, is_certain=True),
]
LAYOUTS = {layout.name: layout for layout in _LAYOUTS}
"""In the order in which their signs are tried."""
READABLE = [layout.name for layout in _LAYOUTS if layout.read]
