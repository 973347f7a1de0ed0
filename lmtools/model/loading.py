"""Opens a model, whatever its format."""

from lmtools.model.arpa_reader import read_arpa
from lmtools.model.ngram_model import Model
from lmtools.model.table import Table
from lmtools.parallel import using_jobs
from lmtools.text.reading import File, display_name, read_blocks

ModelSource = Model | File


def load(file: File, *, encoding: str = "utf-8", jobs: int | None = None) -> Model:
    """Open a model."""
    with using_jobs(jobs):
        return Model(read_arpa(read_blocks(file, encoding), display_name(file)).table)


def as_model(source: ModelSource, encoding: str = "utf-8") -> Model:
    """A model as it is, or the model in a file."""
    return source if isinstance(source, Model) else load(source, encoding=encoding)


def word_table(source: ModelSource, encoding: str = "utf-8") -> Table:
    """The table of a word n-gram model, for work that reads all of it."""
    return as_model(source, encoding).table
