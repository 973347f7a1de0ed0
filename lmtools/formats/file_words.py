"""The word list of another program's binary file, as a vocabulary."""

import logging
import re
from collections.abc import Sequence

from lmtools.errors import FormatError
from lmtools.files.encoding import find_encoding
from lmtools.formats.damage import damaged
from lmtools.formats.stored import ModelInput
from lmtools.runtime.kernels import Ids
from lmtools.text.vocabulary import Vocabulary
from lmtools.text.word_table import WordTable

log = logging.getLogger(__name__)

_BLANK_OR_CONTROL = re.compile(r"[\x01-\x20]")
_MOST_MISSPELT_SHARE = 0.01
"""A model of crawled text has a few words with broken characters. More than this means another encoding."""


def vocabulary_of(
    words: Sequence[bytes], source: ModelInput, stated_encoding: str | None, unk: str | None
) -> tuple[Vocabulary, Ids]:
    """The vocabulary, and the id in it of each of the file's words. A word that is listed twice gets one id.

    No text that we read has a token with a control character or a broken one. Such a word is kept, with the
    bytes spelt out as in `\\x0c`.
    """
    name, joined = source.name, b"\0".join(words)
    encoding = stated_encoding or source.encoding_of(joined + b"\0")
    codec = find_encoding(encoding).codec_info.name
    text = joined.decode(codec, "backslashreplace")
    if text.count("\\x") > joined.count(b"\\x"):
        misspelt = sum("\\x" in word for word in text.split("\0"))
        if misspelt > _MOST_MISSPELT_SHARE * len(words):
            raise FormatError(f"{name}: its words are not {encoding}; name their encoding with --encoding")
        log.warning(f"{name}: {misspelt} words are not {encoding}; their stray bytes are spelt as in \\xe9")
    text, controls = _BLANK_OR_CONTROL.subn(lambda found: f"\\x{ord(found[0]):02x}", text)
    if controls:
        log.warning(f"{name}: its words hold {controls} control characters, which are spelt as in \\x0c")
    table = WordTable()
    ids = table.add_words(text.replace("\0", " ").encode())
    if len(ids) != len(words) or not len(ids):
        raise damaged(name, "one of its words is empty")
    vocabulary, new_ids = Vocabulary.sort(table, unk=unk)
    return vocabulary, new_ids[ids]
