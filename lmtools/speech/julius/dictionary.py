"""Makes the dictionary of a model's words.

A word is said as the user's readings say; or else as the dictionary that came with the model says; or else with
the reading in its token, and the other usual ones.
"""

import logging
import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from lmtools.grammar.julian import SHORT_PAUSE
from lmtools.segmenting.japanese.readings import Readings, readings_of
from lmtools.segmenting.normalising import normalise
from lmtools.segmenting.segmenter import Segmenter
from lmtools.speech.julius.kana import Phonemes, kana_to_phonemes
from lmtools.speech.julius.lexicon import GivenDictionary, Line
from lmtools.speech.julius.words import ENCLOSING, UNK, Member, Word
from lmtools.text.vocabulary import BOS, EOS

log = logging.getLogger(__name__)

MAX_LINES = 65_534
"""The most that Julius takes, unless it was built with --enable-words-int."""

_INTERJECTIONS = ("感動詞", "フィラー")
_PAUSE = re.compile("[、。,.!?・:;―—…‥]+")
_ENCLOSING = re.compile(f"{ENCLOSING}+")


@dataclass
class Dictionary:
    lines: list[Line] = field(default_factory=list)
    no_reading: list[str] = field(default_factory=list)
    """The words that have no line, as `read_readings` takes them."""
    guessed: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """The kana of the words that were read from their spelling alone."""


@dataclass(frozen=True)
class Pronouncer:
    """An interjection among the `fillers` is transparent: Julius scores it, but skips it as context."""

    readings: Mapping[str, list[Phonemes]]
    fillers: Collection[str]
    given: GivenDictionary

    def dictionary(self, members: Sequence[Member], segmenter: Segmenter | None) -> Dictionary:
        """A line for each pronunciation of each member. `segmenter` is the one that made their tokens."""
        given, result = self.given.lines, Dictionary()
        for marker, silence in (BOS, "silB"), (EOS, "silE"):
            result.lines += given.get(marker) or [Line(marker, "[]", self.given.in_own_phones((silence,)))]
        spoken = [member for member in members if member.text not in (BOS, EOS, UNK)]
        spoken += self._missing_fillers(members) if self.given.is_japanese else []
        stated = [self._stated_lines(member) for member in spoken]
        unstated = [member for member, lines in zip(spoken, stated, strict=True) if not lines]
        found = _look_up(unstated, segmenter) if self.given.is_japanese else {}
        alternatives: list[Line] = []
        for member, lines in zip(spoken, stated, strict=True):
            name = member.surface if " " in member.text else member.text
            if readings := found.get(member):
                pause = [(SHORT_PAUSE,)] if _PAUSE.fullmatch(normalise(member.surface)) else []
                lines = self._lines(member, [*pause, *map(kana_to_phonemes, readings.kana)])
                alternatives += lines[1:]
                if lines and readings.guessed:
                    result.guessed[name] = readings.kana
            if not lines and not _ENCLOSING.fullmatch(member.surface):
                result.no_reading.append(name)
            result.lines += lines
        result.lines = _within_limit(result.lines + self._lines_outside(members), alternatives)
        result.no_reading = list(dict.fromkeys(result.no_reading))
        return result

    def unused_readings(self, members: Sequence[Member]) -> list[str]:
        """The words that were given readings, but are not among the members."""
        names = members if self.readings else ()
        known = {normalise(name) for member in names for name in (member.text, member.surface)}
        return [word for word in self.readings if word not in known]

    def _stated_lines(self, member: Member) -> list[Line]:
        """What the user's readings say of a member or, failing that, the given dictionary."""
        for name in (member.text, member.surface) if self.readings else ():
            if ways := self.readings.get(normalise(name)):
                return self._lines(member, ways)
        lines = self.given.lines.get(member.text, [])
        return lines if member.entry == member.text else [self._line(member, line.phones) for line in lines]

    def _lines_outside(self, members: Sequence[Member]) -> list[Line]:
        """The given dictionary's other words. Julius shares the probability of the unknown word among them."""
        if not any(member.entry == member.text == UNK for member in members):
            return []
        inside = {BOS, EOS, *(name for member in members for name in (member.entry, member.text))} - {UNK}
        return [line for entry, lines in self.given.lines.items() if entry not in inside for line in lines]

    def _lines(self, member: Member, ways: Iterable[Phonemes]) -> list[Line]:
        return [self._line(member, self.given.in_own_phones(way)) for way in dict.fromkeys(ways) if way]

    def _line(self, member: Member, phones: Phonemes) -> Line:
        surface = member.surface
        output = f"{{{surface}}}" if self._is_filler(member) else f"[{surface}]"
        return Line(
            member.entry, output, phones, "" if member.entry == member.text else surface, member.log10_prob
        )

    def _is_filler(self, member: Member) -> bool:
        word = Word.of(member.text)
        return word.surface in self.fillers and word.pos in ("", *_INTERJECTIONS)

    def _missing_fillers(self, members: Sequence[Member]) -> list[Member]:
        """Members for the fillers that the text never had. They share the probability of an unknown word."""
        missing = sorted(
            set(self.fillers) - {member.surface for member in members if self._is_filler(member)}
        )
        unknown = [member for member in members if member.text == UNK]
        if not (missing and unknown):
            return []
        entry, _, log10_prob = max(unknown, key=lambda member: member.entry in _INTERJECTIONS)
        if entry != UNK:  # Julius itself divides that entry among its words.
            log10_prob -= math.log10(len(missing))
        return [Member(entry, f"{word}+{word}+{_INTERJECTIONS[0]}", log10_prob) for word in missing]


def _within_limit(lines: list[Line], alternatives: list[Line]) -> list[Line]:
    """Drop the alternative readings of the rarest words, if that lets any Julius load the rest."""
    if not 0 < (excess := len(lines) - MAX_LINES) <= len(alternatives):
        return lines
    log.info(f"Left out {excess:,} alternative readings of rare words, to stay within {MAX_LINES:,} lines")
    dropped = set(alternatives[-excess:])
    return [line for line in lines if line not in dropped]


def _look_up(members: Sequence[Member], segmenter: Segmenter | None) -> dict[Member, Readings]:
    if not (words := list({word for member in members for word in member.words})):
        return {}
    found = readings_of([(word.surface, word.pos, word.reading) for word in words], segmenter)
    if segmenter and segmenter.readings == "dictionary":
        # These tokens were read without their neighbours, so 本 has one token for ホン, ポン and ボン.
        others = readings_of([(word.surface, word.pos, "") for word in words], segmenter)
        found = [
            Readings(first.kana + more.kana, first.guessed) for first, more in zip(found, others, strict=True)
        ]
    known = dict(zip(words, found, strict=True))
    return {member: _joined([(word, known[word]) for word in member.words]) for member in members}


def _joined(parts: Sequence[tuple[Word, Readings]]) -> Readings:
    """A phrase is said with the likeliest reading of each word, and without its punctuation."""
    if len(parts) == 1:
        return parts[0][1]
    said = [
        found
        for word, found in parts
        if not (_PAUSE.fullmatch(word.surface) or _ENCLOSING.fullmatch(word.surface))
    ]
    if not all(found.kana for found in said):
        return Readings((), guessed=False)
    return Readings(("".join(found.kana[0] for found in said),), any(found.guessed for found in said))
