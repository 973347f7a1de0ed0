"""`export julius`: from a model, or from raw Japanese text, to everything that Julius needs but its sounds."""

import logging
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from lmtools.classes.model import ClassModel
from lmtools.classes.training import Classes
from lmtools.errors import FormatError, UsageError
from lmtools.estimation.corpus import VocabularyRule
from lmtools.files.jobs import job
from lmtools.files.layouts import TextFile
from lmtools.files.model_signs import is_model
from lmtools.files.reading import File, peek
from lmtools.grammar.julius_encoding import julius_encoding
from lmtools.loading.loading import ModelSource, as_model
from lmtools.model.language_model import LanguageModel
from lmtools.model.ngram_model import Model
from lmtools.pruning.deleting import with_only, words_by_frequency
from lmtools.pruning.lowering import lowered
from lmtools.pruning.pruning import Target, prune
from lmtools.runtime.parallel import using_jobs
from lmtools.segmenting.segmenter import Segmenter
from lmtools.speech.julius.corpus import (
    DEFAULT_ORDER,
    Directions,
    TokenRule,
    class_members,
    refuse_foreign,
    train_directions,
)
from lmtools.speech.julius.dictionary import Pronouncer
from lmtools.speech.julius.folder import check_destination, write_folder
from lmtools.speech.julius.lexicon import GivenDictionary
from lmtools.speech.julius.words import FILLERS, UNK, Member, read_fillers, read_readings
from lmtools.table.backoff_table import BackoffTable
from lmtools.table.building import respelled
from lmtools.table.normalised_table import NormalisedTable
from lmtools.table.reversing import opposite_bigram, reversed_table
from lmtools.text.listing import first_few
from lmtools.text.sources import Text, text_name, text_parts, with_layout
from lmtools.text.vocabulary import BOS, EOS
from lmtools.text.word_lists import WordList

log = logging.getLogger(__name__)

MAX_ORDER = 10


@dataclass(frozen=True)
class JuliusExport:
    """What was written. With classes, the models are those of the class names."""

    forward: Model
    backward: Model
    no_reading: list[str]
    """Tokens that are in the models but not in the dictionary, commonest first."""
    guessed: dict[str, tuple[str, ...]]
    """Tokens that no dictionary lists, and the kana that their spelling suggested."""


@job(reads=["text", "readings", "lexicon", "transparent", "user_dictionary"], writes=[])
def export_julius(
    text: Text | LanguageModel,
    folder: File,
    *,
    vocab_size: int | None = None,
    order: int | None = None,
    cutoffs: Sequence[int] | None = None,
    smoothing: str | None = None,
    keep: float | None = None,
    min_order: int = 2,
    classes: Classes | None = None,
    transparent: WordList = FILLERS,
    readings: File | None = None,
    lexicon: File | None = None,
    dictionary: File | None = None,
    user_dictionary: File | None = None,
    field: str | None = None,
    input_format: str | None = None,
    encoding: str = "utf-8",
    output_encoding: str | None = None,
    jobs: int | None = None,
) -> JuliusExport:
    """Write Julius's models, dictionary and settings into a folder. `text` is raw text, a model, or a model's file.

    A model keeps all its words and orders, unless `vocab_size` or `order` is given. `cutoffs`, `smoothing` and
    `classes` are for text, and as in `train`; `keep` and `min_order` are as in `prune`. `readings` is a file of
    words and their kana, `lexicon` a Julius dictionary to extend, and `transparent` lists the fillers. Unless
    `output_encoding` is given, EUC-JP or Shift_JIS input gives files in the same encoding.
    """
    text = text if isinstance(text, LanguageModel) else with_layout(text, field, input_format)
    if order is not None and not 2 <= order <= MAX_ORDER:
        raise UsageError(f"Julius takes an --order from 2 to {MAX_ORDER}, as in --order 3")
    if dictionary and os.path.isfile(dictionary):
        raise UsageError(
            f"--dictionary takes MeCab's folder; give a Julius dictionary as --lexicon {dictionary}"
        )
    VocabularyRule(size=vocab_size)
    Target(keep=1 if keep is None else keep, min_order=min_order)
    check_destination(Path(folder))
    written_encoding = julius_encoding(output_encoding, encoding)
    pronouncer = Pronouncer(
        read_readings(readings, encoding) if readings else {},
        read_fillers(transparent, encoding),
        GivenDictionary.read(lexicon, encoding) if lexicon else GivenDictionary(),
    )
    segmenter = Segmenter("ja", "word", "julius", dictionary, user_dictionary)
    training: dict[str, Any] = {"cutoffs": cutoffs, "smoothing": smoothing, "classes": classes}
    training = {name: value for name, value in training.items() if value is not None}

    with using_jobs(jobs):
        name = "the model" if isinstance(text, LanguageModel) else text_name(text)
        source = _model_or_text(text, encoding, training)
        if isinstance(source, LanguageModel):
            rule = TokenRule(min(order or MAX_ORDER, source.order), written_encoding)
            model, bigram, members = _of_model(source, name, rule, vocab_size)
            if not lexicon:
                refuse_foreign((member.surface for member in members[:1000]), name)
            segmenter = _segmenter_of(source, segmenter)
        else:
            rule = TokenRule(order or DEFAULT_ORDER, written_encoding)
            model, bigram, members = train_directions(
                source, segmenter, rule, vocab_size, encoding, **training
            )
        if keep is not None:
            log.info("Pruned:")
            model = prune(model, keep=keep, min_order=min_order)
        table = model.table
        if table.trie.order < 2:
            remedy = "give more text, --cutoffs 0 or a larger --keep"
            raise FormatError(f"{name}: no 2-gram is left, and Julius needs some; {remedy}")
        backward = Model(table if table.is_backward else reversed_table(table))
        forward = Model(opposite_bigram(backward.table, bigram))
        entries = pronouncer.dictionary(members, segmenter)
        surfaces = [member.surface for member in members if member.entry != member.text]
        if unfit := [word[:20] for word in {*table.vocabulary, *surfaces} if not rule.allows(word)]:
            raise FormatError(
                f"these words or classes are {rule.objection}; change them: {first_few(sorted(unfit))}"
            )
        if unused := pronouncer.unused_readings(members):
            log.warning(
                f"{readings}: not in the vocabulary, so left out: {first_few(unused)}; add them to a class list"
            )
        write_folder(Path(folder), forward, backward, entries, written_encoding, encoding)
    return JuliusExport(forward, backward, entries.no_reading, entries.guessed)


def _model_or_text(
    text: Text | LanguageModel, encoding: str, training: Iterable[str]
) -> Text | LanguageModel:
    """Load the input if it is one file that starts as a model does. `training` names the flags given for text."""
    if isinstance(text, LanguageModel):
        return _model_alone(text, encoding, training)
    parts = text_parts(text)
    if len(parts) != 1 or not isinstance(parts[0], str | os.PathLike) or isinstance(parts[0], TextFile):
        return text
    head, file = peek(parts[0])
    return _model_alone(file, encoding, training) if is_model(head) else file


def _model_alone(source: ModelSource, encoding: str, training: Iterable[str]) -> LanguageModel:
    for flag in training:
        raise UsageError(f"--{flag} is for text, and this is a model; give it to `lmtools train`")
    return as_model(source, encoding)


def _of_model(model: LanguageModel, name: str, rule: TokenRule, vocab_size: int | None) -> Directions:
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


def _segmenter_of(model: LanguageModel, default: Segmenter) -> Segmenter:
    """`default` has the dictionaries that the user named. A model may record how its tokens' readings were found."""
    if not model.record.get("segmenter", "").endswith("julius"):
        return default
    given = {"dictionary": default.dictionary, "user_dictionary": default.user_dictionary}
    return Segmenter.from_record(model.record, **given) or default
