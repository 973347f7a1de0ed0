"""Sub-word pieces, from a SentencePiece model or a Hugging Face `tokenizer.json`."""

import base64
import json
import re
import zlib
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache, partial
from itertools import pairwise
from typing import Any, NamedTuple

from lmtools.errors import FormatError, MissingExtraError, UsageError
from lmtools.files.reading import File, display_name, read_bytes
from lmtools.segmenting.characters import WordParts
from lmtools.segmenting.normalising import MARKER, around_markers, single_spaces
from lmtools.segmenting.tokenizer import Settings
from lmtools.segmenting.word_cache import MAX_WORD_CHARS, WordCache
from lmtools.text.alphabet import load_sentencepiece

MAX_FILE_BYTES = 1 << 27
NEMO_OFFSET = 100
"""NeMo writes a piece as the character whose code is its id plus this."""

_FIRST_SURROGATE = 0xD800
_DELIMITER = re.compile(r"[\x00-\x20]")
# A space after something that is not white space. Byte-level pieces write white space as Ġ, Ċ, Âł and the like.
_SPANS_WORDS = re.compile("[▁Ġ ](?<=[^▁Ġ \nĊĉčċČ].)(?<!Âł.)")
_NEEDS_SENTENCE = "\0"
"""Stands for the pieces of a word that cannot be split alone."""
_STARTS_OF_PIECES = ("▁", "Ġ", "##")
_PROBE = "The 2 cats, it's said, (were) naïve - 猫が !"


class _Encoder(NamedTuple):
    """What is needed of either library."""

    kind: str
    pieces: list[str]
    """Each piece, by id."""
    ids: Callable[[str], list[int]]
    strings: Callable[[str], list[str]]


def read_tokenizer_file(file: File) -> bytes:
    """The content of a tokenizer's file, which is refused unless its library can load it."""
    data = bytearray()
    for chunk in read_bytes(file):
        data += chunk
        if len(data) > MAX_FILE_BYTES:
            raise FormatError(f"{display_name(file)}: over 128 MiB, so it is not a tokenizer")
    try:
        _encoder(content := bytes(data))
    except FormatError as error:
        raise FormatError(f"{display_name(file)}: {error}") from None
    return content


@lru_cache(maxsize=4)
def unpack(recorded: str) -> bytes:
    """The tokenizer's file, from what a model records."""
    try:
        return zlib.decompressobj().decompress(base64.b64decode(recorded), MAX_FILE_BYTES)
    except (ValueError, zlib.error):
        raise FormatError("the tokenizer in the model is damaged; pass the file as --tokenizer") from None


@lru_cache(maxsize=4)
def _encoder(data: bytes) -> _Encoder:
    is_json = re.match(rb"(?:\xef\xbb\xbf)?\s*\{\s*\"", data)
    try:
        return _hugging_face(data.decode("utf-8-sig")) if is_json else _sentencepiece(data)
    except (ImportError, MissingExtraError):
        raise MissingExtraError("--tokenizer", "subwords") from None
    except Exception as error:  # The tokenizers library raises no narrower class.
        raise FormatError(
            "--tokenizer takes a SentencePiece .model or a Hugging Face tokenizer.json, and this is neither"
        ) from error


def _sentencepiece(data: bytes) -> _Encoder:
    model, pieces = load_sentencepiece(data)
    # As a string, an unknown piece is the text itself, as CCNet has it.
    return _Encoder("sentencepiece", pieces, model.encode, lambda text: model.encode(text, out_type=str))


def _hugging_face(text: str) -> _Encoder:
    from tokenizers import Tokenizer

    # A file may ask for each text to be cut or padded, or split at random, as its neural model was trained.
    if re.search(r'"(?:truncation|padding)"\s*:\s*\{|"dropout"\s*:\s*0?\.', text):
        specification = json.loads(text) | {"truncation": None, "padding": None}
        specification["model"].pop("dropout", None)
        text = json.dumps(specification)
    model: Any = Tokenizer.from_str(text)
    model = model.compile() if hasattr(model, "compile") else model  # This step is new in version 1.0.
    vocabulary = model.get_vocab()
    pieces = [""] * (max(vocabulary.values()) + 1)
    for piece, number in vocabulary.items():
        pieces[number] = piece

    def ids(text: str) -> list[int]:
        return model.encode(text, add_special_tokens=False).ids  # type: ignore[no-any-return]

    return _Encoder("tokenizer.json", pieces, ids, lambda text: [pieces[number] for number in ids(text)])


def _joined(pieces: Sequence[str]) -> str:
    """The pieces as tokens. White space inside one is written as SentencePiece writes a byte."""
    if _DELIMITER.search("".join(pieces)):
        pieces = [_DELIMITER.sub(lambda match: f"<0x{ord(match[0]):02X}>", piece) for piece in pieces]
    return " ".join(pieces)


class Pieces(WordParts):
    """The pieces that the library gives each sentence, with no special tokens around them."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        assert isinstance(settings.tokenizer, bytes)
        self._data, self._encoder = settings.tokenizer, _encoder(settings.tokenizer)
        self._encode, self._known = self._encoder.strings, set(self._encoder.pieces)
        if settings.format == "nemo":
            if len(self._known) + NEMO_OFFSET > _FIRST_SURROGATE:
                raise UsageError(
                    "--format nemo can write at most 55,196 pieces as UTF-8; leave that flag out"
                )
            letters = [chr(number + NEMO_OFFSET) for number in range(len(self._encoder.pieces))]
            self._encode = lambda text: [letters[number] for number in self._encoder.ids(text)]
            self._known = set(letters)
        self._after_a = len(self._encode("a"))
        self._words = WordCache(partial(self._word, is_first=False), partial(self._word, is_first=True))
        self.is_own_output = self._is_split

    @cached_property
    def _record(self) -> dict[str, str]:
        name = f"{self._encoder.kind}, {len(self._encoder.pieces)} pieces, crc32 {zlib.crc32(self._data):08x}"
        return {"tokenizer": name, "tokenizer-data": base64.b64encode(zlib.compress(self._data, 1)).decode()}

    def record(self) -> dict[str, str]:
        return super().record() | self._record

    @cached_property
    def _words_are_independent(self) -> bool:
        """Whether no piece can reach across a space, so that a word's pieces never depend on its neighbours."""
        spanning = _SPANS_WORDS.search("\n".join(self._encoder.pieces))
        return not spanning and self._words.rewrite([_PROBE]) == [self._whole(_PROBE)]

    def _is_split(self, line: str) -> bool:
        if self.settings.format == "nemo":
            return line[1:2] == " " and not line.isascii() and self._known.issuperset(line.split(" "))
        # Raw text has no ▁ at the start of a line, but may have Ġ, which is Maltese, or the ## of a heading.
        if " Ġ" in line or " ##" in line or line.startswith("Ġ"):
            return self._known.issuperset(line.split(" "))
        return line.startswith("▁")

    def _word(self, word: str, is_first: bool) -> str:
        if len(word) > MAX_WORD_CHARS or not word.isprintable():
            return _NEEDS_SENTENCE
        if word.startswith(_STARTS_OF_PIECES) or MARKER.search(word):
            return _NEEDS_SENTENCE
        if self.settings.format == "nemo" and word in self._known and not word.isascii():
            return _NEEDS_SENTENCE
        # A word's pieces show whether a space came before it, so a later word is split after another.
        pieces = self._encode(word) if is_first else self._encode(f"a {word}")[self._after_a :]
        # The pieces of 000 may be 0 00 or 00 0. Their scores tie, and rounding over the whole sentence decides.
        if len(pieces) > 1 and any(a != b and a + b == b + a for a, b in pairwise(self._spelt(pieces))):
            return _NEEDS_SENTENCE
        return _joined(pieces) if pieces else _NEEDS_SENTENCE

    def _spelt(self, pieces: Sequence[str]) -> Sequence[str]:
        if self.settings.format == "nemo":
            return [self._encoder.pieces[ord(letter) - NEMO_OFFSET] for letter in pieces]
        return pieces

    def _whole(self, sentence: str) -> str:
        return _joined(self._encode(sentence))

    def _word_by_word(self, texts: list[str]) -> list[str]:
        return self._words.rewrite(texts) if self._words_are_independent else [_NEEDS_SENTENCE] * len(texts)

    def tokenize(self, sentences: list[str]) -> list[str]:
        prepared = self.prepare(sentences)
        lines = self._word_by_word(prepared)
        left = {
            row: single_spaces(prepared[row]) for row, line in enumerate(lines) if _NEEDS_SENTENCE in line
        }
        # What lies between two markers is split alone, and so may still be split word by word.
        marked = (parts for parts in map(MARKER.split, left.values()) if len(parts) > 1)
        stretches = [part.strip(" ") for parts in marked for part in parts[::2]]
        known = dict(zip(stretches, self._word_by_word(stretches), strict=True))

        def split(text: str) -> str:
            pieces = known.get(text, _NEEDS_SENTENCE)
            return self._whole(text) if _NEEDS_SENTENCE in pieces else pieces

        for row, sentence in left.items():
            lines[row] = sentences[row] if self._is_split(sentences[row]) else around_markers(split, sentence)
        return lines
