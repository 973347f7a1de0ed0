"""Where a model is to be written and in which format. This is settled, and checked, before the work starts."""

import io
import os
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, cast

from lmtools.errors import LmtoolsError, UsageError
from lmtools.files.jobs import is_stream, job_files, refuse_corpus
from lmtools.files.reading import File, read_bytes
from lmtools.files.writing import COMPRESSED_SUFFIXES, open_output
from lmtools.formats.model_files import ARPA, FORMATS, Format, format_of
from lmtools.formats.options import WriteOptions
from lmtools.runtime.parallel import job_count, using_jobs
from lmtools.runtime.spilling import spilling

if TYPE_CHECKING:
    from lmtools.formats.stored import StoredModel

_OTHER_SUFFIXES = """
    .7z .arrow .binlm .carpa .csv .db .dmp .far .feather .fst.txt .gguf .h5 .json .jsonl .npy .npz .onnx
    .parquet .pb .pickle .pkl .pt .pth .safetensors .scorer .sqlite .tar .tgz .tsv .xls .xlsx .xml .yaml .zip
""".split()  # noqa: SIM905
"""Names that promise a format that we do not write. Any other name that is not in the table means ARPA."""


@dataclass(frozen=True)
class ModelOutput:
    file: File
    to: str | None = None
    """The format's name. Without it, the file's name decides."""
    options: WriteOptions = field(default_factory=WriteOptions)

    def __post_init__(self) -> None:
        entry, bits = self.format, self.options.bits
        if bits is not None and not entry.bits:
            others = " or ".join(f"--to {other.name}" for other in FORMATS.values() if other.bits)
            raise UsageError(f"{entry.title} cannot be quantised; leave out --bits, or use {others}")
        if bits is not None and bits not in entry.bits:
            choices = f"from {entry.bits[0]} to {entry.bits[-1]}" if len(entry.bits) > 1 else entry.bits[0]
            raise UsageError(f"for {entry.title}, --bits must be {choices}")
        for other in FORMATS.values():
            for name in set(other.options) - set(entry.options):
                if getattr(self.options, name) is not None:
                    raise UsageError(
                        f"--{name.replace('_', '-')} is for {other.title}; add --to {other.name}"
                    )
        if self.options.symbols or self.options.write_symbols:
            with job_files([self.options.symbols], [self.file, self.options.write_symbols]):
                pass  # This refuses two of them that are one file.

    @classmethod
    def to_measure(cls, to: "str | ModelOutput", bits: int | None) -> "ModelOutput":
        """The output whose file a size limit applies to, given as itself or as a format's name."""
        return to if isinstance(to, ModelOutput) else cls("-", to, WriteOptions(bits))

    @property
    def format(self) -> Format:
        if self.to is not None:
            if self.to not in FORMATS:
                raise UsageError(f"--to takes one of {', '.join(FORMATS)}, not {self.to!r}")
            return FORMATS[self.to]
        path = Path(os.fspath(self.file).lower())
        name = path.stem if path.suffix in COMPRESSED_SUFFIXES else path.name
        if other := next(filter(name.endswith, _OTHER_SUFFIXES), None):
            suffixes = ", ".join(entry.suffixes[0] for entry in FORMATS.values() if entry.suffixes)
            raise UsageError(
                f"{self.file}: a model cannot be written as {other}; "
                f"end the name in one of .arpa, {suffixes}, or choose the format with --to"
            )
        named = {
            suffix: entry for entry in FORMATS.values() for suffix in entry.suffixes if name.endswith(suffix)
        }
        return named[max(named, key=len)] if named else ARPA

    def numbered_by(self, vocab: File | None, encoding: str) -> "ModelOutput":
        """An FST whose vocabulary is a symbol table takes its numbers too, since others would not fit the lexicon."""
        from lmtools.text.word_lists import is_kaldi_symbol_table

        is_unnumbered = "symbols" in self.format.options and not (
            self.options.symbols or self.options.write_symbols
        )
        if vocab and is_unnumbered and is_kaldi_symbol_table(vocab, encoding):
            return replace(self, options=replace(self.options, symbols=vocab))
        return self

    def check(self, order: int = 1, counts: Sequence[int] = (0,), *, has_classes: bool = False) -> None:
        """Refuse a model that the format cannot hold, from as much as is known of it."""
        entry = self.format
        if self.options.symbols and not os.path.exists(self.options.symbols):
            raise UsageError(f"there is no file {self.options.symbols}; to make a table, use --write-symbols")
        if has_classes and not entry.holds_classes:
            raise UsageError(
                f"{entry.title} cannot hold classes; pipe the model through lmtools convert --expand to get words"
            )
        if order > entry.max_order < ARPA.max_order:  # Our own limit is reported where the order is chosen.
            raise UsageError(
                f"{entry.title} has at most order {entry.max_order}, not {order}; use --order {entry.max_order}, "
                "or write ARPA"
            )
        limits = {
            "n-grams": (sum(counts), entry.max_ngrams),
            "n-grams of one order": (max(counts), entry.max_ngrams_of_an_order),
        }
        for what, (count, limit) in limits.items():
            if count > limit:
                raise LmtoolsError(
                    f"{entry.title} holds at most {limit:,} {what}, not {count:,}; prune the model, or write ARPA"
                )

    def check_order_of(self, models: Iterable[File]) -> None:
        """Refuse to go on if the header of one of these files gives an order that the format cannot hold."""
        for file in models if self.format.max_order < ARPA.max_order else ():
            if os.fspath(file) != "-" and os.path.isfile(file):  # A pipe can be read only once.
                with closing(cast(Any, read_bytes(file))) as chunks:
                    head = next(chunks, b"")
                self.check(len(format_of(head).declared_counts(head)))

    def measure(self, model: "StoredModel") -> int:
        """The exact bytes of the file that `write` would make. None of the output's files is touched."""
        rows, suffix = model.rows, Path(self.file).suffix.lower()
        if self.format.size and not model.members and suffix not in COMPRESSED_SUFFIXES:
            return self.format.size(rows.vocabulary, rows.counts, rows.record, self.options)
        if self.options.symbols and is_stream(self.options.symbols):
            raise UsageError("--size reads --symbols more than once, so give it a file and not a pipe")
        with tempfile.TemporaryDirectory() as folder:
            symbols = self.options.write_symbols and Path(folder, "symbols")
            options = replace(self.options, write_symbols=symbols)
            trial = ModelOutput(Path(folder, f"model{suffix}"), self.format.name, options)
            if suffix in COMPRESSED_SUFFIXES:
                trial.write(model)
                return os.path.getsize(trial.file)
            counter = _ByteCounter()
            trial._write_to(model, cast(IO[bytes], counter))
            return counter.count

    def write(self, model: "StoredModel") -> None:
        self.check(model.rows.order, model.rows.counts, has_classes=bool(model.members))
        if model.distance and self.format is not ARPA:
            raise UsageError("only an ARPA file can hold a distant bigram")
        refuse_corpus(self.file)
        with open_output(self.file) as stream:
            self._write_to(model, stream)

    def _write_to(self, model: "StoredModel", stream: IO[bytes]) -> None:
        with (
            using_jobs(min(job_count(), model.rows.max_jobs)),
            spilling([] if self.format.streams else [model.rows]),
        ):
            self.format.write(replace(model, options=self.options), stream)


class _ByteCounter(io.RawIOBase):
    count = 0

    def write(self, data: Any) -> int:
        self.count += (size := memoryview(data).nbytes)
        return size
