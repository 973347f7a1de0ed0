"""`train --ngrams` and `--size`: how large the model may be."""

from dataclasses import dataclass
from typing import TypeVar, cast

from lmtools.errors import UsageError
from lmtools.estimation.settings import Resources
from lmtools.formats.output import ModelOutput
from lmtools.model.language_model import LanguageModel
from lmtools.pruning.pruning import Target, prune
from lmtools.pruning.sizing import parse_file_size
from lmtools.runtime.memory import Size

M = TypeVar("M", bound=LanguageModel)


@dataclass(frozen=True)
class SizeLimit:
    ngrams: int | None
    """Above the unigrams."""
    max_bytes: int | None
    """Of the file that `output` writes."""
    output: ModelOutput

    @classmethod
    def of(
        cls, ngrams: int | None, size: Size | None, to: str | ModelOutput, bits: int | None
    ) -> "SizeLimit":
        """Check the flags, so that a wrong one is named before any training."""
        if ngrams is not None and size is not None:
            raise UsageError("give --ngrams or --size, not both")
        Target(ngrams=ngrams or 0)  # This refuses a count that is negative or not whole.
        output = ModelOutput.to_measure(to, bits)
        return cls(ngrams, None if size is None else parse_file_size(size), output)

    def pruned(self, model: M, resources: Resources) -> M:
        """What `prune` makes of a model."""
        memory, temp_dir, size = resources.memory, resources.temp_dir, self.max_bytes
        small = prune(model, ngrams=self.ngrams, size=size, to=self.output, memory=memory, temp_dir=temp_dir)
        return cast(M, small)
