"""A second pass over a stream, through a temporary file."""

import pickle
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO, Generic, TypeVar

from lmtools.errors import LmtoolsError

T = TypeVar("T")


class Spool(Generic[T]):
    """Items on disk, which can be iterated over any number of times."""

    def __init__(self, file: IO[bytes], offsets: list[int]) -> None:
        self._file = file
        self._offsets = offsets

    def __iter__(self) -> Iterator[T]:
        for offset in self._offsets:
            self._file.seek(offset)
            yield pickle.load(self._file)


@contextmanager
def spooled(items: Iterable[T]) -> Iterator[Spool[T]]:
    """Read all the items into a file that has no name, and so outlives nothing."""
    with tempfile.TemporaryFile(buffering=0) as file:
        offsets = []
        for item in items:
            offsets.append(file.tell())
            try:
                pickle.dump(item, file, pickle.HIGHEST_PROTOCOL)
            except OSError as error:
                raise LmtoolsError(
                    f"{tempfile.gettempdir()}: {error.strerror}; set TMPDIR to a folder with more room"
                ) from None
        yield Spool(file, offsets)
