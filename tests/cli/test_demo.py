import io
import socket
import sys

import pytest

import lmtools
from lmtools.cli.main import run


@pytest.fixture(scope="module")
def kept(tmp_path_factory):
    return tmp_path_factory.mktemp("demo")


@pytest.fixture(scope="module")
def table(kept):
    """The printed figures of each model, from a run with no network that keeps its files."""
    printed = io.BytesIO()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(socket.socket, "connect", None)
        patch.setattr(sys, "stdout", io.TextIOWrapper(printed, "utf-8"))
        assert run(["demo", "-o", str(kept)]) == 0
        lines = printed.getvalue().decode().split("\n\n")[1].splitlines()[2:]
    rows = [line.replace(",", "").split() for line in lines]
    return {name: [float(cell) for cell in cells] for name, *cells in rows}


def test_the_table_is_that_of_the_kept_files(table, kept):
    tests = [kept / "health.test.txt", kept / "cooking.test.txt"]
    oovs = set()
    for name, figures in table.items():
        path = kept / f"{name}.arpa"
        scores = [lmtools.ppl(path, text) for text in [*tests, tests]]
        assert figures[:4] == [*lmtools.load(path).counts, round(path.stat().st_size / 1000)]
        assert figures[4:] == pytest.approx([score.perplexity for score in scores], abs=0.06)
        oovs.add(scores[-1].oovs)
    assert len(oovs) == 1


def test_merging_helps_pruning_shrinks_and_the_last_model_is_exported(table, kept):
    assert table["merged"][-1] < table["pruned-0.1"][-1] < min(table["health"][-1], table["cooking"][-1])
    assert sum(table["pruned-0.1"][1:3]) == sum(table["merged"][1:3]) // 10
    assert lmtools.load(kept / "dictation/lm.bingram").counts == table["for-julius"][:3]
    assert "は\t[は]\tw a\n" in (kept / "dictation/words.dict").read_text("utf-8")


def test_no_held_out_sentence_is_trained_on(table, kept):
    train, test = (
        {line for path in kept.glob(f"*.{part}.txt") for line in path.read_bytes().splitlines()}
        for part in ("train", "test")
    )
    assert test and not train & test


def test_a_folder_with_files_is_left_alone(cli, tmp_path):
    (tmp_path / "merged.arpa").write_text("mine", "utf-8")
    assert cli("demo", "-o", tmp_path).status == 1
    assert (tmp_path / "merged.arpa").read_text("utf-8") == "mine"


def test_compiling_ahead_runs_on_a_sound_toy_model():
    from lmtools.corpora.compiling_ahead import _toy_model, compile_ahead

    compile_ahead()
    trained, toy = lmtools.train(["a", "a a"], closed=True).table.trie, _toy_model().table.trie
    assert [trained.ngrams(n).tolist() for n in (2, 3)] == [toy.ngrams(n).tolist() for n in (2, 3)]
    assert trained.suffix.tolist() == toy.suffix.tolist()
