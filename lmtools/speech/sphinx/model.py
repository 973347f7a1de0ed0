"""Prepares an n-gram model for pocketsphinx."""

import logging

import numpy as np

from lmtools.errors import LmtoolsError
from lmtools.loading.loading import ModelSource, as_model
from lmtools.model.ngram_model import Model
from lmtools.pruning.lowering import lowered
from lmtools.speech.transcripts import source_name
from lmtools.table.backoff_table import BackoffTable
from lmtools.table.reversing import forward_table
from lmtools.text.vocabulary import UNKNOWN_WORDS

log = logging.getLogger(__name__)

SEARCH_ORDER = 3
"""pocketsphinx loads up to 5-grams, but its search asks only for trigram scores."""


def write_trigram(source: ModelSource, copy: str, encoding: str) -> list[str]:
    """Write the model in pocketsphinx's own format. Return its spoken words, likeliest first."""
    table, name = as_model(source, encoding).word_table(), source_name(source, "the model")
    vocabulary = table.vocabulary
    if min(vocabulary.bos, vocabulary.eos) < 0:
        raise LmtoolsError(f"{name}: pocketsphinx needs <s> and </s> in the model; train it on sentences")
    if table.trie.order > SEARCH_ORDER:
        log.info("pocketsphinx searches with trigrams, so this %d-gram model is lowered", table.trie.order)
    Model(lowered(forward_table(table), SEARCH_ORDER)).save(copy, to="sphinx")
    return spoken_words(table)


def spoken_words(table: BackoffTable) -> list[str]:
    """The words that need a pronunciation, likeliest first."""
    vocabulary = table.vocabulary
    unspoken = {"<s>", "</s>", "<sil>", *UNKNOWN_WORDS, vocabulary.unk_word}
    likeliest_first = np.argsort(-table.log10_prob[table.trie.span(1)], kind="stable")
    return [word for index in likeliest_first.tolist() if (word := vocabulary.words[index]) not in unspoken]
