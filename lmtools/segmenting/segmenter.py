"""Raw text to sentences of tokens. Segmenting the result again leaves it as it is."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache, partial
from itertools import chain
from typing import Any

from lmtools.errors import FormatError, LmtoolsError, UsageError
from lmtools.runtime.parallel import job_count, ordered_map
from lmtools.runtime.workers import ProcessPool
from lmtools.segmenting.japanese import is_unsegmented
from lmtools.segmenting.normalising import NORMALISATION, normalise
from lmtools.segmenting.tokenizer import Settings, Tokenizer, new_tokenizer
from lmtools.text.sources import split_tokens

RECORD_KEYS = ("segmenter", "normalisation", "dictionary", "user-dictionary")
CHOICES = {"lang": ("ja", "en"), "unit": ("word", "char"), "format": ("surface", "pos", "julius")}

TASK_BYTES = 1 << 18
"""How much text a worker process takes at a time. For less text than this, no process is started."""

_SAMPLE_BYTES = 1 << 10
_BOUNDARY = re.compile("</s> *<s>")


@dataclass(frozen=True)
class Segmenter(Settings):
    """How raw text becomes tokens.

    `format` is "surface", "pos" (`word+POS`) or "julius" (`word+pronunciation+POS`, where the pronunciation
    is in katakana, or empty if unknown). Only the word can hold a `+`. `dictionary` is the folder of a MeCab
    dictionary, by default unidic-lite, and `user_dictionary` is a compiled file.
    """

    # This takes part in comparisons, so that a dictionary that is rebuilt under the same name is loaded anew.
    _checksums: str = field(default="", init=False, repr=False)

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            if getattr(self, name) not in choices:
                raise UsageError(f"--{name} takes {' or '.join(choices)}, not {getattr(self, name)!r}")
        for_mecab = self.format != "surface" or self.dictionary or self.user_dictionary
        if for_mecab and (self.lang, self.unit) != ("ja", "word"):
            raise UsageError("--format and dictionaries are for Japanese words: --lang ja --unit word")
        if self.dictionary or self.user_dictionary:
            object.__setattr__(self, "_checksums", str(new_tokenizer(self).record()))

    def sentences(self, line: str) -> list[str]:
        """Normalise a line and split it into sentences."""
        return [sentence.strip() for sentence in _split(_tokenizer(self), normalise(line))]

    def tokenize(self, sentence: str) -> list[str]:
        """Normalise a sentence and split it into tokens."""
        return split_tokens(_tokenize(_tokenizer(self), normalise(sentence).replace("\n", " ")))

    def record(self) -> dict[str, str]:
        """How text is segmented, for a model's header. It is the same on every machine."""
        record = {"segmenter": f"{self.lang} {self.unit} {self.format}", "normalisation": NORMALISATION}
        return record | _tokenizer(self).record()

    @classmethod
    def from_record(cls, record: Mapping[str, str], **given: Any) -> "Segmenter | None":
        """The recorded segmenter, if there is one. The `given` dictionaries must be those that it used."""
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
        segmenter = cls(**{"lang": lang, "unit": unit, "format": format} | given)
        at_hand = segmenter.record()
        for key in ("dictionary", "user-dictionary"):
            if record.get(key) != at_hand.get(key):
                raise LmtoolsError(
                    f"the model's {key} ({record.get(key, 'none')}) is not the one at hand "
                    f"({at_hand.get(key, 'none')}); pass the same --{key} as in training"
                )
        return segmenter


_tokenizer = lru_cache(maxsize=8)(new_tokenizer)


def _split(tokenizer: Tokenizer, text: str) -> list[str]:
    """The sentences of normalised lines. A line that the tokenizer itself wrote is one sentence."""
    text = _BOUNDARY.sub("\n", text)
    if not (output := tokenizer.own_output):
        return tokenizer.sentences(text)
    parts = ([line] if output.fullmatch(line) else tokenizer.sentences(line) for line in text.split("\n"))
    return list(chain.from_iterable(parts))


def _tokenize(tokenizer: Tokenizer, sentence: str) -> str:
    """The tokens of a normalised sentence. One that the tokenizer itself wrote keeps its tokens."""
    if tokenizer.own_output and tokenizer.own_output.fullmatch(sentence):
        return " ".join(sentence.split())
    return tokenizer.tokenize(sentence)


def _segment_block(segmenter: Segmenter, split_sentences: bool, block: bytes) -> bytes:
    text, tokenizer = normalise(block.decode()), _tokenizer(segmenter)
    tokenize = partial(_tokenize, tokenizer) if tokenizer.own_output else tokenizer.tokenize
    if split_sentences:
        lines = list(map(tokenize, _split(tokenizer, text)))
    else:
        lines = [" </s> <s> ".join(map(tokenize, _split(tokenizer, line))) for line in text[:-1].split("\n")]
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
    if not sample.isascii() and is_unsegmented(split_tokens(sample.decode(errors="ignore"))):
        raise FormatError(
            f"{name}: this is Japanese with no spaces between its words; "
            "pass --lang ja to segment it, or --lang none to take its tokens as they are"
        )
