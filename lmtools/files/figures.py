"""Pictures, by matplotlib."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from lmtools.errors import UsageError, require_extra
from lmtools.files.reading import File
from lmtools.files.writing import open_output

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def figure_format(file: File) -> str:
    """The format that a file's name asks for. Call it before long work, to fail early."""
    kind = Path(file).suffix[1:].lower()
    if kind not in ("png", "svg", "pdf"):
        raise UsageError("--plot takes a .png, .svg or .pdf file, as in --plot picture.png")
    require_extra("--plot", "plot", "matplotlib")
    return kind


@contextmanager
def saved_figure(file: File, inches: tuple[float, float] = (8, 4.5)) -> Iterator["Figure"]:
    """An empty figure, which is written when the block ends."""
    kind = figure_format(file)
    from matplotlib.figure import Figure

    figure, image = Figure(figsize=inches, layout="constrained"), io.BytesIO()
    yield figure
    figure.savefig(image, format=kind, dpi=120)
    with open_output(file) as stream:
        stream.write(image.getvalue())
