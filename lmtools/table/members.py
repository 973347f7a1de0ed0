"""The members of classes and their probabilities, P(member | class), as plain data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from lmtools.runtime.kernels import Doubles, Floats, Ids, Rows
from lmtools.table.backoff_table import to_log10
from lmtools.text.vocabulary import Vocabulary
from lmtools.text.word_table import WordTable

UNKNOWN_MEMBER_KEY = "unknown member"
"""In the record: the unknown word, if it has an unusual spelling and is no class of its own."""

MAX_MEMBER_WORDS = 100
ANY_BYTES = "surrogateescape"
"""The `cmu` commands pass EUC-JP and other encodings through."""


def exact_spellings(vocabulary: Vocabulary) -> list[str]:
    """The words as strings that encode back to the same bytes."""
    return vocabulary.spelling().decode(errors=ANY_BYTES).split(" ")[:-1]


@dataclass(frozen=True, eq=False)
class Members:
    """Member `m` is the words `word[first[m]:first[m + 1]]`, in reading order. Words may be in several members."""

    vocabulary: Vocabulary
    first: Rows
    word: Ids
    class_id: Ids
    """Per member, its class's id in the vocabulary of the class n-gram."""
    log10_prob: Floats

    @classmethod
    def of(cls, texts: Sequence[str], class_id: Ids, log10_prob: Floats, unk: str | None) -> "Members":
        """Members whose words are separated by single spaces."""
        table = WordTable()
        words = table.add_words(" ".join(texts).encode(errors=ANY_BYTES))
        vocabulary, new_ids = Vocabulary.sort(table, unk=unk)
        first = np.cumsum([0, *(text.count(" ") + 1 for text in texts)], dtype=np.int32)
        return cls(vocabulary, first, new_ids[words], class_id, log10_prob)

    def __len__(self) -> int:
        return len(self.class_id)

    @cached_property
    def texts(self) -> list[str]:
        """Each member's words, separated by spaces."""
        spellings = exact_spellings(self.vocabulary)
        words = [spellings[word] for word in self.word.tolist()]
        if len(words) == len(self):
            return words
        return [" ".join(words[start:stop]) for start, stop in pairwise(self.first.tolist())]

    @cached_property
    def longest(self) -> int:
        """The most words that a member has."""
        return int(np.diff(self.first).max())

    @property
    def prob(self) -> Doubles:
        return np.power(10, self.log10_prob, dtype=np.float64)

    @property
    def is_partition(self) -> bool:
        """Whether every member is one word, and every word one member."""
        return len(self) == len(self.word) == len(self.vocabulary)

    def weighted(self, weights: Doubles) -> "Members":
        """The members with probabilities in proportion to some weights."""
        shares = weights / np.bincount(self.class_id, weights)[self.class_id]
        return replace(self, log10_prob=to_log10(shares.astype(np.float32), ceiling=0))
