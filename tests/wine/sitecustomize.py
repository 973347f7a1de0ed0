"""Makes up for two ways in which Wine is not Windows. Under Wine, every Python process of a test run loads this."""

import os
import time
from importlib.util import find_spec

_TICKS_PER_SECOND = 64
_fine_time = time.time


def _ticking_time():
    """Windows's clock. Before Python 3.13, Dask waits for five equal readings of it, which Wine's never gives."""
    return int(_fine_time() * _TICKS_PER_SECOND) / _TICKS_PER_SECOND


time.time = _ticking_time

# Japanese readings need DirectML.dll, which Wine lacks and the onnxruntime-directml wheel has.
if _onnxruntime := find_spec("onnxruntime"):
    os.add_dll_directory(os.path.join(os.path.dirname(_onnxruntime.origin), "capi"))
