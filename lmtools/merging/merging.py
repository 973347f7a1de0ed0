"""`merge`: one model from several, with no corpus."""

import logging
from collections.abc import Sequence

from lmtools.errors import UsageError
from lmtools.files.reading import File
from lmtools.loading.footprint import Footprint
from lmtools.loading.loading import ModelSource
from lmtools.merging.caution import CAUTIOUS_NOTE, Overconfidence, cautious_merge
from lmtools.merging.combining import common_unknown_word, normalised_weights
from lmtools.merging.compatibility import common_record
from lmtools.merging.complementary import complementary, linear
from lmtools.merging.mixture_weights import weights_flag
from lmtools.merging.tuning import CAUTIOUS_TAU, MAX_TAU, tuned
from lmtools.merging.union import Union, union_of
from lmtools.model.ngram_model import Model
from lmtools.pruning.lowering import lowered
from lmtools.runtime import progress
from lmtools.runtime.kernels import Doubles
from lmtools.runtime.memory import Size
from lmtools.runtime.parallel import using_jobs
from lmtools.runtime.spilling import spilling
from lmtools.segmenting.tokenised import Lang, choose_segmenter, token_blocks
from lmtools.table.backoff_table import BackoffTable
from lmtools.table.building import respelled
from lmtools.table.normalised_table import NormalisedTable
from lmtools.table.reversing import forward_table
from lmtools.table.summary import log_kept
from lmtools.table.trie import MAX_ORDER, check_order
from lmtools.text.sources import Text, text_name, with_layout

log = logging.getLogger(__name__)

METHODS = ("complementary", "linear")


def _union(tables: list[BackoffTable]) -> tuple[Union, list[Overconfidence]]:
    """The union of the tables, and how sure each is. The list is emptied on the way, to free memory early."""
    # A recogniser's word list was made for the largest model, so its spelling of the unknown word stays.
    unk = common_unknown_word(sorted((table.vocabulary for table in tables), key=len, reverse=True))
    models = []
    while tables:
        own_unk = tables[0].vocabulary.unk_word
        if unk and own_unk and own_unk != unk:
            tables[0] = respelled(tables[0], {own_unk: unk})
        models.append(NormalisedTable.of(tables.pop(0)))
    return union_of(models, unk), list(map(Overconfidence, models))


def _untuned(
    tables: list[BackoffTable], method: str, weights: Doubles, tau: float | None, record: dict[str, str]
) -> BackoffTable:
    sizes = [table.trie.size for table in tables]
    union, overconfidence = _union(tables)
    settings = f"{method}, weights {weights_flag(weights)}"
    if method == "linear":
        return linear(union, weights).into_table(record | {"merged": settings})
    is_cautious = tau is None and any(overconfidence)
    if tau is None:
        # A model of little text overrates every context that it has seen, so beside a large one it is trusted less.
        tau = 1.0 if 10 * min(sizes) >= max(sizes) else CAUTIOUS_TAU
    settings += f", tau {tau:g}"
    if is_cautious:
        merged = cautious_merge(union, weights, tau, overconfidence)
        return merged.into_table(record | {"merged": f"{settings}, {CAUTIOUS_NOTE}"})
    return complementary(union, weights, tau).into_table(record | {"merged": settings})


def merge(
    models: Sequence[ModelSource],
    *,
    method: str = "complementary",
    weights: Sequence[float] | None = None,
    tau: float | None = None,
    tune: Text | None = None,
    order: int | None = None,
    force: bool = False,
    lang: Lang = None,
    field: str | None = None,
    input_format: str | None = None,
    encoding: str = "utf-8",
    memory: Size | None = None,
    temp_dir: File | None = None,
    jobs: int | None = None,
) -> Model:
    """Merge two or more models, or model files, of any orders and vocabularies.

    `tau` is how far complementary back-off trusts, in each context, the model that finds the context likelier;
    the default is 1, or 0.3 if one model is under a tenth the size of another. By default, too, a model that is too
    sure of its contexts, as one of repeated text is, has them merged more linearly.
    `tune` is held-out text to fit all the weights on. It is segmented as the models record, or by `lang`.
    `order` lowers the result's order. `force` goes on although the models differ in segmenter or in case.
    Backward models are turned round, unless all are backward. What does not fit in `memory` goes to `temp_dir`.
    """
    tune = None if tune is None else with_layout(tune, field, input_format)
    if not isinstance(models, list | tuple) or len(models) < 2:
        raise UsageError("merging takes two or more models, as in: lmtools merge a.arpa b.arpa -o ab.arpa")
    if method not in METHODS:
        raise UsageError(f"--method takes {' or '.join(METHODS)}, not {method!r}")
    check_order(order)
    if tune is not None and (weights is not None or tau is not None):
        raise UsageError("--tune fits the weights and tau; leave out --weights and --tau")
    if tau is not None and not 0 <= tau <= MAX_TAU:
        raise UsageError(f"--tau takes a number from 0 to {MAX_TAU}, as in --tau 0.5")
    shares = normalised_weights(weights, len(models))
    context_bytes = len(models) * (4 if tune is None else 8)  # One or two floats for each model.
    remedy = "prune the largest first, or lower --order"
    footprint = Footprint("merging these models", remedy, 22, context_bytes, order or MAX_ORDER)
    with using_jobs(jobs), spilling(models, memory, temp_dir):
        tables = [lowered(model.word_table(), footprint.order) for model in footprint.read(models, encoding)]
        if not all(table.is_backward for table in tables):
            tables = list(map(forward_table, tables))
        record = common_record(tables, force=force)
        footprint.require([table.trie.counts for table in tables])
        with progress.task("Merging"):
            if tune is None:
                table = _untuned(tables, method, shares, tau, record)
            else:
                blocks = token_blocks(tune, choose_segmenter(lang, record), encoding)
                table = tuned(*_union(tables), method, blocks, text_name(tune), record)
    log.info(f"Merged: {table.record['merged']}")
    log_kept(table.trie.counts)
    return Model(table)
