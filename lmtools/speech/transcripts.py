"""Transcript files: an utterance id, white space and the text, on each line."""

import os
import unicodedata
from collections.abc import Iterator, Mapping

from lmtools.errors import FormatError
from lmtools.text.reading import File, display_name
from lmtools.text.sources import split_tokens, text_lines

Transcripts = File | Mapping[str, str]
"""A file of `id text` lines, or the text of each id."""


def read_transcripts(source: Transcripts, encoding: str = "utf-8") -> dict[str, str]:
    """The text of each utterance. An id alone on its line has an empty text."""
    if isinstance(source, Mapping):
        return dict(source)
    texts: dict[str, str] = {}
    for number, line in enumerate(text_lines(source, encoding), 1):
        if not (fields := split_words(line)):
            continue
        if fields[0] in texts:
            raise FormatError(
                f"{display_name(source)}:{number}: the id {fields[0]!r} occurs twice; "
                "each line must start with an id of its own, as in 'utt1 good morning'"
            )
        texts[fields[0]] = " ".join(fields[1:])
    if not texts:
        raise FormatError(f"{display_name(source)}: no transcripts; expected lines like 'utt1 good morning'")
    return texts


def source_name(source: object, role: str) -> str:
    """The file's name in messages, or else, for an input in memory, its role."""
    return display_name(source) if isinstance(source, str | os.PathLike) else role


def transcript_lines(texts: Mapping[str, str]) -> Iterator[str]:
    """The lines of a transcript file."""
    return (f"{utterance} {text}".rstrip() for utterance, text in texts.items())


def split_words(text: str) -> list[str]:
    """People type transcripts, so Unicode's spaces part words, as well as the delimiters of tokens."""
    return " ".join(split_tokens(text)).split()


def fold(text: str) -> str:
    """The form in which spellings are compared: composed, in lower case, with plain apostrophes."""
    return unicodedata.normalize("NFC", text).lower().replace("’", "'")


def strip_punctuation(text: str) -> str:
    """Put spaces for punctuation, except for apostrophes inside words."""
    spaced = "".join(
        " " if unicodedata.category(character)[0] == "P" and character not in "'’" else character
        for character in text
    )
    return " ".join(filter(None, (word.strip("'’") for word in split_words(spaced))))
