"""The word n-gram model."""

from lmtools.kernels import Ids
from lmtools.model.arpa_writer import write_arpa
from lmtools.model.language_model import LanguageModel
from lmtools.model.scoring import Arrays, Scores, score_ids
from lmtools.model.table import Table
from lmtools.parallel import using_jobs
from lmtools.text.reading import File
from lmtools.text.writing import open_output


class Model(LanguageModel):
    """A back-off n-gram model of words."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.vocabulary, self.order, self.record = table.vocabulary, table.trie.order, table.record
        self._arrays = Arrays.of(table)

    @property
    def counts(self) -> list[int]:
        """The number of n-grams of each order."""
        return self.table.trie.counts

    def score_ids(self, stream: Ids) -> Scores:
        return score_ids(self._arrays, stream)

    def save(self, file: File, *, jobs: int | None = None) -> None:
        """Write the model as ARPA text."""
        with using_jobs(jobs), open_output(file) as stream:
            write_arpa(self.table, stream)
