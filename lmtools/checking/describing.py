"""`info`: what a model holds, and how it was made."""

from collections.abc import Iterator
from dataclasses import dataclass

from lmtools.classes.model import ClassModel
from lmtools.loading.loading import ModelSource, as_model
from lmtools.runtime.parallel import using_jobs
from lmtools.segmenting.segmenter import TOKENIZER_DATA_KEY
from lmtools.text.vocabulary import BOS, EOS


@dataclass(frozen=True)
class Description:
    order: int
    counts: list[int]
    """The n-grams of each order: of classes, in a class model."""
    words: int
    """With the markers and the unknown word."""
    unknown_word: str | None
    markers: list[str]
    classes: int | None
    record: dict[str, str]
    """How the model was made, if lmtools made it."""

    def lines(self) -> Iterator[str]:
        """The description, as the command prints it."""
        rows = [
            ("order", str(self.order)),
            *((f"{order}-grams", f"{count:,}") for order, count in enumerate(self.counts, 1)),
            ("all n-grams", f"{sum(self.counts):,}"),
            *([("classes", f"{self.classes:,}")] if self.classes else []),
            ("words", f"{self.words:,}"),
            ("unknown word", self.unknown_word or "none: the vocabulary is closed"),
            ("markers", " ".join(self.markers) or "none"),
            *self.record.items(),
        ]
        return (f"{name:<14} {value}" for name, value in rows)


def info(model: ModelSource, *, encoding: str = "utf-8", jobs: int | None = None) -> Description:
    """Describe a model or a model file. Of a binary word model, only the header is read."""
    with using_jobs(jobs):
        model = as_model(model, encoding, alone=True)
        counts, vocabulary = model.counts, model.vocabulary
    markers = [marker for marker in (BOS, EOS) if marker in vocabulary]
    classes = counts[0] if isinstance(model, ClassModel) else None
    record = {key: value for key, value in model.record.items() if key != TOKENIZER_DATA_KEY}
    return Description(model.order, counts, len(vocabulary), vocabulary.unk_word, markers, classes, record)


def list_words(model: ModelSource, *, encoding: str = "utf-8", jobs: int | None = None) -> list[str]:
    """A model's words in byte order. A binary file is verified first."""
    with using_jobs(jobs):
        model = as_model(model, encoding, alone=True)
        _ = model.table
    return model.vocabulary.words
