"""The commands from counts to counts. Each input may be text or binary."""

from collections.abc import Iterator, Sequence

import numpy as np

from lmtools.cmu.files import Dialect, read_vocab, write_blocks
from lmtools.cmu.idngrams import IdNgrams, ids_in, read_idngrams, weighted_files
from lmtools.errors import UsageError
from lmtools.files.reading import File

MAX_FOF_SIZE = 1_000_000


def mergeidngram(
    files: Sequence[File],
    output: File = "-",
    *,
    n: int = 3,
    ascii_output: bool = False,
    dialect: Dialect = "cmu",
) -> None:
    """Add up the counts of several files."""
    parts = [read_idngrams(file, n, dialect) for file in files]
    ids, counts = np.hstack([part.ids for part in parts]), np.hstack([part.counts for part in parts])
    IdNgrams.summed(ids, counts).write(output, ascii_output, dialect)


def mixidngram(
    weights_and_files: Sequence[File | float],
    output: File = "-",
    *,
    n: int = 3,
    ascii_output: bool = False,
    dialect: Dialect = "cmu",
) -> None:
    """Add up weighted counts, and round each sum up."""
    weights, files = weighted_files(weights_and_files)
    parts = [read_idngrams(file, n, dialect) for file in files]
    counts = np.hstack([part.counts * weight for part, weight in zip(parts, weights, strict=True)])
    mixed = IdNgrams.summed(np.hstack([part.ids for part in parts]), counts)
    mixed.where(mixed.counts > 0).write(output, ascii_output, dialect)


def reverseidngram(
    idngram: File = "-",
    output: File = "-",
    *,
    n: int = 3,
    ascii_output: bool = False,
    dialect: Dialect = "cmu",
) -> None:
    """Reverse each n-gram. `<s>` and `</s>` keep their names."""
    ngrams = read_idngrams(idngram, n, dialect)
    IdNgrams.summed(ngrams.ids[::-1], ngrams.counts).write(output, ascii_output, dialect)


def changeidvocab(
    idngram: File = "-",
    output: File = "-",
    *,
    from_vocab: File,
    to_vocab: File,
    n: int = 3,
    ascii_output: bool = False,
    dialect: Dialect = "cmu",
) -> None:
    """Renumber counts for another vocabulary. The words that it lacks become `<UNK>`."""
    old, new = read_vocab(from_vocab), read_vocab(to_vocab)
    ngrams = read_idngrams(idngram, n, dialect, len(old))
    IdNgrams.summed(ids_in(new, old)[ngrams.ids], ngrams.counts).write(output, ascii_output, dialect)


def ngram2mgram(
    ngram: File = "-",
    output: File = "-",
    *,
    n: int,
    m: int,
    form: str = "binary",
    ascii_output: bool = False,
    dialect: Dialect = "cmu",
) -> None:
    """Sum over the trailing words. `form` is binary, ascii, or words for a `.wngram` file."""
    if not 1 <= m <= n:
        raise UsageError("-m takes a number from 1 to -n, as in -n 3 -m 2")
    if form == "words":
        from lmtools.cmu.counting import read_wngrams, write_wngrams

        words, ids, counts = read_wngrams(ngram, n)
        write_wngrams(output, words, IdNgrams.summed(ids[:m], counts))
    else:
        read_idngrams(ngram, n, dialect).prefixes(m).write(output, ascii_output or form == "ascii", dialect)


def _statistics(ngrams: IdNgrams, fof_size: int) -> Iterator[bytes]:
    exactly = np.bincount(np.minimum(ngrams.counts, fof_size + 1), minlength=fof_size + 2)[:-1]
    yield b"\n%d-grams occurring:\tN times\t\t> N times\tSug. -spec_num value\n" % len(ngrams.ids)
    for times, more in enumerate((len(ngrams.counts) - np.cumsum(exactly)).tolist()):
        column = b"%7d" % exactly[times] if times else b""
        yield b"%7d\t\t\t\t%s\t\t%7d\t\t%7d\n" % (times, column, more, int(more * 1.01) + 10)


def idngram2stats(
    idngram: File = "-", output: File = "-", *, n: int = 3, fof_size: int = 50, dialect: Dialect = "cmu"
) -> None:
    """For each order from 2, how many n-grams occur exactly r times and more often, for r up to `fof_size`."""
    if fof_size > MAX_FOF_SIZE:
        raise UsageError(f"-fof_size takes a number up to {MAX_FOF_SIZE:,}, as in -fof_size 50")
    orders = read_idngrams(idngram, n, dialect).all_orders()[1:]
    write_blocks(output, (line for ngrams in orders for line in _statistics(ngrams, fof_size)))
