import tempfile

import pytest

from lmtools.estimation import budget
from lmtools.estimation.shards import starting
from tests.texts import zipf_sentences


@pytest.fixture
def shards_of(monkeypatch):
    """`shards_of(rows)` makes every later run spill, in shards of so many rows. None restores the usual ones."""
    with monkeypatch.context() as patch:

        def choose(rows):
            patch.undo()
            if rows is not None:
                patch.setattr(budget, "_CACHED_ROWS", rows)
                patch.setattr(budget, "_ROWS_PER_WRITE", 0)
                patch.setattr(starting, "FEWEST_ROWS", 1)
                patch.setattr(budget.Budget, "holds", lambda *_: False)

        yield choose


@pytest.fixture
def saved(tmp_path):
    """The bytes of a model's file."""

    def save(model, suffix=".arpa"):
        model.save(tmp_path / f"saved{suffix}")
        return (tmp_path / f"saved{suffix}").read_bytes()

    return save


@pytest.fixture
def temp_dir(tmp_path, monkeypatch):
    """The default folder for temporary files."""
    (tmp_path / "temp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temp"))
    return tmp_path / "temp"


@pytest.fixture(scope="session")
def text_file(tmp_path_factory):
    """Several blocks of text."""
    path = tmp_path_factory.mktemp("text") / "text.txt"
    path.write_text("\n".join(zipf_sentences(60_000, words=30_000)), "utf-8")
    return path
