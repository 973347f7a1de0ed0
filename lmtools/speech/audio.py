"""Recordings, turned into what a recogniser takes: one channel of 16-bit samples at its own rate."""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lmtools.errors import FormatError, LmtoolsError
from lmtools.files.jobs import note_input
from lmtools.files.reading import File
from lmtools.speech.folders import AUDIO_SUFFIXES, files_under, utterance_ids
from lmtools.text.listing import first_few

log = logging.getLogger(__name__)

Audio = File | Iterable[File] | Mapping[str, File]
"""A recording or a folder of them; several of either; or the recording of each utterance id."""

Samples = NDArray[np.int16]

MAX_HOURS = 6
MIN_RATE = 4000
MAX_UTTERANCE_S = 60
PAUSE_S = 0.2
_UNKNOWN_FRAMES = 2**63 - 1
"""The length of a FLAC file that was written to a pipe, and so has none in its header."""


def find_recordings(audio: Audio) -> dict[str, Path]:
    """The recording of each utterance id, sorted by id."""
    if isinstance(audio, Mapping):
        recordings = {utterance: Path(file) for utterance, file in sorted(audio.items())}
    else:
        paths = [audio] if isinstance(audio, str | os.PathLike) else audio
        recordings = utterance_ids([file for path in paths for file in _recordings_in(path)])
    if not recordings:
        raise LmtoolsError("no recordings were given; name WAV or FLAC files, or a folder of them")
    return recordings


def _recordings_in(path: File) -> list[Path]:
    files = files_under(path)
    if not os.path.isdir(path):
        return files
    recordings = [file for file in files if file.suffix.lower() in AUDIO_SUFFIXES]
    if not recordings:
        raise LmtoolsError(f"{path}: this folder has no WAV or FLAC files")
    if others := [file.name for file in files if file.suffix.lower() not in AUDIO_SUFFIXES]:
        log.info("%s: not read as audio: %s", path, first_few(others, 3))
    return recordings


@contextmanager
def _opened(file: Path) -> Iterator[Any]:
    import soundfile

    note_input(file)

    class Stream(soundfile.SoundFile):  # type: ignore[misc]
        def seekable(self) -> bool:
            """Otherwise soundfile seeks after each read, which fails at the end of a file of unknown length."""
            return False

    try:
        with open(file, "rb") as stream, Stream(stream.fileno(), closefd=False) as sound:
            if sound.samplerate < MIN_RATE:
                raise FormatError(f"{file}: it is sampled below {MIN_RATE} Hz; save it again")
            yield sound
    except OSError as error:
        raise LmtoolsError(f"{file}: cannot read it: {error.strerror}") from None
    except soundfile.LibsndfileError as error:
        cause = error.error_string.rstrip(".")
        raise FormatError(f"{file}: not audio, or damaged ({cause}); save it as WAV or FLAC") from None


def _check_length(frames: int, sound: Any, file: Path) -> None:
    if frames > MAX_HOURS * 3600 * sound.samplerate:
        raise FormatError(f"{file}: it is over {MAX_HOURS} hours long; split it")


def _blocks(sound: Any, file: Path) -> Iterator[NDArray[np.float32]]:
    frames = 0
    while len(block := sound.read(1 << 16, "float32", always_2d=True)):
        _check_length(frames := frames + len(block), sound, file)
        yield block


def read_header(file: Path) -> tuple[float, int]:
    """A recording's length in seconds, and its sample rate."""
    with _opened(file) as sound:
        frames = sum(map(len, _blocks(sound, file))) if sound.frames == _UNKNOWN_FRAMES else sound.frames
        _check_length(frames, sound, file)
        return frames / sound.samplerate, sound.samplerate


def read_samples(file: Path, rate: int) -> Samples:
    """The mean of a recording's channels, at the given rate. Sound that would clip is made quieter."""
    import soxr

    with _opened(file) as sound:
        resampler = soxr.ResampleStream(sound.samplerate, rate, 1)
        parts = []
        for block in _blocks(sound, file):
            mono = np.nan_to_num(block).mean(axis=1)
            parts.append(mono if sound.samplerate == rate else resampler.resample_chunk(mono))
        parts.append(resampler.resample_chunk(np.zeros(0, np.float32), last=True))
    wave = np.concatenate(parts)
    wave *= 32768 / max(1, np.abs(wave).max(initial=0))
    return np.asarray(wave.round(out=wave).clip(-32768, 32767, out=wave), np.int16)


def split_at_pauses(samples: Samples, rate: int) -> Iterator[Samples]:
    """Pieces of at most `MAX_UTTERANCE_S`, each cut at the quietest moment after its first quarter."""
    longest, pause = MAX_UTTERANCE_S * rate, int(PAUSE_S * rate)
    while len(samples) > longest:
        energy = np.cumsum(np.square(samples[longest // 4 : longest], dtype=np.int64))
        cut = longest // 4 + int(np.argmin(energy[pause:] - energy[:-pause])) + pause // 2
        yield samples[:cut]
        samples = samples[cut:]
    yield samples
