"""A second pass over a stream, through a temporary file."""

import pickle
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Generic, TypeVar

from lmtools.errors import LmtoolsError
from lmtools.files.reading import File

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
def disk_errors(folder: File | None) -> Iterator[None]:
    """Report a failure to use a temporary file in `folder`, or else in the system's."""
    try:
        yield
    except OSError as error:
        remedy = "give --temp-dir" if folder else "set TMPDIR to"
        place = folder or tempfile.gettempdir()
        raise LmtoolsError(f"{place}: {error.strerror}; {remedy} a folder with more room") from None


@contextmanager
def spooled(items: Iterable[T], folder: File | None = None) -> Iterator[Spool[T]]:
    """Read all the items into a file that has no name, and so outlives nothing."""
    with ExitStack() as stack:
        with disk_errors(folder):
            file = stack.enter_context(tempfile.TemporaryFile(buffering=0, dir=folder))
        offsets = []
        for item in items:
            offsets.append(file.tell())
            data = memoryview(pickle.dumps(item, pickle.HIGHEST_PROTOCOL))
            with disk_errors(folder):
                while data:  # A disk that is nearly full takes only part.
                    data = data[file.write(data) :]
        yield Spool(file, offsets)
