"""The output of a speech model: an array of frames by labels for each utterance."""

import io
import math
import os
import sys
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lmtools.errors import FormatError, UsageError
from lmtools.files.jobs import is_stream, note_input
from lmtools.files.reading import File, display_name
from lmtools.runtime.kernels import Floats

Logits = File | Mapping[str, ArrayLike] | Iterable[tuple[str, ArrayLike]]
"""An `.npz` file with an array for each id, an `.npy` file, a folder of those, or the ids and the arrays."""

_FRAMES_PER_BATCH = 8000
_VALUES_PER_BATCH = 1 << 22
_ARRAYS_PER_BATCH = 256

_LOWEST = -1e4
"""Stands for the logarithm of zero, so that sums stay finite."""

_HOW_TO_SAVE = "save an array of frames by labels for each utterance, with numpy.savez(file, **arrays)"


def read_logits(source: Logits) -> Iterator[tuple[str, Any]]:
    """Each id and its array, which is read only when its turn comes."""
    seen: set[str] = set()
    for key, array in _named_arrays(source):
        name = str(key)
        if name in seen or name.split() != [name]:
            raise FormatError(
                f"the id {name[:60]!r} occurs twice or holds white space; give each array a plain one"
            )
        seen.add(name)
        yield name, _as_array(array, name)


def _as_array(given: Any, name: str) -> Any:
    """Nested lists as an array. An array or a tensor stays as it is."""
    try:
        return given if hasattr(given, "shape") else np.asarray(given)
    except ValueError:
        raise FormatError(
            f"{name}: its frames differ in length; give each one a value for every label"
        ) from None


def in_batches(arrays: Iterable[tuple[str, Any]]) -> Iterator[list[tuple[str, Any]]]:
    """Groups that are large enough to share the calls of a model, and small enough to be shared among cores."""
    batch, frames, values = [], 0, 0
    for name, array in arrays:
        batch.append((name, array))
        shape = np.shape(array)
        frames, values = frames + math.prod(shape[:-1]) + 1, values + math.prod(shape)
        if frames >= _FRAMES_PER_BATCH or values >= _VALUES_PER_BATCH or len(batch) == _ARRAYS_PER_BATCH:
            yield batch
            batch, frames, values = [], 0, 0
    if batch:
        yield batch


def _named_arrays(source: Logits) -> Iterator[tuple[str, Any]]:
    if isinstance(source, Mapping):
        yield from source.items()
    elif not isinstance(source, str | os.PathLike):
        for pair in source:
            if not isinstance(pair, tuple):
                raise UsageError("give each array an id, as in {'utt1': array}, or use lmtools.Decoder")
            yield pair
    elif os.path.isdir(source):
        if not (files := sorted(Path(source).glob("*.np[yz]"))):
            raise FormatError(f"{source}: there are no .npy or .npz files here; {_HOW_TO_SAVE}")
        for file in files:
            yield from _read_file(file)
    else:
        yield from _read_file(source)


def _read_file(file: File) -> Iterator[tuple[str, Any]]:
    name = display_name(file)
    note_input(file)
    try:
        with nullcontext(sys.stdin.buffer) if os.fspath(file) == "-" else open(file, "rb") as given:
            # A zip archive is read from its end.
            stream = io.BytesIO(given.read()) if is_stream(file) else given
            if not stream.read(6).startswith((b"PK", b"\x93NUMPY")):
                raise FormatError(f"{name}: this is no .npz or .npy file; {_HOW_TO_SAVE}")
            stream.seek(0)
            loaded = np.load(stream, allow_pickle=False)
            yield from [(Path(file).stem, loaded)] if isinstance(loaded, np.ndarray) else loaded.items()
    except OSError as error:
        raise FormatError(f"{name}: cannot read it: {error.strerror or error}") from None
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise FormatError(f"{name}: cannot read its arrays ({error}); {_HOW_TO_SAVE}") from None


def checked_frames(array: Any, label_count: int, name: str) -> Floats:
    """Logits, log-probabilities or probabilities, as log-probabilities plus any constant in each frame."""
    if hasattr(array, "detach"):  # A torch tensor may be on a GPU, or have a type that numpy lacks.
        array = array.detach().cpu().float()
    given = np.asarray(_as_array(array, name))
    if given.dtype.kind not in "fiu":
        raise FormatError(f"{name}: this is not an array of numbers; {_HOW_TO_SAVE}")
    if given.size == 0:
        return np.empty((0, label_count), np.float32)
    if given.ndim == 3 and 1 in given.shape[:2]:
        given = given.reshape(-1, given.shape[2])
    if given.ndim != 2:
        raise FormatError(f"{name}: its shape is {given.shape}; {_HOW_TO_SAVE}")
    frames = np.array(given, np.float32, order="C")
    if frames.shape[0] == label_count and (frames.shape[1] != label_count or _is_transposed(frames)):
        raise FormatError(f"{name}: its shape is {given.shape}, labels by frames; transpose it")
    if frames.shape[1] != label_count:
        raise FormatError(
            f"{name}: each frame has {frames.shape[1]:,} values, but the alphabet has {label_count:,} labels "
            "with the blank; give --alphabet the labels of the speech model that made it"
        )
    frames = _without_padding(frames)
    lowest, highest = frames.min(initial=0), frames.max(initial=0)
    if not highest < np.inf or (lowest == -np.inf and np.isneginf(frames).all(axis=1).any()):
        frame = np.argmax(~np.isfinite(frames.max(axis=1)))
        raise FormatError(
            f"{name}: frame {frame} holds NaN or infinity; run the speech model again, in float32"
        )
    if lowest >= 0 and np.allclose(frames.sum(axis=1), 1, atol=0.02):
        with np.errstate(divide="ignore"):
            frames, lowest = np.log(frames), -np.inf
    if lowest < _LOWEST:
        np.maximum(frames, frames.max(axis=1, keepdims=True) + _LOWEST, out=frames)
    return frames


def _without_padding(frames: Floats) -> Floats:
    """The arrays of a batch are made equally long by frames that hold one value throughout, such as 0 or -100."""
    if frames[-1].min() != frames[-1].max():
        return frames
    return frames[: np.flatnonzero(frames.min(axis=1) != frames.max(axis=1)).max(initial=-1) + 1]


def _is_transposed(square: Floats) -> bool:
    """Whether the columns of a square array are distributions, and its rows are not."""
    with np.errstate(over="ignore"):
        prob = square if square.min() >= 0 else np.exp(square)
    return np.allclose(prob.sum(axis=0), 1, atol=0.01) and not np.allclose(prob.sum(axis=1), 1, atol=0.02)


def log_total(frames: Floats) -> float:
    """What must be taken from the score of an alignment to make it a log probability."""
    highest = frames.max(axis=1, keepdims=True)
    return float((np.log(np.exp(frames - highest).sum(axis=1, dtype=np.float64)) + highest[:, 0]).sum())
