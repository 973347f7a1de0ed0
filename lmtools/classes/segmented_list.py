"""Spells a class list as the segmenter spells the training text, so that its members and names are found there."""

import logging
import re
from collections.abc import Iterator, Sequence

from lmtools.classes.lists import Listed
from lmtools.segmenting.segmenter import Segmenter
from lmtools.segmenting.tokenised import tokenised
from lmtools.text.alphabet import Alphabet
from lmtools.text.listing import first_few
from lmtools.text.sources import Text, sentence_blocks, text_name, text_parts
from lmtools.text.vocabulary import UNKNOWN_WORDS

log = logging.getLogger(__name__)

_IN_A_WORD = "[0-9A-Za-z_\u00c0-\u052f]"
"""A digit, or a Latin, Greek or Cyrillic letter. In scripts without spaces, a name may touch the next word."""


def _whole_words(phrases: Sequence[str]) -> re.Pattern[str]:
    longest_first = "|".join(map(re.escape, sorted(phrases, key=len, reverse=True)))
    return re.compile(f"(?<!{_IN_A_WORD})(?:{longest_first})(?!{_IN_A_WORD})")


def _made_up_word(number: int, segmenter: Segmenter) -> str:
    """A word that is in no text, of two letters that the segmenter can spell."""
    letters = segmenter.alphabet.letters if isinstance(segmenter.alphabet, Alphabet) else "qz"
    zero, one = ["q", "z", *sorted(filter(str.isalpha, letters))][-2:]
    return f"{one}{number:016b}".replace("0", zero).replace("1", one)


def _segmented_members(listed: Sequence[Listed], segmenter: Segmenter) -> list[Listed]:
    """A member that comes out as the unknown word is left out, or every unknown word would be in its class."""
    members, unspelt = [], []
    for entry, tokens in zip(listed, segmenter.tokenize_each(entry.text for entry in listed), strict=True):
        if tokens and (entry.text in UNKNOWN_WORDS or set(tokens).isdisjoint(UNKNOWN_WORDS)):
            members.append(entry._replace(text=" ".join(tokens)))
        else:
            unspelt.append(entry.text)
    if unspelt:
        log.warning(
            f"These members cannot be spelt as the text is, and are left out: {first_few(unspelt, 10)}"
        )
    return members


class SegmentedList:
    """A list's `members` as tokens, and in `names` the tokens that stand for each class's name in the text.

    A segmenter that changes the case or drops signs would turn the name `$CITY` into the ordinary word `city`.
    So such a name is replaced by a made-up word before the text is segmented.
    """

    def __init__(self, listed: Sequence[Listed], segmenter: Segmenter) -> None:
        self._segmenter, self.members = segmenter, _segmented_members(listed, segmenter)
        self.names: dict[str, str] = {}
        self._replacements: dict[str, str] = {}
        texts = {entry.text for entry in listed}
        for number, name in enumerate(dict.fromkeys(entry.class_name for entry in self.members)):
            if name in texts or name.isdecimal():  # In the text, this is a member or a number.
                continue
            if name not in "".join(segmenter.tokenize(name)):
                self._replacements[name] = f" {_made_up_word(number, segmenter)} "
            self.names[name] = " ".join(segmenter.tokenize(self._replacements.get(name, name)))
        self._pattern, self._texts = _whole_words([*self._replacements]), texts
        self._places: dict[str, set[tuple[int, int]]] = {name: set() for name in self._replacements}
        """For each name: where it starts in the members that hold it, and how long those are."""
        for text in texts if self._replacements else ():
            for found in self._pattern.finditer(text):
                self._places[found[0]].add((found.start(), len(text)))

    def token_blocks(self, text: Text, encoding: str) -> Iterator[bytes]:
        """The segmented text, in which the names are spelt as `names` says."""
        parts = (
            (text_name(part), map(self._with_names_replaced, sentence_blocks(part, encoding)))
            for part in text_parts(text)
        )
        return tokenised(parts, self._segmenter)

    def _with_names_replaced(self, block: bytes) -> bytes:
        return self._pattern.sub(self._replacement, block.decode()).encode() if self._replacements else block

    def _replacement(self, found: re.Match[str]) -> str:
        """A name that is part of a member, as City is in "Mexico City", stays as it is."""
        name, block = found[0], found.string
        for offset, length in self._places[name]:
            start = found.start() - offset
            stop = start + length
            is_member = start >= 0 and block[start:stop] in self._texts
            if is_member and not re.search(_IN_A_WORD, block[start - 1 : start] + block[stop : stop + 1]):
                return name
        return self._replacements[name]
