"""Runs the shards' tasks on this machine's threads, and keeps what they store in a temporary folder."""

import os
import pickle
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from lmtools.errors import LmtoolsError
from lmtools.estimation.shards.store import Content, R, Runner, ShardStore, StoreKey, T
from lmtools.files.reading import File
from lmtools.runtime.parallel import ordered_map
from lmtools.runtime.spilling import default_temp_dir


def _remove(folder: Path) -> None:
    with suppress(OSError):  # Under a new name, no task that is still running can add a file to it.
        folder = folder.rename(folder.with_suffix(".done"))
    shutil.rmtree(folder, ignore_errors=True)


class DiskRunner(Runner):
    """Each key is a file of pickles, with a lock. The files have names, so that `du` shows what they take."""

    def __init__(self, temp_dir: File | None) -> None:
        self._parent = os.fspath(temp_dir or default_temp_dir())
        self._stored: dict[StoreKey, threading.Lock] = {}
        with self._disk_errors():
            self.folder = Path(tempfile.mkdtemp(prefix="lmtools-", dir=self._parent)).absolute()
        self.on_close(partial(_remove, self.folder))

    def run(
        self,
        work: Callable[[ShardStore, T], R],
        order: int,
        tasks: Iterable[tuple[int, T]],
        takes: Sequence[Content] = (),
        reads: Sequence[Content] = (),
    ) -> Iterator[R]:
        def perform(task: tuple[int, T]) -> R:
            shard, argument = task
            result = work(self._store(order, shard), argument)
            for key in (StoreKey(content, order, shard) for content in takes):
                if self._stored.pop(key, None):
                    self._path(key).unlink(missing_ok=True)
            return result

        return ordered_map(perform, tasks)

    def export(
        self,
        pieces: Callable[[ShardStore], Iterable[T]],
        render: Callable[[T], R],
        orders: range,
        reads: Sequence[Content],
    ) -> Iterator[R]:
        stores = (self._store(order, shard) for order in orders for shard in self.shards(reads[0], order))
        loaded = ordered_map(lambda store: list(pieces(store)), stores)
        return ordered_map(render, chain.from_iterable(loaded))

    def _store(self, order: int, shard: int) -> ShardStore:
        return ShardStore(order, shard, self._read, self._append)

    def _path(self, key: StoreKey) -> Path:
        return self.folder / f"{key.content.name.lower()}-{key.order}-{key.shard}"

    def _append(self, key: StoreKey, item: Any) -> None:
        lock = self._stored.setdefault(key, threading.Lock())
        with lock, self._disk_errors(), open(self._path(key), "ab") as file:
            pickle.dump(item, file, pickle.HIGHEST_PROTOCOL)

    def _read(self, key: StoreKey) -> Iterator[Any]:
        if key in self._stored:
            with self._disk_errors(), open(self._path(key), "rb") as file:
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
