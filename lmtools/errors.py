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
        super().__init__(f"{job} needs the '{extra}' extra: pip install {_packages_of(extra)}")


def _packages_of(extra: str) -> str:
    """What to install, in quotes. Naming the packages works in any folder, however lmtools itself was installed."""
    from importlib.metadata import distributions

    needs = next((own.requires for own in distributions(name="lmtools")), None) or ()
    packages = [need.partition(";")[0] for need in needs if need.endswith(f'"{extra}"')]
    return " ".join(f'"{package.strip()}"' for package in packages or [f".[{extra}]"])


def require_extra(job: str, extra: str, *modules: str) -> None:
    """Refuse the job, before any work, unless these modules of an extra are installed."""
    if not all(map(find_spec, modules)):
        raise MissingExtraError(job, extra)
