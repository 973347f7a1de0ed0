"""Tagged tokens, `word+tag`, which split at their last `+` as in palmkit."""

import numpy as np

from lmtools.runtime.kernels import Bytes, Ids, Longs, kernel
from lmtools.text.tokens import SPACE, Tokens, read_token

TAG_SEPARATOR = "+"
_SEPARATOR = ord(TAG_SEPARATOR)


@kernel
def _to_tags(data: Bytes, starts: Ids, keys: Longs) -> None:
    for i in range(len(starts)):
        position, tag = starts[i] + 1, starts[i] + 0
        while data[position] > SPACE:
            if data[position] == _SEPARATOR:
                tag = position + 1
            position += 1
        if tag < position:
            starts[i] = tag
        keys[i] = read_token(data, starts[i] + 0)[0]


def tags_of(tokens: Tokens, which: Longs | slice = slice(None)) -> Tokens:
    """The tags of some tokens. One with nothing before or after its last `+` is its own tag."""
    starts = tokens.start[which].copy()
    keys = np.empty(len(starts), np.int64)
    _to_tags(tokens.data, starts, keys)
    return Tokens(tokens.data, starts, keys)
