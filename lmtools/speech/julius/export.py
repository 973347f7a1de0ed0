"""`export julius`: from a model, or from raw Japanese text, to everything that Julius needs but its sounds."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lmtools.classes.training import Classes
from lmtools.errors import FormatError, UsageError
from lmtools.estimation.corpus import VocabularyRule
from lmtools.files.jobs import job
from lmtools.files.layouts import TextFile
from lmtools.files.model_signs import is_model
from lmtools.files.reading import File, peek
from lmtools.grammar.julius_encoding import julius_encoding
from lmtools.loading.loading import as_model
from lmtools.model.language_model import LanguageModel
from lmtools.model.ngram_model import Model
from lmtools.pruning.pruning import Target, prune
from lmtools.runtime.parallel import using_jobs
from lmtools.segmenting.segmenter import Segmenter
from lmtools.speech.julius.corpus import DEFAULT_ORDER, train_directions
from lmtools.speech.julius.dictionary import Pronouncer
from lmtools.speech.julius.directions import TokenRule, directions_of, refuse_foreign
from lmtools.speech.julius.folder import check_destination, write_folder
from lmtools.speech.julius.lexicon import GivenDictionary
from lmtools.speech.julius.words import FILLERS, Member, read_fillers, read_readings
from lmtools.table.reversing import opposite_bigram, reversed_table
from lmtools.text.listing import first_few
from lmtools.text.sources import Text, text_name, text_parts, with_layout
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
    # These are made only to refuse a wrong number before the work.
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
        source = _model_or_text(text, encoding, list(training))
        if isinstance(source, LanguageModel):
            rule = TokenRule(min(order or MAX_ORDER, source.order), written_encoding)
            model, bigram, members = directions_of(source, name, rule, vocab_size)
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
        _refuse_unfit(backward, members, rule)
        entries = pronouncer.dictionary(members, segmenter)
        if unused := pronouncer.unused_readings(members):
            log.warning(
                f"{readings}: not in the vocabulary, so left out: {first_few(unused)}; add them to a class list"
            )
        write_folder(Path(folder), forward, backward, entries, written_encoding, encoding)
    return JuliusExport(forward, backward, entries.no_reading, entries.guessed)


def _model_or_text(text: Text | LanguageModel, encoding: str, training: list[str]) -> Text | LanguageModel:
    """Load the input if it is one file that starts as a model does. `training` names the flags given for text."""
    if not isinstance(text, LanguageModel):
        parts = text_parts(text)
        if len(parts) != 1 or not isinstance(parts[0], str | os.PathLike) or isinstance(parts[0], TextFile):
            return text
        head, text = peek(parts[0])
        if not is_model(head):
            return text
    if training:
        raise UsageError(f"--{training[0]} is for text, and this is a model; give it to `lmtools train`")
    return as_model(text, encoding)


def _refuse_unfit(model: Model, members: Sequence[Member], rule: TokenRule) -> None:
    """Plain words that do not fit have been left out by now, but classes and their members cannot be."""
    surfaces = [member.surface for member in members if member.entry != member.text]
    if unfit := [word[:20] for word in {*model.vocabulary, *surfaces} if not rule.allows(word)]:
        raise FormatError(
            f"these words or classes are {rule.objection}; change them: {first_few(sorted(unfit))}"
        )


def _segmenter_of(model: LanguageModel, default: Segmenter) -> Segmenter:
    """`default` has the dictionaries that the user named. A model may record how its tokens' readings were found."""
    if not model.record.get("segmenter", "").endswith("julius"):
        return default
    given = {"dictionary": default.dictionary, "user_dictionary": default.user_dictionary}
    return Segmenter.from_record(model.record, **given) or default
