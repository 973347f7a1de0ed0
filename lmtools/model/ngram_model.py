"""The word n-gram model."""

import os
from collections.abc import Hashable, Iterator
from functools import cached_property
from typing import Any, cast

import numpy as np

from lmtools.errors import FormatError, LmtoolsError
from lmtools.files.reading import File, display_name
from lmtools.formats.model_files import read_model
from lmtools.formats.stored import ModelInput, OpenedModel, StoredModel
from lmtools.model.entries import Entries
from lmtools.model.language_model import LanguageModel, Sentence
from lmtools.model.one_sentence import SentenceScorer
from lmtools.runtime.kernels import Doubles, Ids
from lmtools.table.backoff_table import BackoffTable, from_log10
from lmtools.table.drawing import Drawer
from lmtools.table.scorer import Scorer, TableScorer
from lmtools.table.scoring import BREAK, START, Scores, States, contexts_of
from lmtools.table.sorted_rows import TableRows
from lmtools.table.trie import ROOT
from lmtools.text.sources import as_line
from lmtools.text.word_table import ABSENT


class Model(LanguageModel):
    """A back-off n-gram model of words. `Model("model.arpa")` opens one, as `kenlm.Model` does."""

    def __init__(self, source: BackoffTable | OpenedModel | Scorer | File) -> None:
        if isinstance(source, str | os.PathLike):
            name, source = display_name(source), read_model(ModelInput.open(source))
            if source.members:
                raise FormatError(f"{name}: this is a class model; open it with lmtools.load")
        self._mapped = source.mapped if isinstance(source, OpenedModel) else None
        if isinstance(source, OpenedModel):
            ngrams = source.ngrams
            source = TableScorer(ngrams, source.verify) if isinstance(ngrams, BackoffTable) else ngrams
        self._scorer: Scorer = TableScorer(source) if isinstance(source, BackoffTable) else source
        self.vocabulary, self.order, self.record = source.vocabulary, len(self.counts), source.record
        self.entries, self.history_length = Entries(self.vocabulary), self.order - 1
        self.state_width = self._scorer.state_width

    @cached_property
    def table(self) -> BackoffTable:
        """The whole model. On first use, a binary file is verified."""
        return self._scorer.table()

    def word_table(self) -> BackoffTable:
        return self.table

    def with_table(self, table: BackoffTable) -> "Model":
        return Model(table)

    @property
    def counts(self) -> list[int]:
        return list(self._scorer.counts)

    def stored(self) -> StoredModel:
        return StoredModel(TableRows(self.table))

    def advance(self, states: States, words: Ids) -> tuple[Scores, States]:
        return self._scorer.advance(states, words)

    def score_ids(self, stream: Ids) -> Scores:
        return self._scorer.score_ids(stream)

    def distribution(self, history: Ids) -> Doubles:
        if isinstance(self._scorer, TableScorer):
            prob = self._from_rows(int(contexts_of(self._scorer.arrays, history[None])[0]))
        else:
            state, words = self.start_states(bos=False), np.arange(len(self.vocabulary), dtype=np.int32)
            for entry in history[-self.order :]:
                state = self.advance(state, entry[None])[1]
            prob = 10 ** self.advance(state.repeat(len(words), 0), words)[0].log10_prob.astype(np.float64)
        if self.vocabulary.bos != ABSENT:
            prob[self.vocabulary.bos] = 0
        return prob

    def _from_rows(self, longest: int) -> Doubles:
        """The distribution after a context's row: the unigrams, overlaid by each longer context in turn."""
        table, trie, contexts = self.table, self.table.trie, [longest]
        while contexts[-1] != ROOT:
            contexts.append(int(trie.suffix[contexts[-1]]))
        prob = self._unigrams.copy()
        for context in reversed(contexts[:-1]):
            rows = slice(*trie.first[context : context + 2])
            prob *= 10.0 ** float(table.log10_backoff[context])
            prob[trie.word[rows]] = from_log10(table.log10_prob[rows])
        return prob

    def draw(self, histories: Ids, rng: np.random.Generator) -> Ids:
        return self._drawer.draw(histories, rng)

    # The general versions of the next four give the same results, several times slower.

    def score(self, sentence: Sentence, bos: bool = True, eos: bool = True) -> float:
        if self.is_backward or not self._quick:
            return super().score(sentence, bos, eos)
        line, is_raw = self._line(sentence)
        return self._quick.score(line, bos, eos, is_raw)[0]

    def full_scores(
        self, sentence: Sentence, bos: bool = True, eos: bool = True
    ) -> Iterator[tuple[float, int, bool]]:
        if self.is_backward or not self._quick:
            return super().full_scores(sentence, bos, eos)
        line, is_raw = self._line(sentence)
        details, oov = np.empty((len(line) + 2, 3)), (ABSENT, self.vocabulary.unk)
        rows = details[: self._quick.score(line, bos, eos, is_raw, details)[1]].tolist()
        return ((log10_prob, int(order), word in oov) for word, log10_prob, order in rows if word > START)

    def begin(self, bos: bool = True) -> Hashable:
        return self._quick.step(ROOT, START if bos else BREAK)[1] if self._quick else super().begin(bos)

    def step(self, state: Hashable, word: str) -> tuple[float, Hashable]:
        if not self._quick:
            return super().step(state, word)
        return self._quick.step(cast(int, state), self.vocabulary.id(word))

    def _line(self, sentence: Sentence) -> tuple[bytes, bool]:
        """A sentence's tokens, and whether it may be raw text that should have been segmented."""
        if not isinstance(sentence, str):
            return as_line(sentence).encode(errors="replace"), False
        return (
            (self._block(sentence), False)
            if self._segmenter
            else (sentence.encode(errors="replace"), " " not in sentence)
        )

    @cached_property
    def _quick(self) -> SentenceScorer | None:
        return SentenceScorer(self._scorer) if isinstance(self._scorer, TableScorer) else None

    @cached_property
    def _unigrams(self) -> Doubles:
        return from_log10(self.table.log10_prob[self.table.trie.span(1)]).astype(np.float64)

    @cached_property
    def _drawer(self) -> Drawer:
        return Drawer(self.table)

    def __reduce__(self) -> tuple[Any, ...]:
        """A mapped model travels as its file's name, so that processes share its memory."""
        if self._mapped:
            return _map_again, (*self._mapped,)
        return Model, (self.table,)


def _map_again(path: str, checksum: int) -> Model:
    file = read_model(ModelInput.open(path))
    if file.mapped != (path, checksum):
        raise LmtoolsError(f"{path}: the model has changed since it was opened; load it again")
    return Model(file)
