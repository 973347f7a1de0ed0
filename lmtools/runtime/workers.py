"""A pool of processes, for work that holds the GIL.

Those of `multiprocessing` either fork, which is unsafe beside threads, or run the caller's script again.
loky does neither, but it also launches two resource trackers, and so takes three times as long to start.
The workers here are fresh interpreters that talk over their standard streams, and end when their parent does.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from lmtools.errors import LmtoolsError

R = TypeVar("R")


class ProcessPool(ThreadPoolExecutor):
    """Each thread hands its calls to a process of its own. Calls and results must be picklable."""

    def __init__(self, processes: int) -> None:
        super().__init__(processes)
        self._processes: dict[int, subprocess.Popen[bytes]] = {}

    def submit(self, work: Callable[..., R], /, *args: Any, **kwargs: Any) -> Future[R]:
        return super().submit(self._call, partial(work, *args, **kwargs))

    def _call(self, call: Callable[[], Any]) -> Any:
        thread = threading.get_ident()
        if thread not in self._processes:
            self._processes[thread] = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"},
                # Ctrl-C is for the parent to handle.
                process_group=0 if os.name == "posix" else None,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
        process = self._processes[thread]
        assert process.stdin and process.stdout
        try:
            pickle.dump(call, process.stdin)
            process.stdin.flush()
            result = pickle.load(process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            raise LmtoolsError(f"a worker process ended with status {process.wait()}; try --jobs 1") from None
        if isinstance(result, Exception):
            raise result
        return result

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        super().shutdown(cancel_futures=cancel_futures)
        while self._processes:
            with suppress(OSError), self._processes.popitem()[1] as process:
                process.kill()


def _serve() -> None:
    with suppress(EOFError, OSError, pickle.UnpicklingError):
        while True:
            call = pickle.load(sys.stdin.buffer)
            try:
                result = call()
            except Exception as error:
                result = error
            pickle.dump(result, sys.stdout.buffer)
            sys.stdout.buffer.flush()
    os._exit(0)  # The parent has gone, and there is nowhere to flush to.


if __name__ == "__main__":
    _serve()
