"""Parquet, by pyarrow."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import IO, Any

from lmtools.errors import FormatError, LmtoolsError, MissingExtraError
from lmtools.files.reading import BLOCK_BYTES, File, display_name
from lmtools.files.records import Columns, Records, is_numeric_array, no_such_field

MAGIC = b"PAR1"

_MOST_BATCH_ROWS = 1 << 14
_ROW_GROUP_BYTES = 1 << 25


def _pyarrow() -> Any:
    try:
        import pyarrow.parquet
    except ImportError:
        raise MissingExtraError("Parquet", "parquet") from None
    return pyarrow


class ArrowRecords(Records):
    """`data` is a `pyarrow.RecordBatch`, so that the columns keep their types."""

    @cached_property
    def texts(self) -> list[str]:
        return self._as_texts(self.data.column(self.field).to_pylist())

    def columns(self) -> dict[str, Sequence[Any]]:
        return dict(self.data.to_pydict())

    def _data_at(self, rows: Sequence[int]) -> Any:
        return self.data.take(_pyarrow().array(rows, "int64"))


def read_parquet(
    file: File, chunks: Iterable[bytes], field: str, *, only_text: bool
) -> Iterator[ArrowRecords]:
    """The records of a file, of which `chunks` are the bytes."""
    arrow, name = _pyarrow(), display_name(file)
    with _seekable(file, chunks) as stream:
        try:
            reader = arrow.parquet.ParquetFile(stream, buffer_size=BLOCK_BYTES, pre_buffer=False)
            if field not in reader.schema_arrow.names:
                raise FormatError(f"{name}: {no_such_field(field, reader.schema_arrow.names)}")
            groups = map(reader.metadata.row_group, range(reader.num_row_groups))
            row_bytes = sum(group.total_byte_size for group in groups) // max(reader.metadata.num_rows, 1)
            rows, first = min(1 + BLOCK_BYTES // (1 + row_bytes), _MOST_BATCH_ROWS), 1
            for batch in reader.iter_batches(rows, columns=[field] if only_text else None, use_threads=False):
                yield ArrowRecords(name, "parquet", field, range(first, first := first + len(batch)), batch)
        except (arrow.ArrowException, OSError) as error:
            cause = str(error).partition("\n")[0]
            raise FormatError(f"{name}: damaged Parquet ({cause}); was the download cut short?") from None


@contextmanager
def _seekable(file: File, chunks: Iterable[bytes]) -> Iterator[IO[bytes]]:
    """Parquet's index is at its end, so a pipe or a compressed file is first copied to disk."""
    if os.fspath(file) != "-" and os.path.isfile(file):
        with open(file, "rb") as stream:
            if stream.read(len(MAGIC)) == MAGIC:
                yield stream
                return
    with tempfile.TemporaryFile() as copy:
        copy.writelines(chunks)
        yield copy


def _array(values: Any) -> Any:
    arrow = _pyarrow()
    if is_numeric_array(values):
        # `pyarrow.array` would import pandas, which takes longer than scoring a large file.
        kind, buffer = arrow.from_numpy_dtype(values.dtype), arrow.py_buffer(values.tobytes())
        return arrow.Array.from_buffers(kind, len(values), [None, buffer])
    return arrow.array(values)


class ParquetWriter:
    """Writes records a row group at a time. The first group settles the types of the columns."""

    def __init__(self, stream: IO[bytes], name: str) -> None:
        self._arrow, self._stream, self._name = _pyarrow(), stream, name
        self._pending: list[Any] = []
        self._pending_bytes = 0
        self._writer: Any = None
        self._unrepeated: set[str] = set()
        """The columns whose values seldom repeat, so that trying a dictionary of them would waste time."""

    def write(self, records: Records, added: Columns) -> None:
        with self._errors():
            if isinstance(records, ArrowRecords):
                columns = dict(zip(records.data.schema.names, records.data.columns, strict=True))
            else:
                columns = {name: _array(values) for name, values in records.columns().items()}
            columns |= {name: _array(values) for name, values in added.items()}
            table = self._arrow.Table.from_arrays(list(columns.values()), list(map(str, columns)))
        if self._writer is None:  # A row for each word repeats its record, text and all.
            self._unrepeated = {records.field, *added} if len(set(records.numbers)) == len(records) else set()
        self._pending.append(table)
        self._pending_bytes += table.nbytes
        if self._pending_bytes > _ROW_GROUP_BYTES:
            self._flush()

    def finish(self) -> None:
        if self._writer is None and not self._pending:
            self._pending.append(self._arrow.table({}))
        self._flush()

    def close(self) -> None:
        """Left open, pyarrow's writer would write its index later, to a stream that is closed by then."""
        if self._writer is not None:
            self._writer.close()

    def _flush(self) -> None:
        if not self._pending:
            return
        with self._errors():
            known = [self._arrow.Table.from_batches([], self._writer.schema)] if self._writer else []
            table = self._arrow.concat_tables(known + self._pending, promote_options="permissive")
            self._writer = self._writer or self._arrow.parquet.ParquetWriter(
                self._stream,
                table.schema,
                use_dictionary=[name for name in table.column_names if name not in self._unrepeated],
            )
            self._writer.write_table(
                table.cast(self._writer.schema) if table.schema != self._writer.schema else table
            )
        self._pending, self._pending_bytes = [], 0

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (self._arrow.ArrowException, ValueError, OverflowError) as error:
            cause = str(error).partition("\n")[0][:200]
            raise LmtoolsError(
                f"{self._name}: Parquet needs the same fields and types in all records ({cause}); write .jsonl"
            ) from None
