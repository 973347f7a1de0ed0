"""The table of model formats. A file is told by its first bytes when it is read, and by its name when written.

A format's code is imported when it is first used, so the command line can list the formats without numba.
"""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from lmtools.errors import FormatError, LmtoolsError
from lmtools.files.reading import File
from lmtools.files.writing import COMPRESSED_SUFFIXES, open_output
from lmtools.runtime.parallel import job_count, using_jobs
from lmtools.text.sources import BINARY_MODEL_MAGIC, KENLM_MAGIC

if TYPE_CHECKING:
    from lmtools.formats.stored import ModelInput, OpenedModel, StoredModel


@dataclass(frozen=True)
class Format:
    name: str
    magic: tuple[bytes, ...]
    """A file of this format starts with one of these."""
    suffixes: tuple[str, ...]
    read: Callable[["ModelInput"], "OpenedModel"]
    write: Callable[["StoredModel", IO[bytes]], None]
    max_ngrams: float = 2**31 - 3


def _later(name: str) -> Callable[..., Any]:
    """The function `module:function` of this folder, which is imported when it is called."""
    return lambda *arguments: pkgutil.resolve_name(f"{__package__}.{name}")(*arguments)


ARPA = Format("arpa", (), (), _later("arpa.reader:read"), _later("arpa.writer:write"), float("inf"))
LMB = Format(
    "lmb", (BINARY_MODEL_MAGIC[:4],), (".lmb",), _later("lmb.columns:read"), _later("lmb.columns:write")
)
FORMATS = {entry.name: entry for entry in (ARPA, LMB)}

_FOREIGN_FORMATS = {
    KENLM_MAGIC: "a KenLM binary, which cannot be turned back; use the ARPA file that it was built from",
    b"Trie Language Model": "a pocketsphinx binary; convert it with pocketsphinx_lm_convert, to ARPA",
    b"julius_bingram": "a Julius binary; use the ARPA files that it was built from",
    b"\xd6\xfd\xb2\x7e": "an FST; use the ARPA file that it was built from",
}


def read_model(source: "ModelInput") -> "OpenedModel":
    """Read a model, or map it into memory. A file that starts like no other format is taken for ARPA."""
    for magic, description in _FOREIGN_FORMATS.items():
        if source.head.startswith(magic):
            raise FormatError(f"{source.name}: this is {description}")
    return next((entry for entry in FORMATS.values() if source.head.startswith(entry.magic)), ARPA).read(
        source
    )


def format_named(file: File) -> Format:
    """The format that a file's name asks for, whatever compression suffix follows. The default is ARPA."""
    path = Path(file)
    name = (path.stem if path.suffix in COMPRESSED_SUFFIXES else path.name).lower()
    return next((entry for entry in FORMATS.values() if name.endswith(entry.suffixes)), ARPA)


def write_model(model: "StoredModel", file: File, to: str | None = None) -> None:
    """Write a model in the format `to`, or else in the one that the file's name asks for."""
    entry = FORMATS[to] if to else format_named(file)
    if sum(model.rows.counts) > entry.max_ngrams:
        raise LmtoolsError(
            f"only an ARPA file holds over {entry.max_ngrams:,} n-grams; save one, or use --cutoffs"
        )
    with using_jobs(min(job_count(), model.rows.max_jobs)), open_output(file) as stream:
        entry.write(model, stream)
