"""The English texts that the tutorial starts from."""

from pathlib import Path

from lmtools.files.reading import read_lines
from lmtools.files.writing import write_lines
from lmtools.speech.folders import make_folder, require_unused

TEXTS = Path(__file__).with_name("samples") / "english"


def copy_texts(folder: Path) -> None:
    """Copy the texts into a new folder."""
    require_unused(folder)
    make_folder(folder)
    for text in TEXTS.glob("*.txt"):
        write_lines(folder / text.name, read_lines(text))
