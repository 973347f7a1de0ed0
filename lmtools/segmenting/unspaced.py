"""Recognises text whose language puts no spaces between words, when it is given as if it had them."""

import re
from collections.abc import Sequence

from lmtools.errors import FormatError
from lmtools.text.sources import split_tokens

LANGUAGE_NAMES = {
    "ja": "Japanese",
    "zh": "Chinese",
    "th": "Thai",
    "lo": "Lao",
    "km": "Khmer",
    "my": "Burmese",
}

# These patterns are slow to compile, so that waits until a text needs them.
_SCRIPTS = {
    "zh": "[一-鿿]{2}",
    "th": "[\u0e00-\u0e7f]{2}",
    "lo": "[\u0e80-\u0eff]{2}",
    "km": "[\u1780-\u17ff]{2}",
    "my": "[\u1000-\u109f]{2}",
}
UNSPACED_LETTER = "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ffぁ-ヿ㐀-鿿ｦ-ﾟ]"
"""Matches Thai, Lao, Burmese, Khmer, kana and Chinese characters."""
_KANA = "[ぁ-ゖァ-ヺｦ-ﾟ]"
_SAMPLE_BYTES = 1 << 10
_CLAUSE_WORDS = 3
"""Other segmenters make longer words than ICU does, but seldom of this many of its own."""


def has_unspaced_script(text: str) -> bool:
    """Whether most letters are of a script that is written without spaces, whether or not this text has any."""
    return not text.isascii() and 2 * len(re.findall(UNSPACED_LETTER, text)) > len(text.replace(" ", ""))


def unspaced_language(tokens: Sequence[str]) -> str | None:
    """The language's code, if a third of the text is in tokens that are whole clauses of such a language."""
    text = "".join(tokens)
    if not re.search(UNSPACED_LETTER, text):
        return None
    from lmtools.segmenting.japanese.words import is_foreign, is_unsegmented

    if re.search(_KANA, text) and not is_foreign(text):
        return "ja" if is_unsegmented(tokens) else None
    from lmtools.segmenting.any_language import icu_words

    for code, script in _SCRIPTS.items():
        # A token with + or / in it has a tag, and so has been segmented.
        untagged = [token for token in tokens if re.search(script, token) and not re.search("[+/_].", token)]
        clauses = [token for token in untagged if len(icu_words(token, code).split()) >= _CLAUSE_WORDS]
        if 3 * len("".join(clauses).encode()) > len(text.encode()):
            return code
    return None


def refuse_unsegmented(block: bytes, name: str) -> None:
    """Raise an error if the first block of supposedly tokenised text has no spaces between its words."""
    starts = range(0, len(block), max(_SAMPLE_BYTES, len(block) // 8))
    sample = b"".join(block[start : start + _SAMPLE_BYTES] for start in starts)
    if not sample.isascii() and (code := unspaced_language(split_tokens(sample.decode(errors="ignore")))):
        raise FormatError(
            f"{name}: this is {LANGUAGE_NAMES[code]} with no spaces between its words; "
            f"pass --lang {code} to segment it, or --lang none to take its tokens as they are"
        )
