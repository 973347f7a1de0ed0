"""Shards in turn, on this machine's threads, with their mail in a temporary folder."""

import os
import pickle
import shutil
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any

import psutil

from lmtools.errors import LmtoolsError
from lmtools.estimation.shards.mail import Address, Box, Mail, R, Runner, T
from lmtools.files.reading import File
from lmtools.runtime.parallel import ordered_map, using_jobs

_LASTING_TEMP_DIR = "/var/tmp"


def default_temp_dir() -> str:
    """The system's temporary folder, unless that is memory under another name and there is one on a disk."""
    folder = tempfile.gettempdir()
    in_memory = {mount.mountpoint for mount in psutil.disk_partitions(all=True) if mount.fstype == "tmpfs"}
    return _LASTING_TEMP_DIR if folder in in_memory and os.access(_LASTING_TEMP_DIR, os.W_OK) else folder


def _remove(folder: Path) -> None:
    with suppress(OSError):  # Under a new name, no task that is still running can add a file to it.
        folder = folder.rename(folder.with_suffix(".done"))
    shutil.rmtree(folder, ignore_errors=True)


class DiskRunner(Runner):
    """A box is a file of pickles. The files have names, so that `du` shows what they take."""

    def __init__(self, temp_dir: File | None) -> None:
        self._parent = os.fspath(temp_dir or default_temp_dir())
        self._locks: dict[Address, threading.Lock] = {}
        with self._disk_errors():
            self.folder = Path(tempfile.mkdtemp(prefix="lmtools-", dir=self._parent)).absolute()
        self._finalizer = weakref.finalize(self, _remove, self.folder)

    def run(
        self,
        work: Callable[[Mail, T], R],
        order: int,
        tasks: Iterable[tuple[int, T]],
        takes: Sequence[Box] = (),
        reads: Sequence[Box] = (),
    ) -> Iterator[R]:
        def perform(task: tuple[int, T]) -> R:
            shard, argument = task
            with using_jobs(1):
                result = work(self._mail(order, shard), argument)
            for address in (Address(box, order, shard) for box in takes):
                if self._locks.pop(address, None):
                    self._path(address).unlink(missing_ok=True)
            return result

        return ordered_map(perform, tasks)

    def export(
        self,
        pieces: Callable[[Mail], Iterable[T]],
        render: Callable[[T], R],
        orders: range,
        reads: Sequence[Box],
    ) -> Iterator[R]:
        mails = (self._mail(order, shard) for order in orders for shard in self.shards(reads[0], order))
        loaded = ordered_map(lambda mail: list(pieces(mail)), mails)
        return ordered_map(render, chain.from_iterable(loaded))

    def addresses(self) -> Iterable[Address]:
        return self._locks

    def close(self) -> None:
        self._finalizer()

    def _mail(self, order: int, shard: int) -> Mail:
        return Mail(order, shard, self._letters, self._post)

    def _path(self, address: Address) -> Path:
        return self.folder / f"{address.box.name.lower()}-{address.order}-{address.shard}"

    def _post(self, address: Address, letter: Any) -> None:
        lock = self._locks.setdefault(address, threading.Lock())
        with lock, self._disk_errors(), open(self._path(address), "ab") as file:
            pickle.dump(letter, file, pickle.HIGHEST_PROTOCOL)

    def _letters(self, address: Address) -> Iterator[Any]:
        if address in self._locks:
            with self._disk_errors(), open(self._path(address), "rb") as file:
                while file.peek(1):
                    yield pickle.load(file)

    @contextmanager
    def _disk_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise LmtoolsError(
                f"{self._parent}: cannot keep temporary files there: {error.strerror}; "
                "name a folder with more room, as in --temp-dir /data/tmp"
            ) from None
