"""What to train, and with what resources."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from lmtools.errors import UsageError
from lmtools.estimation.corpus import VocabularyRule
from lmtools.estimation.discounts import Smoothing
from lmtools.files.reading import File
from lmtools.runtime.memory import Size
from lmtools.runtime.spilling import check_temp_dir


@dataclass(frozen=True)
class Resources:
    """Where the work is done. No result depends on it."""

    memory: Size | None = None
    """A limit for the whole process. Default: what the machine or container has."""
    temp_dir: File | None = None
    scheduler: str | None = None
    """The address of a Dask scheduler."""

    def __post_init__(self) -> None:
        if self.scheduler is not None and (self.memory is not None or self.temp_dir is not None):
            raise UsageError(
                "--memory and --temp-dir are for one machine; "
                "with --scheduler, give `dask worker` its --memory-limit and --local-directory"
            )
        if self.scheduler is not None and not self.scheduler.strip():
            raise UsageError("--scheduler takes an address, as in tcp://10.0.0.5:8786")
        check_temp_dir(self.temp_dir)


@dataclass(frozen=True)
class Settings:
    """The checked arguments of `train`."""

    order: int
    smoothing: Smoothing
    cutoffs: Sequence[int]
    """One for each order from 2."""
    rule: VocabularyRule
    reverse: bool
    record: Mapping[str, str]
    resources: Resources = field(default_factory=Resources)
