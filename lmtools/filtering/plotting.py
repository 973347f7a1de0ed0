"""A histogram of the lines' perplexities, coloured by why each was dropped."""

from collections.abc import Iterable

import numpy as np

from lmtools.files.figures import figure_format, saved_figure
from lmtools.files.reading import File
from lmtools.filtering.reasons import Reason
from lmtools.runtime.kernels import Bytes, Doubles

BINS_PER_DECADE = 25
DECADES = 10


class Histogram:
    """Counts lines by reason and perplexity, in constant memory."""

    def __init__(self, file: File) -> None:
        figure_format(file)
        self._file = file
        self._counts = np.zeros((len(Reason), BINS_PER_DECADE * DECADES), np.int64)

    def add(self, perplexity: Doubles, reasons: Bytes) -> None:
        bins = np.clip(np.log10(perplexity) * BINS_PER_DECADE, 0, self._counts.shape[1] - 1).astype(int)
        np.add.at(self._counts, (reasons, bins), reasons != Reason.BLANK)

    def save(self, cuts: Iterable[float | None]) -> None:
        used = np.flatnonzero(self._counts.any(axis=0)).tolist() or [0]
        counts = self._counts[:, used[0] : used[-1] + 1]
        edges = 10 ** (np.arange(used[0], used[-1] + 2) / BINS_PER_DECADE)
        with saved_figure(self._file) as figure:
            axes = figure.subplots()
            for reason, row, top in zip(Reason, counts, counts.cumsum(axis=0), strict=True):
                if row.any():
                    axes.stairs(
                        top, edges, baseline=top - row, fill=True, label=f"{reason!s} ({row.sum():,})"
                    )
            for cut in filter(None, cuts):
                axes.axvline(cut, color="black", linestyle="--", label=f"cut at {cut:,.1f}")
            axes.set(xscale="log", xlabel="Perplexity", ylabel="Lines")
            figure.legend(loc="outside right upper")
