"""`--weights`: inputs whose counts are multiplied before they are added."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from lmtools.errors import UsageError
from lmtools.estimation.settings import Settings
from lmtools.text.sources import Text, text_items

MILLION = 10**6
"""Weighted counts are whole millionths of an occurrence, so that sums are exact in any order."""


class Source(NamedTuple):
    text: Text
    weight: float = 1.0


def weighted(text: Text, weights: Sequence[float] | None) -> list[Source]:
    """Each file, sentence or token list with its weight."""
    if weights is None:
        return [Source(text)]
    parts: list[Text] = (
        [text] if isinstance(text, str | os.PathLike) else [[item] for item in text_items(text)]
    )
    if len(weights) != len(parts) or not all(1 / MILLION <= weight <= MILLION for weight in weights):
        raise UsageError(
            f"--weights takes a number from 0.000001 to {MILLION} for each of the {len(parts)} inputs, "
            f"as in --weights {','.join(['3', *['1'] * min(len(parts) - 1, 9)])}"
        )
    return [Source(part, float(weight)) for part, weight in zip(parts, weights, strict=True)]


def refuse_fractions(settings: Settings) -> None:
    """Discounts come from how many n-grams occur once, twice and so on, which fractions do not tell."""
    if settings.smoothing.rule:
        raise UsageError(
            f"--smoothing {settings.record['smoothing']} needs whole counts; use whole weights, as in --weights 3,1, "
            "or --smoothing witten-bell-interpolated"
        )
