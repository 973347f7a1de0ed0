"""Each character as a token."""

import re
from dataclasses import replace

from lmtools.segmenting.casing import change_cases
from lmtools.segmenting.normalising import MARKER, around_markers, single_spaces
from lmtools.segmenting.tokenizer import NO_LANGUAGE, Refinement, Settings

SPACE_TOKEN = "▁"
"""Stands for the space between words."""

_SINGLE_CHARACTERS = re.compile(rf" *(?:(?:{MARKER.pattern}|[^ ])(?: ++|$))+")


class WordParts(Refinement):
    """A tokenizer of characters or sub-words. It splits the sentence itself, and not the language's words."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings, replace(settings, unit="word", format="surface", tokenizer=None))

    def prepare(self, sentences: list[str]) -> list[str]:
        """The sentences as they are to be split: spoken or in one case, if that was asked for."""
        if not self.settings.spoken:
            return change_cases(sentences, self.settings)
        spoken = self.inner.tokenize(sentences)
        if self.settings.language in ("ja", "zh", "yue", "th", "lo", "km", "my"):
            return [sentence.replace(" ", "") for sentence in spoken]
        return spoken

    def record(self) -> dict[str, str]:
        return self.inner.record() if self.settings.spoken else {}


class Characters(WordParts):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._gap = "" if settings.language == "ja" else SPACE_TOKEN
        self.is_own_output = self._is_split if self._gap else None
        if settings.lang == NO_LANGUAGE:
            self.normalisation = "nfc"

    def _is_split(self, line: str) -> bool:
        if not _SINGLE_CHARACTERS.fullmatch(line):
            return False
        # A short raw line, such as "A" or "5", may still have to be changed.
        bare = line.replace(SPACE_TOKEN, " ")
        return self.prepare([bare])[0].replace(" ", "") == bare.replace(" ", "")

    def _split(self, text: str) -> str:
        # Replacing the empty string puts a space between all the characters, much faster than `join` does.
        return text.replace(" ", self._gap).replace("", " ")[1:-1]

    def tokenize(self, sentences: list[str]) -> list[str]:
        if not sentences:
            return []
        text = single_spaces("\n".join(self.prepare(sentences)))
        if "<" in text or "[" in text:
            lines = [around_markers(self._split, sentence) for sentence in text.split("\n")]
        else:
            lines = self._split(text).replace(" \n", "\n").replace("\n ", "\n").split("\n")
        for index, raw in enumerate(sentences if self._gap else ()):
            if _SINGLE_CHARACTERS.fullmatch(raw) and self._is_split(raw):
                lines[index] = " ".join(raw.split())
        return lines
