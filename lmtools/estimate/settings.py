"""What to train, and with what resources."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from lmtools.estimate.corpus import VocabularyRule
from lmtools.estimate.discounts import Smoothing
from lmtools.memory import Size
from lmtools.text.reading import File


@dataclass(frozen=True)
class Resources:
    """Where the work is done. No result depends on it."""

    memory: Size | None = None
    """A limit for the whole process. Default: what the machine or container has."""
    temp_dir: File | None = None
    scheduler: str | None = None
    """The address of a Dask scheduler."""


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
    resources: Resources = Resources()
