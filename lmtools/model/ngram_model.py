"""The word n-gram model."""

import os
from collections.abc import Hashable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from lmtools.errors import FormatError, LmtoolsError
from lmtools.files.jobs import is_stream
from lmtools.files.reading import File, display_name
from lmtools.formats.kenlm.scorer import KenlmScorer
from lmtools.formats.model_files import read_model
from lmtools.formats.stored import ModelInput, OpenedModel, StoredModel
from lmtools.model.completing import probabilities_after
from lmtools.model.entries import Entries
from lmtools.model.kenlm_api import Config
from lmtools.model.language_model import LanguageModel, Sentence
from lmtools.model.one_sentence import MAX_LINE_BYTES, NO_ROWS, ROW, SentenceScorers, most_entries
from lmtools.runtime.kernels import Doubles, Ids
from lmtools.segmenting.unspaced import refuse_unsegmented
from lmtools.table.backoff_table import BackoffTable, from_log10
from lmtools.table.drawing import Drawer
from lmtools.table.scorer import Scorer, TableScorer
from lmtools.table.scoring import Scores, States, contexts_of
from lmtools.table.sorted_rows import TableRows
from lmtools.table.trie import ROOT
from lmtools.text.sources import as_line
from lmtools.text.word_table import ABSENT


class Model(LanguageModel):
    """A back-off n-gram model of words. `Model("model.arpa")` opens one, as `kenlm.Model` does."""

    def __init__(
        self, path: File | bytes | BackoffTable | OpenedModel | Scorer, config: Config | None = None
    ) -> None:
        """`path` is a file, or n-grams that are already open. `config` is accepted for KenLM's sake."""
        source = os.fsdecode(path) if isinstance(path, bytes) else path
        if isinstance(source, str | os.PathLike):
            self.path, name = full_path(source), display_name(source)
            source = read_model(ModelInput.open(source))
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
        self._lists_next_words = isinstance(self._scorer, TableScorer)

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

    def _advance(self, states: States, words: Ids) -> tuple[Scores, States]:
        return self._scorer.advance(states, words)

    def _score_ids(self, stream: Ids) -> Scores:
        return self._scorer.score_ids(stream)

    def _distribution(self, history: Ids) -> Doubles:
        if isinstance(self._scorer, TableScorer):
            prob = self._from_rows(int(contexts_of(self._scorer.arrays, history[None])[0]))
        else:
            prob = probabilities_after(self, history[-self.order :], range(len(self.vocabulary)))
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

    def _draw(self, histories: Ids, rng: np.random.Generator) -> Ids:
        return self._drawer.draw(histories, rng)

    # The general versions of the next three give the same results, several times slower.

    def score(self, sentence: Sentence, bos: bool = True, eos: bool = True) -> float:
        if not (quick := self._sentence_scorers) or len(line := self._line(sentence)) > MAX_LINE_BYTES:
            return super().score(sentence, bos, eos)
        return quick.by_markers[1 if bos else 0][1 if eos else 0](line, NO_ROWS)[0]

    def full_scores(
        self, sentence: Sentence, bos: bool = True, eos: bool = True
    ) -> Iterator[tuple[float, int, bool]]:
        if not (quick := self._sentence_scorers) or len(line := self._line(sentence)) > MAX_LINE_BYTES:
            return super().full_scores(sentence, bos, eos)
        rows = bytearray(ROW.size * most_entries(line))
        del rows[ROW.size * quick.by_markers[1 if bos else 0][1 if eos else 0](line, rows)[1] :]
        return ROW.iter_unpack(rows)

    def _advance_one(self, state: Hashable, entry: int) -> tuple[float, int, Hashable]:
        return self._scorer.step(state, entry)  # type: ignore[arg-type]

    def _line(self, sentence: Sentence) -> bytes:
        """A sentence's tokens."""
        if not isinstance(sentence, str):
            text = as_line(sentence)
            return self._line(text) if isinstance(sentence, bytes) else text.encode("utf-8", "replace")
        if self._segmenter:
            return self._block(sentence)
        line = sentence.encode("utf-8", "replace")
        if len(line) != len(sentence) and " " not in sentence and sentence not in self:
            refuse_unsegmented(line, "the sentence")
        return line

    @cached_property
    def _sentence_scorers(self) -> SentenceScorers | None:
        if self.is_backward or not isinstance(self._scorer, TableScorer | KenlmScorer):
            return None
        return SentenceScorers(self._scorer)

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


LanguageModel.word_model = Model


def full_path(file: File) -> bytes | None:
    """What `LanguageModel.path` holds for a file."""
    return None if is_stream(file) else os.fsencode(os.path.abspath(file))


def _map_again(path: str, stamp: int) -> Model:
    file = read_model(ModelInput.open(path))
    if file.mapped != (path, stamp):
        raise LmtoolsError(f"{path}: the model has changed since it was opened; load it again")
    model = Model(file)
    model.path = full_path(path)
    return model
