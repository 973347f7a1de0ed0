"""`--weights`: inputs whose counts are multiplied before they are added."""

import os
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from lmtools.errors import UsageError
from lmtools.estimation.settings import Settings
from lmtools.text.sources import Text, text_items

MILLION = 10**6
"""Weighted counts are whole millionths of an occurrence, so that sums are exact in any order."""


class Source(NamedTuple):
    text: Text
    weight: float = 1.0


def weighted(text: Text, weights: Sequence[float] | None) -> list[Source]:
    """The items of a text with their weights. Sentences of one weight are read together, which is far quicker."""
    if weights is None:
        return [Source(text)]
    is_file = isinstance(text, str | os.PathLike)
    items: list[Any] = [text] if is_file else list(text_items(text))
    if len(weights) != len(items) or not all(1 / MILLION <= weight <= MILLION for weight in weights):
        raise UsageError(
            f"--weights takes a number from 0.000001 to {MILLION} for each of the {len(items)} inputs, "
            f"as in --weights {','.join(['3', *['1'] * min(len(items) - 1, 9)])}"
        )
    files, sentences = [], defaultdict(list)
    for item, weight in zip(items, map(float, weights), strict=True):
        if is_file or isinstance(item, os.PathLike):
            files.append(Source(item, weight))
        else:
            sentences[weight].append(item)
    return files + [Source(group, weight) for weight, group in sentences.items()]


def refuse_fractions(settings: Settings) -> None:
    """Discounts come from how many n-grams occur once, twice and so on, which fractions do not tell."""
    if settings.smoothing.rule:
        raise UsageError(
            f"--smoothing {settings.record['smoothing']} needs whole counts; use whole weights, as in --weights 3,1, "
            "or --smoothing witten-bell-interpolated"
        )
