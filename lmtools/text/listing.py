"""Long lists, cut short for one-line messages."""

from collections.abc import Collection
from itertools import islice


def first_few(items: Collection[object], shown: int = 5) -> str:
    """As in "a, b, c and 12 more"."""
    rest = len(items) - shown
    return ", ".join(str(item)[:200] for item in islice(items, shown)) + (
        f" and {rest:,} more" if rest > 0 else ""
    )
