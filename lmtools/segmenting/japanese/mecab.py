"""MeCab, through fugashi. It is asked only for text, since fugashi's nodes are slow, and change at the next call."""

import csv
import os
import shlex
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from lmtools.errors import FormatError
from lmtools.segmenting.japanese.dictionaries import dictionary_folder
from lmtools.segmenting.japanese.pronouncing import KATAKANA, to_katakana
from lmtools.segmenting.tokenizer import Settings

_TO_FULL_WIDTH = {code: code + 0xFEE0 for code in range(ord("!"), ord("~") + 1)}
# The dictionary families differ in their number of features: JUMAN has 7, IPADIC 9, and UniDic 17 or more.
_PRONUNCIATION_FIELD = {7: 5, 9: 8, 10: 8, 11: 8}
_UNIDIC_PRONUNCIATION_FIELD = 9


def open_mecab(settings: Settings, node: str | None, *options: str) -> Callable[[str], str]:
    """A function from a sentence to its words, each in MeCab's layout `node`, or else with spaces between them."""
    import fugashi

    folder, user_dictionary = dictionary_folder(settings.dictionary), settings.user_dictionary
    layout = ["-O", "", "-F", node, "-U", node, "-E", r"\n"] if node else ["-O", "wakati"]
    arguments = ["-r", os.devnull, "-d", str(folder), *layout, *options]
    if user_dictionary:
        arguments += ["-u", '"{}"'.format(os.fspath(user_dictionary).replace('"', '""'))]  # A CSV field.
    try:
        return fugashi.GenericTagger(shlex.join(arguments)).parse  # type: ignore[no-any-return]
    except RuntimeError:
        if user_dictionary:
            raise FormatError(
                f"{user_dictionary}: MeCab cannot load it; was it compiled for another --dictionary?"
            ) from None
        raise FormatError(f"{folder}: MeCab cannot load this --dictionary; is a file missing?") from None


def split_node(node: str) -> tuple[str, list[str]]:
    """The word and the features of a node in the layout `%m\\v%H`."""
    word, _, features = node.partition("\v")
    return word, next(csv.reader([features or "*"])) if '"' in features else features.split(",")


def pronunciation(features: list[str]) -> str:
    """The katakana among a node's features, or nothing."""
    field = _PRONUNCIATION_FIELD.get(len(features), _UNIDIC_PRONUNCIATION_FIELD)
    reading = to_katakana(features[field]) if field < len(features) else ""
    return reading if KATAKANA.fullmatch(reading) else ""


def full_width(word: str) -> str:
    """Dictionaries list Latin words in full width."""
    return word.translate(_TO_FULL_WIDTH)


class Entry(NamedTuple):
    """One of the ways in which a dictionary lists a word."""

    cost: int
    """Lower for commoner words."""
    reading: str
    pos: tuple[str, ...]
    """The part of speech, and then its finer kinds."""


class Dictionary:
    """Looks words up in MeCab's dictionaries, with no sentence around them."""

    def __init__(self, settings: Settings) -> None:
        self._every_node = open_mecab(settings, r"%c\f%m\v%H\t", "--all-morphs")
        self._system = (
            Dictionary(replace(settings, user_dictionary=None)) if settings.user_dictionary else None
        )
        self.entries = lru_cache(maxsize=1 << 16)(self._entries)

    def _entries(self, word: str) -> list[Entry]:
        """The word's entries that have a reading, commonest first."""
        entries = []
        for spelling in {word, full_width(word), word.replace("_", " ")}:
            for node in self._every_node(spelling).split("\t"):
                cost, _, node = node.partition("\f")
                if node.startswith(f"{spelling}\v") and (
                    reading := pronunciation(features := split_node(node)[1])
                ):
                    entries.append(Entry(int(cost), reading, tuple(features[:3])))
        return sorted(entries)

    def users_entries(self, word: str) -> list[Entry]:
        """The entries that the user's dictionary adds."""
        if not self._system:
            return []
        return [entry for entry in self.entries(word) if entry not in self._system.entries(word)]
