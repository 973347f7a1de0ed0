"""What the API accepts as text: files, sentences or token lists, all turned into blocks of lines."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby, islice
from typing import Any

from lmtools.errors import FormatError, UsageError
from lmtools.files.jsonl import starts_with_record
from lmtools.files.reading import BLOCK_BYTES, File, as_lines, decode_blocks, display_name, read_bytes

Text = File | Iterable[os.PathLike[str] | str | Sequence[str]]
"""One file; or an iterable of `Path`s, sentences and token lists. In an iterable, a `str` is a sentence."""

BINARY_MODEL_MAGIC = b"\x89LMB\r\n\x1a\n"
KENLM_MAGIC = b"mmap lm http"
_ARPA_HEADER = re.compile(rb"^[ \t]*\\data\\\s+ngram\s+1\s*=\s*\d", re.MULTILINE)
_COUNTS = re.compile(rb"\S+\t[\d.]+\n(?:[^\t\n]+\t[\d.]+\n){2,}+[^\n]*\Z")
_PAGE = re.compile(rb"(?i)\s*<(?:!doctype html|html)\b")
_FIRST_ITEMS = 256
_ITEM_BLOCK_BYTES = BLOCK_BYTES // 2
_TOKEN = re.compile(r"[^\x00-\x20]+")


def split_tokens(line: str) -> list[str]:
    """The one delimiter rule: tokens end at ASCII spaces and control characters, and nowhere else."""
    return _TOKEN.findall(line)


def refuse_model(head: bytes, name: str) -> None:
    """Raise an error if the first bytes of a supposed text are those of a model."""
    if head.startswith((BINARY_MODEL_MAGIC, KENLM_MAGIC)) or _ARPA_HEADER.search(head, 0, 1 << 16):
        raise FormatError(f"{name}: this is a language model, where text was expected")


def refuse_other_formats(block: bytes, name: str) -> None:
    """Raise an error if the first block of a supposed text is that of JSON Lines, counts or a web page."""
    if starts_with_record(block):
        found = "JSON Lines"
        remedy = "`lmtools filter` writes its prose as text, and `lmtools score` takes --jsonl FIELD"
    elif _COUNTS.match(block, 0, 1 << 12):
        found, remedy = "a list of counts", "`lmtools train` reads it with --counts"
    elif _PAGE.match(block):
        found, remedy = "a web page", "`lmtools filter` writes its prose as text"
    else:
        return
    raise FormatError(f"{name}: this is {found}, where text was expected; {remedy}")


def _file_blocks(file: File, encoding: str) -> Iterator[bytes]:
    chunks = read_bytes(file)
    head = next(chunks, b"")
    refuse_model(head, display_name(file))
    return decode_blocks(chain([head], chunks), display_name(file), encoding)


def as_line(sentence: str | bytes | Sequence[str]) -> str:
    """A sentence or token list as one string."""
    try:
        if isinstance(sentence, bytes):
            return sentence.decode()
        return sentence if isinstance(sentence, str) else " ".join(sentence)
    except (TypeError, UnicodeDecodeError):
        raise UsageError(f"a sentence is a string or a list of strings, not {sentence!r:.60}") from None


def _item_blocks(items: list[Any], encoding: str) -> Iterator[bytes]:
    try:
        plain = "\n".join(items)
    except TypeError:
        plain = None
    if plain is not None and plain.count("\n") == len(items) - 1:
        yield (plain + "\n").encode(errors="replace")
        return
    for are_files, group in groupby(items, lambda item: isinstance(item, os.PathLike)):
        if are_files:
            for file in group:
                yield from _file_blocks(file, encoding)
        else:
            lines = map(as_line, group)
            yield "".join(line.replace("\n", " ") + "\n" for line in lines).encode(errors="replace")


def text_blocks(text: Text, encoding: str = "utf-8") -> Iterator[bytes]:
    """The text as blocks of whole UTF-8 lines. A sentence or token list is exactly one line."""
    if isinstance(text, str | os.PathLike):
        yield from _file_blocks(text, encoding)
        return
    if isinstance(text, list | tuple) and text and _names_a_file(text[0]):
        raise UsageError(
            f"{text[0]!r} is a file, but strings in a list are sentences; pass Path({text[0]!r})"
        )
    items, count = iter(text), _FIRST_ITEMS
    while batch := list(islice(items, count)):
        size = 1
        for block in _item_blocks(batch, encoding):
            size += len(block)
            yield block
        count = max(1, min(4 * count, count * _ITEM_BLOCK_BYTES // size))


def _names_a_file(item: object) -> bool:
    return isinstance(item, str) and ("." in item or os.sep in item) and os.path.isfile(item)


def text_parts(text: Text) -> list[Text]:
    """Each file of a list of files on its own; any other text as it is."""
    are_files = isinstance(text, list | tuple) and all(isinstance(item, os.PathLike) for item in text)
    return list(text) if are_files else [text]  # type: ignore[arg-type]


def text_lines(text: Text, encoding: str = "utf-8") -> Iterator[str]:
    """Every line of the text, blank ones too, without its line end."""
    for block in text_blocks(text, encoding):
        yield from as_lines(block)


def text_name(text: Text) -> str:
    """The name of a text in messages."""
    if isinstance(text, str | os.PathLike):
        return display_name(text)
    if isinstance(text, list | tuple) and text and isinstance(text[0], os.PathLike):
        return display_name(text[0]) + (" and the other files" if len(text) > 1 else "")
    return "the text"
