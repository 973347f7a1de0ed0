"""The choices that a user has in writing a model."""

from dataclasses import dataclass

from lmtools.files.reading import File
from lmtools.runtime.memory import Size


@dataclass(frozen=True)
class WriteOptions:
    """None leaves a choice to the format."""

    bits: int | None = None
    """Quantise each probability and back-off weight to this many bits."""
    compress_pointers: bool | None = None
    """For KenLM's trie, which by default compresses its pointers only if it is quantised."""
    symbols: File | None = None
    """For an FST: the symbol table that numbers its words, such as Kaldi's words.txt."""
    write_symbols: File | None = None
    """For an FST: where to write its symbol table."""
    memory: Size | None = None
    """A limit for the whole process. A writer that must sort keeps what does not fit in `temp_dir`."""
    temp_dir: File | None = None
