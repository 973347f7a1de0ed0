import errno
import mmap
import pickle
import zlib
from pathlib import Path

import pytest

import lmtools
from lmtools.formats.lmb import container
from lmtools.formats.lmb.container import BinaryFile
from tests.reference import arpa_text
from tests.texts import zipf_sentences

VERSION_1 = Path(__file__).parents[1] / "fixtures" / "version-1.lmb"


@pytest.fixture(scope="module")
def model():
    return lmtools.train(zipf_sentences(2000), order=4, smoothing="kneser-ney", unk="OOV")


@pytest.mark.parametrize("name", ["m.lmb", "m.lmb.gz", "m.lmb.zst"])
def test_both_ways_without_loss(tmp_path, model, name):
    model.save(tmp_path / name)
    (tmp_path / name).rename(tmp_path / "any-name")
    assert arpa_text(lmtools.load(tmp_path / "any-name")) == arpa_text(model)


def test_the_same_bytes_by_way_of_arpa(tmp_path, model):
    model.save(tmp_path / "direct.lmb")
    model.save(tmp_path / "m.arpa")
    lmtools.load(tmp_path / "m.arpa").save(tmp_path / "converted.lmb")
    assert (tmp_path / "direct.lmb").read_bytes() == (tmp_path / "converted.lmb").read_bytes()


def test_a_version_1_file_opens():
    assert arpa_text(lmtools.load(VERSION_1)) == VERSION_1.with_suffix(".arpa").read_text(encoding="utf-8")
    assert lmtools.load(VERSION_1).score("緑 茶 please") == pytest.approx(
        lmtools.load(VERSION_1.with_suffix(".arpa")).score("緑 茶 please")
    )


def test_from_a_pipe_and_to_a_lower_order(cli):
    result = cli("convert", "--order", 2, stdin=VERSION_1.read_bytes())
    assert "ngram 2=" in result.out
    assert "ngram 3=" not in result.out


def test_a_later_version_is_named(tmp_path):
    data = bytearray(VERSION_1.read_bytes())
    data[8] = 2
    (tmp_path / "m.lmb").write_bytes(data)
    with pytest.raises(lmtools.FormatError, match="version 2"):
        lmtools.load(tmp_path / "m.lmb")


def test_a_cut_file_is_refused_on_opening(tmp_path):
    data = VERSION_1.read_bytes()
    for size in range(4, len(data), 7):
        (tmp_path / f"{size}.lmb").write_bytes(data[:size])
        with pytest.raises(lmtools.FormatError, match="cut short"):
            lmtools.load(tmp_path / f"{size}.lmb")


def test_any_changed_byte_is_refused_on_opening(tmp_path):
    data = VERSION_1.read_bytes()
    for place in range(0, len(data), 3):
        file = tmp_path / f"{place}.lmb"
        file.write_bytes(data[:place] + bytes([data[place] ^ 0x45]) + data[place + 1 :])
        with pytest.raises(lmtools.FormatError):
            lmtools.load(file)


@pytest.mark.parametrize("command", ["ppl", "score", "next", "sample", "info", "check", "convert"])
def test_no_command_uses_a_file_with_a_zeroed_block(tmp_path, cli, model, command, monkeypatch):
    monkeypatch.setattr(container, "_BYTES_PER_CHECK", 10_000)
    model.save(tmp_path / "m.lmb")
    assert cli(command, tmp_path / "m.lmb", stdin=b"w1 w2\n").status == 0
    data = (tmp_path / "m.lmb").read_bytes()
    (tmp_path / "damaged.lmb").write_bytes(data[:-90_000] + bytes(4096) + data[-90_000 + 4096 :])
    result = cli(command, tmp_path / "damaged.lmb", stdin=b"w1 w2\n")
    assert (result.status, "damaged (its checksum" in result.err) == (1, True)


@pytest.mark.parametrize("name", ["m.lmb", "m.bin"])
def test_a_file_larger_than_memory_opens(tmp_path, model, monkeypatch, name):
    def map_without_copying(*arguments, access, real=mmap.mmap):
        if access == mmap.ACCESS_COPY:  # This is how the system refuses to promise that much memory.
            raise OSError(errno.ENOMEM, "Cannot allocate memory")
        return real(*arguments, access=access)

    model.save(tmp_path / name)
    monkeypatch.setattr(mmap, "mmap", map_without_copying)
    text = zipf_sentences(20, seed=3)
    mapped = lmtools.load(tmp_path / name)
    assert lmtools.ppl(mapped, text).log10_prob == pytest.approx(lmtools.ppl(model, text).log10_prob)
    assert mapped.score(text[0]) == pytest.approx(model.score(text[0]))


@pytest.mark.parametrize(
    ("array", "place", "change"),
    [
        ("word", -1, -1),
        ("word", -2, 10**6),
        ("suffix", -1, -1),
        ("first", 3, -99),
        ("vocabulary.data", 12, 1),
    ],
)
def test_a_right_checksum_does_not_excuse_a_wrong_table(tmp_path, array, place, change):
    data = bytearray(VERSION_1.read_bytes())
    BinaryFile.parse(memoryview(data), "").arrays[array][place] += change
    (tmp_path / "m.lmb").write_bytes(data[:-4] + zlib.crc32(data[:-4]).to_bytes(4, "little"))
    with pytest.raises(lmtools.FormatError, match="its table"):
        lmtools.load(tmp_path / "m.lmb").save(tmp_path / "m.arpa")


def test_a_mapped_model_pickles_as_its_name(tmp_path, model):
    model.save(tmp_path / "m.lmb")
    data = pickle.dumps(lmtools.load(tmp_path / "m.lmb"))
    assert len(data) < 500
    assert (
        pickle.loads(data).score("w1 w2")
        == pickle.loads(pickle.dumps(model)).score("w1 w2")
        == model.score("w1 w2")
    )
    lmtools.train(["another text"]).save(tmp_path / "m.lmb")
    with pytest.raises(lmtools.LmtoolsError, match="changed"):
        pickle.loads(data)
