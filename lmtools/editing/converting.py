"""`convert`: a model ready to be saved in another format, with its order, direction, classes or words changed."""

import logging
from dataclasses import replace

import numpy as np

from lmtools.classes.model import ClassModel
from lmtools.editing.joining import renamed
from lmtools.editing.renames import Renames, read_renames
from lmtools.errors import UsageError
from lmtools.files.reading import File
from lmtools.formats.output import ModelOutput
from lmtools.loading.loading import ModelSource, as_model
from lmtools.model.language_model import LanguageModel
from lmtools.model.ngram_model import Model
from lmtools.pruning.deleting import special_words, with_only
from lmtools.pruning.lowering import lowered
from lmtools.runtime.memory import Size
from lmtools.runtime.parallel import using_jobs
from lmtools.runtime.spilling import spilling
from lmtools.segmenting.casing import change_case, in_recorded_case
from lmtools.segmenting.segmenter import Segmenter, record_in_case
from lmtools.table.backoff_table import BackoffTable
from lmtools.table.reversing import reversed_table
from lmtools.table.summary import log_kept
from lmtools.table.trie import check_order
from lmtools.text.vocabulary import BOS, EOS, UNKNOWN_WORDS, check_unknown_word
from lmtools.text.word_lists import WordList, read_word_list
from lmtools.text.word_table import ABSENT

log = logging.getLogger(__name__)


def convert(
    model: ModelSource,
    *,
    order: int | None = None,
    direction: str | None = None,
    expand: bool = False,
    ngrams: int | None = None,
    rename: Renames | None = None,
    case: str | None = None,
    lang: str | None = None,
    vocab: WordList | None = None,
    delete: WordList | None = None,
    unk: str | None = None,
    to: str | ModelOutput = "arpa",
    memory: Size | None = None,
    temp_dir: File | None = None,
    encoding: str = "utf-8",
    jobs: int | None = None,
) -> LanguageModel:
    """A model, or the model in a file, with these changes, in this order.

    - `order` drops the longer n-grams. `direction` is "forward" or "backward".
    - `expand` turns a class model into a word model with at most `ngrams` n-grams above its unigrams.
    - `rename` gives words new spellings, and `case` makes them "lower" or "upper" by the rules of the
      language `lang`. Words that become the same are joined.
    - `vocab` lists the words to keep, and `delete` those to take out. `unk` spells the unknown word.

    A model that the format `to` could not hold is refused before the work. What does not fit in `memory` goes
    to `temp_dir`.
    """
    check_order(order)
    if ngrams is not None and not expand:
        raise UsageError("--ngrams goes with --expand; to shrink a model, use `lmtools prune --ngrams`")
    if direction not in (None, "forward", "backward"):
        raise UsageError(f"--direction takes forward or backward, not {direction!r}")
    if case not in (None, "lower", "upper") or (lang and not case):
        raise UsageError("--case takes lower or upper, and --lang goes with it, as in --case lower --lang tr")
    if lang:  # This refuses what is no language's code, and spells tr_TR as tr-TR.
        lang = Segmenter(lang).lang
    if unk is not None:
        check_unknown_word(unk)
    output = ModelOutput.to_measure(to, None)
    with using_jobs(jobs), spilling([model], memory, temp_dir):
        spellings = None if rename is None else read_renames(rename, encoding)
        kept, deleted = (
            None if words is None else read_word_list(words, encoding) for words in (vocab, delete)
        )
        has_lists = any(words is not None for words in (spellings, kept, deleted))
        model = as_model(model, encoding, alone=not has_lists)
        edits_words = has_lists or bool(case) or unk not in (None, model.vocabulary.unk_word)
        keeps_classes = isinstance(model, ClassModel) and not expand
        if ngrams is not None and not isinstance(model, ClassModel):
            raise UsageError("this model has no classes to expand; shrink it with `lmtools prune --ngrams`")
        if edits_words and keeps_classes:
            raise UsageError(
                "the words of a class model cannot be changed; add --expand to make it a word model"
            )
        output.check(min(model.order, order or model.order), has_classes=keeps_classes)
        if order is not None:
            model = model.with_table(lowered(model.table, order))
        if direction and model.is_backward != (direction == "backward"):
            model = model.with_table(reversed_table(model.table))
        if expand and isinstance(model, ClassModel):
            model = Model(model.expanded(ngrams))
        if not edits_words:
            return model
        table = before = model.word_table()
        if spellings is not None:
            table = _with_spellings(table, spellings)
        if case:
            table = _in_case(table, case, lang)
        if kept is not None or deleted is not None:
            table = _with_listed_words(table, kept, deleted)
        if unk is not None and unk != table.vocabulary.unk_word:
            table = _with_unknown_word(table, unk)
    if table.trie.counts != before.trie.counts:
        log_kept(table.trie.counts, before.trie.counts)
    return Model(table)


def _with_spellings(table: BackoffTable, spellings: dict[str, str]) -> BackoffTable:
    present = {old: new for old, new in spellings.items() if old in table.vocabulary}
    if not present:
        raise UsageError("--rename names none of the model's words; put the old spelling first on each line")
    for old, new in present.items():
        if old != new and (old in (BOS, EOS) or (new in (BOS, EOS) and new in table.vocabulary)):
            raise UsageError(
                f"{old} cannot be renamed to {new}, since the sentence markers must stay as they are"
            )
    if unk := table.vocabulary.unk_word:  # As in training text, each usual spelling means the unknown word.
        present |= {old: present.get(unk, unk) for old, new in present.items() if new in UNKNOWN_WORDS}
    log.info(f"Renamed {len(present):,} of the {len(spellings):,} listed words")
    return renamed(table, present)


def _in_case(table: BackoffTable, case: str, lang: str | None) -> BackoffTable:
    """The model's record changes too, so that text is put in the same case before it is scored."""
    record = record_in_case(table.record, case)
    if lang:
        record["segmenter"] = " ".join([lang, *record["segmenter"].split()[1:]])
    language = record["segmenter"].split()[0].partition("-")[0]
    words = table.vocabulary.words
    spellings = dict(zip(words, change_case("\n".join(words), case, language).split("\n"), strict=True))
    spellings.pop(table.vocabulary.unk_word or "", None)
    return replace(renamed(table, spellings), record=record)


def _with_listed_words(
    table: BackoffTable, kept: list[str] | None, deleted: list[str] | None
) -> BackoffTable:
    """The sentence markers always stay. So does the unknown word, unless it is listed for deletion."""
    vocabulary = table.vocabulary
    keep = np.full(len(vocabulary), kept is None)
    keep[special_words(vocabulary)] = True
    for words, stays in (kept, True), (deleted, False):
        if words is not None:
            words = in_recorded_case(words, table.record)
            ids = vocabulary.ids([word for word in words if word not in (BOS, EOS)])
            keep[ids[ids != ABSENT]] = stays
            if missing := np.count_nonzero(ids == ABSENT):
                log.info(f"{missing:,} of the {len(words):,} listed words are not in the model")
    return with_only(table, np.flatnonzero(keep).astype(np.int32))


def _with_unknown_word(table: BackoffTable, unk: str) -> BackoffTable:
    old = table.vocabulary.unk_word
    if old is None:
        raise UsageError("the model's vocabulary is closed, so it has no unknown word for --unk to spell")
    if unk in table.vocabulary:
        raise UsageError(f"{unk} is already a word of the model; give --unk another spelling")
    return renamed(table, {old: unk})
