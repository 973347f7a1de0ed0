import subprocess
import sys
import threading

import pytest

from lmtools.runtime import parallel
from lmtools.runtime.parallel import job_count, map_all, ordered_map, using_jobs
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
