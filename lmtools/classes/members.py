"""The members of classes, P(member | class), and their two stored forms. docs/guides/classes.md describes those."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from lmtools.errors import FormatError
from lmtools.formats.lmb.columns import is_whole, read_vocabulary, vocabulary_columns
from lmtools.formats.lmb.container import BinaryFile, Column, damaged
from lmtools.runtime.kernels import Doubles, Floats, Ids, Rows
from lmtools.table.backoff_table import LOG10_ZERO, to_log10
from lmtools.text.sources import split_tokens
from lmtools.text.tags import TAG_SEPARATOR
from lmtools.text.vocabulary import UNKNOWN_WORDS, Vocabulary
from lmtools.text.word_table import ABSENT, WordTable

UNKNOWN_MEMBER_KEY = "unknown member"
"""In the record: the unknown word, if it has an unusual spelling and is no class of its own."""

FACTS_KEY = "classes"
MAX_MEMBER_WORDS = 100
_ANY_BYTES = "surrogateescape"
"""The `cmu` commands pass EUC-JP and other encodings through."""
_ARRAYS: dict[str, type[np.generic]] = {
    "first": np.int32,
    "word": np.int32,
    "class_id": np.int32,
    "log10_prob": np.float32,
}


def _spellings(vocabulary: Vocabulary) -> list[str]:
    return vocabulary.spelling().decode(errors=_ANY_BYTES).split(" ")[:-1]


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
        words = table.add_words(" ".join(texts).encode(errors=_ANY_BYTES))
        vocabulary, new_ids = Vocabulary.sort(table, unk=unk)
        first = np.cumsum([0, *(text.count(" ") + 1 for text in texts)], dtype=np.int32)
        return cls(vocabulary, first, new_ids[words], class_id, log10_prob)

    def __len__(self) -> int:
        return len(self.class_id)

    @cached_property
    def texts(self) -> list[str]:
        """Each member's words, separated by spaces."""
        spellings = _spellings(self.vocabulary)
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


def member_columns(members: Members) -> dict[str, Column]:
    """The arrays of a binary file."""
    columns = {f"members.{name}": Column.of(getattr(members, name)) for name in _ARRAYS}
    return vocabulary_columns(members.vocabulary, "members.vocabulary") | columns


def read_member_columns(file: BinaryFile, class_count: int) -> Members:
    """The inverse of `member_columns`. Kernels index with these arrays, so all of them are checked."""
    facts = file.facts[FACTS_KEY]
    unk = facts.get("unknown_word") if isinstance(facts, dict) else facts
    vocabulary = read_vocabulary(file, unk, "members.vocabulary")
    first, word, class_id, log10_prob = (
        file.array(f"members.{name}", kind) for name, kind in _ARRAYS.items()
    )
    if not (
        is_whole(vocabulary)
        and len(first) - 1 == len(class_id) == len(log10_prob) > 0
        and (first[0], first[-1]) == (0, len(word))
        and 0 < np.diff(first).min() <= np.diff(first).max() <= MAX_MEMBER_WORDS
        and 0 <= class_id.min() <= class_id.max() < class_count
        and 0 <= word.min() <= word.max() < len(vocabulary)
        and np.bincount(word, minlength=len(vocabulary)).all()
        and LOG10_ZERO <= log10_prob.min() <= log10_prob.max() <= 0
    ):
        raise damaged(file.name, "a member of a class")
    return Members(vocabulary, first, word, class_id, log10_prob)


def class_section(members: Members, classes: Vocabulary) -> bytes:
    """What follows `\\end\\`. As in palmkit, the unknown word in another class is spelt `<unk>+CLASS`."""
    names, unk = _spellings(classes), members.vocabulary.unk_word
    lines = ["\\class\\", str(len(members))]
    for class_id, text, log10_prob in zip(
        members.class_id.tolist(), members.texts, members.log10_prob.tolist(), strict=True
    ):
        tag = TAG_SEPARATOR + names[class_id] if text == unk != names[class_id] else ""
        lines.append(f"{names[class_id]} {text}{tag} {log10_prob:.7g}")
    return "\n".join([*lines, ""]).encode(errors=_ANY_BYTES)


def read_class_section(
    blocks: Iterable[bytes], classes: Vocabulary, unk: str | None, name: str, line: int
) -> Members:
    """The members in what follows `\\class\\`, which starts at line `line`."""
    lines = [
        (number, fields)
        for number, text in enumerate(b"".join(blocks).decode(errors=_ANY_BYTES).split("\n"), line)
        if (fields := split_tokens(text))
    ]
    if len(lines) < 2 or lines[0][1] != [str(len(lines) - 1)]:
        raise FormatError(
            f"{name}:{line}: \\class\\ must be followed by the number of members, and then that many lines, "
            f"of which there are {max(len(lines) - 1, 0)}; was the download cut short?"
        )
    class_ids = {word: index for index, word in enumerate(_spellings(classes))}
    log10_probs: dict[tuple[int, str], float] = {}
    for number, fields in lines[1:]:
        class_id, log10_prob = class_ids.get(fields[0], ABSENT), _log10_prob(fields[-1])
        if class_id == ABSENT or log10_prob is None or not 2 < len(fields) <= MAX_MEMBER_WORDS + 2:
            raise FormatError(
                f"{name}:{number}: expected a class of the 1-grams, a member, and its log probability"
            )
        text = " ".join(fields[1:-1])
        if (word := text.removesuffix(TAG_SEPARATOR + fields[0])) in (unk, *UNKNOWN_WORDS):
            text = word
        if (known := log10_probs.get((class_id, text))) is not None:
            log10_prob = min(float(np.log10(10**known + 10**log10_prob)), 0)
        log10_probs[class_id, text] = log10_prob
    return Members.of(
        [text for _, text in log10_probs],
        np.array([class_id for class_id, _ in log10_probs], np.int32),
        np.array(list(log10_probs.values()), np.float32),
        unk,
    )


def _log10_prob(field: str) -> float | None:
    try:
        value = float(field)
    except ValueError:
        return None
    return min(max(value, LOG10_ZERO), 0) if value < 1e-4 else None
