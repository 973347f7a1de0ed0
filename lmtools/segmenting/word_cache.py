"""Works out each distinct word once. Most of a text is a few thousand words, over and over."""

from collections.abc import Callable

MAX_WORDS = 1 << 18
MAX_WORD_CHARS = 40
"""A longer run without a space is a phrase or an address, and will seldom come again."""


class WordCache(dict[str, str]):
    """Each word's tokens, as `convert` gives them. Its size is bounded."""

    def __init__(self, convert: Callable[[str], str]) -> None:
        self._convert = convert

    def __missing__(self, word: str) -> str:
        tokens = self._convert(word)
        if len(word) <= MAX_WORD_CHARS:
            if len(self) >= MAX_WORDS:
                self.clear()
            self[word] = tokens
        return tokens

    def rewrite(self, sentences: list[str]) -> list[str]:
        """The sentences with each word replaced by its tokens, of which there may be none."""
        look_up = self.__getitem__
        return [" ".join(filter(None, map(look_up, sentence.split()))) for sentence in sentences]
