import socket

import pytest

import lmtools


@pytest.fixture
def table(cli, tmp_path, monkeypatch):
    """The printed figures of each model, from a run with no network that keeps its files."""
    monkeypatch.setattr(socket.socket, "connect", None)
    result = cli("demo", "-o", tmp_path)
    assert result.status == 0
    rows = [line.replace(",", "").split() for line in result.out.split("\n\n")[1].splitlines()[2:]]
    return {name: [float(cell) for cell in cells] for name, *cells in rows}


def test_the_table_is_that_of_the_kept_files(table, tmp_path):
    tests = [tmp_path / "health.test.txt", tmp_path / "cooking.test.txt"]
    oovs = set()
    for name, figures in table.items():
        path = tmp_path / f"{name}.arpa"
        scores = [lmtools.ppl(path, text) for text in [*tests, tests]]
        assert figures[:4] == [*lmtools.load(path).counts, round(path.stat().st_size / 1000)]
        assert figures[4:] == pytest.approx([score.perplexity for score in scores], abs=0.06)
        oovs.add(scores[-1].oovs)
    assert len(oovs) == 1


def test_merging_helps_pruning_shrinks_and_the_last_model_is_exported(table, tmp_path):
    assert table["merged"][-1] < table["pruned-0.1"][-1] < min(table["health"][-1], table["cooking"][-1])
    assert sum(table["pruned-0.1"][1:3]) == sum(table["merged"][1:3]) // 10
    assert lmtools.load(tmp_path / "dictation/lm.bingram").counts == table["for-julius"][:3]
    assert "は\t[は]\tw a\n" in (tmp_path / "dictation/words.dict").read_text("utf-8")


def test_no_held_out_sentence_is_trained_on(table, tmp_path):
    train, test = (
        {line for path in tmp_path.glob(f"*.{part}.txt") for line in path.read_bytes().splitlines()}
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
