import subprocess
import sys
import threading

import numpy as np
import pytest

import lmtools
from lmtools.estimation import counting
from lmtools.runtime import parallel
from lmtools.runtime.parallel import job_count, map_all, ordered_map, using_jobs
from lmtools.table import sorting
from tests.texts import zipf_sentences


def test_one_job_is_one_thread():
    with using_jobs(1):
        threads = set(ordered_map(lambda _: threading.get_ident(), range(9)))
    assert threads == {threading.get_ident()}


def test_workers_share_out_the_jobs():
    with using_jobs(6):
        assert map_all(lambda _: job_count(), range(2)) == [3, 3]
        assert set(ordered_map(lambda _: job_count(), range(20))) == {1}


def test_the_default_keeps_to_a_cpu_quota(monkeypatch):
    monkeypatch.setattr(parallel, "cpu_quota", lambda: 1)
    assert job_count() == 1


@pytest.mark.skipif(sys.platform != "linux", reason="needs ulimit -v")
def test_many_jobs_under_an_address_space_limit(tmp_path):
    (tmp_path / "text").write_text("\n".join(zipf_sentences(20_000, words=5000) * 40), "utf-8")
    command = f"ulimit -v 1000000; {sys.executable} -m lmtools train -q --jobs 64 text -o model.arpa"
    subprocess.run(["sh", "-c", command], cwd=tmp_path, check=True)
    assert (tmp_path / "model.arpa").read_bytes().endswith(b"\\end\\\n")


def test_long_work_comes_in_parts_so_that_ctrl_c_is_heard(monkeypatch):
    text = zipf_sentences(3000, words=500)
    whole = lmtools.train(text, order=5, smoothing="kneser-ney").table
    lengths = []

    def distribute(items, *others):
        lengths.append(len(items))
        sorting.distribute(items, *others)

    monkeypatch.setattr(counting, "distribute", distribute)
    monkeypatch.setattr(counting, "_MOST_SLOTS_PER_PART", 1000)
    monkeypatch.setattr(parallel, "ROWS_PER_RANGE", 100)
    parts = lmtools.train(text, order=5, smoothing="kneser-ney").table
    assert max(lengths) == 1000 and np.array_equal(parts.log10_prob, whole.log10_prob)
    keys = np.random.default_rng(0).integers(50, size=(1, 5000), dtype=np.int32)
    assert np.array_equal(sorting.sorted_rows(keys), np.argsort(keys[0], kind="stable"))


@pytest.mark.parametrize("count", [0, 1, 2, 9])
def test_only_several_items_start_threads(count):
    with using_jobs(2):
        done = list(ordered_map(lambda item: (item, threading.get_ident()), iter(range(count))))
    assert [item for item, _ in done] == list(range(count))
    assert all((thread == threading.get_ident()) == (count == 1) for _, thread in done)
