"""The inner loop of `WordCache` in compiled code, where no word is a Python object. It is for long texts."""

import threading
from collections.abc import Callable

import numpy as np

from lmtools.runtime.kernels import Bytes, Ids, Longs, kernel, load8, store8
from lmtools.text.tokens import PADDING, scan
from lmtools.text.word_table import WordTable

MAX_BYTES = 1 << 23
"""When the remembered words take more than this, they are forgotten."""

_FIRST = b"\xff"
"""Goes before the first word of a sentence. No UTF-8 has this byte."""


@kernel
def _copy(words: Ids, written: Bytes, offsets: Longs, out: Bytes) -> None:
    end = 0
    for word in words:
        start, length = offsets[word], offsets[word + 1] - offsets[word]
        for done in range(0, length, 8):
            store8(out, end + done, load8(written, start + done))
        end += length


class WordRewriter:
    """`written` gives what replaces a word. As in `WordCache`, a sentence's first word has a line end before it."""

    def __init__(self, written: Callable[[str], str]) -> None:
        self._convert, self._lock = written, threading.Lock()
        self._forget()

    def _forget(self) -> None:
        self._words, self._written, self._offsets = WordTable(), bytearray(PADDING), np.zeros(1, np.int64)

    def _learn(self) -> None:
        """Convert the words that have been added to the table since the last time."""
        table = self._words
        new = table.data[table.offsets[len(self._offsets) - 1] : table.offsets[table.size]].tobytes()
        written = [
            self._convert(word).encode() for word in new.replace(_FIRST, b"\n").decode().split(" ")[:-1]
        ]
        self._written[self._offsets[-1] :] = b"".join(written) + PADDING
        ends = self._offsets[-1] + np.cumsum(list(map(len, written)), dtype=np.int64)
        self._offsets = np.append(self._offsets, ends)

    def rewrite(self, sentences: list[str]) -> str:
        """What replaces each word, all joined."""
        text = "\n".join(["", *sentences]).encode().replace(b"\n", b" " + _FIRST)
        with self._lock:
            if self._words.offsets[self._words.size] > MAX_BYTES:
                self._forget()
            words = self._words.add(scan(text))
            self._learn()
            size = int(np.diff(self._offsets).take(words).sum())
            out = np.empty(size + len(PADDING), np.uint8)
            _copy(words, np.frombuffer(self._written, np.uint8), self._offsets, out)
        return str(out.data[:size], "utf-8")
