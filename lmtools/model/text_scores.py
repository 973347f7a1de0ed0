"""Scores text a block at a time, on all cores, in constant memory."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np

from lmtools.model.interface import Predictor
from lmtools.runtime.kernels import Doubles, Flags, Ids, kernel
from lmtools.runtime.parallel import ordered_map
from lmtools.segmenting.tokenised import Lang, choose_segmenter, token_blocks
from lmtools.table.scoring import BREAK, START, Scores
from lmtools.text.columns import ColumnTable
from lmtools.text.sentences import NOTHING, Markers, Sentences, frame
from lmtools.text.sources import Text
from lmtools.text.tokens import Tokens, scan
from lmtools.text.vocabulary import Vocabulary
from lmtools.text.word_table import ABSENT

T = TypeVar("T")


@dataclass(frozen=True)
class SentenceMarking:
    """How lines become sentences."""

    bos: bool = True
    eos: bool = True
    keep_blank: bool = False
    """Whether a line with no words is scored, as `<s> </s>`."""
    trace: bool = False
    """Whether to note which token each entry came from, in `Sentences.source`."""

    def markers(self, vocabulary: Vocabulary) -> Markers:
        end = NOTHING if vocabulary.eos == ABSENT else vocabulary.eos
        return Markers(
            START, end, START if self.bos else BREAK, end if self.eos else NOTHING, self.keep_blank
        )


@dataclass(frozen=True)
class ScoredBlock:
    """Some whole lines of text, as tokens, as a stream, and with the scores of that stream."""

    tokens: Tokens
    sentences: Sentences
    scores: Scores
    oov: Flags
    """For each of `sentences.ids`: whether it is outside the vocabulary, or is the unknown word itself."""


class SentenceScores(NamedTuple):
    """Arrays with a value for each line of a text."""

    log10_prob: Doubles
    """With each OOV scored as the unknown word, so that nonsense does not score well."""
    words: Ids
    """How many words there are, counting the OOVs but not the sentence markers."""
    oovs: Ids
    ends: Ids
    """How many `</s>` were scored."""

    @property
    def perplexity(self) -> Doubles:
        return perplexity_of(self.log10_prob, self.words + self.ends)

    def to_pandas(self) -> Any:
        """A DataFrame with a row for each line."""
        names = ("log10_prob", "perplexity", "words", "oovs")
        return ColumnTable({name: getattr(self, name) for name in names}).to_pandas()

    @classmethod
    def zeros(cls, count: int) -> "SentenceScores":
        return cls(
            np.zeros(count), np.zeros(count, np.int32), np.zeros(count, np.int32), np.zeros(count, np.int32)
        )

    @classmethod
    def join(cls, parts: Iterable["SentenceScores"]) -> "SentenceScores":
        return cls(*map(np.concatenate, zip(cls.zeros(0), *parts, strict=True)))


def perplexity_of(log10_prob: Doubles | float, count: Ids | int) -> Doubles:
    """The perplexity of `count` scored tokens. It is capped at 1e300, so as to stay finite."""
    perplexity: Doubles = 10 ** np.minimum(-log10_prob / np.maximum(count, 1), 300)
    return perplexity


@kernel
def _add_lines(sentences: Sentences, scores: Scores, oov: Flags, eos: int, out: SentenceScores) -> None:
    i = 0
    for line in range(len(sentences.line_ends)):
        log10_prob, scored, oovs, ends = 0.0, 0, 0, 0
        while i < sentences.line_ends[line]:
            log10_prob += scores.log10_prob[i]
            scored += sentences.ids[i] > START
            oovs += oov[i]
            ends += (sentences.ids[i] == eos) & (eos != ABSENT)
            i += 1
        out.log10_prob[line], out.words[line] = log10_prob, scored - ends
        out.oovs[line], out.ends[line] = oovs, ends


def sentence_scores(block: ScoredBlock, eos: int) -> SentenceScores:
    out = SentenceScores.zeros(len(block.sentences.line_ends))
    _add_lines(block.sentences, block.scores, block.oov, eos, out)
    return out


@kernel
def _reverse_sentences(stream: Ids, eos: int, values: Ids) -> None:
    """Reverse the part of `values` that belongs to each sentence's words."""
    begin = 0
    for end in range(len(stream) + 1):
        if end == len(stream) or stream[end] <= START or stream[end] == eos != ABSENT:
            for k in range((end - begin) // 2):
                values[begin + k], values[end - 1 - k] = values[end - 1 - k], values[begin + k]
            begin = end + 1


def encode_block(model: Predictor, block: bytes, marking: SentenceMarking) -> tuple[Tokens, Sentences]:
    """Whole lines of tokens as the stream that the model scores. A backward model's sentences are reversed."""
    tokens, vocabulary = scan(block), model.vocabulary
    sentences = frame(
        tokens, model.entries.of_tokens(tokens), marking.markers(vocabulary), trace=marking.trace
    )
    if model.is_backward:
        for values in (sentences.source, sentences.ids) if marking.trace else (sentences.ids,):
            _reverse_sentences(sentences.ids, vocabulary.eos, values)
    return tokens, sentences


def score_block(model: Predictor, block: bytes, marking: SentenceMarking) -> ScoredBlock:
    tokens, sentences = encode_block(model, block, marking)
    return ScoredBlock(tokens, sentences, model.score_ids(sentences.ids), model.entries.is_oov(sentences.ids))


def blocks_for(
    model: Predictor, text: Text, lang: Lang, encoding: str, *, keep_lines: bool = False
) -> Iterator[bytes]:
    """The text as blocks of tokens. Unless `lang` is given, it is segmented as the model's training text was."""
    return token_blocks(text, choose_segmenter(lang, model.record), encoding, keep_lines=keep_lines)


def map_scores(
    reduce: Callable[[ScoredBlock], T],
    model: Predictor,
    blocks: Iterator[bytes],
    marking: SentenceMarking,
) -> Iterator[T]:
    """Score each block and apply `reduce` to the result, on all cores and in order."""
    return ordered_map(lambda block: reduce(score_block(model, block, marking)), blocks)
