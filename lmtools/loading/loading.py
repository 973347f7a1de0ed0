"""Opens a model, whatever its kind and format."""

from lmtools.classes.model import ClassModel
from lmtools.files.reading import File, display_name
from lmtools.formats.arpa.reader import ArpaFile
from lmtools.formats.model_files import MappedFile, open_model_file
from lmtools.model.language_model import LanguageModel
from lmtools.model.ngram_model import Model
from lmtools.runtime.parallel import using_jobs

ModelSource = LanguageModel | File


def load(file: File, *, encoding: str = "utf-8", jobs: int | None = None) -> LanguageModel:
    """Open an ARPA or binary model. A binary one is mapped, and read only as far as it is used."""
    with using_jobs(jobs):
        return model_in(open_model_file(file, encoding), display_name(file))


def model_in(file: ArpaFile | MappedFile, name: str) -> Model | ClassModel:
    """The model in an open file. `name` is for messages."""
    return ClassModel.read(file, name) if file.has_classes else Model(file)


def as_model(source: ModelSource, encoding: str = "utf-8") -> LanguageModel:
    """A model as it is, or the model in a file."""
    return source if isinstance(source, LanguageModel) else load(source, encoding=encoding)
