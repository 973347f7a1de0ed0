"""Reads ARPA files as every toolkit writes them. docs/reference/formats.md says what is tolerated."""

import logging
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest
from threading import Lock
from typing import NoReturn

import numpy as np
from numpy.typing import NDArray

from lmtools.errors import FormatError
from lmtools.files.reading import count_lines, decode_blocks
from lmtools.formats.arpa.class_section import read_class_section
from lmtools.formats.arpa.conventions import with_usual_markers
from lmtools.formats.arpa.quirks import Layout, Quirks, head_layout, order_layout, rows_layout
from lmtools.formats.arpa.rows import BadLineError, ParsedRows, parse_rows
from lmtools.formats.record import UNKNOWN_WORD_KEY
from lmtools.formats.stored import ModelInput, OpenedModel
from lmtools.runtime.kernels import Ids, S
from lmtools.runtime.parallel import ordered_map
from lmtools.table.building import DuplicateNgramError, NgramRows, TableBuilder
from lmtools.table.members import UNKNOWN_MEMBER_KEY
from lmtools.table.trie import MAX_ORDER, MAX_ROWS
from lmtools.text.vocabulary import Vocabulary
from lmtools.text.word_table import ABSENT, WordTable

MAX_HEADER_LINES = 10_000
SLAB_BYTES = 48 << 20
_TITLE = re.compile(rb"\\(?:\d+-grams|end\\)")
_COUNT = re.compile(r"ngram\s+(\d{1,9})\s*=\s*(\d{1,30})")
_RECORD = re.compile(r"# ([a-z][a-z -]{0,30}): (.+)")

log = logging.getLogger(__name__)


def _title_line(block: bytes, start: int) -> int:
    """Where the next line that holds a title starts, or else the block's end. Words may have backslashes too."""
    # Finding a backslash first is many times faster than searching with the pattern alone.
    while (backslash := block.find(b"\\", start)) >= 0 and (title := _TITLE.search(block, backslash)):
        line, start = block.rfind(b"\n", 0, title.start()) + 1, block.index(b"\n", title.end())
        if not block[line : title.start()].strip():
            return line
    return len(block)


class _Lines:
    """Blocks of lines, taken a line or a section at a time."""

    def __init__(self, blocks: Iterable[bytes]) -> None:
        self._blocks = iter(blocks)
        self._block, self._position = b"", 0
        self.number = 0
        """The number of the last line taken."""
        self.raw = b""
        """The last line that `next_line` gave, with its blanks."""
        self.after_blank = False
        """Whether a blank line came before it."""

    def _available(self) -> bool:
        if self._position == len(self._block):
            self._block, self._position = next(self._blocks, b""), 0
        return bool(self._block)

    def next_line(self) -> str | None:
        """The next line that is not blank, stripped, or None at the end."""
        self.after_blank = False
        while self._available():
            start, self._position = self._position, self._block.index(b"\n", self._position) + 1
            self.number += 1
            self.raw = self._block[start : self._position - 1]
            if line := self.raw.strip():
                return line.decode(errors="replace")
            self.after_blank = True
        return None

    def section(self) -> Iterator[tuple[range, bytes]]:
        """Blocks up to the next title, each with the numbers of its lines."""
        while self._available():
            block, start = self._block, self._position
            self._position = _title_line(block, start)
            part = block[start : self._position]
            first_line, self.number = self.number + 1, self.number + count_lines(part)
            yield range(first_line, self.number + 1), part
            if self._position < len(block):
                return

    def rest(self) -> Iterator[bytes]:
        while self._available():
            start, self._position = self._position, len(self._block)
            yield self._block[start:]


@dataclass(frozen=True)
class _BlockLines:
    """Where the rows of a block are in the file."""

    first_line: int
    row_count: int
    blank_lines: Ids
    """For each blank line, how many rows come before it."""

    def line_of(self, row: int) -> int:
        return self.first_line + row + int(np.count_nonzero(self.blank_lines <= row))


class _Slabs:
    """Copies many small arrays into a few large ones.

    Freeing a large array gives its memory back to the system. Freed small arrays stay with the allocator, and
    here they would add up to the size of the model.
    """

    def __init__(self) -> None:
        self._room, self._next_bytes, self._lock = np.empty(0, np.uint8), 1 << 20, Lock()

    def copy(self, values: NDArray[S]) -> NDArray[S]:
        """A contiguous copy. Threads may call this at once."""
        with self._lock:
            if len(self._room) < values.nbytes:
                self._room = np.empty(max(values.nbytes, self._next_bytes), np.uint8)
                self._next_bytes = SLAB_BYTES
            room, self._room = self._room[: values.nbytes], self._room[values.nbytes :]
        kept = room.view(values.dtype).reshape(values.shape)
        kept[:] = values
        return kept


class _Reader:
    """Reads one file from its preamble to its class section, and notes its quirks on the way."""

    def __init__(
        self, blocks: Iterable[bytes], name: str, note_layout: bool = False, head: bytes = b""
    ) -> None:
        self.lines, self.name, self.note_layout = _Lines(blocks), name, note_layout
        self.quirks = Quirks(layout=head_layout(head))
        self.row_layouts: set[Layout] = set()
        """A set, since several threads add to it."""
        self.record: dict[str, str] = {}

    def fail(self, message: str, line: int | None = None) -> NoReturn:
        raise FormatError(f"{self.name}:{line or self.lines.number}: {message}")

    def note(self, quirk: Layout, found: object = True) -> None:
        if found:
            self.quirks.layout |= quirk

    def note_title(self) -> None:
        self.note(Layout.INDENTED_TITLE, self.lines.raw[:1].isspace())
        self.note(Layout.LOOSE_HEADER, self.lines.raw[-1:].isspace())

    def read(self) -> OpenedModel:
        self.read_preamble()
        self.note_title()
        title = self.read_counts()
        self.expect_section(title, 1)
        builder, vocabulary, rank = self.read_unigrams()
        while (title := self.lines.next_line()) != "\\end\\":
            order = len(self.quirks.row_counts) + 1
            self.expect_section(title, order)
            self.read_ngrams(order, builder, vocabulary, rank)
        self.quirks.holes, self.quirks.missing_prefixes = builder.holes, builder.missing_prefixes
        self.note_title()
        self.warn_of_faults()
        trailer = self.lines.next_line()
        if self.starts_another_model(trailer):
            self.fail("a second model starts here; to join models, use `lmtools merge`")
        has_classes = trailer == "\\class\\"
        self.note(Layout.TRAILER, trailer and not has_classes)
        for layout in self.row_layouts:
            self.note(layout)
        table = builder.finish(self.record)
        if not has_classes:
            return OpenedModel(table, quirks=self.quirks)
        unk = self.record.get(UNKNOWN_MEMBER_KEY, vocabulary.unk_word)
        members = read_class_section(self.lines.rest(), vocabulary, unk, self.name, self.lines.number + 1)
        return OpenedModel(table, members, self.quirks)

    def starts_another_model(self, line: str | None) -> bool:
        """Whether comments and then `\\data\\` follow, from `line` on."""
        while line and line.startswith("#"):
            line = self.lines.next_line()
        return line == "\\data\\"

    def read_preamble(self) -> None:
        while (line := self.lines.next_line()) != "\\data\\":
            if line is None and self.lines.number == 0:
                raise FormatError(f"{self.name}: it is empty, where a model was expected")
            if line is None or self.lines.number > MAX_HEADER_LINES:
                raise FormatError(
                    f"{self.name}: this is not a language model (it has no \\data\\ line); "
                    "name the model before any text, or make one from text with `lmtools train`"
                )
            if line in ("iARPA", "qARPA") or line.startswith("qARPA "):
                self.fail(f"this is IRSTLM's {line[:5]} format; convert it with `compile-lm --text=yes`")
            if line.startswith("\\distance=") and line != "\\distance=0":
                self.fail("this is palmkit's distant bigram, which only palmkit can score")
            if entry := _RECORD.fullmatch(line):
                self.record[entry[1]] = entry[2]
            self.note(Layout.PROSE, not self.lines.raw.startswith(b"#"))

    def read_counts(self) -> str | None:
        """Read the `ngram N=COUNT` lines, and return the line after them."""
        counts = self.quirks.declared_counts
        while (line := self.lines.next_line()) and (match := _COUNT.fullmatch(line)):
            if int(match[1]) != len(counts) + 1 or len(counts) == MAX_ORDER:
                self.fail(f"expected the orders in turn, from 1 to at most {MAX_ORDER}, not {line!r}")
            counts.append(int(match[2]))
            self.note(Layout.LOOSE_HEADER, self.lines.after_blank or not self.lines.raw.startswith(b"ngram "))
            self.note(Layout.SPACE_BEFORE_EQUALS, line[match.end(1)] != "=")
            if sum(counts) > MAX_ROWS:
                self.fail(f"it claims {sum(counts):,} n-grams, and the limit is {MAX_ROWS:,}; is it damaged?")
        self.note(Layout.LOOSE_HEADER, not self.lines.after_blank)
        return line

    def expect_section(self, title: str | None, order: int) -> None:
        if title is None:
            place = f"{order - 1}-grams" if order > 1 else "header"
            self.fail(f"the file ends inside the {place}; was the download cut short?")
        if title != f"\\{order}-grams:":
            self.fail(f"expected \\{order}-grams:, not {title[:60]!r}; the file is damaged")
        if order > MAX_ORDER:
            self.fail(f"the order is above the limit of {MAX_ORDER}")
        self.note_title()

    def parse(self, order: int, lines: range, block: bytes) -> tuple[ParsedRows, _BlockLines]:
        try:
            rows = parse_rows(block, len(lines), order)
        except BadLineError as error:
            self.fail(str(error), lines.start + error.line)
        count = len(rows.log10_prob)
        blank_lines = np.empty(0, np.int32)
        if count != len(lines):
            line_ends = np.flatnonzero(rows.words.data == ord("\n"))
            has_row = np.zeros(len(lines), bool)
            has_row[np.searchsorted(line_ends, rows.words.start[::order])] = True
            blank_lines = np.cumsum(has_row, dtype=np.int32)[~has_row]
        if self.note_layout:
            self.row_layouts.add(rows_layout(block, order, order == len(self.quirks.declared_counts)))
        return rows, _BlockLines(lines.start, count, blank_lines)

    def note_repeat(self, word: str, line: int) -> None:
        """Only `check` reads on, so that it can mend the file."""
        if not self.note_layout:
            self.fail(
                f"{word!r} is listed twice; delete one of its lines, or run `lmtools check --repair`", line
            )
        self.quirks.repeated_words.append((line, word))

    def read_unigrams(self) -> tuple[TableBuilder, Vocabulary, Ids]:
        """The builder, the vocabulary, and each word's place among the file's unigrams."""
        words, blocks = WordTable(), []
        for rows, place in ordered_map(lambda part: self.parse(1, *part), self.lines.section()):
            known = words.size
            ids = words.add(rows.words)
            highest_before = np.maximum.accumulate(np.append(known - 1, ids))[:-1]
            for row in np.flatnonzero(ids <= highest_before).tolist():
                self.note_repeat(rows.words.text(row), place.line_of(row))
            blocks.append((ids, rows.log10_prob, rows.log10_backoff))
            self.quirks.positive += rows.positive
        if words.size == 0:
            self.fail("the model has no words; was the download cut short?")
        ids, probs, backoffs = map(np.concatenate, zip(*blocks, strict=True))
        self.quirks.row_counts.append(len(ids))
        if len(ids) > words.size:
            # KenLM takes a word's first row. One that was patched in with probability one gives way to a real one.
            by_preference = np.argsort(probs == 0, kind="stable")
            chosen = by_preference[np.unique(ids[by_preference], return_index=True)[1]]
            probs, backoffs = probs[chosen], backoffs[chosen]
        vocabulary, new_ids = Vocabulary.sort(words, unk=self.record.pop(UNKNOWN_WORD_KEY, None))
        rank = np.empty_like(new_ids)
        rank[new_ids] = np.arange(len(new_ids))
        values = probs[rank], backoffs[rank]
        builder = TableBuilder(vocabulary, *values, expected=sum(self.quirks.declared_counts))
        return builder, vocabulary, rank

    def parse_ngrams(
        self, order: int, vocabulary: Vocabulary, slabs: _Slabs, part: tuple[range, bytes]
    ) -> tuple[NgramRows, _BlockLines, int]:
        rows, place = self.parse(order, *part)
        ids = vocabulary.look_up(rows.words)
        if len(ids) and ids.min() == ABSENT:
            index = int(ids.argmin())
            message = (
                f"{rows.words.text(index)!r} is not among the 1-grams; add it there, or delete this line"
            )
            self.fail(message, place.line_of(index // order))
        ngrams, values = slabs.copy(ids.reshape(-1, order).T), (rows.log10_prob, rows.log10_backoff)
        return NgramRows(ngrams, *map(slabs.copy, values)), place, rows.positive

    def read_ngrams(self, order: int, builder: TableBuilder, vocabulary: Vocabulary, rank: Ids) -> None:
        pieces, places = [], []
        for piece, place, positive in ordered_map(
            partial(self.parse_ngrams, order, vocabulary, _Slabs()), self.lines.section()
        ):
            pieces.append(piece)
            places.append(place)
            self.quirks.positive += positive
        self.quirks.row_counts.append(sum(place.row_count for place in places))
        if self.note_layout and Layout.SCATTERED not in self.quirks.layout:
            self.note(order_layout([piece.ngrams for piece in pieces], rank))
        try:
            builder.add_order(pieces)
        except DuplicateNgramError as error:
            row = error.index
            for place in places:
                if row < place.row_count:
                    self.fail(
                        f"this {order}-gram is listed twice; delete one of its lines", place.line_of(row)
                    )
                row -= place.row_count

    def warn_of_faults(self) -> None:
        quirks = self.quirks
        counts = zip_longest(quirks.declared_counts, quirks.row_counts, fillvalue=0)
        for order, (declared, found) in enumerate(counts, 1):
            if declared != found:
                log.warning(f"{self.name}: the header says {declared} {order}-grams, but there are {found}")
        if quirks.positive:
            log.warning(f"{self.name}: {quirks.positive} log probabilities are positive; they are read as 0")


def declared_counts(head: bytes) -> list[int]:
    """The n-grams of each order that a file's first bytes state. Any fault is left for `read` to report."""
    reader = _Reader(decode_blocks([head.decode("ascii", "ignore").encode()], ""), "")
    with suppress(FormatError):
        reader.read_preamble()
        reader.read_counts()
        return reader.quirks.declared_counts
    return []


def read_arpa(blocks: Iterable[bytes], name: str) -> OpenedModel:
    """Read a model from blocks of lines that need no decoding. `name` is for messages."""
    return _Reader(blocks, name).read()


def read(source: ModelInput) -> OpenedModel:
    blocks = decode_blocks(source.chunks(), source.name, source.encoding_of(source.head))
    return with_usual_markers(_Reader(blocks, source.name, source.note_layout, source.head).read())
