"""Phonetically rich prompts: a greedy choice of the sentences that add the most phone contexts."""

import logging
from bisect import bisect_right
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np

from lmtools.errors import FormatError, LmtoolsError, UsageError
from lmtools.files.reading import File
from lmtools.runtime import progress
from lmtools.runtime.kernels import Ids, Longs, inline, kernel, prefetch
from lmtools.runtime.parallel import ordered_map, over_rows, using_jobs
from lmtools.speech.lexicon import Lexicon, read_lexicon
from lmtools.text.sources import Text, sentence_blocks, text_name, with_layout
from lmtools.text.tokens import scan
from lmtools.text.word_table import LINE_END, WordTable

log = logging.getLogger(__name__)

CONTEXT_PHONES = {"diphones": 2, "triphones": 3}
MAX_PHONES = 512

_COVERED = np.iinfo(np.int64).max
_UNUSABLE = -1


class _Sentences(NamedTuple):
    """The text as word numbers, and each word as phone numbers.

    Sentence `s` is `words[starts[s]:starts[s+1] - 1]`, and word `w` is `phones[offsets[w]:offsets[w+1]]`.
    """

    words: Ids
    starts: Longs
    phones: Ids
    offsets: Longs


def select_covering(
    text: Text,
    *,
    lexicon: File | None = None,
    count: int,
    cover: str = "triphones",
    longest: int | None = None,
    field: str | None = None,
    input_format: str | None = None,
    encoding: str = "utf-8",
    jobs: int | None = None,
) -> list[str]:
    """`count` different lines of the text, each adding the most diphones or triphones to those before it.

    Contexts run across words, by each word's first pronunciation in `lexicon` (default: pocketsphinx's
    English). Ties go to the shorter line. Once every context is covered, the next lines cover them again.
    """
    text = with_layout(text, field, input_format)
    if cover not in CONTEXT_PHONES:
        raise UsageError(f"--cover takes diphones or triphones, not {cover!r}")
    if count < 1 or (longest is not None and longest < 1):
        raise UsageError("--count and --longest take numbers from 1, as in --count 500")
    with using_jobs(jobs):
        dictionary = read_lexicon(lexicon, encoding)
        pool = _Candidates(text, encoding)
        phones, offsets, sizes = _pronounce(pool.tokens, dictionary)
        sentences = _Sentences(pool.words, pool.starts, phones, offsets)
        lengths = np.empty(len(pool.starts) - 1, np.int32)
        over_rows(_measure, range(len(lengths)), sentences, sizes, lengths)
        if unknown := np.count_nonzero(lengths == _UNUSABLE):
            log.info("Passed over %s sentences with words that %s lacks", f"{unknown:,}", dictionary.name)
        if longest is not None:
            lengths[np.diff(pool.starts) - 1 > longest] = _UNUSABLE
        covering = _Cover(sentences, lengths, CONTEXT_PHONES[cover])
        chosen = covering.choose(count)
    if not chosen:
        raise LmtoolsError(
            f"{text_name(text)}: no sentence will do; each needs {CONTEXT_PHONES[cover]} phones or more, "
            f"and only words of {dictionary.name}"
        )
    if len(chosen) < count:
        log.warning("only %s different sentences can be used", f"{len(chosen):,}")
    log.info("Chose %s sentences, which cover %s %s", f"{len(chosen):,}", f"{covering.covered:,}", cover)
    return pool.lines(chosen)


class _Candidates:
    """The lines to choose from. `words` and `starts` are as in `_Sentences`, and `tokens` spells each word."""

    def __init__(self, text: Text, encoding: str) -> None:
        self._blocks = []
        table, pieces = WordTable(), [np.array([LINE_END], np.int32)]
        for block, tokens in ordered_map(lambda block: (block, scan(block)), sentence_blocks(text, encoding)):
            self._blocks.append(block)
            pieces.append(table.add(tokens))
        self.tokens = table.words().decode().split(" ")[:-1]
        self.words = np.concatenate(pieces)
        self.starts = np.flatnonzero(self.words == LINE_END) + 1
        self._first_lines = np.searchsorted(self.starts, np.cumsum(list(map(len, pieces)))).tolist()

    def lines(self, numbers: list[int]) -> list[str]:
        found: dict[int, str] = {}
        for block, members in groupby(
            sorted(numbers), lambda number: bisect_right(self._first_lines, number) - 1
        ):
            lines = self._blocks[block].split(b"\n")
            found |= {number: lines[number - self._first_lines[block]].decode().strip() for number in members}
        return [found[number] for number in numbers]


def _pronounce(tokens: list[str], lexicon: Lexicon) -> tuple[Ids, Longs, Ids]:
    """The `phones` and `offsets` of `_Sentences`, and each token's number of phones, or `_UNUSABLE`."""
    spelt: list[str] = []
    sizes = []
    for token in tokens:
        words = [token] if token in lexicon.entries else lexicon.spoken_words(token)
        if token in ("<s>", "</s>"):
            sizes.append(0)
        elif token != "<unk>" and all(word in lexicon.entries for word in words):
            before = len(spelt)
            for word in words:
                spelt += lexicon.entries[word][0].split()
            sizes.append(len(spelt) - before)
        else:
            sizes.append(_UNUSABLE)
    numbers = {phone: number for number, phone in enumerate(dict.fromkeys(spelt))}
    if len(numbers) > MAX_PHONES:
        raise FormatError(f"{lexicon.name}: over {MAX_PHONES} different phones; put spaces between phones")
    offsets = np.cumsum(np.maximum([0, *sizes], 0))
    return np.fromiter(map(numbers.__getitem__, spelt), np.int32), offsets, np.array(sizes, np.int32)


class _Cover:
    """Chooses sentences greedily. A sentence's gain is the number of phone contexts that it would add.

    A gain can only fall as others are chosen. So the gain last measured is an upper bound, and only the
    sentences with the highest bound need to be measured again.
    """

    def __init__(self, sentences: _Sentences, lengths: Ids, width: int) -> None:
        self._sentences, self._lengths, self._width = sentences, lengths, width
        self._bits = int(sentences.phones.max(initial=1)).bit_length()
        # Each context is marked `_COVERED`, or else with the number of the last visit to a sentence that has
        # it. The visit number stops a context that occurs twice in a sentence from counting twice.
        self._marks = np.zeros(1 << (self._bits * width), np.int64)
        self._earlier_rounds = np.zeros(len(self._marks), np.bool_)
        self._visit = 1

    @property
    def covered(self) -> int:
        return int(np.count_nonzero(self._earlier_rounds | (self._marks == _COVERED)))

    def choose(self, count: int) -> list[int]:
        """Up to `count` sentences, no two of which have the same words."""
        words, starts = self._sentences.words, self._sentences.starts
        chosen: dict[bytes, int] = {}
        with progress.task("Choosing sentences", count) as advance:
            for sentence in self._best_first():
                wording = words[starts[sentence] : starts[sentence + 1]].tobytes()
                if wording not in chosen:
                    chosen[wording] = sentence
                    _cover(self._sentences, sentence, self._width, self._bits, self._marks)
                    advance(1)
                    if len(chosen) == count:
                        break
        return list(chosen.values())

    def _best_first(self) -> Iterator[int]:
        """The sentences in order of their gain. When nothing is left to gain, a new round covers all again."""
        unused = self._lengths >= self._width
        while unused.any():
            bounds = (self._lengths - np.int32(self._width - 1)) * unused
            while (highest := int(bounds.max())) > 0:
                tied = np.flatnonzero(bounds == highest)
                tied = tied[np.argsort(self._lengths[tied], kind="stable")]
                while len(tied):
                    passed = _first_at_bound(
                        self._sentences, tied, self._width, self._bits, self._marks, self._visit, bounds
                    )
                    self._visit += passed + 1
                    if passed < len(tied):
                        bounds[tied[passed]] = unused[tied[passed]] = 0
                        yield int(tied[passed])
                    tied = tied[passed + 1 :]
            self._earlier_rounds |= self._marks == _COVERED
            self._marks[:] = 0


@kernel
def _measure(start: int, stop: int, sentences: _Sentences, sizes: Ids, lengths: Ids) -> None:
    """Each sentence's number of phones, or `_UNUSABLE`."""
    for sentence in range(start, stop):
        total = least = 0
        for position in range(sentences.starts[sentence], sentences.starts[sentence + 1] - 1):
            size = sizes[sentences.words[position]]
            total, least = total + size, min(least, size)
        lengths[sentence] = _UNUSABLE if least == _UNUSABLE else total


@inline
def _mark(sentences: _Sentences, sentence: int, width: int, bits: int, marks: Longs, mark: int) -> int:
    """Raise the marks of a sentence's contexts to `mark`, and count those that were lower."""
    context = seen = gain = 0
    for position in range(sentences.starts[sentence], sentences.starts[sentence + 1] - 1):
        word = np.uint32(sentences.words[position])
        for index in range(sentences.offsets[word], sentences.offsets[word + 1]):
            context = (context << bits | sentences.phones[np.uint64(index)]) & (len(marks) - 1)
            seen += 1
            if seen >= width and marks[np.uint64(context)] < mark:
                marks[np.uint64(context)] = mark
                gain += 1
    return gain


@kernel
def _cover(sentences: _Sentences, sentence: int, width: int, bits: int, marks: Longs) -> None:
    _mark(sentences, sentence, width, bits, marks, _COVERED)


@kernel
def _first_at_bound(
    sentences: _Sentences, tied: Longs, width: int, bits: int, marks: Longs, visit: int, bounds: Ids
) -> int:
    """The index of the first tied sentence that still gains its bound. Those before it get new bounds."""
    for i in range(len(tied)):
        prefetch(sentences.starts, tied[min(i + 4, len(tied) - 1)])
        prefetch(sentences.words, sentences.starts[tied[min(i + 2, len(tied) - 1)]])
        gain = _mark(sentences, tied[i], width, bits, marks, visit + i)
        if gain == bounds[tied[i]]:
            return i
        bounds[tied[i]] = gain
    return len(tied)
