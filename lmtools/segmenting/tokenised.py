"""The one way from what a user gives as text to blocks of tokens."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields
from itertools import chain, islice
from typing import Any, Literal

from lmtools.files.reading import count_lines
from lmtools.files.records import Records, with_plain_line_ends
from lmtools.segmenting.blocks import segment_blocks
from lmtools.segmenting.segmenter import Segmenter
from lmtools.segmenting.tokenizer import NO_LANGUAGE, Settings
from lmtools.segmenting.unspaced import refuse_unsegmented
from lmtools.text.markers import standard_markers
from lmtools.text.sources import Text, sentence_blocks, text_name, text_parts

Lang = str | Segmenter | Mapping[str, Any] | None
"""How to find the tokens of a text.

A `Segmenter` is used as it is. A language's code, or a mapping of some of `Segmenter`'s settings, is completed
from what the model records. "none" splits at white space. So does None when there is no record, but it refuses
Japanese, Chinese or Thai that has no spaces.
"""


def given_settings(lang: Lang) -> dict[str, Any]:
    """The settings of `Segmenter` that `lang` states."""
    if isinstance(lang, Segmenter):
        return {setting.name: getattr(lang, setting.name) for setting in fields(Settings)}
    return {"lang": lang} if isinstance(lang, str) else dict(lang or {})


def choose_segmenter(
    lang: Lang, record: Mapping[str, str] | None = None
) -> Segmenter | Literal["none"] | None:
    """Settle `lang`. What it leaves open is as a model's `record` says, unless it names another language."""
    if isinstance(lang, Segmenter):
        return lang
    settings = given_settings(lang)
    code, recorded = settings.get("lang"), (record or {}).get("segmenter", "").partition(" ")[0]
    if record and recorded and code != NO_LANGUAGE and (code in (None, recorded) or recorded == NO_LANGUAGE):
        return Segmenter.from_record(record, **settings)
    if {"lang": NO_LANGUAGE, "unit": "word", "format": "surface"}.items() >= settings.items():
        return "none" if code else None
    if not code and not settings.keys() & {"case", "spoken", "alphabet"}:
        settings["lang"] = NO_LANGUAGE  # A `Segmenter` alone would take the text for Japanese.
    return Segmenter(**settings)


def _checked_blocks(parts: Iterable[tuple[str, Iterator[bytes]]], *, is_tokenised: bool) -> Iterator[bytes]:
    for name, blocks in parts:
        for index, block in enumerate(blocks):
            if index == 0 and is_tokenised:
                refuse_unsegmented(block, name)
            yield standard_markers(block)


def tokenised(
    parts: Iterable[tuple[str, Iterator[bytes]]], lang: Lang, *, keep_lines: bool = False
) -> Iterator[bytes]:
    """`token_blocks` for inputs that are open already, each given as its name and its blocks of sentences."""
    lang = choose_segmenter(lang)
    blocks = _checked_blocks(parts, is_tokenised=lang is None or (lang != "none" and lang.assumes_spaces))
    return (
        blocks
        if lang is None or lang == "none"
        else segment_blocks(blocks, lang, split_sentences=not keep_lines)
    )


def token_blocks(text: Text, lang: Lang, encoding: str, *, keep_lines: bool = False) -> Iterator[bytes]:
    """Blocks of whole lines of tokens. With `keep_lines`, they line up with the lines or records of the text."""
    parts = (
        (text_name(part), sentence_blocks(part, encoding, keep_lines=keep_lines)) for part in text_parts(text)
    )
    return tokenised(parts, lang, keep_lines=keep_lines)


def record_blocks(batches: Iterator[Records], lang: Lang) -> Iterator[tuple[Records, bytes]]:
    """Each batch with its tokens. A record is one line, with `</s> <s>` between its sentences.

    The tokenizer gets a text's own lines, which it splits far faster than one line with markers between them.
    """
    if (first := next(batches, None)) is None:
        return
    waiting: deque[tuple[Records, int]] = deque()

    def blocks() -> Iterator[bytes]:
        for records in filter(None, chain([first], batches)):
            block = records.block(keep_lines=not isinstance(lang, Segmenter))
            waiting.append((records, count_lines(block)))
            yield block

    # A tokenizer may cut a block in several, but it joins none.
    parts, lines = [], 0
    for part in tokenised([(first.name, blocks())], lang, keep_lines=True):
        parts.append(part)
        if (lines := lines + count_lines(part)) == waiting[0][1]:
            records, block = waiting.popleft()[0], b"".join(parts)
            yield records, block if lines == len(records) else _line_for_each(records, block)
            parts, lines = [], 0
    assert not waiting


def _line_for_each(records: Records, block: bytes) -> bytes:
    lines = iter(block.split(b"\n"))
    counts = (with_plain_line_ends(text).count("\n") + 1 for text in records.texts)
    return b"".join(b" </s> <s> ".join(islice(lines, count)) + b"\n" for count in counts)
