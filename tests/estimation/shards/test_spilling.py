import errno
import os
import pickle
import random
import signal
import subprocess
import sys
import time
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lmtools
from lmtools.estimation.shards.file_parts import line_range
from lmtools.estimation.shards.model import ShardedModel
from lmtools.runtime import spilling
from tests.reference import SMOOTHINGS, corpora
from tests.texts import zipf_sentences

TRAIN = [sys.executable, "-m", "lmtools", "train"]


@settings(max_examples=50)
@given(
    corpora(),
    st.integers(1, 5),
    st.sampled_from(SMOOTHINGS),
    st.lists(st.integers(0, 2), min_size=4, max_size=4),
    st.sampled_from([{}, {"vocab": ["a", "b"]}, {"vocab": ["a", "b", "c", "z"]}, {"vocab_size": 2}]),
    st.booleans(),
    st.booleans(),
    st.sampled_from([2, 5, 1000]),
)
def test_any_options_give_the_same_bytes(
    shards_of, saved, corpus, order, smoothing, cutoffs, vocab, closed, reverse, rows
):
    options = {"order": order, "smoothing": smoothing, "cutoffs": sorted(cutoffs)[: order - 1], **vocab}
    shards_of(None)
    whole = lmtools.train(corpus, closed=closed, reverse=reverse, **options)
    shards_of(rows)
    spilled = lmtools.train(corpus, closed=closed, reverse=reverse, jobs=1, **options)
    assert isinstance(spilled, ShardedModel) and not isinstance(whole, ShardedModel)
    assert saved(spilled) == saved(whole)
    assert saved(spilled, ".lmb") == saved(whole, ".lmb")


@pytest.mark.parametrize("smoothing", SMOOTHINGS)
def test_fitted_discounts_give_the_same_bytes(shards_of, saved, smoothing):
    options = {"order": 4, "smoothing": smoothing, "cutoffs": [0, 0, 1], "vocab_size": 300}
    whole = lmtools.train(zipf_sentences(3000), **options)
    shards_of(3000)
    assert saved(lmtools.train(zipf_sentences(3000), **options)) == saved(whole)


@pytest.mark.parametrize("reverse", [False, True])
def test_a_switch_in_the_middle_of_a_pipe(cli, shards_of, text_file, temp_dir, reverse):
    arguments = ["train", "--jobs", 1, "--smoothing", "kneser-ney", *["--reverse"] * reverse]
    whole = cli(*arguments, stdin=(text_file.read_bytes() + b"\n") * 2)
    shards_of(100_000)
    spilled = cli(*arguments, stdin=(text_file.read_bytes() + b"\n") * 2)
    assert "temporary files" in spilled.err and "temporary files" not in whole.err
    assert spilled.out == whole.out
    assert not list(temp_dir.iterdir())


def test_a_corpus_on_one_line(shards_of, saved, text_file):
    lines = text_file.read_text("utf-8").split("\n") * 2
    whole = saved(lmtools.train(lines))
    assert saved(lmtools.train([" </s> <s> ".join(lines)])) == whole
    shards_of(200_000)
    assert saved(lmtools.train([" </s> <s> ".join(lines)])) == whole


def test_a_spilled_model_is_a_model(shards_of, saved, temp_dir):
    whole = lmtools.train(zipf_sentences(500))
    shards_of(500)
    spilled = lmtools.train(zipf_sentences(500))
    assert spilled.counts == whole.counts and list(temp_dir.iterdir())
    assert spilled.score("w1 w8 w3") == whole.score("w1 w8 w3")
    assert saved(lmtools.prune(spilled, keep=0.5)) == saved(lmtools.prune(whole, keep=0.5))
    assert saved(pickle.loads(pickle.dumps(spilled))) == saved(whole)
    del spilled
    assert not list(temp_dir.iterdir())


def test_ranges_share_out_the_lines(tmp_path):
    data = b"a\n\nbb cc\r\nd\n" + b"e" * 30 + b"\nlast"
    (tmp_path / "t").write_bytes(data)
    for count in range(1, len(data) + 3):
        cuts = [len(data) * index // count for index in range(count + 1)]
        parts = [b"".join(line_range(tmp_path / "t", *cuts[i : i + 2])) for i in range(count)]
        assert b"".join(part[1:] if cut else part for cut, part in zip(cuts, parts, strict=False)) == data


def test_a_position_past_2_to_the_32(tmp_path):
    with open(tmp_path / "sparse", "wb") as file:
        file.seek(1 << 32)
        file.write(b"first\nsecond\nthird\n")
    assert b"".join(line_range(tmp_path / "sparse", (1 << 32) + 2, (1 << 32) + 8)) == b"\nsecond\n"


def test_a_full_disk_names_the_folder_and_the_flag(cli, shards_of, monkeypatch, tmp_path, temp_dir):
    def dump(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    shards_of(10)
    monkeypatch.setattr(pickle, "dump", dump)
    result = cli("train", "--temp-dir", temp_dir, "-o", tmp_path / "m.arpa", stdin="a b c")
    assert result.status == 1
    assert all(part in result.err for part in (str(temp_dir), "No space left", "--temp-dir"))
    assert list(tmp_path.rglob("*")) == [temp_dir]


def test_a_temporary_folder_in_memory_is_passed_over(monkeypatch, tmp_path, temp_dir):
    monkeypatch.setattr(spilling, "_LASTING_TEMP_DIR", str(tmp_path))
    assert spilling.default_temp_dir() == str(temp_dir)
    mounts = [SimpleNamespace(mountpoint=str(temp_dir), fstype="tmpfs")]
    monkeypatch.setattr("psutil.disk_partitions", lambda all: mounts)
    assert spilling.default_temp_dir() == str(tmp_path)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--memory", "1M"], 1, "needs at least --memory"),
        (["--memory", "lots"], 2, "--memory 2G"),
        (["--temp-dir", "missing"], 2, "folder that exists"),
        (["--memory", "1G", "--scheduler", "tcp://127.0.0.1:8786"], 2, "--memory-limit"),
    ],
)
def test_wrong_resources(cli, arguments, status, message):
    result = cli("train", *arguments, stdin="a b")
    assert result.status == status and message in result.err


@pytest.fixture(scope="module")
def large_file(tmp_path_factory):
    """Its 5-grams take about 380 MB to train in memory."""
    rng, words = random.Random(0), [f"w{number}" for number in range(5000)]
    path = tmp_path_factory.mktemp("large") / "large.txt"
    path.write_text("".join(" ".join(rng.choices(words, k=40)) + "\n" for _ in range(60_000)), "utf-8")
    return path


def train_in_a_process(large_file, before="", **options):
    """The n-gram counts, whether it spilled, and the peak resident bytes."""
    code = f"""
import lmtools, os, psutil, re
train = lmtools.train
{before}
model = train("-", order=5, jobs=2, **{options})
model.save(os.devnull)
if os.name == "nt":
    peak = psutil.Process().memory_info().peak_wset
else:
    peak = 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
print((model.counts, type(model).__name__, peak))
"""
    with open(large_file) as text:
        return eval(subprocess.check_output([sys.executable, "-c", code], stdin=text))


@pytest.mark.skipif(sys.platform not in ("linux", "win32"), reason="reads /proc")
def test_the_process_stays_under_the_limit(large_file):
    counts, kind, peak = train_in_a_process(large_file, memory="340M")
    assert counts[-1] == 60_000 * 38 and kind == "ShardedModel"
    assert peak < 340 << 20


@pytest.mark.skipif(sys.platform != "linux", reason="needs ulimit -v")
def test_with_no_flag_it_spills_under_the_system_limit(large_file):
    before = (
        "train(['a b'] * 10**6);"  # This is enough text to start threads, which reserve addresses.
        "import psutil, resource; size = psutil.Process().memory_info().vms + (480 << 20);"
        "resource.setrlimit(resource.RLIMIT_AS, (size, size))"
    )
    counts, kind, _ = train_in_a_process(large_file, before)
    assert counts[-1] == 60_000 * 38 and kind == "ShardedModel"


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.parametrize(
    ("number", "pattern"), [(signal.SIGINT, "temp/*/tallies-*"), (signal.SIGTERM, ".m.arpa.*")]
)
def test_a_signal_leaves_nothing(large_file, tmp_path, temp_dir, number, pattern):
    limits = ["--order", "5", "--memory", "340M", "--temp-dir", temp_dir]
    command = [*TRAIN, large_file, *limits, "-o", tmp_path / "m.arpa"]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        while process.poll() is None and not list(tmp_path.glob(pattern)):
            time.sleep(0.005)
        process.send_signal(number)
        assert b"Traceback" not in process.stderr.read()
    assert process.returncode == 128 + number
    assert list(tmp_path.rglob("*")) == [temp_dir]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_leaves_the_parent_its_model(tmp_path):
    code = """if True:
        import os, sys, lmtools
        model = lmtools.train(["hot tea\\t2"], counts=True, order=2)
        if not os.fork():
            sys.exit()
        os.wait()
        model.save("tea.arpa")
    """
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    assert "hot tea" in (tmp_path / "tea.arpa").read_text("utf-8")


@pytest.mark.parametrize("options", [{"to": "kenlm"}, {"to": "kenlm-trie"}, {"to": "kenlm-trie", "bits": 5}])
def test_shards_give_the_same_kenlm_file(shards_of, tmp_path, options):
    for rows in (None, 3000):
        shards_of(rows)
        model = lmtools.train(zipf_sentences(2000), order=4, smoothing="kneser-ney", cutoffs=[0, 0, 1])
        model.save(tmp_path / str(rows), **options)
    assert isinstance(model, ShardedModel)
    assert (tmp_path / "3000").read_bytes() == (tmp_path / "None").read_bytes()
