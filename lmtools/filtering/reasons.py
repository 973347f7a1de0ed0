"""Why lines are dropped."""

from collections import Counter
from enum import IntEnum


class Reason(IntEnum):
    """Whether a line is kept, or why it is not. Blank lines are left out of every count."""

    KEPT = 0
    BLANK = 1
    TOO_SHORT = 2
    WRONG_LANGUAGE = 3
    MENU = 4
    CODE = 5
    SCRAMBLED = 6
    REPETITIVE = 7
    HIGH_PERPLEXITY = 8
    LOW_PERPLEXITY = 9
    REPEAT = 10
    OFF_TOPIC = 11
    WRONG_ENCODING = 12
    FORMULA = 13
    LINKS = 14
    NAVIGATION = 15
    HIDDEN = 16
    OUTSIDE_ARTICLE = 17
    DAMAGED_RECORD = 18
    NO_TEXT = 19

    def __str__(self) -> str:
        return self.name.lower().replace("_", " ")


def tally(counts: Counter[str]) -> str:
    """Counts by reason, the commonest first, as in "12 menu, 3 code"."""
    return ", ".join(f"{count:,} {reason}" for reason, count in counts.most_common() if count)
