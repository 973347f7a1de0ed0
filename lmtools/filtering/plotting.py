"""A picture of the perplexities, what became of them, and the cut."""

import io
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from lmtools.errors import MissingExtraError, UsageError
from lmtools.files.reading import File
from lmtools.files.writing import open_output
from lmtools.filtering.reasons import Reason
from lmtools.runtime.kernels import Bytes, Doubles

BINS_PER_DECADE = 25
DECADES = 10


class Histogram:
    """Counts lines by reason and perplexity, in constant memory."""

    def __init__(self, file: File) -> None:
        self._file, self._format = file, Path(file).suffix[1:].lower()
        if self._format not in ("png", "svg", "pdf"):
            raise UsageError("--plot takes a .png, .svg or .pdf file, as in --plot scores.png")
        if not find_spec("matplotlib"):
            raise MissingExtraError("--plot", "plot")
        self._counts = np.zeros((len(Reason), BINS_PER_DECADE * DECADES), np.int64)

    def add(self, perplexity: Doubles, reasons: Bytes) -> None:
        bins = np.clip(np.log10(perplexity) * BINS_PER_DECADE, 0, self._counts.shape[1] - 1).astype(int)
        np.add.at(self._counts, (reasons, bins), reasons != Reason.BLANK)

    def save(self, max_perplexity: float | None) -> None:
        from matplotlib.figure import Figure

        figure = Figure(figsize=(8, 4.5), layout="constrained")
        axes = figure.subplots()
        used = np.flatnonzero(self._counts.any(axis=0))
        counts = self._counts[:, used[0] : used[-1] + 1]
        edges = 10 ** (np.arange(used[0], used[-1] + 2) / BINS_PER_DECADE)
        below = np.zeros(counts.shape[1])
        for reason, row in zip(Reason, counts, strict=True):
            if row.any():
                axes.stairs(
                    below + row, edges, baseline=below, fill=True, label=f"{reason!s} ({row.sum():,})"
                )
                below = below + row
        if max_perplexity:
            axes.axvline(max_perplexity, color="black", linestyle="--", label=f"cut at {max_perplexity:,.1f}")
        axes.set(xscale="log", xlabel="Perplexity", ylabel="Lines")
        figure.legend(loc="outside right upper")
        image = io.BytesIO()
        figure.savefig(image, format=self._format, dpi=120)
        with open_output(self._file) as stream:
            stream.write(image.getvalue())
