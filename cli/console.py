"""What goes to standard error: the library's summaries and, on a terminal, its progress."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from lmtools.runtime import progress

if TYPE_CHECKING:
    from rich.progress import Progress

log = logging.getLogger("lmtools")


class _Messages(logging.Handler):
    """Prints the library's log. It looks up `sys.stderr` each time, since progress bars replace it while they show."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        print(prefix + record.getMessage(), file=sys.stderr)


class _Bars:
    """Progress bars that are on the screen only while some task runs."""

    def __init__(self) -> None:
        self._bars: Progress | None = None

    @contextmanager
    def __call__(self, description: str, total: float | None) -> Iterator[progress.Advance]:
        from rich.console import Console
        from rich.markup import escape
        from rich.progress import Progress

        if self._bars is None:
            self._bars = Progress(
                console=Console(stderr=True), transient=True, redirect_stdout=False, refresh_per_second=4
            )
        bars = self._bars
        task = bars.add_task(escape(description), total=total)
        bars.start()
        try:
            yield lambda amount: bars.advance(task, amount)
        finally:
            bars.remove_task(task)
            if not bars.tasks:
                bars.stop()

    def close(self) -> None:
        if self._bars is not None:
            self._bars.stop()


@contextmanager
def reporting() -> Iterator[None]:
    """Show summaries and progress while a command runs."""
    messages, bars = _Messages(), _Bars()
    log.addHandler(messages)
    log.setLevel(logging.INFO)
    token = progress.display.set(bars if sys.stderr.isatty() else None)
    try:
        yield
    finally:
        bars.close()
        progress.display.reset(token)
        log.removeHandler(messages)
        log.setLevel(logging.NOTSET)


def be_quiet(quiet: bool) -> bool:
    """Leave only warnings and errors."""
    if quiet:
        log.setLevel(logging.WARNING)
        progress.display.set(None)
    return quiet
