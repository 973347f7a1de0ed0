"""Brings other toolkits' sentence markers into line with ours: every model starts at `<s>` and ends at `</s>`."""

from dataclasses import replace

import numpy as np

from lmtools.formats.stored import OpenedModel
from lmtools.table.backoff_table import BACKWARD, DIRECTION_KEY, LOG10_ZERO, BackoffTable
from lmtools.table.building import respelled
from lmtools.table.members import Members
from lmtools.text.markers import MARKER_SPELLINGS
from lmtools.text.vocabulary import BOS, EOS
from lmtools.text.word_table import ABSENT

_HTK_UNKNOWN = "!!UNK"


def with_usual_markers(model: OpenedModel) -> OpenedModel:
    """The model with markers such as HTK's `!ENTER` respelt, and known as backward if it starts at `</s>`."""
    words = model.table.vocabulary
    spellings = {
        usual: other for other, usual in MARKER_SPELLINGS.items() if other in words and usual not in words
    }
    if words.unk == ABSENT and _HTK_UNKNOWN in words:
        spellings["<unk>"] = _HTK_UNKNOWN
    if spellings:
        model = _respelled(model, {other: usual for usual, other in spellings.items()})
    if _starts_at_the_end(model.table):
        table = replace(model.table, record={**model.table.record, DIRECTION_KEY: BACKWARD})
        model = _respelled(replace(model, ngrams=table), {BOS: EOS, EOS: BOS})
    return model


def _starts_at_the_end(table: BackoffTable) -> bool:
    """Whether words follow `</s>` and none follows `<s>`, as in the backward models of Julius and palmkit."""
    trie, bos, eos = table.trie, table.vocabulary.bos, table.vocabulary.eos
    if ABSENT in (bos, eos):
        return False

    def has_words_after(marker: int) -> bool:
        if trie.order == 1:
            return False
        successors = trie.word[trie.first[marker + 1] : trie.first[marker + 2]]
        return not np.isin(successors, (bos, eos)).all()

    if has_words_after(bos):
        return False
    return has_words_after(eos) or bool(table.log10_prob[eos + 1] == LOG10_ZERO < table.log10_prob[bos + 1])


def _respelled(model: OpenedModel, spellings: dict[str, str]) -> OpenedModel:
    table, members = respelled(model.table, spellings), model.members
    if members:
        class_ids = table.vocabulary.ids([spellings.get(name, name) for name in model.table.vocabulary])
        texts = [spellings.get(text, text) for text in members.texts]
        members = Members.of(
            texts, class_ids[members.class_id], members.log10_prob, members.vocabulary.unk_word
        )
    return replace(model, ngrams=table, members=members)
