"""Transcript files: an utterance id, white space and the text, on each line."""

import logging
import os
from collections.abc import Iterator, Mapping
from itertools import islice

from lmtools.errors import FormatError
from lmtools.files.reading import File, display_name
from lmtools.text.listing import first_few
from lmtools.text.typed_text import typed_lines

log = logging.getLogger(__name__)

Transcripts = File | Mapping[str, str]
"""A file of `id text` lines, or the text of each id."""


def read_transcripts(source: Transcripts, encoding: str = "utf-8") -> dict[str, str]:
    """The text of each utterance. An id alone on its line has an empty text."""
    if isinstance(source, Mapping):
        return dict(source)
    texts: dict[str, str] = {}
    for number, line in enumerate(typed_lines(source, encoding), 1):
        if not (fields := line.split(None, 1)):
            continue
        if fields[0] in texts:
            raise FormatError(
                f"{display_name(source)}:{number}: the id {fields[0][:60]!r} occurs twice; "
                "each line must start with an id of its own, as in 'utt1 good morning'"
            )
        texts[fields[0]] = fields[1].rstrip() if len(fields) > 1 else ""
    if not texts:
        raise FormatError(f"{display_name(source)}: no transcripts; expected lines like 'utt1 good morning'")
    first = list(islice(texts.values(), 100))
    if all("\t" in text for text in first) and any(" " in text for text in first) and len(first) > 1:
        raise FormatError(f"{display_name(source)}: it has over two columns; keep only the id and the text")
    return texts


def shared_ids(
    truth: Mapping[str, str], name: str, other: Mapping[str, object], other_name: str, partial: bool
) -> dict[str, str]:
    """The part of `truth` whose ids `other` has too. Unless `partial`, an unpaired id is an error."""
    if truth.keys() == other.keys():
        return dict(truth)
    shared = {utterance: text for utterance, text in truth.items() if utterance in other}
    if not shared:
        raise FormatError(
            f"{name} ({first_few(truth, 2)}) and {other_name} ({first_few(other, 2)}) have no id in common; "
            "each line must start with its utterance's id"
        )
    for ids, has, lacks in (truth, name, other_name), (other, other_name, name):
        if unpaired := [utterance for utterance in ids if utterance not in shared]:
            problem = f"{lacks} lacks {len(unpaired):,} of the ids in {has} ({first_few(unpaired, 3)})"
            if not partial:
                raise FormatError(f"{problem}; add them, or leave them out with --partial")
            log.info("%s; they are left out", problem)
    return shared


def source_name(source: object, role: str) -> str:
    """The file's name in messages, or else, for an input in memory, its role."""
    return display_name(source) if isinstance(source, str | os.PathLike) else role


def transcript_lines(texts: Mapping[str, str]) -> Iterator[str]:
    """The lines of a transcript file."""
    return (f"{utterance} {text}".rstrip() for utterance, text in texts.items())
