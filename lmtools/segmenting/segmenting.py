"""`segment`: a whole raw text, from files or strings, as sentences of tokens."""

import logging
from collections.abc import Iterator
from itertools import chain
from typing import Any

from lmtools.errors import FormatError
from lmtools.files.reading import File, as_lines, count_lines
from lmtools.files.record_output import record_lines
from lmtools.files.records import Records
from lmtools.files.writing import open_output
from lmtools.runtime.parallel import using_jobs
from lmtools.segmenting.blocks import segment_blocks
from lmtools.segmenting.japanese.words import is_foreign
from lmtools.segmenting.segmenter import Segmenter
from lmtools.segmenting.tokenised import Lang, given_settings, record_blocks, token_blocks
from lmtools.segmenting.tokenizer import NO_LANGUAGE
from lmtools.text.sources import Text, split_tokens, text_name, with_layout
from lmtools.text.text_records import read_records

log = logging.getLogger(__name__)

JUDGED_BYTES = 1 << 20
"""Enough of a text to tell its language, even if it starts with a licence or a table."""


def _segmenter_for(start: bytes, settings: dict[str, Any], name: str) -> Segmenter:
    """With no language, Japanese text is segmented as Japanese, and any other as `train` would take it."""
    if settings.get("lang") or settings.get("tokenizer"):
        return Segmenter(**settings)
    is_japanese = not is_foreign(start.decode(errors="ignore"))
    needs_no_language = settings.keys() & {"case", "spoken", "alphabet"} or settings.get("unit") == "char"
    if not (is_japanese or needs_no_language):
        raise FormatError(
            f"{name}: this does not look Japanese; name its language, as in --lang en or --lang zh, "
            "or pass --lang ja to go on"
        )
    return Segmenter(**{**settings, "lang": "ja" if is_japanese else NO_LANGUAGE})


def _sentences(text: Text, settings: dict[str, Any], encoding: str) -> Iterator[bytes]:
    blocks = token_blocks(text, "none", encoding)
    head, size = [], 0
    while size < JUDGED_BYTES and (block := next(blocks, None)):
        head.append(block)
        size += len(block)
    start = b"".join(block[:JUDGED_BYTES] for block in head)
    yield from segment_blocks(chain(head, blocks), _segmenter_for(start, settings, text_name(text)))


def _transcripts(text: Text, settings: dict[str, Any], encoding: str) -> Iterator[bytes]:
    """A line for each utterance, with its id. Only a trn file keeps its own layout; all others become Kaldi's."""
    batches = map(_with_usable_ids, filter(None, read_records(text, encoding, expects_ids=True)))
    if (first := next(batches, None)) is None:
        return
    segmenter = _segmenter_for(first.block(keep_lines=False)[:JUDGED_BYTES], settings, first.name)
    for records, block in record_blocks(chain([first], batches), segmenter):
        texts = [" ".join(split_tokens(line.replace("</s> <s>", ""))) for line in as_lines(block)]
        yield record_lines(records, {records.field: texts}, "trn" if records.layout == "trn" else "kaldi")


def _with_usable_ids(records: Records) -> Records:
    if (ids := records.ids()) is None:
        raise FormatError(
            f"{records.name}: there are no ids to keep; give a table a column named id, "
            "or pass --input-format kaldi if the first words are ids"
        )
    for line, name in zip(records.numbers, ids, strict=True):
        if name.split() != [name]:
            raise FormatError(f"{records.name}:{line}: an id must be one word, not {name[:60]!r}")
    return records


def _segmented_blocks(
    text: Text, settings: dict[str, Any], keep_ids: bool, encoding: str, jobs: int | None
) -> Iterator[bytes]:
    """Wrong settings are refused at once, and the text is read only as the blocks are asked for."""
    assumed: dict[str, Any] = {"lang": "ja"}
    checked = Segmenter(**assumed | settings)
    # A pipe cannot be read twice, so the files are passed on as they were read.
    settings |= {name: getattr(checked, name) for name in settings.keys() & {"tokenizer", "alphabet"}}
    return _on_jobs((_transcripts if keep_ids else _sentences)(text, settings, encoding), jobs)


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
    keep_ids: bool = False,
    field: str | None = None,
    input_format: str | None = None,
    encoding: str = "utf-8",
    jobs: int | None = None,
    **settings: Any,
) -> Iterator[str]:
    """Each sentence of a file, or of a list of strings or `Path`s, as tokens separated by spaces.

    The `settings` are those of `Segmenter`. With no `lang`, the text is taken as Japanese, and is refused if
    it plainly is not. With `keep_ids`, each utterance of some transcripts stays one line, with its id.
    """
    text = with_layout(text, field, input_format)
    blocks = _segmented_blocks(text, given_settings(lang) | settings, keep_ids, encoding, jobs)
    return (line for block in blocks for line in as_lines(block))


def write_segmented(text: Text, file: File, lang: Lang, *, keep_ids: bool, encoding: str) -> None:
    """Segment text into a file, or "-", with a sentence or an utterance on each line."""
    sentences = 0
    with open_output(file) as stream:
        for block in _segmented_blocks(text, given_settings(lang), keep_ids, encoding, None):
            stream.write(block)
            sentences += count_lines(block)
        if not sentences:
            raise FormatError(f"{text_name(text)}: there is no text to segment")
    log.info(f"{'Utterances' if keep_ids else 'Sentences'}: {sentences:,}")
