"""`convert`: the same model, ready to be saved in another format, at a lower order, or without classes."""

from lmtools.classes.model import ClassModel
from lmtools.errors import UsageError
from lmtools.loading.loading import ModelSource, as_model
from lmtools.model.language_model import LanguageModel
from lmtools.model.ngram_model import Model
from lmtools.runtime.parallel import using_jobs
from lmtools.table.building import respelled
from lmtools.table.trie import check_order
from lmtools.text.vocabulary import check_unknown_word


def convert(
    model: ModelSource,
    *,
    order: int | None = None,
    unk: str | None = None,
    expand: bool = False,
    ngrams: int | None = None,
    encoding: str = "utf-8",
    jobs: int | None = None,
) -> LanguageModel:
    """A model, or the model in a file, without its n-grams above `order`, and its unknown word spelt `unk`.

    With `expand`, a class model becomes a word model with at most `ngrams` n-grams above its unigrams.
    """
    check_order(order)
    if ngrams is not None and not expand:
        raise UsageError("--ngrams goes with --expand; to shrink a model, use `lmtools prune --ngrams`")
    with using_jobs(jobs):
        model = as_model(model, encoding, alone=True)
        if order is not None:
            model = model.with_table(model.table.truncated(order))
        if expand and isinstance(model, ClassModel):
            model = Model(model.expanded(ngrams))
        elif ngrams is not None:
            raise UsageError("this model has no classes to expand; shrink it with `lmtools prune --ngrams`")
        return model if unk in (None, model.vocabulary.unk_word) else _with_unknown_word(model, str(unk))


def _with_unknown_word(model: LanguageModel, unk: str) -> Model:
    check_unknown_word(unk)
    old = model.vocabulary.unk_word
    if old is None:
        raise UsageError("the model's vocabulary is closed, so it has no unknown word for --unk to spell")
    if isinstance(model, ClassModel):
        raise UsageError("--unk is for word models; add --expand, or train the class model with --unk")
    if unk in model.vocabulary:
        raise UsageError(f"{unk} is already a word of the model; give --unk another spelling")
    return Model(respelled(model.word_table(), {old: unk}))
