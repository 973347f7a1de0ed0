"""Opens a model, whatever its kind and format."""

from lmtools.classes.model import ClassModel
from lmtools.files.reading import File
from lmtools.formats.model_files import read_model
from lmtools.formats.stored import ModelInput, OpenedModel
from lmtools.model.language_model import LanguageModel
from lmtools.model.ngram_model import Model, full_path
from lmtools.runtime.parallel import using_jobs

ModelSource = LanguageModel | File


def load(file: File, *, encoding: str = "utf-8", jobs: int | None = None) -> LanguageModel:
    """Open an ARPA or binary model. An `.lmb` or KenLM file is mapped, so that processes share it."""
    with using_jobs(jobs):
        model = model_in(read_model(ModelInput.open(file, encoding)))
    model.path = full_path(file)
    return model


def model_in(file: OpenedModel) -> Model | ClassModel:
    """The model in an open file."""
    return ClassModel(Model(file), file.members) if file.members else Model(file)


def as_model(source: ModelSource, encoding: str = "utf-8", *, alone: bool = False) -> LanguageModel:
    """A model as it is, or the model in a file. If it is the job's only input, say that it is `alone`."""
    if isinstance(source, LanguageModel):
        return source
    file = ModelInput.open(source, encoding)
    return model_in(read_model(file if alone else file.beside_text()))
