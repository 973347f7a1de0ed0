"""`merge`: one model from several, with no corpus."""

from collections.abc import Sequence

from lmtools import progress
from lmtools.adapt.complementary import complementary, linear
from lmtools.adapt.tuning import CAUTIOUS_TAU, MAX_TAU, listed, tuned
from lmtools.adapt.union import Union, union_of
from lmtools.errors import UsageError
from lmtools.kernels import Doubles
from lmtools.memory import require_memory
from lmtools.model.building import respelled
from lmtools.model.combining import common_record, common_unknown_word, normalised_weights
from lmtools.model.loading import ModelSource, word_table
from lmtools.model.masses import Masses
from lmtools.model.ngram_model import Model
from lmtools.model.summary import log_kept
from lmtools.model.table import Table
from lmtools.model.text_scores import lang_for
from lmtools.model.trie import MAX_ORDER, check_order
from lmtools.parallel import using_jobs
from lmtools.text.reading import File
from lmtools.text.sources import Text, text_name
from lmtools.text.tokenised import Lang, token_blocks

METHODS = ("complementary", "linear")
BYTES_PER_NGRAM = 24
TUNING_BYTES_PER_NGRAM = 60
"""What the work needs beyond the models themselves."""


def _union(tables: list[Table]) -> Union:
    """The list is emptied on the way, so that each table's memory is freed as soon as it can be."""
    # A recogniser's word list was made for the largest model, so its spelling of the unknown word stays.
    unk = common_unknown_word(sorted((table.vocabulary for table in tables), key=len, reverse=True))
    models = []
    while tables:
        own_unk = tables[0].vocabulary.unk_word
        if unk and own_unk and own_unk != unk:
            tables[0] = respelled(tables[0], {own_unk: unk})
        models.append(Masses.of(tables.pop(0)))
    return union_of(models, unk)


def _default_tau(tables: list[Table]) -> float:
    """A model of little text overrates every context that it has seen, so beside a large one it is trusted less."""
    sizes = [table.trie.size for table in tables]
    return 1.0 if 10 * min(sizes) >= max(sizes) else CAUTIOUS_TAU


def _untuned(tables: list[Table], method: str, weights: Doubles, tau: float, record: dict[str, str]) -> Table:
    settings = f"{method}, weights {listed(weights)}"
    if method == "linear":
        return linear(_union(tables), weights).into_table(record | {"merged": settings})
    return complementary(_union(tables), weights, tau).into_table(
        record | {"merged": f"{settings}, tau {tau:g}"}
    )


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
    dictionary: File | None = None,
    user_dictionary: File | None = None,
    encoding: str = "utf-8",
    jobs: int | None = None,
) -> Model:
    """Merge two or more models, or model files, of any orders and vocabularies.

    `tau` is how far complementary back-off trusts, in each context, the model that finds the context likelier;
    the default is 1, or 0.3 if one model is under a tenth the size of another.
    `tune` is held-out text to fit all the weights on. It is segmented as the models record, or by `lang`.
    `order` lowers the result's order. `force` goes on although the models record different segmenters.
    """
    if not isinstance(models, list | tuple) or len(models) < 2:
        raise UsageError(
            "merging takes two or more models, as in: lmtools merge a.arpa b.arpa -o merged.arpa"
        )
    if method not in METHODS:
        raise UsageError(f"--method takes {' or '.join(METHODS)}, not {method!r}")
    check_order(order)
    if tune is not None and (weights is not None or tau is not None):
        raise UsageError("--tune fits the weights and tau; leave out --weights and --tau")
    if tau is not None and not 0 <= tau <= MAX_TAU:
        raise UsageError(f"--tau takes a number from 0 to {MAX_TAU}, as in --tau 0.5")
    shares = normalised_weights(weights, len(models))
    with using_jobs(jobs):
        tables = [word_table(model, encoding).truncated(order or MAX_ORDER) for model in models]
        record = common_record([table.record for table in tables], force=force)
        bytes_per_ngram = BYTES_PER_NGRAM if tune is None else TUNING_BYTES_PER_NGRAM
        require_memory(
            bytes_per_ngram * sum(table.trie.size for table in tables),
            "merging these models",
            remedy="prune the largest first, or lower --order",
        )
        with progress.task("Merging"):
            if tune is None:
                table = _untuned(tables, method, shares, _default_tau(tables) if tau is None else tau, record)
            else:
                lang = lang_for(record, lang, dictionary, user_dictionary)
                table = tuned(
                    _union(tables), method, token_blocks(tune, lang, encoding), text_name(tune), record
                )
    log_kept(table.trie.counts)
    return Model(table)
