"""Training on text that is already word ids, for jobs that try many models and report none."""

from dataclasses import replace

from lmtools.estimation.corpus import Corpus
from lmtools.estimation.counting import count_ngrams
from lmtools.estimation.discounts import find_smoothing
from lmtools.estimation.smoothing import smooth
from lmtools.model.ngram_model import Model


def train_on_ids(corpus: Corpus, order: int, smoothing: str = "witten-bell-interpolated") -> Model:
    """A model of all the corpus's n-grams, over all its vocabulary."""
    silent = replace(find_smoothing(smoothing), fallback_text="")
    return Model(smooth(count_ngrams(corpus, order), silent, [0] * (order - 1), {}))
