"""`segment`: a whole raw text, from files or strings, as sentences of tokens."""

import logging
from collections.abc import Iterator
from itertools import chain
from typing import Any

from lmtools.errors import FormatError
from lmtools.files.reading import File, as_lines, count_lines
from lmtools.files.writing import open_output
from lmtools.runtime.parallel import using_jobs
from lmtools.segmenting.japanese import is_foreign
from lmtools.segmenting.segmenter import Segmenter, segment_blocks
from lmtools.segmenting.tokenised import Lang, given_settings
from lmtools.text.sources import Text, refuse_other_formats, text_blocks, text_name

log = logging.getLogger(__name__)

JUDGED_BYTES = 1 << 20
"""Enough of a text to tell its language, even if it starts with a licence or a table."""


def _raw_blocks(text: Text, encoding: str, lang_given: bool) -> Iterator[bytes]:
    """The text, unless it is in another format, or was only assumed to be Japanese and plainly is not."""
    blocks, name = text_blocks(text, encoding), text_name(text)
    head, size = [], 0
    while size < JUDGED_BYTES and (block := next(blocks, None)):
        head.append(block)
        size += len(block)
    if head:
        refuse_other_formats(head[0], name)
    start = b"".join(block[:JUDGED_BYTES] for block in head)
    if not lang_given and is_foreign(start.decode(errors="ignore")):
        raise FormatError(
            f"{name}: this does not look Japanese; pass --lang en for English, or --lang ja to go on"
        )
    yield from chain(head, blocks)


def _segmented_blocks(text: Text, lang: Lang, encoding: str, jobs: int | None) -> Iterator[bytes]:
    """Wrong settings are refused at once, and the text is read only as the blocks are asked for."""
    settings = given_settings(lang)
    segmenter = lang if isinstance(lang, Segmenter) else Segmenter(**settings)
    return _on_jobs(segment_blocks(_raw_blocks(text, encoding, "lang" in settings), segmenter), jobs)


def _on_jobs(blocks: Iterator[bytes], jobs: int | None) -> Iterator[bytes]:
    while True:
        with using_jobs(jobs):  # Left before each yield, or it would hold for the caller's code too.
            block = next(blocks, None)
        if block is None:
            return
        yield block


def segment(
    text: Text, *, lang: Lang = None, encoding: str = "utf-8", jobs: int | None = None, **settings: Any
) -> Iterator[str]:
    """Each sentence of a file, or of a list of strings or `Path`s, as tokens separated by spaces.

    The `settings` are those of `Segmenter`. With no `lang`, the text is taken as Japanese, and is refused if
    it plainly is not.
    """
    blocks = _segmented_blocks(text, given_settings(lang) | settings if settings else lang, encoding, jobs)
    return (line for block in blocks for line in as_lines(block))


def write_segmented(text: Text, file: File, lang: Lang, *, encoding: str) -> None:
    """Segment text into a file, or "-", with a sentence on each line."""
    sentences = 0
    with open_output(file) as stream:
        for block in _segmented_blocks(text, lang, encoding, None):
            stream.write(block)
            sentences += count_lines(block)
        if not sentences:
            raise FormatError(f"{text_name(text)}: there is no text to segment")
    log.info(f"Sentences: {sentences:,}")
