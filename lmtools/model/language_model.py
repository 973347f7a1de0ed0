"""What every kind of model can do with text and files, built on the few methods of `Predictor`."""

import os
from abc import abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, cast

import numpy as np

from lmtools.errors import UsageError
from lmtools.files.reading import File
from lmtools.formats.output import ModelOutput
from lmtools.formats.stored import StoredModel
from lmtools.model.completing import completions, likeliest
from lmtools.model.interface import Predictor
from lmtools.model.kenlm_api import KenlmMethods
from lmtools.model.sampling import sample_blocks
from lmtools.model.text_scores import (
    ScoredBlock,
    SentenceMarking,
    SentenceScores,
    blocks_for,
    encode_block,
    map_scores,
    perplexity_of,
    score_block,
    sentence_scores,
)
from lmtools.runtime.kernels import Doubles, Ids
from lmtools.runtime.parallel import using_jobs
from lmtools.segmenting.segmenter import Segmenter
from lmtools.segmenting.tokenised import Lang, choose_segmenter
from lmtools.table.backoff_table import BackoffTable
from lmtools.table.scoring import BREAK, START, States
from lmtools.text.sources import Text, as_line, split_tokens, with_layout
from lmtools.text.tokens import scan
from lmtools.text.vocabulary import BOS
from lmtools.text.word_table import ABSENT

Sentence = str | Sequence[str]
"""A string, or a list of tokens, which is never segmented again."""


class LanguageModel(Predictor, KenlmMethods):
    """A word n-gram, a class n-gram or a mixture, with all that can be done with any of them."""

    path: bytes | None = None
    """The absolute name of the file that the model was read from, in bytes as KenLM gives it."""

    word_model: ClassVar[type["LanguageModel"]]
    """What `LanguageModel(file)` makes, since that is KenLM's older name for `Model`."""

    _lists_next_words = True
    """Whether `distribution` is much quicker than scoring each word."""

    def __new__(cls, *arguments: Any, **options: Any) -> "LanguageModel":
        return super().__new__(cls.word_model if cls is LanguageModel else cls)

    @abstractmethod
    def word_table(self) -> BackoffTable:
        """The model as word n-grams, as nearly as it can be."""

    @property
    def table(self) -> BackoffTable:
        """The n-grams that pruning works on."""
        return self.word_table()

    @abstractmethod
    def with_table(self, table: BackoffTable) -> "LanguageModel":
        """The model with another `table` of the same vocabulary."""

    @property
    def counts(self) -> list[int]:
        """The number of n-grams of each order."""
        return self.table.trie.counts

    def stored(self) -> StoredModel:
        """What a file holds of the model."""
        return self.with_table(self.table).stored()

    def save(
        self, file: File | ModelOutput, *, to: str | None = None, jobs: int | None = None, **options: Any
    ) -> None:
        """Write the model in the format `to`, or else in the one that the file's name asks for, or else as ARPA.

        The options are `bits` and the other fields of `WriteOptions`.
        """
        given = file if isinstance(file, ModelOutput) else ModelOutput(file, to)
        output = replace(given, options=replace(given.options, **options))
        with using_jobs(jobs):
            output.write(self.stored())

    def __repr__(self) -> str:
        source = f" from {os.path.basename(os.fsdecode(self.path))!r}" if self.path else ""
        sizes = f"order {self.order}, {len(self.vocabulary):,} words, {sum(self.counts):,} n-grams"
        return f"<{type(self).__name__}{source}: {sizes}{', backward' * self.is_backward}>"

    def __contains__(self, word: str | bytes) -> bool:
        entry = self.vocabulary.id(word if isinstance(word, str) else as_line(word))
        unlisted = self.entries.unlisted
        return entry not in (ABSENT, self.vocabulary.unk) and not (len(unlisted) and entry in unlisted)

    def score(self, sentence: Sentence, bos: bool = True, eos: bool = True) -> float:
        """The log10 probability of a sentence, with OOVs scored as the unknown word."""
        return float(self._scored(sentence, bos, eos).scores.log10_prob.sum(dtype=np.float64))

    def full_scores(
        self, sentence: Sentence, bos: bool = True, eos: bool = True
    ) -> Iterator[tuple[float, int, bool]]:
        """For each word, and `</s>`: its log10 probability, the matched order, and whether it is an OOV."""
        block = self._scored(sentence, bos, eos)
        words = block.sentences.ids > START
        return zip(*(values[words].tolist() for values in (*block.scores, block.oov)), strict=True)

    def perplexity(self, sentence: Sentence) -> float:
        """The perplexity of one sentence, counting `</s>` and the OOVs."""
        scores = [log10_prob for log10_prob, _, _ in self.full_scores(sentence)]
        return float(perplexity_of(sum(scores), len(scores)))

    def score_batch(
        self,
        text: Text,
        *,
        bos: bool = True,
        eos: bool = True,
        lang: Lang = None,
        field: str | None = None,
        input_format: str | None = None,
        encoding: str = "utf-8",
        jobs: int | None = None,
    ) -> SentenceScores:
        """Score many sentences, or each line of a file, on all cores. The result is numpy arrays."""
        text = with_layout(text, field, input_format)
        with using_jobs(jobs):
            blocks = blocks_for(self, text, lang, encoding, keep_lines=True)
            marking, end = SentenceMarking(bos, eos, keep_blank=True), self.vocabulary.eos
            return SentenceScores.join(
                map_scores(lambda block: sentence_scores(block, end), self, blocks, marking)
            )

    def start_states(self, count: int = 1, bos: bool = True) -> States:
        """States for `advance`, at the start of a sentence or, without `bos`, with no history."""
        empty = np.zeros((count, self.state_width), np.int32)
        return self.advance(empty, np.full(count, START, np.int32))[1] if bos else empty

    def word_ids(self, words: Sequence[str]) -> Ids:
        """Some tokens as the entries that `advance` and `score_ids` take."""
        ids = self.entries.of_tokens(scan(" ".join(words).encode()))
        if len(ids) != len(words):
            raise UsageError("a word cannot be empty or hold white space")
        return ids

    def log10_prob(self, ngram: Sentence) -> float:
        """The log10 probability of an n-gram's last token after the others, of which the first may be `<s>`."""
        tokens = split_tokens(as_line(ngram))
        if not tokens:
            raise UsageError("an n-gram needs a word, as in model.log10_prob('green tea')")
        stream = np.append(np.int32(BREAK), self.word_ids(tokens))
        stream[1:-1][[token == BOS for token in tokens[:-1]]] = START
        return float(self.score_ids(stream).log10_prob[-1])

    def prob(self, ngram: Sentence) -> float:
        """The same as a probability."""
        return float(10 ** self.log10_prob(ngram))

    def begin(self, bos: bool = True) -> Hashable:
        """The state for `step`, at the start of a sentence or, without `bos`, with no history."""
        return self._advance_one(0, START if bos else BREAK)[2]

    def step(self, state: Hashable, word: str) -> tuple[float, Hashable]:
        """The log10 probability of one token in a state, and the next state. Equal states have equal futures."""
        log10_prob, _, state = self.full_step(state, word)
        return log10_prob, state

    def full_step(self, state: Hashable, word: str) -> tuple[float, int, Hashable]:
        """`step`, with the matched order between its two results."""
        entry = self.vocabulary.id(word)
        if entry == ABSENT and self.entries.tags and split_tokens(word) == [word]:
            entry = int(self.word_ids([word])[0])
        return self._advance_one(state, entry)

    def _advance_one(self, state: Hashable, entry: int) -> tuple[float, int, Hashable]:
        """Here a state is the integer whose bytes are a row of `States`."""
        row = np.frombuffer(bytearray(cast(int, state).to_bytes(4 * self.state_width, "little")), np.int32)
        scores, after = self._advance(row[None], np.array([entry], np.int32))
        return (
            scores.log10_prob.item(),
            scores.matched_order.item(),
            int.from_bytes(after.tobytes(), "little"),
        )

    def next_distribution(self, context: Sentence = "", *, bos: bool = True, lang: Lang = None) -> Doubles:
        """The probability of each word of `vocabulary` after the first words of a sentence."""
        return self.distribution(self._history(context, bos, lang))

    def next(
        self,
        context: Sentence = "",
        top: int | None = 10,
        *,
        prefix: str | None = None,
        bos: bool = True,
        lang: Lang = None,
    ) -> list[tuple[str, float]]:
        """The `top` likeliest next words and their probabilities, likeliest first. None gives them all.

        With a `prefix`, even an empty one, these are the words that complete it: no marker, and no unknown word.
        A prefix in small letters also finds words with capitals, so "lon" finds "London".
        """
        if top is not None and top < 1:
            raise UsageError("--top takes a positive number, as in --top 10")
        if prefix is None:
            prob = self.next_distribution(context, bos=bos, lang=lang)
            return [(self.vocabulary[word], float(prob[word])) for word in likeliest(prob, top)]
        if segmenter := self._chosen_segmenter(lang):
            if segmenter.tokenizer or segmenter.unit == "char":
                raise UsageError(
                    "--prefix completes whole words, but this model is of characters or sub-words; "
                    "put the letters at the end of the context instead"
                )
            prefix = segmenter.start_of_word(prefix)
        history = self._history(context, bos, lang, wants_word=True)
        return completions(self, history, prefix, top, can_list=self._lists_next_words)

    def _chosen_segmenter(self, lang: Lang) -> Segmenter | None:
        segmenter = choose_segmenter(lang, self.record) if lang else self._segmenter
        return segmenter if isinstance(segmenter, Segmenter) else None

    def _history(self, context: Sentence, bos: bool, lang: Lang, *, wants_word: bool = False) -> Ids:
        """After a final stop, a word starts a new sentence. So does any token, if the model never sees stops."""
        segmenter = self._chosen_segmenter(lang)
        if (
            segmenter
            and (wants_word or segmenter.spoken)
            and isinstance(context, str)
            and not self.is_backward
            and segmenter.ends_sentence(context)
        ):
            context, bos = "", True
        marking = SentenceMarking(bos, eos=False, keep_blank=True)
        history = encode_block(self, self._block(context, lang), marking)[1].ids
        if history[-1] == self.vocabulary.eos != ABSENT:
            history[-1] = START
        return history

    def sample(self, count: int = 10, *, seed: int = 0, max_words: int = 1000) -> Iterator[str]:
        """Random sentences. The same arguments give the same ones."""
        blocks = sample_blocks(self, count, seed, max_words)
        return (line for block in blocks for line in block[:-1].decode(errors="replace").split("\n"))

    @cached_property
    def _segmenter(self) -> Segmenter | None:
        return Segmenter.from_record(self.record)

    def _block(self, sentence: Sentence, lang: Lang = None) -> bytes:
        lang = (lang or self._segmenter) if isinstance(sentence, str) else "none"
        return b"".join(blocks_for(self, iter([sentence]), lang, "utf-8", keep_lines=True))

    def _scored(self, sentence: Sentence, bos: bool, eos: bool) -> ScoredBlock:
        return score_block(self, self._block(sentence), SentenceMarking(bos, eos, keep_blank=True))
