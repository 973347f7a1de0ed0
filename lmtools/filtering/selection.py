"""`select`: the part of a pool of text that suits a domain (Moore and Lewis, 2010).

Lines are ranked by their cross-entropy under a model of the domain, minus that under a model of an equally
large sample of the pool. The amount kept is the one whose model best predicts held-out text.
"""

import logging
import math
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from lmtools.errors import FormatError, UsageError
from lmtools.estimation.corpus import Corpus, VocabularyRule
from lmtools.estimation.from_ids import train_on_ids
from lmtools.files.jobs import job
from lmtools.files.reading import File, count_lines
from lmtools.files.record_output import format_by_name, line_format, open_records
from lmtools.files.records import PlainLines, Records
from lmtools.files.spooling import spooled
from lmtools.model.ngram_model import Model
from lmtools.model.text_scores import perplexity_of
from lmtools.runtime import progress
from lmtools.runtime.kernels import Doubles, Flags, Ids, Longs, gather
from lmtools.runtime.parallel import map_all, ordered_map, split, using_jobs
from lmtools.segmenting.lines import line_starts, sum_lines, take_lines
from lmtools.segmenting.tokenised import Lang, choose_segmenter, token_blocks, tokenised
from lmtools.table.scoring import START
from lmtools.text.sentences import Markers, frame
from lmtools.text.sources import Text, text_name, text_parts, with_layout
from lmtools.text.text_records import read_records
from lmtools.text.tokens import scan
from lmtools.text.vocabulary import BOS, EOS, Vocabulary
from lmtools.text.word_table import WordTable

log = logging.getLogger(__name__)

RANKING_ORDER = 2
TUNING_ORDER = 3
MAX_HALVINGS = 10
MIN_TUNED_LINES = 10
LINES_PER_TASK = 5000


@dataclass(frozen=True)
class _IdLines:
    """Word ids with sentence markers, and how many each line has. A blank line has none."""

    ids: Ids
    sizes: Longs

    def take(self, keep: Flags) -> "_IdLines":
        return _IdLines(self.ids[np.repeat(keep, self.sizes)], self.sizes[keep])

    def renumbered(self, new_ids: Ids) -> "_IdLines":
        return _IdLines(gather(new_ids, self.ids), self.sizes)

    def train(self, vocabulary: Vocabulary, order: int) -> Model:
        return train_on_ids(Corpus(vocabulary, self.ids), order, "kneser-ney")

    def log10_probs(self, model: Model) -> Doubles:
        """The log probability of each line."""
        bounds = np.append(0, np.cumsum(self.sizes))

        def score(lines: range) -> Doubles:
            ids = self.ids[bounds[lines.start] : bounds[lines.stop]]
            stream = np.where(ids == model.vocabulary.bos, np.int32(START), ids)
            ends = bounds[lines.start + 1 : lines.stop + 1] - bounds[lines.start]
            return sum_lines(model.score_ids(stream).log10_prob, ends)

        return np.concatenate([[], *map_all(score, split(range(len(self.sizes)), LINES_PER_TASK))])


def _read(blocks: Iterable[bytes], words: WordTable, name: str) -> _IdLines:
    bos, eos = words.add_words(f"{BOS} {EOS}".encode()).tolist()
    ids, sizes = [], []
    for tokens in ordered_map(scan, blocks):
        sentences = frame(tokens, words.add(tokens), Markers(bos, eos, bos, eos))
        ids.append(sentences.ids.copy())
        sizes.append(np.diff(sentences.line_ends, prepend=0))
    if not any(map(len, ids)):
        raise FormatError(f"{name}: there are no words in it")
    return _IdLines(np.concatenate(ids), np.concatenate(sizes))


def _ranking(pool: _IdLines, domain: _IdLines, vocabulary: Vocabulary) -> Longs:
    """The numbers of the pool's lines, the most suitable first, without the blank ones."""
    filled = np.flatnonzero(pool.sizes)
    shuffled = np.random.default_rng(0).permutation(filled)
    count = min(int(np.searchsorted(np.cumsum(pool.sizes[shuffled]), len(domain.ids))), len(filled) // 2) or 1
    sample, other = np.zeros((2, len(pool.sizes)), np.bool_)
    sample[shuffled[:count]] = other[shuffled[-count:]] = True
    general = pool.log10_probs(pool.take(sample).train(vocabulary, RANKING_ORDER))
    # A model flatters the lines that it was trained on, so those are scored by a second one.
    general[sample] = pool.take(sample).log10_probs(pool.take(other).train(vocabulary, RANKING_ORDER))
    difference = general - pool.log10_probs(domain.train(vocabulary, RANKING_ORDER))
    return filled[np.argsort(difference[filled] / (pool.sizes[filled] - 1), kind="stable")]


def _best_count(total: int, perplexity: Callable[[int], float]) -> int:
    """Double the count until two steps in a row are no better, then look on either side of the best."""
    counts: list[int] = [math.ceil(total / 2**halvings) for halvings in range(MAX_HALVINGS, -1, -1)]
    counts = [count for count in counts if count >= min(total, MIN_TUNED_LINES)]
    best = counts[0]
    for count in counts:
        if count <= 4 * best and perplexity(count) < perplexity(best):
            best = count
    for step in (2**0.5, 2**0.25):
        best = min(best, math.ceil(best / step), min(total, round(best * step)), key=perplexity)
    return best


@dataclass
class Selection:
    """How much of a pool was kept."""

    kept: int
    total: int
    """The number of lines that are not blank."""
    perplexities: dict[int, float]
    """The held-out perplexity for each number of lines that was tried. It is empty unless the amount was tuned."""
    lines: list[str] = field(default_factory=list, repr=False)
    """The output, if no file was named for it."""


class Selector:
    """Takes a share to `keep` of the lines, a `count` of them, or else the amount that suits `tune` best.

    Without `tune`, the last tenth of `like` is held out in its place.
    """

    def __init__(
        self,
        like: Text,
        *,
        tune: Text | None = None,
        keep: float | None = None,
        count: int | None = None,
        lang: Lang = None,
        encoding: str = "utf-8",
    ) -> None:
        if sum(amount is not None for amount in (tune, keep, count)) > 1:
            raise UsageError("give only one of --tune, --keep and --count")
        if (keep is not None and not 0 < keep <= 1) or (count is not None and count < 1):
            raise UsageError("--keep takes a share up to 1, as in --keep 0.1, and --count a number of lines")
        self._keep, self._count, self._lang = keep, count, choose_segmenter(lang)
        self._words = WordTable()
        self._domain = self._read_text(like, encoding)
        self._dev = None
        if tune is not None:
            self._dev = self._read_text(tune, encoding)
        elif keep is None and count is None:
            number = np.cumsum(self._domain.sizes > 0)
            if number[-1] < 2:
                raise FormatError(
                    f"{text_name(like)}: one line is too little to tune on; add more, or --keep"
                )
            first = number <= 0.9 * number[-1]
            self._domain, self._dev = self._domain.take(first), self._domain.take(~first)

    def _read_text(self, text: Text, encoding: str) -> _IdLines:
        blocks = map(_without_blank_lines, token_blocks(text, self._lang, encoding))
        return _read(blocks, self._words, text_name(text))

    def choose(self, blocks: Iterable[bytes], name: str) -> tuple[Flags, Selection]:
        """For each line of the blocks, whether it is taken."""
        pool = _read(tokenised([(name, iter(blocks))], self._lang, keep_lines=True), self._words, name)
        vocabulary, new_ids = VocabularyRule().apply(self._words, lambda: np.empty(0, np.int64))
        pool = pool.renumbered(new_ids)
        with progress.task("Ranking"):
            ranking = _ranking(pool, self._domain.renumbered(new_ids), vocabulary)
        place = np.full(len(pool.sizes), len(ranking))
        place[ranking] = np.arange(len(ranking))
        tried: dict[int, float] = {}
        if self._dev is None:
            count = min(self._count or max(1, round((self._keep or 0) * len(ranking))), len(ranking))
        else:
            dev = self._dev.renumbered(new_ids)
            predicted = int(np.count_nonzero(dev.ids != vocabulary.bos))

            def perplexity(count: int) -> float:
                """All the models share one vocabulary. Otherwise the smallest would seem the best."""
                if count not in tried:
                    model = pool.take(place < count).train(vocabulary, TUNING_ORDER)
                    tried[count] = float(perplexity_of(dev.log10_probs(model).sum(), predicted))
                return tried[count]

            with progress.task("Tuning the amount"):
                count = _best_count(len(ranking), perplexity)
            log.info(
                f"of {len(tried)} amounts, the best has a held-out perplexity of {perplexity(count):,.1f}"
            )
        log.info(f"selected {count:,} of {len(ranking):,} lines ({count / len(ranking):.1%})")
        return place < count, Selection(count, len(ranking), dict(sorted(tried.items())))


def _without_blank_lines(block: bytes) -> bytes:
    highest_byte = np.maximum.reduceat(np.frombuffer(block, np.uint8), line_starts(block)[:-1])
    return take_lines(block, highest_byte > ord(" "))


def _plain(block: bytes) -> Records:
    return PlainLines("the pool", "plain", "text", range(count_lines(block)), block)


def _pool_records(
    pool: Text, encoding: str, field: str | None, input_format: str | None
) -> Iterator[Records]:
    """Blank lines are never chosen, so they are dropped before they cost anything."""
    for records in read_records(pool, encoding, field, input_format):
        if records := _plain(_without_blank_lines(records.data)) if records.layout == "plain" else records:
            yield records


def _taken(pool: Iterable[Records], chosen: Flags) -> Iterator[Records]:
    for records in pool:
        own, chosen = np.split(chosen, [len(records)])
        is_plain = records.layout == "plain"
        yield (
            _plain(take_lines(records.data, own)) if is_plain else records.take(np.flatnonzero(own).tolist())
        )


@job(reads=["pool", "like", "tune"], writes=["output"])
def select(
    pool: Text,
    output: File | None = None,
    *,
    like: Text,
    tune: Text | None = None,
    keep: float | None = None,
    count: int | None = None,
    lang: Lang = None,
    field: str | None = None,
    input_format: str | None = None,
    encoding: str = "utf-8",
    jobs: int | None = None,
) -> Selection:
    """The lines or records of `pool` that are most `like` a text, unchanged and in their own order.

    Without `output`, they are in the result. See `Selector` for the amount.
    """
    like = with_layout(like, field, input_format, is_side_text=True)
    tune = None if tune is None else with_layout(tune, field, input_format, is_side_text=True)
    if all(isinstance(part, str | os.PathLike) for part in text_parts(pool)):
        pool, field, input_format = with_layout(pool, field, input_format, is_one_of_several=True), None, None
    with using_jobs(jobs):
        selector = Selector(like, tune=tune, keep=keep, count=count, lang=lang, encoding=encoding)
        with spooled(_pool_records(pool, encoding, field, input_format)) as spool:
            blocks = (records.block(keep_lines=True) for records in spool)
            chosen, selection = selector.choose(blocks, text_name(pool))
            if output is None:
                selection.lines = [text for records in _taken(spool, chosen) for text in records.texts]
            else:
                with open_records(output, format_by_name(output) or line_format(next(iter(spool)))) as write:
                    for records in _taken(spool, chosen):
                        write(records, {})
    return selection
