"""A KenLM file of either structure, mapped and checked."""

from dataclasses import dataclass

import numpy as np

from lmtools.runtime.kernels import Floats, Ids
from lmtools.text.vocabulary import Vocabulary

NOT_FOUND = -1
"""What a search gives for an n-gram that is not listed."""


@dataclass(frozen=True, eq=False)
class KenlmFile:
    name: str
    cells: Floats
    """The file up to its word list, in cells of four bytes."""
    counts: list[int]
    """The n-grams of each order. KenLM fills the holes of a pruned model, so its header may say fewer."""
    unigrams: Floats
    """The probability and back-off weight of each of the file's words, with the signs that `hash_tables` describes."""
    vocabulary: Vocabulary
    our_ids: Ids
    """For each of the file's words, its id in `vocabulary`, or `ABSENT` if no n-gram can hold it."""
    record: dict[str, str]

    @property
    def file_ids(self) -> Ids:
        """For each of our ids."""
        listed = np.flatnonzero(self.our_ids >= 0)
        file_ids = np.empty(len(listed), np.int32)
        file_ids[self.our_ids[listed]] = listed
        return file_ids
