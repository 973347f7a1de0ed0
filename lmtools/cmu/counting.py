"""Counting text as the toolkits see it: one stream of tokens, in which line ends mean nothing."""

import logging
from collections.abc import Iterator, Sequence

import numpy as np

from lmtools.cmu.files import (
    UNK,
    Dialect,
    class_of,
    is_count,
    read_text,
    read_vocab,
    write_blocks,
)
from lmtools.cmu.idngrams import IdNgrams, check_distance, check_order, checked_counts, ids_in
from lmtools.cmu.idwfreqs import IdWfreqs, with_unknown_words
from lmtools.cmu.tables import format_rows
from lmtools.errors import FormatError
from lmtools.estimation.corpus import GAP, Corpus
from lmtools.estimation.counting import count_ngrams
from lmtools.files.reading import File, display_name
from lmtools.runtime.kernels import Ids, Longs, gather
from lmtools.runtime.parallel import ordered_map
from lmtools.text.tokens import scan
from lmtools.text.vocabulary import Vocabulary
from lmtools.text.word_table import LINE_END, WordTable

log = logging.getLogger(__name__)


def _numbered(text: File, table: WordTable) -> Iterator[Ids]:
    """The ids in `table` of the tokens of each block of a text, with its `LINE_END`s."""
    return map(table.add, ordered_map(scan, read_text(text)))


def _check_not_empty(words: int, text: File) -> None:
    if words == 0:
        raise FormatError(f"{display_name(text)}: there are no words in it")


def read_stream(text: File) -> tuple[list[bytes], Ids]:
    """The distinct words of a text, and for each token its place among them."""
    table = WordTable()
    pieces = [ids[ids != LINE_END] for ids in _numbered(text, table)]
    _check_not_empty(table.size, text)
    return table.words().split(), np.concatenate(pieces)


def vocabulary_of(words: Sequence[bytes]) -> tuple[Vocabulary, Ids]:
    """The vocabulary of some words in any encoding, and each one's id in it."""
    table = WordTable()
    ids = table.add_words(b" ".join(words))
    vocabulary, new_ids = Vocabulary.sort(table, unk=UNK.decode())
    return vocabulary, new_ids[ids]


def _in_byte_order(words: Sequence[bytes]) -> tuple[list[bytes], Ids]:
    """The words sorted, and each one's new place."""
    order = sorted(range(len(words)), key=words.__getitem__)
    return [words[word] for word in order], np.argsort(order).astype(np.int32)


def count_stream(tokens: Ids, id_count: int, n: int, distance: int = 0) -> IdNgrams:
    """The n-grams of ids below `id_count`. With a `distance`, the pairs that have that many tokens between them."""
    gap = np.array([GAP], np.int32)
    strands = [part for start in range(distance + 1) for part in (tokens[start :: distance + 1], gap)]
    nameless = Vocabulary.of(map(str, range(id_count)))  # Only its size matters, and that it has no markers.
    corpus = Corpus(nameless, np.concatenate(strands))
    counts = count_ngrams(corpus, n, across_sentences=True)
    if counts.trie.order < n:
        return IdNgrams(np.empty((n, 0), np.int32), np.empty(0, np.int32))
    ngrams = IdNgrams(counts.trie.ngrams(n), counts.count[counts.trie.span(n)])
    ngrams = ngrams.where(ngrams.counts > 0) if n == 1 else ngrams
    log.info(f"{len(tokens):,} words, {len(ngrams.counts):,} distinct {n}-grams")
    return ngrams


def text2wfreq(text: File = "-", wfreq: File = "-") -> None:
    """Count each word. They are listed in order of appearance."""
    table, counts = WordTable(), np.zeros(0, np.int64)
    for ids in _numbered(text, table):
        if table.size > len(counts):
            counts = np.pad(counts, (0, table.size))
        np.add.at(counts, ids[ids != LINE_END], 1)
    _check_not_empty(table.size, text)
    write_blocks(wfreq, format_rows(table.words().split(), np.arange(table.size)[None], counts[: table.size]))


def text2idngram(
    text: File = "-",
    idngram: File = "-",
    *,
    vocab: File,
    n: int = 3,
    d: int = 0,
    ascii_output: bool = False,
    dialect: Dialect = "cmu",
) -> None:
    """Count the n-grams of word ids. With `d`, count the bigrams that skip that many words."""
    check_order(n)
    check_distance(d, n)
    listed = read_vocab(vocab)
    vocabulary = vocabulary_of(listed)[0]
    # The entry at the end serves `ABSENT`, which is −1.
    listed_ids = ids_in(listed, [*vocabulary.spelling().split(), UNK])

    def encode(block: bytes) -> Ids:
        ids = vocabulary.look_up(scan(block))
        tokens: Ids = listed_ids.take(ids[ids != LINE_END])
        return tokens

    tokens = np.concatenate([listed_ids[:0], *ordered_map(encode, read_text(text))])
    _check_not_empty(len(tokens), text)
    if not tokens.any():
        raise FormatError(f"{display_name(text)}: none of its words is in {vocab}; are they in one encoding?")
    count_stream(tokens, len(listed), n, d).write(idngram, ascii_output, dialect)


def write_wngrams(file: File, words: Sequence[bytes], ngrams: IdNgrams) -> None:
    write_blocks(file, format_rows(words, ngrams.ids, ngrams.counts))


def text2wngram(text: File = "-", wngram: File = "-", *, n: int = 3) -> None:
    """Count the n-grams of words, in byte order."""
    check_order(n)
    words, tokens = read_stream(text)
    words, places = _in_byte_order(words)
    write_wngrams(wngram, words, count_stream(gather(places, tokens, tokens), len(words), n))


def read_wngrams(file: File, n: int) -> tuple[list[bytes], Ids, Longs]:
    """Words in byte order; the n-grams as places among them, `[position, n-gram]`; and their counts."""
    check_order(n)
    table = WordTable()
    tokens = np.concatenate([np.empty(0, np.int32), *_numbered(file, table)])
    _check_not_empty(table.size, file)
    words, ends = table.words().split(), np.flatnonzero(tokens == LINE_END)
    values = np.array([*(int(word) if is_count(word) else 0 for word in words), 0, 0], np.int64)
    lengths = np.diff(ends, prepend=-1) - 1
    bad = (lengths > 0) & ((lengths != n + 1) | (values[tokens[ends - 1]] == 0))
    if bad.any():
        raise FormatError(
            f"{display_name(file)}:{np.argmax(bad) + 1}: expected {n} words and a count above zero; check -n"
        )
    rows = tokens[tokens != LINE_END].reshape(-1, n + 1).T
    words, places = _in_byte_order(words)
    return words, places[rows[:n]], values[rows[n]]


def wngram2idngram(
    wngram: File = "-",
    idngram: File = "-",
    *,
    vocab: File,
    n: int = 3,
    ascii_output: bool = False,
    dialect: Dialect = "cmu",
) -> None:
    """Turn the counts of words into those of their ids. Neither file need be sorted."""
    listed = read_vocab(vocab)
    words, ids, counts = read_wngrams(wngram, n)
    IdNgrams.summed(ids_in(listed, words)[ids], counts).write(idngram, ascii_output, dialect)


def ctext2idngram(
    text: File = "-",
    idngram: File = "-",
    *,
    vocab: File,
    classes: File,
    idwfreq: File,
    n: int = 3,
    one_unk: bool = False,
    ascii_output: bool = False,
    dialect: Dialect = "cmu",
) -> None:
    """Count the n-grams of the classes in `word+class` text, and write the words' counts to `idwfreq`."""
    check_order(n)
    names = read_vocab(classes)
    listed = with_unknown_words(read_vocab(vocab), names, one_unk)
    class_ids = ids_in(names, [class_of(word) for word in listed])
    words, tokens = read_stream(text)
    ids = ids_in(listed, words)
    if not one_unk:
        ids = np.where(ids, ids, ids_in(listed, [b"%s+%s" % (UNK, class_of(word)) for word in words]))
    gather(ids, tokens, tokens)
    counts = checked_counts(np.bincount(tokens, minlength=len(listed)))
    count_stream(gather(class_ids, tokens, tokens), len(names), n).write(idngram, ascii_output, dialect)
    IdWfreqs(class_ids, counts).write(idwfreq, ascii_output)
