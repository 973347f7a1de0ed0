"""The check for the `speech` extra."""

from importlib.util import find_spec

from lmtools.errors import MissingExtraError


def require_speech_extra(job: str, *modules: str) -> None:
    """Refuse the job, before any work, unless these modules are installed."""
    if not all(map(find_spec, modules)):
        raise MissingExtraError(job, "speech")
