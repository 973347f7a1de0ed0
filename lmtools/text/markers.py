"""Other ways of writing `<s>` and `</s>`: Web 1T's `<S>`, HTK's `!ENTER`, and with no space beside them."""

import re

MARKER_SPELLINGS = {"<S>": "<s>", "</S>": "</s>", "!ENTER": "<s>", "!EXIT": "</s>"}

_CAPITALS = re.compile(rb"<(/?)S>")
_HTK = re.compile(rb"!E(?<![^\x00-\x20]!E)(NTER|XIT)(?![^\x00-\x20])")
# A marker with a word against either side. Beside a +, it is part of a tagged token instead.
_JOINED = re.compile(rb"<(?:(?<=[^\x00-\x20+]<)/?s>(?!\+)|(?<!\+<)/?s>(?=[^\x00-\x20+]))")


def standard_markers(block: bytes) -> bytes:
    """Lines of text or counts, with each sentence marker as a token of its own in the usual spelling."""
    # Looking for one byte is nearly free, and most text has neither.
    if b"!" in block and b"!E" in block:
        block = _HTK.sub(lambda match: b"<s>" if match[1] == b"NTER" else b"</s>", block)
    if b"<" in block:
        block = _JOINED.sub(rb" \g<0> ", _CAPITALS.sub(rb"<\1s>", block))
    return block
