from pathlib import Path

import pytest

import lmtools


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("t.txt").write_text("warm green tea\nhot rice\n", "utf-8")
    Path("empty.txt").write_text("\n \n", "utf-8")
    for name in ("m.arpa", "m.lmb"):
        lmtools.train("t.txt").save(name)
    return tmp_path
