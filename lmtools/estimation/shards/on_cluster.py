"""Runs the shards' tasks on a Dask cluster, and keeps what they store in the workers' memory.

Every task is a pure function of its arguments, so Dask can run again whatever a lost worker held.
"""

from __future__ import annotations  # In older versions of Dask, `Future` takes no type argument.

import asyncio
import concurrent.futures
import pickle
import socket
import warnings
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from importlib.metadata import version
from typing import Any, cast

from lmtools.errors import LmtoolsError, MissingExtraError, UsageError
from lmtools.estimation.shards.store import Content, R, Runner, ShardStore, StoreKey, T
from lmtools.runtime.parallel import using_jobs

try:
    from dask.sizeof import sizeof
    from distributed import Client, Future, KilledWorker, as_completed
    from distributed.comm.addressing import get_address_host_port
except ImportError:
    raise MissingExtraError("--scheduler", "dask") from None

CONNECT_TIMEOUT_S = 5
WORKER_TIMEOUT_S = 10


class _Opaque:
    """Any data. Dask does not look inside, and sends its arrays with no copy."""

    def __init__(self, content: Any) -> None:
        self.content = content


@sizeof.register(_Opaque)
def _size_in_bytes(data: _Opaque) -> int:
    arrays: list[pickle.PickleBuffer] = []
    rest = pickle.dumps(data.content, pickle.HIGHEST_PROTOCOL, buffer_callback=arrays.append)
    return len(rest) + sum(array.raw().nbytes for array in arrays)


def _perform(work: Any, argument: Any, order: int, shard: int, contents: dict[str, list[_Opaque]]) -> _Opaque:
    """A task's result, and the items that it stored under each key."""
    stored: dict[StoreKey, list[Any]] = defaultdict(list)
    store = ShardStore(
        order,
        shard,
        lambda key: (item for bundle in contents[key.content.name] for item in bundle.content),
        lambda key, item: stored[key].append(item),
    )
    with using_jobs(1):
        return _Opaque((work(store, argument), stored))


def _result_and_keys(outcome: _Opaque) -> tuple[Any, list[StoreKey]]:
    result, stored = outcome.content
    return result, list(stored)


def _items_under_key(index: int, outcome: _Opaque) -> _Opaque:
    return _Opaque(list(outcome.content[1].values())[index])


def _render_all(
    render: Callable[[T], R], store: ShardStore, pieces: Callable[[ShardStore], Iterable[T]]
) -> list[R]:
    return [render(piece) for piece in pieces(store)]


def _ahead(items: Iterable[T], count: int) -> Iterator[T]:
    """Each item, once `count` later ones have been made."""
    made: deque[T] = deque()
    for item in items:
        made.append(item)
        if len(made) > count:
            yield made.popleft()
    yield from made


def _is_reachable(worker: str) -> bool:
    try:
        with socket.create_connection(get_address_host_port(worker), timeout=1):
            return True
    except (OSError, ValueError):
        return False


class ClusterRunner(Runner):
    """Each key has a list of futures, one from each task that wrote to it."""

    def __init__(self, address: str) -> None:
        self._address = address
        self._stored: dict[StoreKey, list[Future[Any]]] = defaultdict(list)
        try:
            self._client = Client(address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
        except ValueError:
            raise UsageError(
                f"--scheduler takes an address, as in tcp://10.0.0.5:8786; not {address!r}"
            ) from None
        except (OSError, TypeError, AssertionError):
            raise LmtoolsError(
                f"{address}: no Dask scheduler answers there; start one with `dask scheduler`, which shows its address"
            ) from None
        self.on_close(self._client.close)

    def check_workers(self) -> None:
        """Wait for workers that can run the tasks, and note their `threads` and `bytes_per_thread`."""
        address = self._address
        try:
            self._client.wait_for_workers(1, timeout=WORKER_TIMEOUT_S)
        except TimeoutError:
            raise LmtoolsError(
                f"{address}: there are no workers; start some with `dask worker {address}`"
            ) from None
        for worker, theirs in self.ask_workers(partial(version, "lmtools")).items():
            if theirs != version("lmtools"):
                raise LmtoolsError(
                    f"the worker {worker} needs lmtools {version('lmtools')}; install it there"
                )
        workers = self._client.scheduler_info(n_workers=-1)["workers"]
        # Results come straight from the workers, unless only the scheduler can be reached, as through a tunnel.
        self._is_direct = all(map(_is_reachable, workers))
        most = max(worker["nthreads"] for worker in workers.values())
        self._worker_of_thread = [
            name for turn in range(most) for name, w in workers.items() if turn < w["nthreads"]
        ]
        self.threads = len(self._worker_of_thread)
        self.bytes_per_thread: int = min(
            (w["memory_limit"] or 1 << 40) // w["nthreads"] for w in workers.values()
        )

    def ask_workers(self, question: Callable[[], R]) -> dict[str, R | Exception]:
        """Each worker's answer, or the error that it met."""
        with self._cluster_errors():
            return dict(self._client.run(question, on_error="return"))

    def run(
        self,
        work: Callable[[ShardStore, T], R],
        order: int,
        tasks: Iterable[tuple[int, T]],
        takes: Sequence[Content] = (),
        reads: Sequence[Content] = (),
    ) -> Iterator[R]:
        with self._cluster_errors():
            shared = self._shared(work)
            waiting: dict[Future[Any], tuple[int, Future[Any]]] = {}
            for index, (shard, argument) in enumerate(tasks):
                outcome = self._submit(shared, argument, order, shard, [*takes, *reads])
                waiting[self._client.submit(_result_and_keys, outcome, priority=1)] = index, outcome
                for content in takes:  # Dask frees data when the last future of it goes.
                    self._stored.pop(StoreKey(content, order, shard), None)
            results, done = {}, 0
            for summary in as_completed(list(waiting), loop=self._client.loop):
                index, outcome = waiting.pop(summary)
                results[index], keys = summary.result()
                bundles = self._client.map(_items_under_key, range(len(keys)), outcome=outcome, priority=1)
                for key, bundle in zip(keys, bundles, strict=True):
                    self._stored[key].append(bundle)
                while done in results:
                    yield results.pop(done)
                    done += 1

    def export(
        self,
        pieces: Callable[[ShardStore], Iterable[T]],
        render: Callable[[T], R],
        orders: range,
        reads: Sequence[Content],
    ) -> Iterator[R]:
        with self._cluster_errors():
            shared = self._shared(partial(_render_all, render))
            places = ((order, shard) for order in orders for shard in self.shards(reads[0], order))
            outcomes = _ahead(
                (self._submit(shared, pieces, *place, reads) for place in places), self.threads + 1
            )
            for fetched in _ahead(map(self._fetch, outcomes), 1):
                yield from fetched.result().content[0]

    def _submit(
        self, work: Future[Any], argument: Any, order: int, shard: int, contents: Sequence[Content]
    ) -> Future[Any]:
        """Start a task. It prefers the thread that had its shard before, where most of its data is."""
        store = {content.name: self._stored.get(StoreKey(content, order, shard), []) for content in contents}
        hints = {
            "workers": [self._worker_of_thread[shard % len(self._worker_of_thread)]],
            "allow_other_workers": True,
        }
        return self._client.submit(_perform, work, argument, order, shard, store, pure=False, **hints)

    def _fetch(self, future: Future[Any]) -> concurrent.futures.Future[Any]:
        """Start to bring a result here."""
        gathering = self._client.gather(future, direct=self._is_direct, asynchronous=True)
        return asyncio.run_coroutine_threadsafe(gathering, cast(Any, self._client.loop).asyncio_loop)

    def _shared(self, value: Any) -> Future[Any]:
        """A value that each worker fetches once. Unlike one that is scattered, it outlives any worker."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(pickle.loads, pickle.dumps(value), pure=False)

    @contextmanager
    def _cluster_errors(self) -> Iterator[None]:
        try:
            yield
        except KilledWorker:
            raise LmtoolsError(
                f"{self._address}: a task ended every worker that ran it; give the workers more memory"
            ) from None
        except (OSError, concurrent.futures.CancelledError) as error:
            cause = " ".join(str(error).split()) or type(error).__name__
            raise LmtoolsError(f"{self._address}: the cluster failed ({cause}); see its logs") from None
