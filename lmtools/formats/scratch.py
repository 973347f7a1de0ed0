"""Room for a writer that needs the rows in another order, however many there are."""

import tempfile
import threading
from collections.abc import Iterable
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lmtools.files.spooling import disk_errors
from lmtools.formats.options import WriteOptions
from lmtools.runtime.kernels import Ids, Longs, Rows, inline, int64
from lmtools.runtime.memory import SMALL_BYTES, available_memory, parse_size, used_memory
from lmtools.runtime.parallel import job_count
from lmtools.runtime.spilling import default_temp_dir
from lmtools.table.sorted_rows import SortedRows
from lmtools.table.sorting import bucket_starts

_WORKING_BYTES_PER_ROW = 400
"""What each thread needs for the batches that it works on or has finished, for each row of a batch."""

Kept = NDArray[Any] | range
"""An array in memory, or its bytes' place in the temporary file."""


class Scratch:
    """Keeps arrays in memory while there is room, and then in a temporary file that has no name."""

    def __init__(self, rows: SortedRows, options: WriteOptions) -> None:
        self._folder, self._lock = options.temp_dir or rows.temp_dir, threading.Lock()
        self._file: IO[bytes] | None = None
        working = _WORKING_BYTES_PER_ROW * min(rows.batch_rows, sum(rows.counts)) * job_count()
        if rows.temp_dir:
            self._room = 0
        elif options.memory is None:
            self._room = SMALL_BYTES if 32 * sum(rows.counts) < SMALL_BYTES else available_memory() // 2
        else:
            self._room = min(parse_size(options.memory) - used_memory(), available_memory()) // 2 - working

    def __enter__(self) -> "Scratch":
        return self

    def __exit__(self, *_: object) -> None:
        if self._file:
            with disk_errors(self._folder):
                self._file.close()

    def keep(self, array: NDArray[Any]) -> Kept:
        if array.nbytes <= self._room or array.size == 0:
            self._room -= array.nbytes
            return array
        with self._lock, disk_errors(self._folder):
            self._file = self._file or tempfile.TemporaryFile(dir=self._folder or default_temp_dir())  # noqa: SIM115
            start = self._file.seek(0, 2)
            self._file.write(array.data)
        return range(start, start + array.nbytes)

    def read_into(self, out: NDArray[Any], kept: Kept, start: int = 0) -> NDArray[Any]:
        """Fill `out` with the entries of a kept array from `start` on. Threads may call this at once."""
        if not isinstance(kept, range):
            out[:] = kept[start : start + len(out)]
        elif self._file and out.size:
            with self._lock, disk_errors(self._folder):
                self._file.seek(kept.start + start * out.strides[0])
                self._file.readinto(out.data)  # type: ignore[attr-defined]
        return out


class Batch(NamedTuple):
    """Records of 32-bit numbers, sorted by the part that each belongs to."""

    starts: Rows
    """Where each part's records start, and then the number of records."""
    records: Ids
    """As `[record, field]`."""

    @classmethod
    def room_for(cls, parts: Ids, part_count: int, width: int) -> tuple["Batch", Rows]:
        """An unfilled batch for records that belong to `parts`, and the `next_place` to fill it with."""
        starts = bucket_starts(parts, part_count)
        return cls(starts, np.empty((len(parts), width), np.int32)), starts.copy()


@inline
def take_place(next_place: Rows, part: int) -> int:
    """Where the next record of a part goes."""
    place = int64(next_place[part])
    next_place[part] = place + 1
    return place


class Parts:
    """The records of many batches, to be taken out a part at a time, in the order in which they came."""

    def __init__(self, batches: Iterable[Batch], part_count: int, width: int, scratch: Scratch) -> None:
        kept = [(batch.starts, scratch.keep(batch.records)) for batch in batches]
        self._starts = np.array([starts for starts, _ in kept], np.int32).reshape(-1, part_count + 1)
        self._records, self._width, self._scratch = [records for _, records in kept], width, scratch
        self.starts: Longs = self._starts.sum(axis=0, dtype=np.int64)
        """How many records belong to the parts before each, and then how many there are in all."""

    def take(self, part: int) -> Ids:
        out, end = np.empty((self.starts[part + 1] - self.starts[part], self._width), np.int32), 0
        for records, (start, stop) in zip(
            self._records, self._starts[:, part : part + 2].tolist(), strict=True
        ):
            self._scratch.read_into(out[end : end + stop - start], records, start)
            end += stop - start
        return out
