"""`segment`: a whole raw text, from files or strings, as sentences of tokens."""

import logging
from collections.abc import Iterator
from itertools import chain
from typing import Any

from lmtools.errors import FormatError
from lmtools.files.reading import File, as_lines, count_lines
from lmtools.files.writing import open_output
from lmtools.runtime.parallel import using_jobs
from lmtools.segmenting.blocks import segment_blocks
from lmtools.segmenting.japanese.words import is_foreign
from lmtools.segmenting.segmenter import Segmenter
from lmtools.segmenting.tokenised import Lang, given_settings, token_blocks
from lmtools.segmenting.tokenizer import NO_LANGUAGE
from lmtools.text.sources import Text, text_name, with_layout

log = logging.getLogger(__name__)

JUDGED_BYTES = 1 << 20
"""Enough of a text to tell its language, even if it starts with a licence or a table."""


def _segmented(text: Text, settings: dict[str, Any], encoding: str) -> Iterator[bytes]:
    """With no language, Japanese text is segmented as Japanese, and any other as `train` would take it."""
    blocks = token_blocks(text, "none", encoding)
    head, size = [], 0
    while size < JUDGED_BYTES and (block := next(blocks, None)):
        head.append(block)
        size += len(block)
    if not settings.get("lang") and not settings.get("tokenizer"):
        start = b"".join(block[:JUDGED_BYTES] for block in head).decode(errors="ignore")
        is_japanese = not is_foreign(start)
        if not is_japanese and not (
            settings.keys() & {"case", "spoken", "alphabet"} or settings.get("unit") == "char"
        ):
            raise FormatError(
                f"{text_name(text)}: this does not look Japanese; name its language, as in --lang en or "
                "--lang zh, or pass --lang ja to go on"
            )
        settings["lang"] = "ja" if is_japanese else NO_LANGUAGE
    yield from segment_blocks(chain(head, blocks), Segmenter(**settings))


def _segmented_blocks(
    text: Text, settings: dict[str, Any], encoding: str, jobs: int | None
) -> Iterator[bytes]:
    """Wrong settings are refused at once, and the text is read only as the blocks are asked for."""
    assumed: dict[str, Any] = {"lang": "ja"}
    checked = Segmenter(**assumed | settings)
    # A pipe cannot be read twice, so the files are passed on as they were read.
    settings |= {name: getattr(checked, name) for name in settings.keys() & {"tokenizer", "alphabet"}}
    return _on_jobs(_segmented(text, settings, encoding), jobs)


def _on_jobs(blocks: Iterator[bytes], jobs: int | None) -> Iterator[bytes]:
    while True:
        with using_jobs(jobs):  # Left before each yield, or it would hold for the caller's code too.
            block = next(blocks, None)
        if block is None:
            return
        yield block


def segment(
    text: Text,
    *,
    lang: Lang = None,
    field: str | None = None,
    input_format: str | None = None,
    encoding: str = "utf-8",
    jobs: int | None = None,
    **settings: Any,
) -> Iterator[str]:
    """Each sentence of a file, or of a list of strings or `Path`s, as tokens separated by spaces.

    The `settings` are those of `Segmenter`. With no `lang`, the text is taken as Japanese, and is refused if
    it plainly is not.
    """
    text = with_layout(text, field, input_format)
    blocks = _segmented_blocks(text, given_settings(lang) | settings, encoding, jobs)
    return (line for block in blocks for line in as_lines(block))


def write_segmented(text: Text, file: File, lang: Lang, *, encoding: str) -> None:
    """Segment text into a file, or "-", with a sentence on each line."""
    sentences = 0
    with open_output(file) as stream:
        for block in _segmented_blocks(text, given_settings(lang), encoding, None):
            stream.write(block)
            sentences += count_lines(block)
        if not sentences:
            raise FormatError(f"{text_name(text)}: there is no text to segment")
    log.info(f"Sentences: {sentences:,}")
