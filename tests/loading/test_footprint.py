import gzip
import shutil
from types import SimpleNamespace

import pytest

from lmtools.runtime import memory

HEADER = (
    "# made by: hand\n\\data\\\nngram 1=1000\nngram 2=10000000\nngram 3=10000000\n\n\\1-grams:\nnot a row\n"
)


@pytest.fixture(autouse=True)
def a_gigabyte_is_free_and_the_disk_is_full(monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: SimpleNamespace(free=0))
    monkeypatch.setattr(memory, "available_memory", lambda: 1 << 30)


def test_pruning_is_refused_from_the_header_of_a_pipe(cli):
    assert "pruning this model needs about 1.1G" in cli("prune", "--keep", 0.1, stdin=HEADER).err
    assert "standard input:8" in cli("prune", "--keep", 0.1, "--method", "stolcke", stdin=HEADER).err


def test_merging_is_refused_from_all_the_headers_before_any_row(cli, tmp_path):
    files = tmp_path / "a.arpa", tmp_path / "b.arpa.gz"
    files[0].write_text(HEADER, "utf-8")
    files[1].write_bytes(gzip.compress(HEADER.encode()))
    assert "merging these models needs about 1.6G" in cli("merge", *files).err
    assert "a.arpa:8" in cli("merge", *files, "--order", 1).err
