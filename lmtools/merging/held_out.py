"""The words of a held-out text, each with its history, as tuning needs them."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from lmtools.errors import FormatError
from lmtools.model.ngram_model import Model
from lmtools.model.text_scores import SentenceMarking, encode_block
from lmtools.runtime.kernels import Ids, Longs, Rows
from lmtools.runtime.parallel import ordered_map
from lmtools.table.scoring import BREAK, START
from lmtools.table.trie import Trie
from lmtools.text.word_table import ABSENT


class Matches(NamedTuple):
    """The words whose last n words of history are a context of a trie."""

    words: Longs
    """Their places among all the words."""
    contexts: Rows
    rows: Rows
    """The row of each word after its context, or `ROOT`."""


class HeldOut:
    """The words that a model knows, `</s>` included. From a text of over `limit`, an even sample is taken."""

    def __init__(self, model: Model, order: int, blocks: Iterable[bytes], name: str, limit: int) -> None:
        """`model` gives the vocabulary and the direction. Histories are kept for models up to `order`."""
        streams = ordered_map(lambda block: encode_block(model, block, SentenceMarking())[1].ids, blocks)
        stream = np.concatenate([np.full(order, BREAK, np.int32), *streams])
        self.vocabulary = model.vocabulary
        places = np.flatnonzero((stream > START) & ~model.entries.is_oov(stream))
        if not (stream[places] != self.vocabulary.eos).any():
            raise FormatError(f"{name}: it has no word that the models know, so there is nothing to tune on")
        places = places[np.linspace(0, len(places), min(limit, len(places)), endpoint=False).astype(np.int64)]
        self._windows: Ids = stream[places[:, None] + np.arange(-order, 1)]
        """A row for each word: its history, and then the word."""
        self._windows[:, 0] = BREAK
        self.words: Ids = self._windows[:, -1].copy()

    def cost(self, model: Model) -> float:
        """−ln P of the words, under a model of the same vocabulary."""
        log10_prob = model.score_ids(self._windows.ravel()).log10_prob.reshape(self._windows.shape)[:, -1]
        return float(-log10_prob.sum(dtype=np.float64) * np.log(10))

    def matches(self, trie: Trie, order: int) -> Matches:
        """The words whose last `order` words of history are a context of the trie."""
        history = self._windows[:, -order - 1 : -1]
        special = [history == START, history == ABSENT, history == BREAK]
        ids = np.select(special, [self.vocabulary.bos, self.vocabulary.unk, ABSENT], history).astype(np.int32)
        # A history that holds `<s>` after its first word crosses two sentences, and matches nothing.
        ids[:, 1:][special[0][:, 1:]] = ABSENT
        contexts = trie.find(np.ascontiguousarray(ids.T))
        words = np.flatnonzero(contexts)
        return Matches(words, contexts[words], trie.children(contexts[words], self.words[words]))
