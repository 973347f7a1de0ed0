"""What one model of a merge lists after each context of the union, worked out when it is asked for.

A model offers three *shapes*, which are distributions over the words that it lists after h. With p = P(w|h),
q = P(w|h′) and the *excess* e = max(p − α(h) · q, 0), they are in proportion to e, p and √(e · q).
For an interpolated model, e is the discounted count; the other two let held-out text smooth it further.
"""

from typing import Any, NamedTuple

import numpy as np

from lmtools.merging.union import Component, Union, own_rows
from lmtools.runtime.kernels import Flags, Floats, Rows, inline, kernel
from lmtools.table.trie import ROOT, last_at_most

SHAPES = 3


class Listing(NamedTuple):
    """What a model lists after some contexts of the union. Each array's last axis is the context."""

    start: Rows
    """The first of the model's own rows."""
    size: Rows
    """The number of words."""
    leftover: Floats
    backoff: Floats
    shape_totals: Floats
    """The sum of each shape before it is normalised."""

    def normalised(self, values: Floats) -> Floats:
        """Values by `[shape, context]`, divided by the shapes' totals."""
        shares: Floats = np.divide(values, np.maximum(self.shape_totals, 1e-37), dtype=np.float32)
        return shares


def _shapes(prob: Any, lower: Any, backoff: Any) -> tuple[Any, Any, Any]:
    """The shapes before they are normalised, for one row in a kernel or for arrays of rows outside."""
    excess = np.maximum(prob - backoff * lower, 0)
    return excess, prob, np.sqrt(excess * lower)


_row_shapes = inline(_shapes)


@kernel
def _fill_listing(contexts: Rows, model: Component, suffix: Rows, lower: Floats, out: Listing) -> None:
    own, own_count = 0, len(model.leftover)
    for i, context in enumerate(contexts):
        if own < own_count and model.union_row[own] < context:
            own = last_at_most(model.union_row, own, own_count, context - 1) + 1
        start, stop, next_own = own_rows(model.first, model.union_row, own, context)
        if start < stop:
            lower_left = 1.0
            for row in range(start, stop):
                lower_left -= lower[suffix[model.union_row[row]]]
            out.start[i], out.size[i], out.leftover[i] = start, stop - start, model.leftover[own]
            out.backoff[i] = model.leftover[own] / max(lower_left, 1e-6)
            total = (0.0, 0.0, 0.0)
            for row in range(start, stop):
                a, b, c = _row_shapes(model.prob[row], lower[suffix[model.union_row[row]]], out.backoff[i])
                total = total[0] + a, total[1] + b, total[2] + c
            out.shape_totals[0, i], out.shape_totals[1, i], out.shape_totals[2, i] = total
        own = next_own


@kernel
def _add_shapes(
    listing: Listing, scale: Floats, model: Component, suffix: Rows, lower: Floats, merged: Floats
) -> None:
    for i, start in enumerate(listing.start):
        for row in range(start, start + listing.size[i]):
            union_row = model.union_row[row]
            a, b, c = _row_shapes(model.prob[row], lower[suffix[union_row]], listing.backoff[i])
            merged[union_row] += scale[0, i] * a + scale[1, i] * b + scale[2, i] * c


class Listed(NamedTuple):
    """What a model has for some held-out words, each after its own context."""

    listing: Listing
    unlisted: Flags
    prob: Floats
    """Zero where the word is `unlisted`."""
    shapes: Floats
    """The probability under each shape, as `[shape, word]`."""


class Lister:
    """Makes the listings of one model. `lower` has the probabilities that it backs off to, by row of the union."""

    def __init__(self, union: Union, model: Component, lower: Floats) -> None:
        self.model, self._suffix, self._lower = model, union.trie.suffix, lower

    def listing(self, contexts: Rows) -> Listing:
        """The listing of some contexts, which are in rising order."""
        start, size = np.zeros((2, len(contexts)), np.int32)
        leftover, backoff = np.ones((2, len(contexts)), np.float32)
        out = Listing(start, size, leftover, backoff, np.zeros((SHAPES, len(contexts)), np.float32))
        _fill_listing(contexts, self.model, self._suffix, self._lower, out)
        return out

    def listed(self, contexts: Rows, rows: Rows) -> Listed:
        """Look up one row after each of any contexts. `ROOT` stands for a row that no model has."""
        distinct, places = np.unique(contexts, return_inverse=True)
        listing = Listing._make(values[..., places] for values in self.listing(distinct))
        union_row = self.model.union_row
        own = np.minimum(np.searchsorted(union_row, rows), len(union_row) - 1)
        unlisted = (union_row[own] != rows) | (rows == ROOT)
        prob = self.model.prob[own] * ~unlisted
        shapes = np.stack(_shapes(prob, self._lower[self._suffix[rows]], listing.backoff))
        return Listed(listing, unlisted, prob, listing.normalised(shapes))

    def add_shapes(self, listing: Listing, weights: Floats, merged: Floats) -> None:
        """Add the shapes, weighted by `[shape, context]`, to the probabilities of the union's rows."""
        _add_shapes(listing, listing.normalised(weights), self.model, self._suffix, self._lower, merged)
