"""The lines of a Julius dictionary, and a dictionary that came with a model (`.dict` or `.htkdic`)."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from lmtools.errors import FormatError
from lmtools.files.reading import File, display_name
from lmtools.grammar.julian import SILENT_PHONES
from lmtools.speech.julius.kana import PHONEMES, Phonemes
from lmtools.text.typed_text import typed_lines

_LINE = re.compile(
    r"""[ \t]* (?: "(?P<quoted>.*?)" | (?P<entry>[^ \t]+) ) [ \t]+
    (?: @(?P<log10_prob>[-+\d.eE]+) [ \t]+ (?P<member>[^ \t]+) [ \t]+ )?
    (?: (?P<output> \[.*?\] | \{.*?\} ) [ \t]+ )?
    (?P<phones> [^ \t\[{@] .*? ) [ \t]*""",
    re.VERBOSE,
)
_POSITION = re.compile("_[BIES]$")
"""The mark of a phone at the beginning of a word, inside it, at its end, or standing alone."""


class Line(NamedTuple):
    """One pronunciation of a word. Julius gives it its `entry`'s probability in the model, times its own."""

    entry: str
    output: str
    """What Julius prints: in `[]`, or in `{}` if the word is transparent. If empty, it prints the entry."""
    phones: Phonemes
    member: str = ""
    """The word's name within its entry, if it has a probability of its own."""
    log10_prob: float = 0.0

    def __str__(self) -> str:
        entry = f'"{self.entry}"' if self.entry.startswith('"') else self.entry  # Julius unquotes this field.
        share = [f"@{self.log10_prob:.6f}", self.member] if self.member else []
        return "\t".join(filter(None, [entry, *share, self.output, " ".join(self.phones)]))


class GivenDictionary:
    """A dictionary's lines by entry, and the phones that it is written in."""

    def __init__(self, lines: Iterable[Line] = ()) -> None:
        self.lines: defaultdict[str, list[Line]] = defaultdict(list)
        for line in lines:
            self.lines[line.entry].append(line)
        self._phones = {phone for lines in self.lines.values() for line in lines for phone in line.phones}

    @classmethod
    def read(cls, file: File, encoding: str) -> "GivenDictionary":
        lines = []
        for number, text in enumerate(typed_lines(file, encoding), 1):
            if text.strip() == "DICEND":
                break
            if text.strip():
                lines.append(_parse(text, f"{display_name(file)}:{number}"))
        if not lines:
            raise FormatError(f"{display_name(file)}: no pronunciations; expected lines like '茶 [茶] ch a'")
        return cls(lines)

    @cached_property
    def is_japanese(self) -> bool:
        """Whether its phones are those of Julius's Japanese models, so that ours can join them."""
        plain = {_POSITION.sub("", phone) for phone in self._phones}
        return 4 * len(plain - PHONEMES - SILENT_PHONES) <= len(plain)

    @cached_property
    def _marks_positions(self) -> bool:
        return any(map(_POSITION.search, self._phones))

    def in_own_phones(self, phonemes: Phonemes) -> Phonemes:
        """Our phonemes as this dictionary would write them. The dictation kit's DNN marks their positions."""
        if not self._marks_positions:
            return phonemes
        marks = "S" if len(phonemes) == 1 else f"B{'I' * (len(phonemes) - 2)}E"
        return tuple(f"{phoneme}_{mark}" for phoneme, mark in zip(phonemes, marks, strict=True))


def _parse(text: str, place: str) -> Line:
    try:
        if (fields := _LINE.fullmatch(text)) and fields["phones"].isascii() and "," not in fields["phones"]:
            entry, phones = fields["quoted"] or fields["entry"] or "", tuple(fields["phones"].split())
            return Line(
                entry,
                fields["output"] or "",
                phones,
                fields["member"] or "",
                float(fields["log10_prob"] or 0),
            )
    except ValueError:
        pass
    raise FormatError(
        f"{place}: expected a word, its printed form and its phones, as in '茶 [茶] ch a'; kana goes in --readings"
    )
