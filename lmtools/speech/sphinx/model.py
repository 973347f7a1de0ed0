"""Prepares an n-gram model for pocketsphinx."""

import logging

import numpy as np

from lmtools.errors import LmtoolsError
from lmtools.loading.loading import ModelSource, as_model
from lmtools.model.ngram_model import Model
from lmtools.speech.transcripts import source_name
from lmtools.text.vocabulary import UNKNOWN_WORDS

log = logging.getLogger(__name__)

SEARCH_ORDER = 3
"""pocketsphinx loads up to 5-grams, but its search asks only for trigram scores."""


def write_trigram(source: ModelSource, copy: str, encoding: str) -> list[str]:
    """Write the model as a clean ARPA file. Return its spoken words, likeliest first."""
    table, name = as_model(source, encoding).word_table(), source_name(source, "the model")
    vocabulary, model = table.vocabulary, Model(table.truncated(SEARCH_ORDER))
    if model.is_backward:
        raise LmtoolsError(f"{name}: pocketsphinx needs a forward model; train one without --reverse")
    if min(vocabulary.bos, vocabulary.eos) < 0:
        raise LmtoolsError(f"{name}: pocketsphinx needs <s> and </s> in the model; train it on sentences")
    if table.trie.order > SEARCH_ORDER:
        log.warning("pocketsphinx uses orders up to %d of this %d-gram model", SEARCH_ORDER, table.trie.order)
    model.save(copy)
    unspoken = {"<s>", "</s>", "<sil>", *UNKNOWN_WORDS, vocabulary.unk_word}
    likeliest_first = np.argsort(-table.log10_prob[table.trie.span(1)], kind="stable")
    return [word for index in likeliest_first.tolist() if (word := vocabulary.words[index]) not in unspoken]
