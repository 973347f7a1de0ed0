"""`merge`: one model from several, with no corpus."""

from collections.abc import Sequence

import numpy as np

from lmtools import progress
from lmtools.adapt.complementary import alone, blend, history_weights
from lmtools.adapt.union import Union, union_of
from lmtools.errors import UsageError
from lmtools.kernels import Doubles
from lmtools.model.building import respelled
from lmtools.model.combining import common_record, common_unknown_word, normalised_weights
from lmtools.model.loading import ModelSource, word_table
from lmtools.model.masses import Masses
from lmtools.model.ngram_model import Model
from lmtools.model.summary import log_kept
from lmtools.model.table import Table
from lmtools.model.trie import MAX_ORDER, check_order
from lmtools.parallel import using_jobs

METHODS = ("complementary", "linear")
MAX_TAU = 10


def _union(tables: list[Table]) -> Union:
    """The list is emptied on the way, so that each table's memory is freed as soon as it can be."""
    unk = common_unknown_word([table.vocabulary for table in tables])
    models = []
    while tables:
        own_unk = tables[0].vocabulary.unk_word
        if unk and own_unk and own_unk != unk:
            tables[0] = respelled(tables[0], {own_unk: unk})
        models.append(Masses.of(tables.pop(0)))
    return union_of(models, unk)


def _linear(union: Union, weights: Doubles) -> Masses:
    """Σ λᵢ Pᵢ(w|h) on every row."""
    trie = union.trie
    merged = Masses(
        union.vocabulary, trie, np.zeros(trie.size, np.float32), np.zeros(trie.context_count, np.float32)
    )
    for model, weight in zip(union.components, weights, strict=True):
        part = alone(union, model, trie.order)
        for total, values in ((merged.prob, part.prob), (merged.leftover, part.leftover)):
            total += np.multiply(values, np.float32(weight), out=values)
    return merged


def merge(
    models: Sequence[ModelSource],
    *,
    method: str = "complementary",
    weights: Sequence[float] | None = None,
    tau: float = 1.0,
    order: int | None = None,
    force: bool = False,
    encoding: str = "utf-8",
    jobs: int | None = None,
) -> Model:
    """Merge two or more models, or model files, of any orders and vocabularies.

    `tau` is how far complementary back-off trusts, in each context, the model that finds the context likelier.
    `order` lowers the result's order. `force` goes on although the models record different segmenters.
    """
    if not isinstance(models, list | tuple) or len(models) < 2:
        raise UsageError(
            "merging takes two or more models, as in: lmtools merge a.arpa b.arpa -o merged.arpa"
        )
    if method not in METHODS:
        raise UsageError(f"--method takes {' or '.join(METHODS)}, not {method!r}")
    check_order(order)
    if not 0 <= tau <= MAX_TAU:
        raise UsageError(f"--tau takes a number from 0 to {MAX_TAU}, as in --tau 0.5")
    shares = normalised_weights(weights, len(models))
    with using_jobs(jobs):
        tables = [word_table(model, encoding).truncated(order or MAX_ORDER) for model in models]
        record = common_record([table.record for table in tables], force=force)
        record["merged"] = f"{method}, weights {','.join(f'{share:.4g}' for share in shares)}"
        with progress.task("Merging"):
            union = _union(tables)
            if method == "linear":
                merged = _linear(union, shares)
            else:
                merged = blend(union, union.components, history_weights(union, shares, tau), union.trie.order)
            del union
            table = merged.into_table(record)
    log_kept(table.trie.counts)
    return Model(table)
