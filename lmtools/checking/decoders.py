"""What KenLM, pocketsphinx, Kaldi and Julius make of an ARPA file. docs/reference/decoders.md names the versions."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest

from lmtools.files.compression import compression_of
from lmtools.formats.arpa.quirks import LONG_LINE_BYTES, Layout, Quirks
from lmtools.formats.bingram.layout import MAX_SHORT_WORDS
from lmtools.formats.model_files import FORMATS, LMB, Format
from lmtools.table.backoff_table import BackoffTable
from lmtools.text.vocabulary import BOS, EOS

KENLM, POCKETSPHINX, KALDI, JULIUS = DECODERS = ("KenLM", "pocketsphinx", "Kaldi", "Julius")
POCKETSPHINX_NGRAMS = 1 << 25


@dataclass(frozen=True)
class Obstacle:
    """Something in a file that some decoders refuse, or load and get wrong."""

    cause: str
    refused_by: tuple[str, ...] = ()
    misread_by: tuple[str, ...] = ()
    remedy: str | None = None
    """None if repairing the file removes it."""

    def hinders(self, decoder: str) -> bool:
        return decoder in self.refused_by + self.misread_by


_BY_LAYOUT = {
    Layout.NOT_LINES: Obstacle("it is UTF-16, or its lines end in CR alone", DECODERS),
    Layout.BOM: Obstacle("it starts with a byte order mark", (KENLM,)),
    Layout.BOM_ON_DATA: Obstacle("a byte order mark hides the \\data\\ line", (KALDI, JULIUS)),
    Layout.CRLF: Obstacle("its lines end in CRLF, and the CR becomes part of a word", (), (KALDI,)),
    Layout.PROSE: Obstacle("a line before \\data\\ does not start with #", (KENLM,)),
    Layout.LOOSE_HEADER: Obstacle(
        "the blank lines or spaces around its counts and titles are unusual", (KENLM,)
    ),
    Layout.SPACE_BEFORE_EQUALS: Obstacle("a count has a space before its =", (KENLM, POCKETSPHINX)),
    Layout.INDENTED_TITLE: Obstacle("a title is indented", (KENLM, KALDI, JULIUS)),
    Layout.TRAILER: Obstacle("there is text after \\end\\", (KENLM,)),
    Layout.LOOSE_ROW: Obstacle("a row has a space where a tab belongs, or ends in one", (KENLM,)),
    Layout.LONG_ROW: Obstacle(
        f"a row is over {LONG_LINE_BYTES} bytes", (JULIUS,), (), "leave out such words"
    ),
    Layout.ABOVE_ZERO: Obstacle("a log probability is above zero", (KENLM,)),
    Layout.INFINITE_PROB: Obstacle("a log probability is -inf, or too large for a float", (KALDI,)),
    Layout.INFINITE_BACKOFF: Obstacle("a back-off weight is -inf, or too large for a float", (KENLM, KALDI)),
    Layout.TOP_BACKOFF: Obstacle("the top order has back-off weights", (KALDI,), (POCKETSPHINX,)),
    Layout.NONZERO_TOP_BACKOFF: Obstacle("the top order has back-off weights other than 0", (KENLM,)),
    Layout.SCATTERED: Obstacle("its rows are not sorted in the order of the 1-grams", (JULIUS,)),
}


_CANNOT_DECOMPRESS = {"bzip2": (KALDI, JULIUS), "xz": (POCKETSPHINX, KALDI, JULIUS), "Zstandard": DECODERS}
"""All the decoders read gzip, Kaldi through its scripts."""
_DECODER_OF_FORMAT = {"kenlm": KENLM, "kenlm-trie": KENLM, "sphinx": POCKETSPHINX, "bingram": JULIUS}


def packaging_obstacles(entry: Format, first_bytes: bytes) -> Iterator[Obstacle]:
    """Those that lie in a file's format and compression. `first_bytes` are as they lie on disk."""
    remedy = "write it anew with `lmtools convert`"
    if owner := _DECODER_OF_FORMAT.get(entry.name):
        yield Obstacle(f"it is {entry.title}", tuple(name for name in DECODERS if name != owner), (), remedy)
        if first_bytes and not first_bytes.startswith(entry.magic) and owner == KENLM:
            yield Obstacle("it is compressed, and so cannot be mapped", (KENLM,), (), remedy)
    if entry is not LMB and (name := compression_of(first_bytes)) in _CANNOT_DECOMPRESS:
        yield Obstacle(
            f"it is compressed with {name}", _CANNOT_DECOMPRESS[name], (), f"{remedy}, plain or as .gz"
        )


def file_obstacles(quirks: Quirks, counts: list[int]) -> Iterator[Obstacle]:
    """Those that lie in how the file is written. `counts` are those of the model, with its holes filled."""
    yield from (obstacle for quirk, obstacle in _BY_LAYOUT.items() if quirk in quirks.layout)
    declared, found = quirks.declared_counts, quirks.row_counts
    excess = [said - rows for said, rows in zip_longest(declared, found, fillvalue=0)]
    if min(excess) < 0:
        yield Obstacle("it has more rows than its header says", (KENLM, KALDI, JULIUS), (POCKETSPHINX,))
    if excess[0] > 0:
        yield Obstacle("it has fewer 1-grams than its header says", (KENLM, POCKETSPHINX, JULIUS))
    elif max(excess) > 0:
        overruns = max(excess) > 1 or excess[-1] > 0  # pocketsphinx takes the next title for one row.
        yield Obstacle("it has fewer rows than its header says", (KENLM, POCKETSPHINX)[: 1 + overruns])
    if len(declared) > len(found):
        refusing = DECODERS if any(declared[len(found) :]) else (KENLM, POCKETSPHINX, KALDI)
        yield Obstacle("its header names an order that has no section", refusing)
    elif found[-1] == 0:
        yield Obstacle("its top order is an empty section", (JULIUS,))
    if quirks.repeated_words:
        yield Obstacle("a word is listed twice", (JULIUS,), (KENLM, POCKETSPHINX, KALDI))
    if quirks.missing_prefixes:
        yield Obstacle("an n-gram's context is not listed", (KENLM, JULIUS), (POCKETSPHINX, KALDI))
    elif quirks.holes:
        yield Obstacle("an n-gram's suffix is not listed", (), (POCKETSPHINX,))
        # KenLM fills the holes too, in hash tables that have one and a half slots for each listed row.
        if any(filled >= max(rows + 1, int(1.5 * rows)) for filled, rows in zip(counts, found, strict=False)):
            yield Obstacle("so many suffixes are not listed that a hash table overflows", (KENLM,))


def model_obstacles(table: BackoffTable, has_classes: bool) -> Iterator[Obstacle]:
    """Those that lie in the model, however it is written."""
    vocabulary, order, unk = table.vocabulary, table.trie.order, table.vocabulary.unk_word
    forward_only = KENLM, POCKETSPHINX, KALDI
    if has_classes:
        yield Obstacle(
            "it is a class model", (KENLM,), (POCKETSPHINX, KALDI), "use `lmtools convert --expand`"
        )
    if table.is_backward:
        yield Obstacle("it is a backward model", (), forward_only, "train it without --reverse")
    if order == 1:
        yield Obstacle("it has only 1-grams", (KENLM,), (), "train it with --order 2")
    for decoder, limit in ((KENLM, FORMATS["kenlm"].max_order), (POCKETSPHINX, FORMATS["sphinx"].max_order)):
        if order > limit:
            yield Obstacle(
                f"its order is above {limit}", (decoder,), (), f"use `lmtools convert --order {limit}`"
            )
    if BOS not in vocabulary:
        yield Obstacle(f"it has no {BOS}", forward_only, (), "train it on sentences")
    if EOS not in vocabulary:
        yield Obstacle(f"it has no {EOS}", (KENLM, POCKETSPHINX), (KALDI,), "train it on sentences")
    if unk not in (None, "<unk>", "<UNK>"):
        cause = f"its unknown word is spelt {unk}"
        yield Obstacle(f"{cause}, so OOVs score -100", (), (KENLM,), "run lmtools convert --unk '<unk>'")
        yield Obstacle(
            f"{cause}, which is taken for an ordinary word", (), (JULIUS,), f"pass -mapunk '{unk}'"
        )
    if "<unk>" in vocabulary and "<UNK>" in vocabulary:
        yield Obstacle("it has both <unk> and <UNK>, which are taken for one word", (), (KENLM,))
    if max(table.trie.counts[2:], default=0) >= POCKETSPHINX_NGRAMS:
        cause = f"an order above 2 has {POCKETSPHINX_NGRAMS:,} n-grams or more"
        yield Obstacle(cause, (POCKETSPHINX,), (), "use `lmtools prune --ngrams`")
    for symbol in ("<eps>", "#0"):
        if symbol in vocabulary:
            yield Obstacle(f"it has the word {symbol}, a symbol of FSTs", (KALDI,), (), "leave that word out")
    if len(vocabulary) > MAX_SHORT_WORDS:
        remedy = "train it with --vocab-size, or build Julius with --enable-words-int"
        yield Obstacle(f"it has over {MAX_SHORT_WORDS:,} words", (JULIUS,), (), remedy)
