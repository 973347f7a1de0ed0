"""The errors that the library raises. Each message is one line: where, what, and what to do."""

from importlib.util import find_spec


class LmtoolsError(Exception):
    """A job that cannot be done. The command line exits with status 1."""


class FormatError(LmtoolsError):
    """An input that is not what it should be."""


class UsageError(LmtoolsError, ValueError):
    """A wrong call. The command line exits with status 2."""


class MissingExtraError(LmtoolsError):
    """A job that needs an optional dependency."""

    def __init__(self, job: str, extra: str) -> None:
        remedy = f"install lmtools again with it, as in pip install '.[{extra}]'"
        super().__init__(f"{job} needs the '{extra}' extra: {remedy}")


def require_extra(job: str, extra: str, *modules: str) -> None:
    """Refuse the job, before any work, unless these modules of an extra are installed."""
    if not all(map(find_spec, modules)):
        raise MissingExtraError(job, extra)
