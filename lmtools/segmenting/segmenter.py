"""Raw text to sentences of tokens. Segmenting the result again leaves it as it is."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache, partial
from itertools import chain

from lmtools.errors import FormatError, LmtoolsError, UsageError
from lmtools.files.reading import File
from lmtools.runtime.parallel import job_count, ordered_map
from lmtools.runtime.workers import ProcessPool
from lmtools.segmenting import english, japanese
from lmtools.segmenting.dictionaries import dictionary_name, user_dictionary_name
from lmtools.segmenting.normalising import MARKER, NORMALISATION, around_markers, normalise
from lmtools.text.sources import split_tokens

RECORD_KEYS = ("segmenter", "normalisation", "dictionary", "user-dictionary")
CHOICES = {"lang": ("ja", "en"), "unit": ("word", "char"), "format": ("surface", "pos", "julius")}
SPACE_TOKEN = "▁"
"""Stands for the space between English words, when tokens are characters."""

TASK_BYTES = 1 << 18
"""What a worker process takes at a time. Less text than this starts none."""

_SAMPLE_BYTES = 1 << 10
_BOUNDARY = re.compile("</s> *<s>")
_CHARACTERS = re.compile(rf" *(?:(?:{MARKER.pattern}|[^ ])(?: ++|$))+")


@dataclass(frozen=True)
class Segmenter:
    """How raw text becomes tokens.

    `format` is "surface", "pos" (`word+POS`) or "julius" (`word+pronunciation+POS`, where the pronunciation
    is in katakana, or empty if unknown). Only the word can hold a `+`. `dictionary` is the folder of a MeCab
    dictionary, by default unidic-lite, and `user_dictionary` is a compiled file.
    """

    lang: str = "ja"
    unit: str = "word"
    format: str = "surface"
    dictionary: File | None = None
    user_dictionary: File | None = None
    # Part of the identity, so that a dictionary that is rebuilt under the same name gets a new tagger.
    _checksums: str = field(default="", init=False, repr=False)

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            if getattr(self, name) not in choices:
                raise UsageError(f"--{name} takes {' or '.join(choices)}, not {getattr(self, name)!r}")
        if not self._uses_mecab and (self.format != "surface" or self.dictionary or self.user_dictionary):
            raise UsageError("--format and dictionaries are for Japanese words: --lang ja --unit word")
        if self.dictionary or self.user_dictionary:
            object.__setattr__(self, "_checksums", str(self.record()))

    @property
    def _uses_mecab(self) -> bool:
        return (self.lang, self.unit) == ("ja", "word")

    def sentences(self, line: str) -> list[str]:
        """Normalise a line and split it into sentences."""
        return [sentence.strip() for sentence in self._split(normalise(line))]

    def tokenize(self, sentence: str) -> list[str]:
        """Normalise a sentence and split it into tokens."""
        return split_tokens(self._tokenize(normalise(sentence).replace("\n", " ")))

    def record(self) -> dict[str, str]:
        """How text is segmented, for a model's header. It is the same on every machine."""
        record = {"segmenter": f"{self.lang} {self.unit} {self.format}", "normalisation": NORMALISATION}
        if self._uses_mecab:
            record["dictionary"] = dictionary_name(self.dictionary)
        if self.user_dictionary:
            record["user-dictionary"] = user_dictionary_name(self.user_dictionary)
        return record

    @classmethod
    def from_record(
        cls, record: Mapping[str, str], dictionary: File | None = None, user_dictionary: File | None = None
    ) -> "Segmenter | None":
        """The recorded segmenter, if there is one. The dictionaries must be those that it used."""
        if "segmenter" not in record:
            return None
        try:
            lang, unit, format = record["segmenter"].split()
            cls(lang, unit, format)
        except ValueError:
            raise FormatError(
                f"the model records an unknown segmenter, {record['segmenter']!r}; "
                "segment the text yourself and pass --lang none"
            ) from None
        segmenter = cls(lang, unit, format, dictionary, user_dictionary)
        at_hand = segmenter.record()
        for key in ("dictionary", "user-dictionary"):
            if record.get(key) != at_hand.get(key):
                raise LmtoolsError(
                    f"the model's {key} ({record.get(key, 'none')}) is not the one at hand "
                    f"({at_hand.get(key, 'none')}); pass the same --{key} as in training"
                )
        return segmenter

    @property
    def _is_fragile(self) -> bool:
        """Whether the output would be spoilt by segmenting it again, and so must be recognised."""
        return self.format != "surface" or (self.lang, self.unit) == ("en", "char")

    def _is_segmented(self, line: str) -> bool:
        output = japanese.TAGGED if self.lang == "ja" else _CHARACTERS
        return self._is_fragile and bool(output.fullmatch(line))

    def _split(self, text: str) -> list[str]:
        """The sentences of normalised lines. None is blank."""
        split = japanese.split_sentences if self.lang == "ja" else english.split_sentences
        text = _BOUNDARY.sub("\n", text)
        if not self._is_fragile:
            return split(text)
        lines = text.split("\n")
        return [part for line in lines for part in ([line] if self._is_segmented(line) else split(line))]

    def _tokenize(self, sentence: str) -> str:
        """The tokens of a normalised sentence, separated by spaces."""
        return " ".join(sentence.split()) if self._is_segmented(sentence) else _tokenizer(self)(sentence)

    def _segment(self, text: str) -> Iterator[str]:
        """The tokenised sentences of normalised lines."""
        return map(self._tokenize if self._is_fragile else _tokenizer(self), self._split(text))


@lru_cache(maxsize=8)
def _tokenizer(segmenter: Segmenter) -> Callable[[str], str]:
    """The function from a normalised sentence to its tokens, separated by spaces."""
    if segmenter.unit == "char":
        gap = SPACE_TOKEN if segmenter.lang == "en" else ""
        return partial(around_markers, lambda text: " ".join(gap.join(text.split())))
    if segmenter.lang == "en":
        return english.tokenize
    return japanese.Tagger(segmenter.format, segmenter.dictionary, segmenter.user_dictionary).tokenize


def _segment_block(segmenter: Segmenter, split_sentences: bool, block: bytes) -> bytes:
    text = normalise(block.decode())
    if split_sentences:
        lines = list(segmenter._segment(text))
    else:
        lines = [" </s> <s> ".join(segmenter._segment(line)) for line in text[:-1].split("\n")]
    return "\n".join([*lines, ""]).encode()


def _break_huge_line(segmenter: Segmenter, block: bytes) -> bytes:
    """Give each sentence of a corpus on one line a line of its own, so that all cores can share it."""
    if len(block) > 16 * TASK_BYTES and block.count(b"\n") * TASK_BYTES < len(block):
        return "\n".join([*segmenter.sentences(block.decode()), ""]).encode()
    return block


def _tasks(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """The blocks, cut at line ends to about `TASK_BYTES`, so that all cores finish together."""
    for block in blocks:
        start = 0
        while start < len(block):
            stop = block.find(b"\n", start + TASK_BYTES) + 1 or len(block)
            yield block[start:stop]
            start = stop


def segment_blocks(
    blocks: Iterable[bytes], segmenter: Segmenter, *, split_sentences: bool = True
) -> Iterator[bytes]:
    """Segment blocks of whole UTF-8 lines on all cores, in order. No block that comes out is empty.

    Each sentence becomes a line. Without `split_sentences`, each line stays one line, even if blank,
    with `</s> <s>` between its sentences.
    """
    work = partial(_segment_block, segmenter, split_sentences)
    tasks = _tasks(map(partial(_break_huge_line, segmenter), blocks) if split_sentences else blocks)
    done = 0
    for task in tasks:
        done += len(task)
        if done > TASK_BYTES and job_count() > 1:
            yield from filter(None, ordered_map(work, chain([task], tasks), ProcessPool(job_count())))
        elif result := work(task):
            yield result


def refuse_unsegmented(block: bytes, name: str) -> None:
    """Raise an error if the first block of supposedly tokenised text is raw Japanese."""
    starts = range(0, len(block), max(_SAMPLE_BYTES, len(block) // 8))
    sample = b"".join(block[start : start + _SAMPLE_BYTES] for start in starts)
    if not sample.isascii() and japanese.is_unsegmented(split_tokens(sample.decode(errors="ignore"))):
        raise FormatError(
            f"{name}: this is Japanese with no spaces between its words; "
            "pass --lang ja to segment it, or --lang none to take its tokens as they are"
        )
