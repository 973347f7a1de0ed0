"""The table of model formats. A file is told by its first bytes when it is read, and by its name when written.

A format's code is imported when it is first used, so the command line can list the formats without numba.
"""

import pkgutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import IO, TYPE_CHECKING, Any

from lmtools.files.model_signs import BINGRAM_MAGIC, FST_MAGIC, KENLM_MAGIC, LMB_MAGIC, SPHINX_MAGICS
from lmtools.formats.options import WriteOptions

if TYPE_CHECKING:
    from lmtools.formats.stored import ModelInput, OpenedModel, StoredModel
    from lmtools.text.vocabulary import Vocabulary


@dataclass(frozen=True)
class Format:
    name: str
    """As `--to` takes it."""
    title: str
    """As messages say it."""
    magic: tuple[bytes, ...]
    """A file of this format starts with one of these."""
    suffixes: tuple[str, ...]
    read: Callable[["ModelInput"], "OpenedModel"]
    write: Callable[["StoredModel", IO[bytes]], None]
    size: Callable[["Vocabulary", Sequence[int], Mapping[str, str], WriteOptions], int] | None = None
    """The exact bytes of a word model's file, from its counts and its record. None if these are not enough."""
    declared_counts: Callable[[bytes], Sequence[int]] = lambda head: ()
    """The n-grams of each order, as far as a file's first bytes tell."""
    max_order: int = 20
    max_ngrams: float = 2**31 - 3
    max_ngrams_of_an_order: float = float("inf")
    holds_classes: bool = False
    streams: bool = False
    """Whether `write` needs little memory, however large the model is."""
    bits: range = range(0)
    """What `--bits` may be."""
    options: tuple[str, ...] = ()
    """The fields of `WriteOptions` that are for this format alone."""


def _later(name: str) -> Callable[..., Any]:
    """The function `module:function` of this folder, which is imported when it is called."""
    return lambda *arguments: pkgutil.resolve_name(f"{__package__}.{name}")(*arguments)


ARPA = Format(
    "arpa",
    "an ARPA file",
    (),
    (),
    _later("arpa.reader:read"),
    _later("arpa.writer:write"),
    declared_counts=_later("arpa.reader:declared_counts"),
    max_ngrams=float("inf"),
    holds_classes=True,
    streams=True,
)
LMB = Format(
    "lmb",
    "an .lmb file",
    (LMB_MAGIC[:4],),
    (".lmb",),
    _later("lmb.columns:read"),
    _later("lmb.columns:write"),
    _later("lmb.columns:size"),
    holds_classes=True,
    streams=True,
)
KENLM = Format(
    "kenlm",
    "a KenLM probing file",
    (KENLM_MAGIC,),
    (".bin", ".binary", ".klm"),
    _later("kenlm.reader:read"),
    _later("kenlm.probing_writer:write"),
    _later("kenlm.probing_writer:size"),
    _later("kenlm.header:declared_counts"),
    max_order=6,  # KenLM loads no more, unless it was compiled for them.
    streams=True,
)
KENLM_TRIE = Format(
    "kenlm-trie",
    "a KenLM trie",
    KENLM.magic,
    (".trie",),
    KENLM.read,
    _later("kenlm.trie_writer:write"),
    _later("kenlm.trie_writer:size"),
    KENLM.declared_counts,
    max_order=KENLM.max_order,
    streams=True,
    bits=range(2, 26),
    options=("compress_pointers",),
)
SPHINX = Format(
    "sphinx",
    "a Sphinx model",
    SPHINX_MAGICS,
    (".lm.bin",),
    _later("sphinx.trie:read"),
    _later("sphinx.trie:write"),
    _later("sphinx.trie:size"),
    _later("sphinx.trie:declared_counts"),
    max_order=5,
    max_ngrams_of_an_order=2**25 - 2,  # pocketsphinx reads at most 25 bits of a pointer.
    bits=range(16, 17),
)
BINGRAM = Format(
    "bingram",
    "a Julius bingram",
    (BINGRAM_MAGIC,),
    (".bingram",),
    _later("bingram.reader:read"),
    _later("bingram.writer:write"),
    declared_counts=_later("bingram.reader:declared_counts"),
)
FST = Format(
    "fst",
    "an FST",
    (FST_MAGIC,),
    (".fst",),
    _later("fst:read"),
    _later("fst:write"),
    options=("symbols", "write_symbols"),
)
FORMATS = {entry.name: entry for entry in (ARPA, LMB, KENLM, KENLM_TRIE, SPHINX, BINGRAM, FST)}


def format_of(head: bytes) -> Format:
    """The format of a file with these first bytes. One that starts like no other is taken for ARPA."""
    entry = next((entry for entry in FORMATS.values() if head.startswith(entry.magic)), ARPA)
    # KenLM's two formats start alike, and differ in a number further on.
    return KENLM_TRIE if entry is KENLM and _later("kenlm.header:is_trie")(head) else entry


def read_model(source: "ModelInput") -> "OpenedModel":
    """Read a model, or map it into memory."""
    return format_of(source.head).read(source)
