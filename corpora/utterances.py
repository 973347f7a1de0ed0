"""What the speech corpora share: utterances, held-out speakers, text and statistics."""

import hashlib
import logging
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeVar

from lmtools.errors import LmtoolsError, UsageError
from lmtools.files.reading import File
from lmtools.runtime import progress
from lmtools.speech.transcripts import transcript_lines
from lmtools.text.listing import first_few

log = logging.getLogger(__name__)

Split = Literal["train", "test"] | None
Stats = dict[str, Any]
"""Figures by name. A value may be a table: for each row's name, its figures by column."""

HELD_OUT = 0.2
"""The share of the speakers that a split tests on, unless another is given."""


@dataclass(frozen=True)
class Utterance:
    """One thing that was said or typed.

    `text` has no markers, and may be empty. The statistics have a table for each of the `traits`.
    """

    id: str
    speaker: str
    text: str
    traits: Mapping[str, str]


U = TypeVar("U", bound=Utterance)
R = TypeVar("R")


def read_each(files: Sequence[Path], read: Callable[[Path], R]) -> list[R]:
    """Read many small files under one progress bar, instead of a bar for each."""
    results = []
    with progress.task("Reading the corpus", len(files)) as advance:
        token = progress.display.set(None)
        try:
            for file in files:
                results.append(read(file))
                advance(1)
        finally:
            progress.display.reset(token)
    return results


def warn_of_strangers(files: Sequence[Path], corpus: str) -> None:
    """Report the files of a mixed folder that were not read."""
    if files:
        log.warning("not part of %s, so not read: %s", corpus, first_few(files))


def check_split(split: Split, held_out: float | None) -> None:
    if split not in (None, "train", "test"):
        raise UsageError(f"--split takes train or test, not {split!r}")
    if held_out is not None and not 0 < held_out < 1:
        raise UsageError("--held-out takes a share of the speakers between 0 and 1, as in --held-out 0.2")


def split_speakers(utterances: list[U], split: Split, held_out: float | None = None) -> list[U]:
    """One side of a split. The test speakers are those whose names have the lowest hashes."""
    check_split(split, held_out)
    if split is None:
        return utterances
    speakers = sorted(
        {one.speaker for one in utterances}, key=lambda name: hashlib.sha256(name.encode()).digest()
    )
    if len(speakers) < 2:
        raise LmtoolsError(f"--split holds out whole speakers, but the only one is {first_few(speakers)}")
    wanted = round((held_out or HELD_OUT) * len(speakers))
    test = set(speakers[: min(max(wanted, 1), len(speakers) - 1)])  # Each side keeps at least one speaker.
    return [one for one in utterances if (one.speaker in test) == (split == "test")]


def text_of(
    read: Callable[..., Sequence[Utterance]], path: File, *, ids: bool = False, **selection: Any
) -> list[str]:
    """A line for each utterance that has words or, with `ids`, an `id text` line for every one.

    `read` is a corpus's reader, and `selection` holds its keywords, such as `split` and `encoding`.
    """
    utterances = read(path, **selection)
    if ids:
        return list(transcript_lines({one.id: one.text for one in utterances}))
    if empty := [one.id for one in utterances if not one.text]:
        log.info("Left out, having no words: %s", first_few(empty))
    return [one.text for one in utterances if one.text]


def summarize(utterances: Sequence[Utterance]) -> Stats:
    """The totals, and a table of the same figures for each trait."""
    groups: defaultdict[str, defaultdict[str, list[Utterance]]] = defaultdict(lambda: defaultdict(list))
    for one in utterances:
        for trait, value in one.traits.items():
            groups[trait][value].append(one)
    tables = {
        f"by {trait}": {value: _totals(members[value]) for value in sorted(members, key=_number_order)}
        for trait, members in groups.items()
    }
    return _totals(utterances) | tables


def _number_order(value: str) -> tuple[str, int, str]:
    """A sort key that puts s2 before s10."""
    return value.rstrip("0123456789"), len(value), value


def _totals(utterances: Sequence[Utterance]) -> Stats:
    words = [word for one in utterances for word in one.text.split()]
    return {
        "speakers": len({one.speaker for one in utterances}),
        "sentences": len(utterances),
        "words": len(words),
        "vocabulary": len(set(words)),
    }
