"""Files that the first release stored, one of each kind of model, with the scores that it gave them."""

import json
from pathlib import Path

import pytest

import lmtools

FOLDER = Path(__file__).parents[1] / "fixtures" / "release-1"
SCORES = json.loads((FOLDER / "scores.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", SCORES)
def test_a_released_file_prepares_and_scores_text_as_it_did(cli, name):
    if name.startswith("ja"):
        pytest.importorskip("fugashi")
    found = json.loads(cli("ppl", FOLDER / name, FOLDER / f"{name[:2]}.txt", "--json").out)
    assert {key: found[key] for key in SCORES[name]} == pytest.approx(SCORES[name], abs=1e-4)


@pytest.mark.parametrize("name", SCORES)
def test_a_released_file_is_saved_again_as_the_same_bytes(tmp_path, name):
    lmtools.load(FOLDER / name).save(tmp_path / name)
    assert (tmp_path / name).read_bytes() == (FOLDER / name).read_bytes()
