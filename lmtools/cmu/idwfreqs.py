"""`.idwfreq` files: for each word of a class model, its class and its count."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lmtools.cmu.files import UNK, is_count, write_blocks
from lmtools.cmu.idngrams import MAX_COUNT, checked_counts, open_counts, weighted_files
from lmtools.cmu.tables import format_rows
from lmtools.errors import FormatError, LmtoolsError
from lmtools.files.reading import File, display_name, joined

_RECORD = np.dtype([("class", ">u2"), ("count", ">u4")])
_MAX_CLASSES = 0xFFFF


def with_unknown_words(vocab: Sequence[bytes], classes: Sequence[bytes], one_unk: bool) -> list[bytes]:
    """The words of a class model by id. Unless there is `one_unk`, each class adds its own unknown word."""
    return [*vocab, *(() if one_unk else (b"%s+%s" % (UNK, name) for name in classes))]


class IdWfreqs(NamedTuple):
    """By word id."""

    classes: NDArray[np.int32]
    counts: NDArray[np.int32]

    def write(self, file: File, as_text: bool) -> None:
        size = len(self.counts)
        if as_text:
            return write_blocks(
                file, chain([b"%d\n" % size], format_rows(None, self.classes[None], self.counts))
            )
        if self.classes.max() >= _MAX_CLASSES:
            raise LmtoolsError(
                f"a binary .idwfreq file holds under {_MAX_CLASSES:,} classes; write it as text"
            )
        records = np.empty(size, _RECORD)
        records["class"], records["count"] = self
        return write_blocks(file, [size.to_bytes(4, "big"), records.tobytes()], binary=True)


def read_idwfreqs(file: File) -> IdWfreqs:
    """Read text or binary."""
    is_text, chunks = open_counts(file)
    data, numbers = bytes(joined(chunks)), np.empty(0, np.int64)
    if is_text and all(map(is_count, fields := data.split())):
        numbers = np.array(list(map(int, fields)), np.int64)
    elif not is_text and len(data) % _RECORD.itemsize == 4:
        records = np.frombuffer(data, _RECORD, offset=4)
        numbers = np.append(
            int.from_bytes(data[:4], "big"), np.column_stack([records["class"], records["count"]])
        )
    if len(numbers) < 3 or len(numbers) != 2 * numbers[0] + 1 or numbers.max() > MAX_COUNT:
        raise FormatError(
            f"{display_name(file)}: expected the number of words, then a class id and a count for each, "
            "as ctext2idngram writes them; was it cut short?"
        )
    return IdWfreqs(numbers[1::2].astype(np.int32), numbers[2::2].astype(np.int32))


def mixidwfreq(
    weights_and_files: Sequence[File | float], output: File = "-", *, ascii_output: bool = False
) -> None:
    """Add up weighted counts, and round each sum up."""
    weights, files = weighted_files(weights_and_files)
    parts = [read_idwfreqs(file) for file in files]
    counts = np.zeros(len(parts[0].counts))
    for part, weight, file in zip(parts, weights, files, strict=True):
        if not np.array_equal(part.classes, parts[0].classes):
            raise FormatError(
                f"{file}: its words or classes are not those of {files[0]}; count both with one -vocab and -class"
            )
        counts += weight * part.counts
    IdWfreqs(parts[0].classes, checked_counts(counts)).write(output, ascii_output)


def mergeidwfreq(files: Sequence[File], output: File = "-", *, ascii_output: bool = False) -> None:
    """Add up the counts of several files."""
    mixidwfreq([item for file in files for item in (1, file)], output, ascii_output=ascii_output)
