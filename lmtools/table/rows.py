"""N-grams with their values, as files list them."""

from typing import NamedTuple

from lmtools.runtime.kernels import Floats, Ids


class NgramRows(NamedTuple):
    """Some n-grams of one order."""

    ngrams: Ids
    """Word ids, as `[position in the n-gram, row]`."""
    log10_prob: Floats
    log10_backoff: Floats
    """NaN for a row that has none. Empty if no row has one."""
