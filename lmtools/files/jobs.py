"""Keeps a job's outputs off its inputs.

A job is one command, or one call of the library. The readers and writers report every file that they open, so a
clash is found whichever comes first. A job also names its files as it starts, so that it is refused before the work.
Once it has ended, only its texts are remembered, so a program may load a model and later save over it.
"""

import functools
import inspect
import os
import stat
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any, NamedTuple, ParamSpec, TypeVar

from lmtools.errors import UsageError

File = str | os.PathLike[str]
"""A path, or "-" for standard input or output."""

P = ParamSpec("P")
R = TypeVar("R")


class _Job(NamedTuple):
    """Files are known by device and inode, so that links and redirections hide nothing."""

    inputs: dict[tuple[int, int], File]
    outputs: dict[tuple[int, int], File]
    replaceable: set[tuple[int, int] | None]


_current: ContextVar[_Job | None] = ContextVar("job", default=None)
_corpora: deque[tuple[int, ...]] = deque(maxlen=100_000)


def is_stream(file: File) -> bool:
    """Whether this is "-", a device, a pipe or a descriptor, none of which can be replaced by a new file."""
    name = os.fspath(file)
    descriptor = name == "-" or name.startswith(("/dev/std", "/dev/fd/", "/proc/"))
    return descriptor or (os.path.exists(name) and not os.path.isfile(name))


def _identity(file: File, standard_stream: Any) -> tuple[int, int] | None:
    """None unless it is a regular file, since nothing else can be overwritten."""
    try:
        status = os.stat(standard_stream.fileno() if os.fspath(file) == "-" else file)
    except (OSError, ValueError, AttributeError):
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


def _check(job: _Job, identity: tuple[int, int]) -> None:
    if identity not in job.inputs or identity not in job.outputs:
        return
    source, output = job.inputs[identity], job.outputs[identity]
    # The job may have replaced or deleted either file since, and the system gives freed inodes to new files.
    still_same = _identity(source, sys.stdin) == _identity(output, sys.stdout) == identity
    if still_same and (identity not in job.replaceable or is_stream(output)):
        name = source if os.fspath(output) == "-" else output
        raise UsageError(f"{name} is also an input, and would be lost; give the output another name")


def note_input(file: File) -> None:
    """Refuse to read a file that the current job writes."""
    if (job := _current.get()) and (identity := _identity(file, sys.stdin)):
        job.inputs[identity] = file
        _check(job, identity)


def note_records(file: File) -> None:
    """Refuse to replace a file of records with its text alone, which would lose the ids and other columns."""
    if (job := _current.get()) and (identity := _identity(file, sys.stdin)):
        job.replaceable.discard(identity)
        _check(job, identity)


def note_output(file: File) -> None:
    """Refuse to write a file that the current job reads."""
    if (job := _current.get()) and (identity := _identity(file, sys.stdout)):
        job.outputs[identity] = file
        _check(job, identity)


def _version(file: File) -> tuple[int, ...] | None:
    with suppress(OSError, ValueError):
        if not is_stream(file):
            status = os.stat(file)
            return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns
    return None


def note_corpus(file: File) -> None:
    """Remember a file of sentences beyond the end of the job, for `refuse_corpus`."""
    if version := _version(file):
        _corpora.append(version)


def refuse_corpus(file: File) -> None:
    """Refuse to save a model over sentences that this program has read, as `train(path).save(path)` would."""
    if _version(file) in _corpora:
        raise UsageError(f"{file} was read as text, and would be lost; give the model another name")


def _files_in(values: Iterable[Any]) -> Iterator[File]:
    """The files among some arguments. In a list only a `Path` is a file, since a string there is a sentence."""
    for value in values:
        if isinstance(value, str | os.PathLike):
            yield value
        elif isinstance(value, list | tuple) and value and isinstance(value[0], os.PathLike):
            yield from (item for item in value if isinstance(item, os.PathLike))


@contextmanager
def job_files(reads: Iterable[Any], writes: Iterable[Any], replaces: Iterable[Any] = ()) -> Iterator[None]:
    """Run a job. It `replaces` the inputs of which its output is a new version. An enclosing job's files count too."""
    outer = _current.get() or _Job({}, {}, set())
    replaceable = outer.replaceable | {_identity(file, sys.stdin) for file in _files_in(replaces)}
    token = _current.set(_Job(dict(outer.inputs), dict(outer.outputs), replaceable))
    try:
        for file in _files_in(reads):
            note_input(file)
        places = set()
        for file in _files_in(writes):
            note_output(file)
            place = _identity(file, sys.stdout) or (None if is_stream(file) else os.path.realpath(file))
            if place and place in places:
                raise UsageError(f"two outputs both name {file}; give each a file of its own")
            places.add(place)
        yield
    finally:
        _current.reset(token)


def job(reads: list[str], writes: list[str]) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Make each call of a function a job. `reads` and `writes` name its parameters."""

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        signature = inspect.signature(function)

        @functools.wraps(function)
        def run(*args: P.args, **kwargs: P.kwargs) -> R:
            given = signature.bind(*args, **kwargs).arguments
            with job_files(map(given.get, reads), map(given.get, writes)):
                return function(*args, **kwargs)

        return run

    return decorate
