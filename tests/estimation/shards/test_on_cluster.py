"""A real scheduler and workers, on loopback."""

import gzip
import os
import socket
import subprocess
import sys
from contextlib import contextmanager

import pytest

import lmtools
from lmtools.runtime import progress
from lmtools.training.count_writer import count
from tests.texts import zipf_sentences

distributed = pytest.importorskip("distributed")

LOOPBACK = {
    "host": "127.0.0.1",
    "dashboard_address": None,
    "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
}


@pytest.fixture(scope="module")
def cluster():
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as cluster:
        yield cluster


@pytest.mark.parametrize(
    "options",
    [
        {"order": 4, "smoothing": "kneser-ney"},
        {"smoothing": "good-turing", "cutoffs": [0, 1], "vocab_size": 500, "closed": True, "reverse": True},
    ],
)
def test_the_same_bytes(cluster, saved, text_file, options):
    whole = lmtools.train(text_file, **options)
    spread = lmtools.train(text_file, scheduler=cluster.scheduler_address, **options)
    assert saved(spread) == saved(whole)
    for suffix in (".lmb", ".bin", ".trie"):
        assert saved(spread, suffix) == saved(whole, suffix)


def test_files_of_every_kind(cluster, saved, text_file, tmp_path):
    text = text_file.read_text("utf-8")[:1_200_000] + " 猫 ソ\n\ufeffb\n"
    contents = {
        "packed.gz": gzip.compress(text.encode("shift_jis", "ignore"), 1),
        "wide": text.encode("utf-16"),
        "marked": text.replace("\n", "\r\n").encode("utf-8-sig"),
        "mac": text.replace("\n", "\r").encode("shift_jis", "ignore"),
        "empty": b"",
        "short": "ソ b".encode("shift_jis"),
    }
    for name, content in contents.items():
        (tmp_path / name).write_bytes(content)
    files, options = [tmp_path / name for name in contents], {"order": 2, "encoding": "shift_jis"}
    spread = lmtools.train(files, scheduler=cluster.scheduler_address, **options)
    assert saved(spread) == saved(lmtools.train(files, **options))


@pytest.mark.parametrize(
    ("header", "row", "flags"),
    [("id,said\n", "{},{}\n", {"field": "said"}), ("", "{} {}\n", {"input_format": "kaldi"})],
)
def test_workers_read_layouts(cluster, saved, text_file, tmp_path, header, row, flags):
    rows = (row.format(*pair) for pair in enumerate(text_file.read_text("utf-8").splitlines()))
    (tmp_path / "a").write_text(header + "".join(rows), "utf-8")
    spread = lmtools.train(tmp_path / "a", order=2, scheduler=cluster.scheduler_address, **flags)
    assert saved(spread) == saved(lmtools.train(text_file, order=2))


def test_counts_weights_and_segmenting(cluster, saved, tmp_path):
    files, on_cluster = [tmp_path / "a", tmp_path / "b"], {"scheduler": cluster.scheduler_address}
    files[0].write_text("\n".join(zipf_sentences(20_000)), "utf-8")
    files[1].write_text("It's raw text. Isn't it?\n", "utf-8")
    options = {"order": 2, "lang": "en"}
    count(files, tmp_path / "counts", weights=[0.3, 2], **options, **on_cluster)
    spread = lmtools.train(tmp_path / "counts", counts=True, **options, **on_cluster)
    assert saved(spread) == saved(lmtools.train(files, weights=[0.3, 2], **options))


@pytest.mark.parametrize("stage", ["Counting 2-grams", "Writing the model"])
def test_a_killed_worker_changes_nothing(cluster, saved, text_file, stage):
    killed = []

    @contextmanager
    def kill_a_worker(description, total):
        if description == stage:
            killed.append(cluster.workers[0].pid)
            os.kill(killed[0], 9)
        yield lambda amount: None

    cluster.wait_for_workers(2)
    token = progress.display.set(kill_a_worker)
    try:
        spread = saved(lmtools.train(text_file, scheduler=cluster.scheduler_address))
    finally:
        progress.display.reset(token)
    assert killed and spread == saved(lmtools.train(text_file))


def test_a_fault_late_in_a_file_has_its_line(cluster, cli, text_file, tmp_path):
    (tmp_path / "bad").write_bytes(text_file.read_bytes() + b"\n\xff\n")
    result = cli("train", tmp_path / "bad", "--scheduler", cluster.scheduler_address)
    assert result.status == 1 and "bad:60001: this is not utf-8" in result.err


def test_json_lines_are_read_as_on_one_machine(cluster, cli, tmp_path):
    (tmp_path / "crawl").write_text('{"text": "It is raw text."}\n' * 20_000, "utf-8")
    arguments = ["train", tmp_path / "crawl", "--lang", "en"]
    result = cli(*arguments, "--scheduler", cluster.scheduler_address)
    assert (result.status, result.out) == (0, cli(*arguments).out) and "100,000 words" in result.err


def test_text_that_workers_cannot_see(cluster, cli, tmp_path):
    result = cli("train", tmp_path / "elsewhere.txt", "--scheduler", cluster.scheduler_address)
    assert result.status == 1 and "elsewhere.txt" in result.err and "every worker" in result.err
    piped = cli("train", "--scheduler", cluster.scheduler_address, stdin="a b")
    assert piped.status == 2 and "name files" in piped.err


def test_an_unreachable_scheduler(cli, text_file, monkeypatch):
    monkeypatch.setattr("lmtools.estimation.shards.on_cluster.CONNECT_TIMEOUT_S", 0.3)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        result = cli("train", text_file, "--scheduler", f"127.0.0.1:{deaf.getsockname()[1]}")
    assert result.status == 1 and "no Dask scheduler answers" in result.err


def test_a_scheduler_with_no_workers(cli, text_file, monkeypatch):
    monkeypatch.setattr("lmtools.estimation.shards.on_cluster.WORKER_TIMEOUT_S", 0.3)
    with distributed.LocalCluster(n_workers=0, **LOOPBACK) as empty:
        result = cli("train", text_file, "--scheduler", empty.scheduler_address)
    assert result.status == 1 and "dask worker" in result.err


def test_a_scheduler_that_goes_away(text_file):
    @contextmanager
    def close_the_cluster(description, total):
        if description == "Sharding":
            doomed.close()
        yield lambda amount: None

    with distributed.LocalCluster(n_workers=1, processes=False, protocol="tcp", **LOOPBACK) as doomed:
        token = progress.display.set(close_the_cluster)
        with pytest.raises(lmtools.LmtoolsError, match="the cluster failed"):
            lmtools.train(text_file, scheduler=doomed.scheduler_address)
        progress.display.reset(token)


def test_the_command_ends_quietly(cluster, cli, text_file):
    command = [
        sys.executable,
        "-m",
        "lmtools",
        "train",
        text_file,
        "-q",
        "--scheduler",
        cluster.scheduler_address,
    ]
    result = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout == cli("train", text_file).out
