"""The summary that commands give of the model they made."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import zip_longest

log = logging.getLogger(__name__)


def log_kept(kept: Sequence[int], before: Sequence[int] = ()) -> None:
    """A line for each order: how many n-grams it has and, if that is fewer, how many it had."""
    for order, (count, total) in enumerate(zip_longest(kept, before, fillvalue=0), 1):
        share = f" of {total:,} ({count / total:.1%})" if count < total else ""
        log.info(f"{order}-grams: {count:,}{share}")


@contextmanager
def without_summaries(least_level: int = logging.WARNING) -> Iterator[None]:
    """Keep the models that are made along the way from logging their counts, or anything below `least_level`."""
    logger = logging.getLogger("lmtools")
    level = logger.level
    logger.setLevel(max(level, least_level))
    try:
        yield
    finally:
        logger.setLevel(level)
