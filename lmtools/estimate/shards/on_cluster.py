"""Shards at once, on a Dask cluster, with their mail in the workers' memory.

Every task is a pure function of its arguments, so Dask can run again whatever a lost worker held.
"""

import logging
import pickle
import warnings
import weakref
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from importlib.metadata import version
from typing import Any

from lmtools.errors import LmtoolsError, MissingExtraError, UsageError
from lmtools.estimate.shards.mail import Address, Box, Mail, R, Runner, T
from lmtools.parallel import using_jobs

try:
    from dask.sizeof import sizeof
    from distributed import Client, Future, KilledWorker, as_completed
except ImportError:
    raise MissingExtraError("--scheduler", "dask") from None

log = logging.getLogger(__name__)

CONNECT_TIMEOUT_S = 5
WORKER_TIMEOUT_S = 10


class _Outcome:
    """A task's result and the letters that it posted."""

    def __init__(self) -> None:
        self.result: Any = None
        self.posted: dict[Address, list[bytes]] = defaultdict(list)

    def post(self, address: Address, letter: Any) -> None:
        self.posted[address].append(pickle.dumps(letter, pickle.HIGHEST_PROTOCOL))


@sizeof.register(_Outcome)
def _outcome_bytes(outcome: _Outcome) -> int:
    return sum(len(letter) for letters in outcome.posted.values() for letter in letters)


def _perform(
    work: Any, argument: Any, order: int, shard: int, boxes: dict[str, list[list[bytes]]]
) -> _Outcome:
    def letters(address: Address) -> Iterator[Any]:
        return (pickle.loads(letter) for bundle in boxes[address.box.name] for letter in bundle)

    outcome = _Outcome()
    with using_jobs(1):
        outcome.result = work(Mail(order, shard, letters, outcome.post), argument)
    return outcome


def _receipt(outcome: _Outcome) -> tuple[Any, list[Address]]:
    return outcome.result, list(outcome.posted)


def _bundle(index: int, outcome: _Outcome) -> list[bytes]:
    return list(outcome.posted.values())[index]


def _rendered(pieces: Any, render: Any, order: int, shard: int, boxes: dict[str, list[list[bytes]]]) -> Any:
    return _perform(
        lambda mail, _: [render(piece) for piece in pieces(mail)], None, order, shard, boxes
    ).result


class ClusterRunner(Runner):
    """A box is a list of futures, one from each task that posted to it."""

    def __init__(self, address: str) -> None:
        self._address = address
        self._boxes: dict[Address, list[Future[Any]]] = defaultdict(list)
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
        self._finalizer = weakref.finalize(self, self._client.close)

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
        workers = self._client.scheduler_info(n_workers=-1)["workers"].values()
        self.threads: int = sum(worker["nthreads"] for worker in workers)
        self.bytes_per_thread: int = min((w["memory_limit"] or 1 << 40) // w["nthreads"] for w in workers)

    def ask_workers(self, question: Callable[[], R]) -> dict[str, R | Exception]:
        """Each worker's answer, or the error that it met."""
        with self._cluster_errors():
            return dict(self._client.run(question, on_error="return"))

    def run(
        self,
        work: Callable[[Mail, T], R],
        order: int,
        tasks: Iterable[tuple[int, T]],
        takes: Sequence[Box] = (),
        reads: Sequence[Box] = (),
    ) -> Iterator[R]:
        with self._cluster_errors():
            shared = self._shared(work)
            waiting: dict[Future[Any], tuple[int, Future[Any]]] = {}
            for index, (shard, argument) in enumerate(tasks):
                boxes = self._inboxes(order, shard, [*takes, *reads])
                outcome = self._client.submit(_perform, shared, argument, order, shard, boxes, pure=False)
                waiting[self._client.submit(_receipt, outcome, priority=1)] = index, outcome
                for box in takes:
                    self._boxes.pop(Address(box, order, shard), None)
                del boxes, outcome  # Dask frees data when the last future of it goes.
            results, done = {}, 0
            for receipt in as_completed(list(waiting), loop=self._client.loop):
                index, outcome = waiting.pop(receipt)
                results[index], addresses = receipt.result()
                bundles = self._client.map(_bundle, range(len(addresses)), outcome=outcome, priority=1)
                for address, bundle in zip(addresses, bundles, strict=True):
                    self._boxes[address].append(bundle)
                while done in results:
                    yield results.pop(done)
                    done += 1

    def export(
        self,
        pieces: Callable[[Mail], Iterable[T]],
        render: Callable[[T], R],
        order: int,
        reads: Sequence[Box],
    ) -> Iterator[R]:
        with self._cluster_errors():
            shared = self._shared(render)
            pending: deque[Future[Any]] = deque()
            for shard in self.shards(reads[0], order):
                boxes = self._inboxes(order, shard, reads)
                pending.append(
                    self._client.submit(_rendered, pieces, shared, order, shard, boxes, pure=False)
                )
                if len(pending) > self.threads:
                    yield from pending.popleft().result()
            while pending:
                yield from pending.popleft().result()

    def addresses(self) -> Iterable[Address]:
        return self._boxes

    def close(self) -> None:
        self._finalizer()

    def _inboxes(self, order: int, shard: int, boxes: Sequence[Box]) -> dict[str, list[Future[Any]]]:
        return {box.name: self._boxes.get(Address(box, order, shard), []) for box in boxes}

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
        except (OSError, CancelledError) as error:
            cause = " ".join(str(error).split()) or type(error).__name__
            raise LmtoolsError(f"{self._address}: the cluster failed ({cause}); see its logs") from None
