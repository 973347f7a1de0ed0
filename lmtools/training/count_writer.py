"""`count`: from text to a file of n-gram counts."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial

from lmtools.estimation.corpus import VocabularyRule
from lmtools.estimation.discounts import SMOOTHINGS
from lmtools.estimation.settings import Resources, Settings
from lmtools.estimation.shards.count_files import count_pieces, format_counts
from lmtools.estimation.shards.inputs import InputFormat
from lmtools.estimation.shards.starting import start
from lmtools.estimation.shards.store import Content
from lmtools.files.count_tables import as_records
from lmtools.files.jobs import job
from lmtools.files.reading import File
from lmtools.files.record_output import format_by_name, open_records
from lmtools.files.writing import open_output
from lmtools.runtime import progress
from lmtools.runtime.memory import Size
from lmtools.runtime.parallel import using_jobs
from lmtools.segmenting.tokenised import Lang, choose_segmenter
from lmtools.text.sources import Text, with_layout
from lmtools.text.word_lists import WordList
from lmtools.training.training import cutoffs_by_order


@contextmanager
def _open_counts(file: File) -> Iterator[Callable[[bytes], object]]:
    if format := format_by_name(file):
        with open_records(file, format) as write:
            yield lambda lines: write(as_records(lines), {})
    else:
        with open_output(file) as stream:
            yield stream.write


@job(reads=["text", "vocab"], writes=["file"])
def count(
    text: Text,
    file: File,
    *,
    order: int = 3,
    vocab: WordList | None = None,
    vocab_size: int | None = None,
    unk: str | None = None,
    closed: bool = False,
    lang: Lang = None,
    weights: Sequence[float] | None = None,
    counts: bool = False,
    memory: Size | None = None,
    temp_dir: File | None = None,
    scheduler: str | None = None,
    field: str | None = None,
    input_format: str | None = None,
    encoding: str = "utf-8",
    jobs: int | None = None,
) -> None:
    """Write the n-grams of every order up to `order` to a file, or "-", as `words TAB count` lines.

    A name that ends in .csv, .tsv, .xlsx, .jsonl or .parquet gets a table with the columns `ngram` and `count`.
    The lines are in the order of a model's. The arguments mean what they do in `train`.
    """
    text = with_layout(text, field, input_format)
    cutoffs, resources = cutoffs_by_order(None, order), Resources(memory, temp_dir, scheduler)
    lang = choose_segmenter(lang)
    rule = VocabularyRule.given(vocab, vocab_size, unk, closed, encoding, lang)
    # Witten-Bell takes the counts as they are.
    settings = Settings(order, SMOOTHINGS["witten-bell"], cutoffs, rule, False, {}, resources)
    form = InputFormat(order, lang, encoding, counts)
    with using_jobs(jobs), start(text, weights, form, settings) as stages, closing(stages.runner):
        sizes = [sum(shard.rows for shard in shards) for shards in stages.count()]
        render = partial(format_counts, stages.vocabulary, stages.plan.unit)
        with _open_counts(file) as write, progress.task("Writing the counts", sum(sizes)) as advance:
            orders = range(1, len(sizes) + 1)
            for rows, lines in stages.runner.export(
                count_pieces, render, orders, [Content.NGRAMS, Content.COUNTS]
            ):
                write(lines)
                advance(rows)
