"""Folders of recordings and labels: finding their files, naming their utterances, and making new ones."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from lmtools.errors import FormatError, LmtoolsError
from lmtools.files.reading import File

AUDIO_SUFFIXES = {".wav", ".flac", ".ogg", ".opus", ".mp3", ".aif", ".aiff", ".sph"}

_CLUTTER = {"thumbs.db", "desktop.ini", "__macosx"}


def files_under(path: File) -> list[Path]:
    """The file itself, or the files at any depth of a folder, sorted, except for hidden and system files."""

    def refuse(error: OSError) -> None:
        raise LmtoolsError(f"{error.filename}: cannot read it: {error.strerror}")

    def visible(names: Iterable[str]) -> list[str]:
        return sorted(name for name in names if name[0] != "." and name.lower() not in _CLUTTER)

    if os.path.isfile(path):
        return [Path(path)]
    files, seen = [], {os.path.realpath(path)}
    for folder, folders, names in os.walk(path, onerror=refuse, followlinks=True):
        files += [Path(folder, name) for name in visible(names)]
        # A folder that is reached twice, through a link, is read once.
        real = {os.path.realpath(os.path.join(folder, name)): name for name in visible(folders)}
        folders[:] = [name for target, name in real.items() if target not in seen]
        seen.update(real)
    return sorted(files)


def utterance_ids(files: Sequence[Path]) -> dict[str, Path]:
    """Each file by its id, sorted: its name less the suffix, with `_` for spaces.

    If two files share a name, every id is a path from the files' common folder, as in `s1/bbaf2n`.
    """
    paths = list({os.path.abspath(file): file for file in files}.items())
    names = [file.stem for _, file in paths]
    if len(set(names)) < len(names):
        root = os.path.commonpath([path for path, _ in paths])
        names = [Path(path).relative_to(root).with_suffix("").as_posix() for path, _ in paths]
    by_id: dict[str, Path] = {}
    for name, (_, file) in zip(names, paths, strict=True):
        utterance = "_".join(os.fsencode(name).decode(errors="backslashreplace").split())
        if by_id.setdefault(utterance, file) != file:
            raise FormatError(f"{by_id[utterance]} and {file} would have the same id; rename one")
    return dict(sorted(by_id.items()))


def make_folder(folder: Path) -> Path:
    """The folder, made with its parents if need be."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise LmtoolsError(f"{folder}: cannot make this folder: {error.strerror}") from None
    return folder


def require_unused(folder: Path) -> None:
    """Refuse a place where new files could replace or mingle with old ones."""
    if os.path.exists(folder) and files_under(folder):
        raise LmtoolsError(f"{folder}: already in use; name a new or empty folder")
