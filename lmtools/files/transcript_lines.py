"""Transcripts with an id on each line, as speech toolkits keep them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress
from typing import NamedTuple

from lmtools.errors import FormatError
from lmtools.files.cells import unquoted
from lmtools.files.reading import as_lines
from lmtools.files.records import Damaged, Records

_NAME_OF_RECORDING = re.compile(
    r"(?=.{1,200}\Z)(?=.*\d)(?:[A-Za-z\d]+(?:[-./]+[A-Za-z\d]+)*|[^\s,;]+_[^\s,;]+)"
)
_ORDINARY = re.compile(r"[\d.]+(?:[-/][\d.]+)*-?[A-Za-z]{0,6}|[A-Z]\d\d?|v[\d.]+")
"""Numbers, dates and the likes of 4th, 10kg, 1914-18, B12 and v1.2."""
_PLAINLY_AN_ID = re.compile(r"[^\W\d_].*_.*|.+-.+-0\d\d+")
_LIKELY_AN_ID = re.compile(
    r"(?=.{7})(?:\D*\d){3}.*|.+-.+-.+|(?:u|s|id|utt\w*|sent\w*|seg|spk|rec|file|audio|clip|sample|test)-?\d+"
)
_PADDED_NUMBER = re.compile(r"(?:\d+[-_])*0\d\d+(?:[-_]\d+)*")
_MANY_NUMBERED_LINES = 5
_MAY_START_WITH_ID = re.compile(r"\s*(?:\S*(?:[\d_/]|\w\.\w)|\S+\t)")
"""A line whose first word has a digit or the marks of a file's name, or is followed by a tab."""


def are_ids(words: Sequence[str]) -> bool:
    """Whether the words are made like the names of recordings, such as spk1_utt01, u7 or 19-198-0001."""
    if 10 * len(named := list(filter(_NAME_OF_RECORDING.fullmatch, words))) < 9 * len(words):
        return False
    words = named

    def most(pattern: re.Pattern[str]) -> bool:
        return 2 * sum(bool(pattern.fullmatch(word)) for word in words) > len(words)

    if most(_PLAINLY_AN_ID):
        return True
    if len(words) < 2 or most(_ORDINARY):
        return len(words) > 1 and most(_PADDED_NUMBER)
    # What is left may be words, such as p53 or COVID-19, unless there are many that differ only in their numbers.
    stems = {re.sub(r"\d+", "", word) for word in words}
    return most(_LIKELY_AN_ID) or len(stems) <= len(words) // 5


def hardly_repeat(ids: Sequence[str]) -> bool:
    return 10 * len(set(ids)) >= 9 * len(ids)


class LineForm(NamedTuple):
    """The form of each line. The pattern's groups, among them `id` and `text`, become the columns."""

    layout: str
    pattern: re.Pattern[str]
    example: str

    def fits(self, lines: Sequence[str]) -> bool:
        """Whether all the lines have this form, with ids that cannot be taken for words of their text."""
        if not all(found := [self.pattern.fullmatch(line.strip()) for line in lines]):
            return False
        ids, texts = ([match[group] or "" for match in found if match] for group in ("id", "text"))
        words = " ".join(texts).split()
        has_words = 2 * sum(bool(_NAME_OF_RECORDING.fullmatch(word)) for word in words) < len(words)
        # A few sentences may start with a number, but not all of many. Many may end in a year in brackets.
        is_numbered = self.layout == "kaldi" and len(ids) >= _MANY_NUMBERED_LINES and "".join(ids).isdecimal()
        # An STM file names a recording once for each of its stretches.
        return has_words and (self.layout == "stm" or (hardly_repeat(ids) and (is_numbered or are_ids(ids))))

    def read(self, blocks: Iterable[bytes], name: str, lenient: bool) -> Iterator[Records]:
        first = 1
        groups = sorted(self.pattern.groupindex, key=lambda group: group == "text")
        for block in blocks:
            lines = [line.strip(" \t\x1a") for line in as_lines(block)]
            numbers: Sequence[int] = range(first, first := first + len(lines))
            if b";;" in block or not all(lines):
                numbers = [n for n, line in zip(numbers, lines, strict=True) if line and line[:2] != ";;"]
                lines = [line for line in lines if line and line[:2] != ";;"]
            matches, damaged = list(map(self.pattern.fullmatch, lines)), []
            if not all(matches):
                damaged = [
                    Damaged(number, line, f"it is not like {self.example!r}")
                    for number, line, match in zip(numbers, lines, matches, strict=True)
                    if not match
                ]
                if not lenient:
                    raise FormatError(f"{name}:{damaged[0].line}: expected a line like {self.example!r}")
                numbers = list(compress(numbers, matches))
            data = {group: [(match[group] or "").rstrip() for match in matches if match] for group in groups}
            if b'"' in block:  # A spreadsheet puts some cells, or all, in quotes.
                data = {group: list(map(unquoted, cells)) for group, cells in data.items()}
            yield Records(name, self.layout, "text", numbers, data, damaged)


# With (?s), `.*` leaps to the end of the line without looking at each character.
KALDI = LineForm("kaldi", re.compile(r"(?s)(?P<id>\S+)(?:\s+(?P<text>.*))?"), "utt1 good morning")
TRN = LineForm(
    "trn", re.compile(r"(?s)(?P<text>.*)\(\s*(?P<id>[^\s()]+)(?: +-?\d+)?\s*\)"), "good morning (utt1)"
)
"""Sphinx writes a score after the id."""
STM = LineForm(
    "stm",
    re.compile(
        r"(?P<id>\S+)\s+(?P<channel>\w{1,2})\s+(?P<speaker>\S+)\s+(?P<start>\d+\.\d+)\s+(?P<end>\d+\.\d+)"
        r"(?:\s+<[^\s>]*,[^\s>]*>|\s+<[oO]>)?(?:\s+(?i:ignore_time_segment_in_scoring)|\s+(?P<text>.*))?"
    ),
    "talk1 1 alice 0.00 1.50 good morning",
)
FESTIVAL = LineForm(
    "festival", re.compile(r'\(\s*(?P<id>\S+)\s+"(?P<text>.*)"\s*\)'), '( utt1 "good morning" )'
)


def likeliest_form(lines: Sequence[str]) -> LineForm | None:
    """The form of lines that are known to be transcripts, although no form `fits`. None if they may have no ids."""
    ends = [TRN.pattern.fullmatch(line.strip()) for line in lines]
    if len({end["id"] for end in ends if end}) == len(lines):
        return TRN
    with_ids = sum(not line or bool(_MAY_START_WITH_ID.match(line)) for line in lines)
    return KALDI if with_ids > 0.8 * len(lines) else None
