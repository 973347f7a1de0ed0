"""The commands that work a word or a line at a time. They start without numba."""

import logging
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain

from lmtools.cmu.files import (
    Dialect,
    class_of,
    ids_by_word,
    is_count,
    read_rows,
    read_text,
    read_vocab,
    split_lines,
    write_rows,
)
from lmtools.errors import FormatError, UsageError
from lmtools.files.reading import File, display_name

DEFAULT_TOP = 20_000

log = logging.getLogger(__name__)


def wfreq2vocab(
    wfreq: File = "-",
    vocab: File = "-",
    *,
    top: int | None = None,
    gt: int | None = None,
    dialect: Dialect = "cmu",
) -> None:
    """List, in byte order, the `top` commonest words or those seen more than `gt` times. Ties go by byte order."""
    if top is not None and gt is not None:
        raise UsageError("give -top N or -gt N, not both")
    counts: Counter[bytes] = Counter()
    for number, fields in read_rows(wfreq):
        if len(fields) != 2 or not is_count(fields[1]):
            raise FormatError(
                f"{display_name(wfreq)}:{number}: expected a word and its count, as text2wfreq writes them"
            )
        counts[fields[0]] += int(fields[1])
    if not counts:
        raise FormatError(f"{display_name(wfreq)}: it is empty; make it with text2wfreq")
    if gt is None:
        ranked = sorted(sorted(counts), key=counts.__getitem__, reverse=True)
        words = sorted(ranked[: DEFAULT_TOP if top is None else top])
    else:
        words = sorted(word for word, count in counts.items() if count > gt)
    # Scripts skip CMU's comments by number, so there are four, and the last is spelt as there.
    comments = [b"## A vocabulary in the format of the", b"## CMU-Cambridge toolkit.", b"##"]
    comments.append(b"## Includes %d words ##" % len(words))
    write_rows(vocab, ([line] for line in chain(comments if dialect == "cmu" else [], words)))
    log.info(f"{len(words):,} of {len(counts):,} words")


def _lines(texts: Sequence[File]) -> Iterator[list[bytes]]:
    for text in texts or ["-"]:
        for block in read_text(text):
            yield from split_lines(block)


def reverseword(texts: Sequence[File] = (), output: File = "-") -> None:
    """Reverse the words of each line."""
    write_rows(output, map(reversed, _lines(texts)))


def text2class(texts: Sequence[File] = (), output: File = "-") -> None:
    """Replace each `word+class` by its class."""
    write_rows(output, (map(class_of, line) for line in _lines(texts)))


def ctext2class(texts: Sequence[File] = (), output: File = "-", *, d: str = "+", c: bool = False) -> None:
    """List the classes that follow the delimiter `d`, in order of appearance; with `c`, their counts too."""
    if not d:
        raise UsageError("-d takes the character that comes before a class, as in -d /")
    counts: Counter[bytes] = Counter()
    for word, count in Counter(chain.from_iterable(_lines(texts))).items():
        counts[class_of(word, os.fsencode(d))] += count
    write_rows(output, ([name, b"%d" % count] if c else [name] for name, count in counts.items()))


def text2idtext(
    texts: Sequence[File] = (), output: File = "-", *, vocab: File, verbose: bool = False
) -> None:
    """Replace each word by its id, or with `verbose` by `word(id)`."""
    ids = {word: b"%d" % number for word, number in ids_by_word(read_vocab(vocab)).items()}

    def spelt(word: bytes) -> bytes:
        return b"%s(%s)" % (word, ids.get(word, b"0")) if verbose else ids.get(word, b"0")

    write_rows(output, (map(spelt, line) for line in _lines(texts)))
