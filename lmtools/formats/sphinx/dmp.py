"""Reads a DMP file, the trigram format of Sphinx 2, 3 and 4. Its word ids have 16 bits."""

import numpy as np

from lmtools.formats.stored import ModelInput, OpenedModel
from lmtools.formats.unpacking import Unpacker, extended, unigram_ids
from lmtools.runtime.kernels import Floats
from lmtools.table.building import NgramRows

SEGMENT_BITS = 9
"""A bigram points to its trigrams from a base that it shares with 2 ** 9 neighbours."""

_UNIGRAM = [("unused", np.int32), ("prob", np.float32), ("backoff", np.float32), ("first", np.uint32)]
_BIGRAM = [(field, np.uint16) for field in ("word", "prob", "backoff", "first")]
_TRIGRAM = [(field, np.uint16) for field in ("word", "prob")]


def read(source: ModelInput) -> OpenedModel:
    """Each list of unigrams and bigrams has an extra entry, whose pointer ends the last real one's rows."""
    file = Unpacker(source)
    file.byte_order = "<" if source.head[0] else ">"
    word_count = _skip_header(file)
    bigram_count, trigram_count = file.number(), file.number()
    unigrams = file.array(_UNIGRAM, word_count + 1)
    orders = [NgramRows(unigram_ids(word_count), unigrams["prob"][:-1], unigrams["backoff"][:-1])]

    def values(codes: np.typing.NDArray[np.uint16]) -> Floats:
        """The next table of values, and from it the value of each code."""
        return file.look_up(file.array(np.float32, file.number()), codes)

    if bigram_count:
        bigrams, trigrams = file.array(_BIGRAM, bigram_count + 1), file.array(_TRIGRAM, trigram_count)
        parents = file.parents(unigrams["first"], bigram_count)
        file.require(len(parents) == bigram_count, "some bigrams belong to no word")
        prob = values(bigrams["prob"][:-1])
        backoff = values(bigrams["backoff"][:-1]) if trigram_count else prob[:0]
        orders.append(NgramRows(extended(orders[0].ngrams, parents, bigrams["word"][:-1]), prob, backoff))
    if bigram_count and trigram_count:
        prob, bases = values(trigrams["prob"]), file.array(np.uint32, file.number())
        first = file.look_up(bases, np.arange(bigram_count + 1) >> SEGMENT_BITS) + bigrams["first"]
        parents = file.parents(first, trigram_count)
        file.require(len(parents) == trigram_count, "some trigrams belong to no bigram")
        orders.append(NgramRows(extended(orders[1].ngrams, parents, trigrams["word"]), prob, prob[:0]))
    return file.model(file.words_and_record(file.spellings(word_count)), orders)


def _skip_header(file: Unpacker) -> int:
    """Pass the title, the source's name, and any version, date and description. Return the number of words."""
    for _ in range(2):
        file.raw(file.number())
    if (version := file.number(np.int32)) > 0:
        return version  # The oldest files have no version, and this is already the number of words.
    file.number()
    while file.raw(file.number()):
        pass
    return file.number()
