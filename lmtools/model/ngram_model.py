"""The word n-gram model."""

from collections.abc import Hashable, Iterator
from functools import cached_property
from typing import Any, cast

import numpy as np

from lmtools.errors import FormatError, LmtoolsError
from lmtools.files.reading import File, display_name
from lmtools.formats.model_files import read_model
from lmtools.formats.stored import ModelInput, OpenedModel, StoredModel
from lmtools.model.language_model import LanguageModel, Sentence
from lmtools.model.one_sentence import SentenceScorer
from lmtools.runtime.kernels import Doubles, Ids
from lmtools.table.backoff_table import BackoffTable, from_log10
from lmtools.table.drawing import Drawer
from lmtools.table.scoring import START, Scores, ScoringArrays, contexts_of, score_ids
from lmtools.table.sorted_rows import TableRows
from lmtools.table.trie import ROOT
from lmtools.text.sources import as_line
from lmtools.text.word_table import ABSENT


class Model(LanguageModel):
    """A back-off n-gram model of words. `Model("model.arpa")` opens one, as `kenlm.Model` does."""

    def __init__(self, source: BackoffTable | OpenedModel | File) -> None:
        if isinstance(source, BackoffTable):
            source = OpenedModel(source)
        elif not isinstance(source, OpenedModel):
            name, source = display_name(source), read_model(ModelInput.open(source))
            if source.members:
                raise FormatError(f"{name}: this is a class model; open it with lmtools.load")
        self._unverified = table = source.table
        self._mapped, self._verify = source.mapped, source.verify
        self._arrays = ScoringArrays.of(table)
        self.vocabulary, self.order, self.record = table.vocabulary, table.trie.order, table.record

    @cached_property
    def table(self) -> BackoffTable:
        """The whole model. On first use, a binary file is verified."""
        self._verify()
        return self._unverified

    def word_table(self) -> BackoffTable:
        return self.table

    def with_table(self, table: BackoffTable) -> "Model":
        return Model(table)

    @property
    def counts(self) -> list[int]:
        return self._unverified.trie.counts

    def stored(self) -> StoredModel:
        return StoredModel(TableRows(self.table))

    def score_ids(self, stream: Ids) -> Scores:
        return score_ids(self._arrays, stream)

    def distribution(self, history: Ids) -> Doubles:
        table, trie = self.table, self.table.trie
        contexts = [int(contexts_of(self._arrays, history[None])[0])]
        while contexts[-1] != ROOT:
            contexts.append(int(trie.suffix[contexts[-1]]))
        prob = self._unigrams.copy()
        for context in reversed(contexts[:-1]):
            rows = slice(*trie.first[context : context + 2])
            prob *= 10.0 ** float(table.log10_backoff[context])
            prob[trie.word[rows]] = from_log10(table.log10_prob[rows])
        if self.vocabulary.bos != ABSENT:
            prob[self.vocabulary.bos] = 0
        return prob

    def draw(self, histories: Ids, rng: np.random.Generator) -> Ids:
        return self._drawer.draw(histories, rng)

    # The general versions of the next four give the same results, several times slower.

    def score(self, sentence: Sentence, bos: bool = True, eos: bool = True) -> float:
        if self.is_backward:
            return super().score(sentence, bos, eos)
        line, is_raw = self._line(sentence)
        return self._scorer.score(line, bos, eos, is_raw)[0]

    def full_scores(
        self, sentence: Sentence, bos: bool = True, eos: bool = True
    ) -> Iterator[tuple[float, int, bool]]:
        if self.is_backward:
            return super().full_scores(sentence, bos, eos)
        line, is_raw = self._line(sentence)
        details, oov = np.empty((len(line) + 2, 3)), (ABSENT, self.vocabulary.unk)
        rows = details[: self._scorer.score(line, bos, eos, is_raw, details)[1]].tolist()
        return ((log10_prob, int(order), word in oov) for word, log10_prob, order in rows if word > START)

    def begin(self, bos: bool = True) -> Hashable:
        return self.vocabulary.bos + 1 if bos and self.order > 1 else ROOT

    def step(self, state: Hashable, word: str) -> tuple[float, Hashable]:
        return self._scorer.step(cast(int, state), self.vocabulary.id(word))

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
    def _scorer(self) -> SentenceScorer:
        return SentenceScorer(self._arrays, self.vocabulary)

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
