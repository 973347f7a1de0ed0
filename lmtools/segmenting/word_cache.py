"""Works out each distinct word once. Most of a text is a few thousand words, over and over."""

import sys
from collections.abc import Callable
from functools import cached_property
from typing import Any

MAX_WORDS = 1 << 18
MAX_WORD_CHARS = 40
"""A longer run without a space is a phrase or an address, and will seldom come again."""
COMPILE_AFTER_CHARS = 1 << 20
"""Compiled code is several times faster, but loading it takes as long as Python does over this much text."""

_MIN_COMPILED_CHARS = 1 << 14


class WordCache(dict[str, str]):
    """Each word's tokens, as `convert` gives them. Its size is bounded.

    `convert_first` is for the first word of a sentence, if that is treated differently.
    """

    def __init__(
        self, convert: Callable[[str], str], convert_first: Callable[[str], str] | None = None
    ) -> None:
        self._convert, self._convert_first = convert, convert_first or convert
        self._chars_seen = 0

    def _written(self, word: str) -> str:
        """What is written for a word has the space or line end that comes before it."""
        if word.startswith("\n"):
            return "\n" + (word[1:] and self._convert_first(word[1:]))
        return f" {tokens}" if word and (tokens := self._convert(word)) else ""

    def __missing__(self, word: str) -> str:
        written = self._written(word)
        if len(word) <= MAX_WORD_CHARS:
            if len(self) >= MAX_WORDS:
                self.clear()
            self[word] = written
        return written

    def rewrite(self, sentences: list[str]) -> list[str]:
        """The sentences with each word replaced by its tokens, of which there may be none."""
        size = sum(map(len, sentences))
        self._chars_seen += size
        # Commands such as `train` have loaded the compiled code in any case.
        if size > _MIN_COMPILED_CHARS and (
            self._chars_seen > COMPILE_AFTER_CHARS or "lmtools.text.tokens" in sys.modules
        ):
            text: str = self._compiled.rewrite(sentences)
        else:  # All the sentences are taken at once, so that no Python code runs for a word that is known.
            text = "".join(map(self.__getitem__, " \n".join(["", *sentences]).split(" ")))
        return text.replace("\n ", "\n").split("\n")[1:]

    @cached_property
    def _compiled(self) -> Any:
        from lmtools.segmenting.word_rewriter import WordRewriter

        return WordRewriter(lambda word: self.get(word) or self._written(word))
