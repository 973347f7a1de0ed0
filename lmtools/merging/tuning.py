"""`merge --tune`: fits several kinds of merge to held-out text, and keeps the one that predicts it best."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from lmtools.merging import contextual
from lmtools.merging.caution import CAUTIOUS_NOTE, Overconfidence, cautious_merge
from lmtools.merging.complementary import complementary, linear
from lmtools.merging.contextual import BIAS, FEATURES, PARTS, TRUST, TRUST_UNIT
from lmtools.merging.held_out import HeldOut
from lmtools.merging.listings import Listed, Lister
from lmtools.merging.mixture_weights import likeliest_weights, positive_shares, weights_flag
from lmtools.merging.union import Union
from lmtools.merging.weight_fitting import OrderTerms, fit
from lmtools.model.ngram_model import Model
from lmtools.runtime.kernels import Doubles, Floats
from lmtools.table.backoff_table import BackoffTable
from lmtools.table.normalised_table import NormalisedTable
from lmtools.table.trie import Trie

log = logging.getLogger(__name__)

MAX_TAU = 10
CAUTIOUS_TAU = 0.3
MAX_WORDS_TIMES_MODELS = 200_000
"""More held-out text than this changes the weights too little to be worth the time."""

MIN_EXPECTED_BACKOFFS = 20
"""With fewer than this, it may be chance that a model never backs off."""

# Standard deviations of the priors on the coefficients. They are what keeps a short text from being overfitted.
WEIGHT_SPREAD = 3.0
SHARED_SPREAD = 0.4
ORDER_OR_MODEL_SPREAD = 0.2
OWN_SPREAD = 0.1


class _Candidate(NamedTuple):
    name: str
    build: Callable[[], NormalisedTable]
    penalty: float = 0
    """Nats to add to its cost, for having been fitted more closely."""


class Tuner:
    """Fits each kind of merge to the words of one held-out text."""

    def __init__(self, union: Union, text: HeldOut) -> None:
        self.union, self.model_count, self.order = union, len(union.components), union.trie.order
        self.listers, self.log_histories = contextual.listers_of(union)
        self.matches = [text.matches(union.trie, order) for order in range(1, self.order)]
        self.unigrams: Floats = np.array([own.unigrams[text.words] for own in union.components], np.float32)
        self.listed = self._look_up(self.listers)

    def _look_up(self, listers: list[Lister]) -> list[list[Listed]]:
        """What the models have for the held-out words, as `[order][model]`."""
        return [[lister.listed(match.contexts, match.rows) for lister in listers] for match in self.matches]

    def linear_weights(self) -> Doubles:
        prob = self.unigrams.astype(np.float64)
        for match, models in zip(self.matches, self.listed, strict=True):
            for own, model in zip(prob, models, strict=True):
                own[match.words] = model.prob + model.unlisted * model.listing.backoff * own[match.words]
        return likeliest_weights(prob)

    def weights_and_tau(self, weights: Doubles, tau: float) -> tuple[Doubles, float]:
        """Better values for complementary back-off. The back-off weights stay as the given values make them."""
        lower = complementary(self.union, weights, tau, self.log_histories, max(self.order - 1, 1)).prob
        listed = self._look_up([Lister(self.union, model, lower) for model in self.union.components])
        features = np.stack([np.ones_like(self.unigrams), np.zeros_like(self.unigrams)], axis=1)
        zero = np.zeros(1, np.float32)
        orders = [OrderTerms(np.arange(features.shape[2]), features, zero, self.unigrams[:, None], zero)]
        for match, models in zip(self.matches, listed, strict=True):
            history = np.stack([own[match.contexts] for own in self.log_histories])
            features = np.stack([np.ones_like(history), history - history.max(axis=0)], axis=1)
            direct = np.array([[model.prob] for model in models])
            carry = np.array([[model.unlisted * model.listing.backoff] for model in models])
            orders.append(OrderTerms(match.words, features, zero, direct, carry))
        start = np.zeros((self.order, self.model_count, 1, 2))
        start[..., TRUST] = 1
        # Each model has its own weight, and all share one τ. A negative τ is replaced by zero.
        spreads = [np.tile([WEIGHT_SPREAD, 0.0], (1, self.model_count, 1, 1)), np.array([[[[0.0, 1.0]]]])]
        fitted = fit(start, spreads, orders)[0][0, :, 0]
        if fitted[0, TRUST] < 0:
            fitted = fit(start * 0, spreads[:1], orders)[0][0, :, 0]
        weights = positive_shares(np.exp(fitted[:, BIAS] - fitted[:, BIAS].max()))
        return weights, min(float(fitted[0, TRUST]), MAX_TAU)

    def plain(self, method: str, weights: Doubles, tau: float) -> _Candidate:
        """A merge that flags can describe."""
        flag = f"--weights {weights_flag(weights)}"
        if method == "linear":
            return _Candidate(f"--method linear {flag}", partial(linear, self.union, weights))
        build = partial(complementary, self.union, weights, tau, self.log_histories)
        return _Candidate(f"{flag} --tau {tau:.3g}", build)

    def context_coefficients(self, weights: Doubles, tau: float) -> tuple[Doubles, float]:
        """The coefficients of `contextual`, fitted from a complementary back-off, and their penalty in nats."""
        orders = contextual.held_out_terms(self.log_histories, self.unigrams, self.matches, self.listed)
        start = np.zeros((self.order, self.model_count, PARTS, FEATURES))
        start[..., BIAS], start[..., TRUST] = np.log(weights)[:, None], TRUST_UNIT * tau
        spreads = [
            np.full((1, 1, PARTS, FEATURES), SHARED_SPREAD),
            np.full((self.order, 1, PARTS, FEATURES), ORDER_OR_MODEL_SPREAD),
            np.full((1, self.model_count, PARTS, FEATURES), ORDER_OR_MODEL_SPREAD),
            np.full(start.shape, OWN_SPREAD),
        ]
        coefficients, prior_cost = fit(start, spreads, orders)
        return coefficients, 2 * prior_cost

    def by_context(self, weights: Doubles, tau: float) -> _Candidate:
        coefficients, penalty = self.context_coefficients(weights, tau)
        build = partial(
            contextual.blend_by_context, self.union, self.listers, self.log_histories, coefficients
        )
        return _Candidate("weights by order and context", build, penalty)

    def trained_on_text(self) -> int | None:
        """The number, from 1, of a model that expects to back off often on the text, and hardly ever does."""
        for model in range(self.model_count):
            expected = found = tried = 0.0
            for own in (models[model] for models in self.listed):
                known = own.listing.size > 0
                expected += own.listing.leftover[known].sum()
                found += np.count_nonzero(own.unlisted[known])
                tried += np.count_nonzero(known)
            if expected > max(MIN_EXPECTED_BACKOFFS, 0.2 * tried, 10 * found):
                return model + 1
        return None

    def candidates(self, method: str, overconfidence: Sequence[Overconfidence]) -> Iterator[_Candidate]:
        weights = self.linear_weights()
        if number := self.trained_on_text():
            log.warning(
                f"model {number} seems to have been trained on the --tune text, so the weights only lean towards it; "
                "to fit them, keep about a hundred sentences out of its training text, and tune on those"
            )
            weights = 0.5 * weights + 0.5 / self.model_count
            leaning = self.plain(method, weights, CAUTIOUS_TAU)
            if method == "complementary" and any(overconfidence):
                build = partial(cautious_merge, self.union, weights, CAUTIOUS_TAU, overconfidence)
                leaning = _Candidate(f"{leaning.name}, {CAUTIOUS_NOTE}", build)
            yield leaning
            return
        yield self.plain("linear", weights, 0)
        if method == "complementary":
            weights, tau = self.weights_and_tau(*self.weights_and_tau(weights, 0.5))
            yield self.plain(method, weights, tau)
            yield self.by_context(weights, tau)


def tuned(
    union: Union,
    overconfidence: Sequence[Overconfidence],
    method: str,
    blocks: Iterable[bytes],
    name: str,
    record: Mapping[str, str],
) -> BackoffTable:
    """The merge that suits some blocks of tokens best. Each candidate's settings and perplexity are logged."""
    trie = Trie.of_words(len(union.vocabulary))
    zeros = np.zeros(trie.size, np.float32)
    words = Model(BackoffTable(union.vocabulary, trie, zeros, zeros[:1], record))
    text = HeldOut(words, union.trie.order, blocks, name, MAX_WORDS_TIMES_MODELS // len(union.components))
    log.info(f"perplexity of {len(text.words):,} held-out words:")

    def built(candidate: _Candidate) -> BackoffTable:
        return candidate.build().into_table({**record, "merged": f"tuned, {candidate.name}"})

    # One merge is held at a time. The last usually wins, so it is seldom that one is built twice.
    candidates, costs = list(Tuner(union, text).candidates(method, overconfidence)), []
    for candidate in candidates:
        table = built(candidate)
        cost = text.cost(Model(table))
        log.info(f"{np.exp(cost / len(text.words)):10.2f}  {candidate.name}")
        costs.append(cost + candidate.penalty)
        if candidate is candidates[-1] and costs[-1] == min(costs):
            return table
        del table
    return built(candidates[np.argmin(costs)])
