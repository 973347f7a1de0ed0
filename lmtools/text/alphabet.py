"""The tokens that an acoustic model writes, as its `vocab.json` or its list of tokens gives them."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from lmtools.errors import FormatError, require_extra
from lmtools.files.reading import File, display_name, read_bytes
from lmtools.text.sources import text_lines

WORD_START = "▁"
"""Begins the pieces that begin a word, in SentencePiece's alphabets."""

_BLANKS = ("<blk>", "<blank>", "<ctc_blank>", "<pad>", "[pad]", "<eps>", "<b>", "")
_DELIMITERS = (" ", "<space>", "|", WORD_START)
_SPECIAL = re.compile(r"<.+>|\[.+\]|#\d+")
# Byte-level tokenizers write the bytes that are not printable as the characters from U+0100 on.
_BYTES = dict(enumerate([*range(0x21), *range(0x7F, 0xA1), 0xAD], 0x100))
_NUMBERED = re.compile(r"(.+?)[ \t](-?[\d.]+)")


@dataclass(frozen=True)
class Alphabet:
    """`tokens` are in the order of the acoustic model's outputs."""

    tokens: tuple[str, ...]

    def _first_of(self, spellings: Sequence[str]) -> int | None:
        lowered = [token.lower() for token in self.tokens]
        return next((lowered.index(spelling) for spelling in spellings if spelling in lowered), None)

    @cached_property
    def blank(self) -> int | None:
        """The index of CTC's blank. NeMo does not list it, but gives it the output after the last token."""
        return self._first_of(_BLANKS)

    @cached_property
    def delimiter(self) -> int | None:
        """The index of the token that stands between words, if there is one."""
        has_word_starts = any(token[0] in "▁Ġ" for token in self.tokens if len(token) > 1)
        return self._first_of((WORD_START, "Ġ") if has_word_starts else _DELIMITERS)

    @cached_property
    def spellings(self) -> tuple[str, ...]:
        """What each token writes. A space ends a word, and the blank and the special tokens write nothing."""
        is_byte_level = sum(token.startswith("Ġ") for token in self.tokens) > 1

        def spelling(index: int, token: str) -> str:
            if index == self.delimiter:
                return " "
            if _SPECIAL.fullmatch(token):
                return ""
            if is_byte_level:  # A piece that is only a part of a character writes nothing.
                return token.translate(_BYTES).encode("latin-1", "ignore").decode(errors="ignore")
            return token.replace(WORD_START, " ")

        return tuple(spelling(index, token) for index, token in enumerate(self.tokens))

    @cached_property
    def letters(self) -> frozenset[str]:
        """The characters that words can be spelt with."""
        return frozenset("".join("".join(self.spellings).split()))

    @cached_property
    def case(self) -> str | None:
        """The case of all the letters, "upper" or "lower", unless they have both or neither."""
        letters = "".join(self.letters - {"ß"})  # Alphabets of capitals keep it, as it has no usual capital.
        return "upper" if letters.isupper() else "lower" if letters.islower() else None


AlphabetSource = File | Alphabet | Sequence[str] | Mapping[str, int]
"""A file; the tokens in order; or each token's index."""


def read_alphabet(source: AlphabetSource, encoding: str = "utf-8") -> Alphabet:
    """Read a JSON object of tokens and indices, a JSON list, a token a line, or a tokenizer's own file.

    On a line, a token may be followed by its index, as in icefall's `tokens.txt`, or by a count or score.
    """
    if isinstance(source, Alphabet):
        return source
    listed: object = source
    name = "the alphabet"
    if isinstance(source, str | os.PathLike) and os.fspath(source).endswith(".model"):
        name = display_name(source)
        try:
            listed = load_sentencepiece(b"".join(read_bytes(source)))[1]
        except RuntimeError:
            raise FormatError(f"{name}: this is not a SentencePiece model") from None
    elif isinstance(source, str | os.PathLike):
        name, lines = display_name(source), list(text_lines(source, encoding))
        text = "\n".join(lines)
        try:
            listed = json.loads(text) if re.match(r'\s*[{[]\s*"[^"\n]*[^\n]', text) else _from_lines(lines)
        except (ValueError, RecursionError) as error:
            raise FormatError(f"{name}: this is not valid JSON ({error})") from None
    alphabet = Alphabet(_in_order(listed, name))
    if not any(map(str.isalpha, alphabet.letters)):
        raise FormatError(f"{name}: no letters; give the acoustic model's vocab.json, or a token a line")
    return alphabet


def load_sentencepiece(data: bytes) -> tuple[Any, list[str]]:
    """The SentencePiece model that a file holds, and its pieces by id. Any other file is a `RuntimeError`."""
    require_extra("a SentencePiece model", "subwords", "sentencepiece")
    from sentencepiece import SentencePieceProcessor

    model = SentencePieceProcessor()
    model.load_from_serialized_proto(data)
    return model, model.id_to_piece(list(range(len(model))))


def _from_tokenizer_json(file: Mapping[str, Any]) -> dict[str, int]:
    listed = file["model"]["vocab"]
    indices = (
        listed if isinstance(listed, dict) else {token: index for index, (token, _) in enumerate(listed)}
    )
    return indices | {token["content"]: token["id"] for token in file.get("added_tokens") or []}


def _from_lines(lines: list[str]) -> list[str] | dict[str, int]:
    # DeepSpeech's alphabet.txt has comments. A line of white space alone is the token between words.
    lines = [line.strip(" \t") or line[:1] for line in lines if not re.match(r"# +[^\s\d-]", line)]
    filled = [line for line in lines if line.strip()]
    if any(line in _DELIMITERS for line in filled):
        lines = [line.strip(" \t") for line in lines]
    rows = [row for line in filled if (row := _NUMBERED.fullmatch(line))]
    if len(rows) < len(filled):
        return [line for number, line in enumerate(lines) if line or (number == 0)]
    if {row[2] for row in rows} == set(map(str, range(len(rows)))):
        return {row[1].strip(): int(row[2]) for row in rows}
    return [row[1].strip() for row in rows]


def _in_order(listed: object, name: str) -> tuple[str, ...]:
    if (
        isinstance(listed, Mapping)
        and isinstance(listed.get("model"), Mapping)
        and "vocab" in listed["model"]
    ):
        listed = _from_tokenizer_json(listed)
    if (
        isinstance(listed, Mapping)
        and len(listed) == 1
        and isinstance(only := next(iter(listed.values())), Mapping)
    ):
        listed = only  # MMS lists an alphabet under its language.
    if isinstance(listed, Mapping) and all(isinstance(index, int) for index in listed.values()):
        if sorted(listed.values()) != list(range(len(listed))):
            raise FormatError(f"{name}: the tokens' indices must run from 0 to {len(listed) - 1}, each once")
        listed = sorted(listed, key=listed.__getitem__)
    if not isinstance(listed, Sequence) or not all(isinstance(token, str) for token in listed):
        raise FormatError(
            f'{name}: expected one alphabet of tokens and indices, as in {{"<pad>": 0, "a": 1}}'
        )
    if phrase := next((token for token in listed if " " in token.strip()), None):
        raise FormatError(f"{name}: {phrase[:40]!r} is not one token; put a token on each line")
    return tuple(listed)
