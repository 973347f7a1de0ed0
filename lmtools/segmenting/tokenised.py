"""The one way from what a user gives as text to blocks of tokens."""

import os
from collections.abc import Iterator

from lmtools.errors import UsageError
from lmtools.files.reading import File
from lmtools.segmenting.segmenter import Segmenter, refuse_unsegmented, segment_blocks
from lmtools.text.sources import Text, refuse_other_formats, text_blocks, text_name, text_parts

Lang = str | Segmenter | None
"""How to find the tokens of a text.

"ja", "en" or a `Segmenter` segments it. "none" splits it at white space. So does None, but it refuses
Japanese that has no spaces.
"""


def choose_segmenter(
    lang: Lang, unit: str = "word", dictionary: File | None = None, user_dictionary: File | None = None
) -> Lang:
    """A `Segmenter` if `lang` asks for one, and otherwise `lang` as it is."""
    if lang in ("ja", "en"):
        return Segmenter(str(lang), unit, "surface", dictionary, user_dictionary)
    if isinstance(lang, str) and lang != "none":
        raise UsageError(f"--lang takes ja, en or none, not {lang!r}")
    if unit != "word" or dictionary or user_dictionary:
        raise UsageError("--unit and dictionaries are for segmenting; add --lang ja or --lang en")
    return lang


def _checked_blocks(text: Text, encoding: str, *, is_tokenised: bool) -> Iterator[bytes]:
    for part in text_parts(text):
        for index, block in enumerate(text_blocks(part, encoding)):
            if index == 0 and isinstance(part, str | os.PathLike):
                refuse_other_formats(block, text_name(part))
            if index == 0 and is_tokenised:
                refuse_unsegmented(block, text_name(part))
            yield block


def token_blocks(text: Text, lang: Lang, encoding: str, *, keep_lines: bool = False) -> Iterator[bytes]:
    """Blocks of whole lines of tokens. With `keep_lines`, they line up with the lines of the text."""
    lang = choose_segmenter(lang)
    if lang == "none":
        return text_blocks(text, encoding)
    blocks = _checked_blocks(text, encoding, is_tokenised=lang is None)
    return (
        segment_blocks(blocks, lang, split_sentences=not keep_lines)
        if isinstance(lang, Segmenter)
        else blocks
    )
