"""Sub-word pieces, from a SentencePiece model or a Hugging Face `tokenizer.json`."""

import base64
import json
import re
import zlib
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

from lmtools.errors import FormatError, MissingExtraError, UsageError
from lmtools.files.reading import File, display_name, read_bytes
from lmtools.segmenting.characters import WordParts
from lmtools.segmenting.normalising import around_markers
from lmtools.segmenting.tokenizer import Settings
from lmtools.segmenting.word_cache import MAX_WORD_CHARS, WordCache

MAX_FILE_BYTES = 1 << 27
NEMO_OFFSET = 100
"""NeMo writes a piece as the character whose code is its id plus this."""

_FIRST_SURROGATE = 0xD800
_DELIMITER = re.compile(r"[\x00-\x20]")
_SPANS_WORDS = re.compile("[^▁Ġ \nĊĉčċČ][▁Ġ ]")
_CONTINUED_OR_STARTED = re.compile("(?:^| )(?:[▁Ġ]|##[^ #])")
_AMBIGUOUS = "\0"
_PROBE = "The 2 cats, it's said, (were) naïve - 猫 が !"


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
    except ImportError:
        raise MissingExtraError("--tokenizer", "subwords") from None
    except Exception as error:  # The tokenizers library raises no narrower class.
        raise FormatError(
            "--tokenizer takes a SentencePiece .model or a Hugging Face tokenizer.json, and this is neither"
        ) from error


def _sentencepiece(data: bytes) -> _Encoder:
    from sentencepiece import SentencePieceProcessor

    model = SentencePieceProcessor()
    model.load_from_serialized_proto(data)
    pieces = model.id_to_piece(list(range(len(model))))
    # As a string, an unknown piece is the text itself, as CCNet has it.
    return _Encoder("sentencepiece", pieces, model.encode, lambda text: model.encode(text, out_type=str))


def _hugging_face(text: str) -> _Encoder:
    from tokenizers import Tokenizer

    # A file may ask for each text to be cut or padded to the length that its neural model takes.
    specification = json.loads(text) | {"truncation": None, "padding": None}
    if "dropout" in specification["model"]:
        specification["model"]["dropout"] = None
    model: Any = Tokenizer.from_str(json.dumps(specification))
    model = model.compile() if hasattr(model, "compile") else model  # This step is new in version 1.0.
    vocabulary = model.get_vocab()
    pieces = [""] * (max(vocabulary.values()) + 1)
    for piece, number in vocabulary.items():
        pieces[number] = piece

    def ids(text: str) -> list[int]:
        return model.encode(text, add_special_tokens=False).ids  # type: ignore[no-any-return]

    return _Encoder("tokenizer.json", pieces, ids, lambda text: [pieces[number] for number in ids(text)])


def _escaped(piece: str) -> str:
    """A piece as one token. White space in it is written as SentencePiece writes a byte."""
    return _DELIMITER.sub(lambda match: f"<0x{ord(match[0]):02X}>", piece)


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
        self._first_words = WordCache(lambda word: self._word(self._encode(word)))
        skipped = len(self._encode("a"))
        self._later_words = WordCache(lambda word: self._word(self._encode(f"a {word}")[skipped:]))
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
        return not spanning and self._by_words(_PROBE) == self._whole(_PROBE)

    def _is_split(self, line: str) -> bool:
        if self.settings.format == "nemo":
            return line[1:2] == " " and not line.isascii() and self._known.issuperset(line.split(" "))
        if not ("▁" in line or "Ġ" in line or "##" in line) or not _CONTINUED_OR_STARTED.search(line):
            return False
        tokens = line.split(" ")
        return 2 * sum(map(self._known.__contains__, tokens)) > len(tokens) and (
            "##" not in line or "▁" in line or "Ġ" in line or self._known.issuperset(tokens)
        )

    def _word(self, pieces: Sequence[str]) -> str:
        # The pieces of 000 may be 0 00 or 00 0. Their scores tie, and rounding over the whole sentence decides.
        if len(pieces) > 1 and any(a != b and a + b == b + a for a, b in pairwise(self._spelt(pieces))):
            return _AMBIGUOUS
        return " ".join(pieces if "".join(pieces).isalpha() else map(_escaped, pieces))

    def _spelt(self, pieces: Sequence[str]) -> Sequence[str]:
        if self.settings.format == "nemo":
            return [self._encoder.pieces[ord(letter) - NEMO_OFFSET] for letter in pieces]
        return pieces

    def _whole(self, sentence: str) -> str:
        pieces = self._encode(sentence)
        return " ".join(map(_escaped, pieces) if _DELIMITER.search("".join(pieces)) else pieces)

    def _by_words(self, sentence: str) -> str:
        first, *later = sentence.split(" ")
        return " ".join(filter(None, [self._first_words[first], *map(self._later_words.__getitem__, later)]))

    def _split(self, sentence: str) -> str:
        # Unusual white space may join the pieces beside it, and text with few spaces has no words to reuse.
        is_plain = (
            sentence.isprintable() and "  " not in sentence and " " not in (sentence[:1], sentence[-1:])
        )
        if (
            is_plain
            and len(sentence) < MAX_WORD_CHARS // 2 * sentence.count(" ")
            and self._words_are_independent
        ):
            pieces = self._by_words(sentence)
            if _AMBIGUOUS not in pieces:
                return pieces
        return self._whole(sentence)

    def tokenize(self, sentences: list[str]) -> list[str]:
        return [
            raw if self._is_split(raw) else around_markers(self._split, sentence.strip(" "))
            for raw, sentence in zip(sentences, self.prepare(sentences), strict=True)
        ]
