"""The memory that merging and pruning take, so that a job too large is refused before its models are read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from lmtools.formats.model_files import format_of, read_model
from lmtools.formats.stored import ModelInput
from lmtools.loading.loading import ModelSource, model_in
from lmtools.model.language_model import LanguageModel
from lmtools.runtime.memory import require_memory
from lmtools.table.trie import MAX_ORDER

_TABLE_ROW_BYTES, _TABLE_CONTEXT_BYTES = 12, 8


@dataclass(frozen=True)
class Footprint:
    """What a job needs at most, beside its models."""

    job: str
    remedy: str
    row_bytes: int
    context_bytes: int = 0
    """On top of `row_bytes`, for a row below the top order."""
    order: int = MAX_ORDER
    """The job leaves out longer n-grams."""

    def require(self, models: Sequence[Sequence[int]], *, unread: bool = False) -> None:
        """Refuse the job if it does not fit, given each model's `counts`. Models that are `unread` need room too."""
        needed = 0
        for counts in models:
            needed += _bytes(counts[: self.order], self.row_bytes, self.context_bytes)
            needed += _bytes(counts, _TABLE_ROW_BYTES, _TABLE_CONTEXT_BYTES) if unread else 0
        require_memory(needed, self.job, self.remedy)

    def read(self, sources: Sequence[ModelSource], encoding: str) -> Iterator[LanguageModel]:
        """Each model in turn, unless the headers of the files among them show that the job cannot fit."""
        files = {
            i: ModelInput.open(file, encoding).beside_text()
            for i, file in enumerate(sources)
            if not isinstance(file, LanguageModel)
        }
        self.require(
            [format_of(file.head).declared_counts(file.head) for file in files.values()], unread=True
        )
        for i, source in enumerate(sources):
            yield source if isinstance(source, LanguageModel) else model_in(read_model(files.pop(i)))


def _bytes(counts: Sequence[int], row_bytes: int, context_bytes: int) -> int:
    return row_bytes * sum(counts) + context_bytes * sum(counts[:-1])
