import os

import numpy as np
import pytest
import soundfile

from lmtools.errors import LmtoolsError
from lmtools.speech.audio import find_recordings, read_header, read_samples, split_at_pauses


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).touch()


@pytest.mark.parametrize("rate", [8000, 16000, 44100, 48000])
def test_a_stereo_tone_keeps_its_pitch_and_length(tmp_path, rate):
    tone = 0.5 * np.sin(2 * np.pi * 440 * np.arange(3 * rate) / rate)
    soundfile.write(tmp_path / "a.flac", np.column_stack([tone, tone]), rate)
    expected = 16384 * np.sin(2 * np.pi * 440 * np.arange(48000) / 16000)
    assert np.abs(read_samples(tmp_path / "a.flac", 16000) - expected)[200:-200].max() < 20


def test_long_audio_is_cut_in_its_pauses():
    samples = np.full(150 * 100, 1000, np.int16)
    samples[4000:4020] = samples[9500:9520] = 0
    assert [len(piece) for piece in split_at_pauses(samples, 100)] == pytest.approx([4010, 5500, 5490], abs=2)


def test_ids_are_names_unless_names_repeat(tmp_path):
    touch(tmp_path, "s1/a.wav", "s1/._a.wav", "s1/notes.txt", "s2/a.WAV", "s2/b c.flac")
    if os.name == "posix":
        (tmp_path / "s2" / "loop").symlink_to(tmp_path)
    assert list(find_recordings([tmp_path / "s1", tmp_path / "s1/a.wav"])) == ["a"]
    assert list(find_recordings(tmp_path)) == ["s1/a", "s2/a", "s2/b_c"]
    touch(tmp_path, "s1/a.flac")
    with pytest.raises(LmtoolsError, match="same id"):
        find_recordings(tmp_path)


def test_bad_audio_is_named_before_the_model_is_read(cli, tmp_path):
    assert "has no WAV or FLAC" in cli("recognize", "model.arpa", tmp_path).err
    assert "gone.wav: cannot read it" in cli("recognize", "model.arpa", tmp_path / "gone.wav").err
    (tmp_path / "text.wav").write_text("not sound", "utf-8")
    assert "text.wav: not audio" in cli("recognize", "model.arpa", tmp_path).err
    assert cli("recognize", tmp_path).status == cli("recognize", "a.wav", "b.wav").status == 2


def test_a_flac_file_with_no_length_in_its_header(tmp_path):
    whole, piped = tmp_path / "whole.flac", tmp_path / "piped.flac"
    soundfile.write(whole, 0.5 * np.sin(np.arange(80_000)), 16000)
    data = bytearray(whole.read_bytes())
    data[21] &= 0xF0
    data[22:26] = bytes(4)
    piped.write_bytes(data)
    assert read_header(piped) == (5, 16000)
    assert np.array_equal(read_samples(piped, 16000), read_samples(whole, 16000))
