"""N-gram language models: segment, train, merge, prune and score.

Each name is imported on first use, so that `import lmtools` loads neither numba nor a segmenter.
"""

import os

import lazy_loader

# In a checkout, `cli` and `corpora` here are links to the folders above. Git on Windows makes them text files.
if os.path.isfile(os.path.join(__path__[0], "cli")):
    __path__.append(os.path.dirname(__path__[0]))

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
