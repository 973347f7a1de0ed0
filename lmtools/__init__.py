"""N-gram language models: segment, train, merge, prune and score.

Each name is imported on first use, so that `import lmtools` loads neither numba nor a segmenter.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
