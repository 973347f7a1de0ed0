"""`convert`: the same model, ready to be saved in another format or at a lower order."""

from lmtools.model.language_model import LanguageModel
from lmtools.model.loading import ModelSource, as_model
from lmtools.model.trie import check_order
from lmtools.parallel import using_jobs


def convert(
    model: ModelSource, *, order: int | None = None, encoding: str = "utf-8", jobs: int | None = None
) -> LanguageModel:
    """A model, or the model in a file, without its n-grams above `order`."""
    check_order(order)
    with using_jobs(jobs):
        model = as_model(model, encoding)
        return model if order is None else model.with_table(model.table.truncated(order))
