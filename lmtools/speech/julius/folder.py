"""The folder that Julius dictates from."""

import io
import logging
import os
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import IO

from lmtools.errors import UsageError
from lmtools.files.cells import table_cell
from lmtools.files.encoding import find_encoding
from lmtools.files.jobs import note_output
from lmtools.files.writing import open_output
from lmtools.formats.bingram.layout import MAX_SHORT_WORDS
from lmtools.formats.bingram.writer import write_bingram
from lmtools.formats.model_files import ARPA
from lmtools.model.ngram_model import Model
from lmtools.speech.folders import make_folder
from lmtools.speech.julius.dictionary import MAX_LINES, Dictionary

log = logging.getLogger(__name__)

JCONF = """\
# Add an acoustic model and an input: julius -C hmm.jconf -C julius.jconf -input rawfile
-nlr forward.arpa
-nrl backward.arpa
# The same two models in a form that loads faster. This line overrides the two above.
-d lm.bingram
-v words.dict
# Julius's default search is too narrow for dictation.
-b 1500
-b2 100
-n 10
-output 1
# If the second pass fails, print the first one's result.
-fallback1pass"""

_NO_READING, _GUESSED = "no-reading.txt", "guessed-readings.txt"


def check_destination(folder: Path) -> None:
    """Refuse before the work starts what could not be written after it, or would be lost."""
    if str(folder) == "-" or not next(path for path in [folder, *folder.parents] if path.exists()).is_dir():
        raise UsageError(f"{folder}: cannot write there; name a folder, as in -o dictation")
    for name in "forward.arpa", "backward.arpa", "lm.bingram", "words.dict", _NO_READING, _GUESSED:
        note_output(folder / name)
    listed = folder / _NO_READING
    if listed.is_file() and any(len(line.split()) > 1 for line in listed.read_bytes().splitlines()):
        raise UsageError(f"{listed} has readings that would be lost; move it, and pass it as --readings")


def write_folder(
    folder: Path, forward: Model, backward: Model, dictionary: Dictionary, encoding: str, input_encoding: str
) -> None:
    """No file replaces an older one until all are written, since Julius needs them to agree."""
    codec = find_encoding(encoding).codec_info.name
    # The two lists come back as --readings, where a byte order mark overrides --encoding.
    list_codec = "utf-8" if find_encoding(input_encoding).codec_info.name == "utf-8" else "utf-8-sig"
    guesses = ("\t".join([table_cell(word), *kana]) for word, kana in dictionary.guessed.items())
    jconf = make_folder(folder) / "julius.jconf"
    streams: list[IO[bytes]] = []
    with ExitStack() as outputs:

        def output(name: str) -> IO[bytes]:
            stream = outputs.enter_context(open_output(folder / name))
            streams.append(stream)
            return stream

        output("words.dict").write(_encoded(map(str, dictionary.lines), codec))
        output(_NO_READING).write(_encoded(map(table_cell, dictionary.no_reading), list_codec))
        output(_GUESSED).write(_encoded(guesses, list_codec))
        _write_arpa(forward, output("forward.arpa"), codec)
        _write_arpa(backward, output("backward.arpa"), codec)
        write_bingram(backward.table, forward.table, output("lm.bingram"), codec)
        # The settings do not depend on the model, so those that are there, perhaps edited, still hold.
        if not os.path.exists(jconf):
            output(jconf.name).write(_encoded([JCONF], codec))
        elif jconf.read_bytes() != _encoded([JCONF], codec):
            log.info(f"{jconf}: kept as it is")
        for stream in streams:  # A full disk must show before the first file is replaced.
            stream.flush()
    log.info(f"{folder / 'words.dict'}: {len(dictionary.lines):,} pronunciations, in {encoding}")
    if dictionary.no_reading:
        log.info(
            f"{folder / _NO_READING}: {len(dictionary.no_reading):,} words; add kana and pass --readings"
        )
    if dictionary.guessed:
        log.info(f"{folder / _GUESSED}: {len(dictionary.guessed):,} words that were read from their spelling")
    if len(dictionary.lines) > MAX_LINES or len(backward.vocabulary) > MAX_SHORT_WORDS:
        log.warning(
            "so many words need a Julius built with --enable-words-int; for any other, use --vocab-size 60000"
        )


def _encoded(lines: Iterable[str], codec: str) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode(codec)


def _write_arpa(model: Model, stream: IO[bytes], codec: str) -> None:
    if codec == "utf-8":
        ARPA.write(model.stored(), stream)
    else:
        utf8 = io.BytesIO()
        ARPA.write(model.stored(), utf8)
        stream.write(utf8.getvalue().decode().encode(codec, "replace"))  # Only a comment can need replacing.
