"""`train`: from text to a model."""

from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, TypedDict, Unpack, overload

from lmtools.errors import UsageError
from lmtools.estimation.block_training import train_blocks
from lmtools.estimation.corpus import VocabularyRule
from lmtools.estimation.discounts import find_smoothing
from lmtools.estimation.settings import Resources, Settings
from lmtools.files.jobs import is_stream
from lmtools.files.reading import File
from lmtools.formats.output import ModelOutput
from lmtools.model.ngram_model import Model
from lmtools.runtime.memory import Size
from lmtools.runtime.parallel import using_jobs
from lmtools.segmenting.segmenter import Segmenter
from lmtools.segmenting.tokenised import Lang, choose_segmenter, token_blocks
from lmtools.table.backoff_table import BACKWARD, DIRECTION_KEY
from lmtools.table.trie import MAX_ROWS, check_order
from lmtools.text.sources import Text, text_name, with_layout
from lmtools.text.word_lists import WordList

if TYPE_CHECKING:
    from lmtools.classes.model import ClassModel
    from lmtools.classes.training import Classes


def cutoffs_by_order(cutoffs: Sequence[int] | None, order: int) -> list[int]:
    """A cut-off for each order from 2. The last one given serves the orders above it."""
    check_order(order)
    given = list(() if cutoffs is None else map(int, cutoffs))
    if len(given) >= order or any(not 0 <= low <= high <= MAX_ROWS for low, high in pairwise([0, *given])):
        raise UsageError(
            f"--cutoffs takes a count for each order from 2 to {order}, never decreasing, "
            "as in --order 3 --cutoffs 0,1"
        )
    return given + (given[-1:] or [0]) * (order - 1 - len(given))


def training_record(lang: Lang, smoothing: str, cutoffs: Sequence[int], reverse: bool) -> dict[str, str]:
    """What a model says of how it was made."""
    record = lang.record() if isinstance(lang, Segmenter) else {}
    record["smoothing"] = smoothing
    if any(cutoffs):
        record["cut-offs"] = ",".join(map(str, cutoffs))
    if reverse:
        record[DIRECTION_KEY] = BACKWARD
    return record


def _refuse_with_tune(**options: object) -> None:
    for name, value in options.items():
        if value is not None and value is not False:
            reason = {
                "counts": "needs the sentences, which counts lack",
                "scheduler": "runs on one machine",
                "cutoffs": "chooses which n-grams stay, within --ngrams or --size",
            }.get(name, f"chooses the {name} itself")
            raise UsageError(f"--tune {reason}; leave out --{name}")


def _word_model(
    text: Text, weights: Sequence[float] | None, counts: bool, settings: Settings, lang: Lang, encoding: str
) -> Model:
    if weights is None and settings.resources.scheduler is None and not counts:
        return train_blocks(token_blocks(text, lang, encoding), text_name(text), settings)

    from lmtools.estimation.shards import inputs, model, starting

    with starting.start(
        text, weights, inputs.InputFormat(settings.order, lang, encoding, counts), settings
    ) as stages:
        return model.ShardedModel(stages)


class _Options(TypedDict, total=False):
    """For type checkers: the arguments of `train` that do not decide the kind of model."""

    order: int
    smoothing: str | None
    cutoffs: Sequence[int] | None
    vocab: WordList | None
    vocab_size: int | None
    unk: str | None
    closed: bool
    reverse: bool
    lang: Lang
    weights: Sequence[float] | None
    counts: bool
    tune: Text | None
    ngrams: int | None
    size: Size | None
    to: str | ModelOutput
    bits: int | None
    memory: Size | None
    temp_dir: File | None
    scheduler: str | None
    field: str | None
    input_format: str | None
    encoding: str
    jobs: int | None


@overload
def train(text: Text, *, classes: None = None, **options: Unpack[_Options]) -> Model: ...
@overload
def train(text: Text, *, classes: "Classes | None", **options: Unpack[_Options]) -> "Model | ClassModel": ...
def train(
    text: Text,
    *,
    order: int = 3,
    smoothing: str | None = None,
    cutoffs: Sequence[int] | None = None,
    vocab: WordList | None = None,
    vocab_size: int | None = None,
    unk: str | None = None,
    closed: bool = False,
    reverse: bool = False,
    lang: Lang = None,
    classes: "Classes | None" = None,
    weights: Sequence[float] | None = None,
    counts: bool = False,
    tune: Text | None = None,
    ngrams: int | None = None,
    size: Size | None = None,
    to: str | ModelOutput = "arpa",
    bits: int | None = None,
    memory: Size | None = None,
    temp_dir: File | None = None,
    scheduler: str | None = None,
    field: str | None = None,
    input_format: str | None = None,
    encoding: str = "utf-8",
    jobs: int | None = None,
) -> "Model | ClassModel":
    """Train a back-off n-gram model.

    `text` is a file, or an iterable of `Path`s, sentences or token lists. N-grams of order 2 and up that occur no
    more than their order's entry in `cutoffs` are left out. A word outside `vocab`, or outside the `vocab_size`
    commonest, counts as `unk`; if the vocabulary is `closed`, the n-grams that hold it are skipped. `classes`
    makes a class model: "tags", a number of classes to learn, or a list.

    With `counts`, the text is lines of counts, as `count` writes them. `weights` multiply the counts of each item
    of `text`. What does not fit in `memory` goes to `temp_dir`; with a Dask `scheduler`, its workers do the work.

    The default `smoothing` is "witten-bell". Given held-out text to `tune` on, the smoothing, classes and weights are
    fitted to that instead. The model is pruned to `ngrams` above the unigrams, or to fit a file of `size`, such as
    "50M", in the format `to` with `bits`.
    """
    if tune is not None:
        _refuse_with_tune(
            smoothing=smoothing,
            cutoffs=cutoffs,
            classes=classes,
            weights=weights,
            counts=counts,
            scheduler=scheduler,
        )
    limit = None
    if any(option is not None for option in (tune, ngrams, size)):
        from lmtools.training.size_limit import SizeLimit  # Plain training loads none of pruning.

        limit = SizeLimit.of(ngrams, size, to, bits)
    smoothing = smoothing or ("witten-bell" if tune is None else "kneser-ney")
    text = with_layout(text, field, input_format, is_one_of_several=tune is not None)
    method, limits, lang = find_smoothing(smoothing), cutoffs_by_order(cutoffs, order), choose_segmenter(lang)
    resources = Resources(memory, temp_dir, scheduler)
    if classes is not None:
        from lmtools.classes.training import classes_segmenter, train_classes

        if counts:
            raise UsageError("--classes rewrites whole sentences, which counts lack; drop --counts")
        if scheduler is not None:
            raise UsageError(
                "--classes finds its classes in the whole text, in one process; use --memory, not --scheduler"
            )
        lang = classes_segmenter(classes, lang)
    symbols = to.options.symbols if isinstance(to, ModelOutput) else None
    if symbols and vocab is None and vocab_size is None and not is_stream(symbols):
        vocab = symbols  # The FST can hold no other words, and their probability would be lost.
    # A symbol table is in UTF-8, as Kaldi requires, whatever the encoding of the text.
    vocab_encoding = "utf-8" if symbols and str(vocab) == str(symbols) else encoding
    with using_jobs(jobs):
        rule = VocabularyRule.given(vocab, vocab_size, unk, closed, vocab_encoding, lang)
        record = training_record(lang, smoothing, limits, reverse)
        settings = Settings(order, method, limits, rule, reverse, record, resources)
        if tune is not None and limit:
            from lmtools.training.best_model import best_model

            tune = with_layout(tune, field, input_format, is_side_text=True)
            return best_model(text, tune, settings, lang, encoding, limit)
        if classes is not None:
            model: Model | ClassModel = train_classes(text, weights, classes, settings, lang, encoding)
        else:
            model = _word_model(text, weights, counts, settings, lang, encoding)
        return model if limit is None else limit.pruned(model, resources)
