"""`cluster`: word classes learnt from text."""

import logging
from collections.abc import Callable

import numpy as np

from lmtools.classes.exchange import Graph, exchange
from lmtools.classes.text import IdText, count_pairs, id_text
from lmtools.errors import LmtoolsError, UsageError
from lmtools.estimation.corpus import GAP, VocabularyRule
from lmtools.runtime.kernels import Ids
from lmtools.runtime.memory import require_memory
from lmtools.runtime.parallel import using_jobs
from lmtools.segmenting.tokenised import Lang, token_blocks
from lmtools.table.trie import MAX_ROWS
from lmtools.text.sources import Text, text_name, with_layout

log = logging.getLogger(__name__)

MAX_CLASSES = 5000

_PAIR_BYTES = 72
"""The measured peak of memory for each distinct pair of words."""
_CELL_BYTES = 16
"""For each pair of classes. Its count is kept both ways round, and is copied while classes merge."""


def check_class_count(count: int) -> None:
    if not 1 <= count <= MAX_CLASSES:
        raise UsageError(f"--classes takes a number from 1 to {MAX_CLASSES:,}, as in --classes 200")


def _names(count: int, text: IdText) -> list[str]:
    """Names for the classes, none of which is a word of the text."""
    prefix = "c"
    while True:
        names = [f"<{prefix}{number:0{len(str(count))}}>" for number in range(1, count + 1)]
        if not any(name in text.types or name in text.vocabulary for name in names):
            return names
        prefix += "c"


def learn_classes(
    text: IdText, class_count: int, require: Callable[[int, str], None] = require_memory
) -> dict[str, list[str]]:
    """Each class's words. Classes and words are sorted by falling count. A word that never occurs is in no class.

    `require` refuses a job that needs too many bytes.
    """

    def check(pairs: int) -> None:
        needed = _PAIR_BYTES * pairs + _CELL_BYTES * class_count**2
        require(needed, "learning classes without a smaller --vocab-size")

    vocabulary, known = text.vocabulary, text.word_of != GAP
    counts = np.bincount(text.word_of[known], text.counts[known], len(vocabulary)).astype(np.int64)
    if counts.sum() > MAX_ROWS:
        raise LmtoolsError(
            f"classes are learnt from at most {MAX_ROWS:,} words; run `cluster` on part of the text"
        )
    markers = [vocabulary.bos, vocabulary.eos]
    words = np.argsort(-counts, kind="stable")
    words = words[~np.isin(words, markers)]
    ranked = np.append(words[counts[words] > 0], markers)
    seen = len(ranked) - len(markers)
    if seen == 0:
        raise LmtoolsError("no word of the vocabulary is in the text; check --vocab")
    if seen < class_count:
        log.info(f"The text has only {seen:,} distinct words, so there are as many classes")
        class_count = seen
    rank: Ids = np.full(len(vocabulary) + 1, GAP, np.int32)
    rank[ranked] = np.arange(len(ranked))
    keys, times = count_pairs(text.streams(rank[text.word_of]), rank[vocabulary.eos], check=check)
    class_of = exchange(Graph.of(keys, times, counts[ranked]), class_count, len(markers))
    members: list[list[str]] = [[] for _ in range(class_count)]
    for word, class_id in zip(ranked[:seen].tolist(), class_of.tolist(), strict=True):
        members[class_id].append(vocabulary.words[word])
    by_count = np.argsort(-np.bincount(class_of, counts[ranked[:seen]]), kind="stable")
    log.info(f"Learnt {class_count:,} classes of {seen:,} words")
    return {name: members[c] for name, c in zip(_names(class_count, text), by_count, strict=True)}


def cluster(
    text: Text,
    classes: int = 200,
    *,
    vocab_size: int | None = None,
    lang: Lang = None,
    field: str | None = None,
    input_format: str | None = None,
    encoding: str = "utf-8",
    jobs: int | None = None,
) -> dict[str, list[str]]:
    """Learn word classes by the exchange algorithm. `train(classes=...)` takes the result.

    Only the `vocab_size` commonest words are placed; the others count as `<unk>`, which is in a class too.
    """
    text = with_layout(text, field, input_format)
    check_class_count(classes)
    rule = VocabularyRule(size=vocab_size)
    with using_jobs(jobs), id_text(token_blocks(text, lang, encoding), text_name(text), rule) as ids:
        return learn_classes(ids, classes)
