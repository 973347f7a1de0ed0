"""The two models of a dictation system, the tokens that they can hold, and how they are made from a given model."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lmtools.classes.model import ClassModel
from lmtools.errors import FormatError, UsageError
from lmtools.files.encoding import find_encoding
from lmtools.model.language_model import LanguageModel
from lmtools.model.ngram_model import Model
from lmtools.pruning.deleting import with_only, words_by_frequency
from lmtools.pruning.lowering import lowered
from lmtools.segmenting.japanese.words import is_foreign
from lmtools.segmenting.normalising import normalise
from lmtools.speech.julius.words import UNK, Member, Word
from lmtools.table.backoff_table import BackoffTable
from lmtools.table.building import respelled
from lmtools.table.normalised_table import NormalisedTable
from lmtools.table.reversing import reversed_table
from lmtools.text.listing import first_few
from lmtools.text.vocabulary import BOS, EOS

log = logging.getLogger(__name__)

MAX_TOKEN_BYTES = 200
"""Keeps a dictionary line within Julius's 1,024 bytes."""
NGRAM_BYTES = 760
"""Room for the words of an n-gram, in the 800 bytes that Julius gives a line."""


class Directions(NamedTuple):
    """What an export is made from."""

    model: LanguageModel
    """For the second pass, in either direction."""
    bigram: BackoffTable
    """For the first pass, forward."""
    members: list[Member]
    """What their entries stand for, commonest first."""


@dataclass(frozen=True)
class TokenRule:
    """Which tokens the files can hold."""

    order: int
    encoding: str

    @cached_property
    def codec(self) -> str:
        return str(find_encoding(self.encoding).codec_info.name)

    def allows(self, token: str) -> bool:
        data = token.encode(self.codec, "replace")
        fits = len(data) <= min(MAX_TOKEN_BYTES, NGRAM_BYTES // self.order - 1)
        # Some encodings give two characters the same code, which would make two words one. Decoding shows it.
        decoded = data.decode(self.codec)
        return fits and token in (decoded, normalise(decoded))

    @property
    def objection(self) -> str:
        return f"too long for Julius, or not in {self.encoding}"

    def chosen(self, tokens: Iterable[str], count: int | None, fate: str) -> list[str]:
        """The first `count` words that are allowed. The others before them are reported with their `fate`."""
        words: list[str] = []
        unfit: list[str] = []
        for token in tokens:
            if len(words) == count:
                break
            if token not in (BOS, EOS, UNK):
                (words if self.allows(token) else unfit).append(token)
        if unfit:
            surfaces = [Word.of(token).surface[:20] for token in unfit]
            log.warning(f"{fate}, being {self.objection}: {first_few(surfaces)}")
        return words


def refuse_foreign(commonest: Iterable[str], name: str) -> None:
    if is_foreign("".join(word for word in commonest if word not in (BOS, EOS, UNK))):
        raise FormatError(
            f"{name}: this does not look Japanese; for another language, give a model and its --lexicon"
        )


def class_members(model: ClassModel) -> list[Member]:
    """The members of a model's classes, in its order. The unknown word, and its class, are spelt `<unk>`."""
    members, classes = model.members, model.table.vocabulary
    entries = [
        UNK if number == classes.unk else classes.words[number] for number in members.class_id.tolist()
    ]
    texts = [UNK if text == model.vocabulary.unk_word else text for text in members.texts]
    return list(map(Member, entries, texts, members.log10_prob.tolist()))


def directions_of(model: LanguageModel, name: str, rule: TokenRule, vocab_size: int | None) -> Directions:
    """A model as Julius can hold it: normalised, within the limits, and with `<unk>` as its unknown word."""
    table = model.table
    if BOS not in table.vocabulary or EOS not in table.vocabulary or model.order < 2:
        raise FormatError(f"{name}: Julius needs 2-grams, {BOS} and {EOS}; train the model on sentences")
    table = NormalisedTable.of(table).into_table(table.record)
    if (unk := table.vocabulary.unk_word) not in (None, UNK) and UNK not in table.vocabulary:
        table = respelled(table, {str(unk): UNK})
    if isinstance(model, ClassModel):
        if vocab_size is not None:
            raise UsageError("--vocab-size is for text and word models; train the class model with it")
        members, log10_prob = class_members(model), model.table.log10_prob[model.members.class_id + 1]
        members = [
            members[index] for index in np.argsort(-log10_prob - model.members.log10_prob, kind="stable")
        ]
    else:
        words = rule.chosen(
            (table.vocabulary[word] for word in words_by_frequency(table)), vocab_size, "left out"
        )
        words += [UNK] * (UNK in table.vocabulary)
        table = with_only(table, table.vocabulary.ids([BOS, EOS, *words]))
        members = [Member(word, word) for word in words]
    return Directions(Model(lowered(table, rule.order)), _forward_bigram(table), members)


def _forward_bigram(table: BackoffTable) -> BackoffTable:
    bigram = lowered(table, 2)
    return reversed_table(bigram) if bigram.is_backward else bigram
