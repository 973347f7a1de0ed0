"""A binary model's bytes, used where they lie on disk."""

import mmap

import numpy as np

from lmtools.errors import LmtoolsError
from lmtools.files.reading import joined
from lmtools.files.windows import shared_opener
from lmtools.formats.stored import ModelInput
from lmtools.runtime.kernels import Bytes


def mapped_bytes(source: ModelInput) -> Bytes:
    """The whole file. A pipe or a compressed file cannot be mapped, and is read into memory."""
    if not (path := source.path()):
        return np.frombuffer(joined(source.chunks()), np.uint8)
    with open(path, "rb", opener=shared_opener) as file:
        # A private mapping shares its pages like a read-only one, and saves compiling each kernel a second time
        # for read-only arrays. But the system counts it as memory, and refuses one that is larger than it has.
        for access in (mmap.ACCESS_COPY, mmap.ACCESS_READ):
            try:
                return np.frombuffer(mmap.mmap(file.fileno(), 0, access=access), np.uint8)
            except OSError as error:
                cause = error.strerror
    raise LmtoolsError(
        f"{source.name}: cannot map it into memory: {cause}; is there a limit such as ulimit -v?"
    )
