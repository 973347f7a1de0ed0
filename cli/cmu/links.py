"""`lmtools cmu link`: a small shell script for each bare name."""

import logging
import os
import shlex
import sys
from pathlib import Path

from lmtools.cli.cmu.commands import COMMANDS
from lmtools.errors import LmtoolsError
from lmtools.files.writing import open_output

_HEAD = b"#!/bin/sh\n# Made by `lmtools cmu link`.\n"

log = logging.getLogger(__name__)


def _is_foreign(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return os.path.lexists(path)
    with open(path, "rb") as stream:
        return stream.read(len(_HEAD)) != _HEAD


def link(folder: str, dialect: str = "cmu") -> None:
    """Write the scripts. Only earlier ones are replaced, never the original programs."""
    paths = [Path(folder, name) for name in COMMANDS if name != "link"]
    try:
        if foreign := next(filter(_is_foreign, paths), None):
            raise LmtoolsError(f"{foreign}: another program has that name; choose another folder")
        Path(folder).mkdir(parents=True, exist_ok=True)
        for path in paths:
            # -P keeps the files of the working folder from being imported.
            call = shlex.join([sys.executable, "-P", "-m", "lmtools", "cmu", "--dialect", dialect, path.name])
            with open_output(path) as stream:
                stream.write(_HEAD + os.fsencode(f'exec {call} "$@"\n'))
            mode = path.stat().st_mode
            path.chmod(mode | (mode & 0o444) >> 2)
    except OSError as error:
        raise LmtoolsError(f"{error.filename}: cannot put the commands there: {error.strerror}") from None
    log.info(
        f'{len(paths)} commands; to use them: export PATH={shlex.quote(os.path.abspath(folder))}:"$PATH"'
    )
