"""`merge --tune`: fits several kinds of merge to held-out text, and keeps the one that predicts it best."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from lmtools.merging.combining import MIN_WEIGHT, likeliest_weights, normalised_weights
from lmtools.merging.complementary import blend, history_weights, linear, merged_backoffs
from lmtools.merging.contextual import (
    BIAS,
    FEATURES,
    PARTS,
    TRUST,
    TRUST_UNIT,
    blend_by_context,
    gather_evidence,
)
from lmtools.merging.held_out import HeldOut, Matches
from lmtools.merging.profiles import Profile
from lmtools.merging.union import Union
from lmtools.merging.weight_fitting import Evidence, fit, log_likelihood
from lmtools.model.ngram_model import Model
from lmtools.runtime.kernels import Doubles, Flags, Floats, Rows
from lmtools.table.backoff_table import BackoffTable
from lmtools.table.normalised_table import NormalisedTable
from lmtools.table.trie import Trie

log = logging.getLogger(__name__)

MAX_TAU = 10
CAUTIOUS_TAU = 0.3
MAX_WORDS_TIMES_MODELS = 200_000
"""More held-out text than this changes the weights too little to be worth the time."""

MIN_EXPECTED_BACKOFFS = 20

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


class _Listed(NamedTuple):
    """What the models list for the held-out words whose history of some length is a context, as `[model, word]`."""

    prob: Floats
    """Zero where `unlisted`."""
    unlisted: Flags
    size: Rows
    leftover: Floats
    backoff: Floats

    @classmethod
    def of(cls, profiles: list[Profile], match: Matches) -> "_Listed":
        columns = []
        for profile in profiles:
            listing = profile.scattered_listing(match.contexts)
            columns.append(
                (*profile.listed_probs(match.rows), listing.size, listing.leftover, listing.backoff)
            )
        return cls._make(map(np.stack, zip(*columns, strict=True)))


def weights_flag(weights: Doubles) -> str:
    """Weights as `--weights` takes them."""
    return ",".join(f"{weight:.4g}" for weight in weights)


class _Tuner:
    def __init__(self, union: Union, text: HeldOut) -> None:
        self.union, self.model_count, self.order = union, len(union.components), union.trie.order
        self.profiles = [Profile(union, model) for model in union.components]
        self.matches = [text.matches(union.trie, order) for order in range(1, self.order)]
        self.unigrams: Floats = np.array(
            [model.unigrams[text.words] for model in union.components], np.float32
        )
        self.listed = [_Listed.of(self.profiles, match) for match in self.matches]

    def linear_weights(self) -> Doubles:
        prob = self.unigrams.astype(np.float64)
        for match, own in zip(self.matches, self.listed, strict=True):
            prob[:, match.words] = own.prob + own.unlisted * own.backoff * prob[:, match.words]
        return likeliest_weights(prob)

    def complementary(self, weights: Doubles, tau: float, order: int) -> NormalisedTable:
        histories = [profile.log_history for profile in self.profiles]
        return blend(self.union, self.union.components, history_weights(histories, weights, tau), order)

    def weights_and_tau(self, weights: Doubles, tau: float) -> tuple[Doubles, float]:
        """Better values. The normalisers of the back-off are held as the given values make them."""
        lower = self.complementary(weights, tau, max(self.order - 1, 1))
        direct = self.unigrams[:, None]
        features = np.stack([np.ones_like(self.unigrams), np.zeros_like(self.unigrams)], axis=1)
        zero = np.zeros(1, np.float32)
        orders = [Evidence(np.arange(direct.shape[2]), features, zero, direct, zero)]
        for order, (match, own) in enumerate(zip(self.matches, self.listed, strict=True), 1):
            history = np.stack([profile.log_history[match.contexts] for profile in self.profiles])
            features = np.stack([np.ones_like(history), history - history.max(axis=0)], axis=1)
            carry = own.unlisted * merged_backoffs(self.union, lower.level(order), match.contexts)
            orders.append(Evidence(match.words, features, zero, own.prob[:, None], carry[:, None]))
        start = np.zeros((self.order, self.model_count, 1, 2))
        start[..., TRUST] = 1
        spreads = [np.tile([WEIGHT_SPREAD, 0.0], (1, self.model_count, 1, 1)), np.array([[[[0.0, 1.0]]]])]
        fitted = fit(start, spreads, orders)[0][0, :, 0]
        if fitted[0, TRUST] < 0:
            fitted = fit(start * 0, spreads[:1], orders)[0][0, :, 0]
        weights = np.maximum(np.exp(fitted[:, BIAS] - fitted[:, BIAS].max()), MIN_WEIGHT)
        return normalised_weights(weights.tolist(), len(weights)), min(float(fitted[0, TRUST]), MAX_TAU)

    def plain(self, method: str, weights: Doubles, tau: float) -> _Candidate:
        """A merge that flags can describe."""
        if method == "linear":
            return _Candidate(
                f"--method linear --weights {weights_flag(weights)}", partial(linear, self.union, weights)
            )
        return _Candidate(
            f"--weights {weights_flag(weights)} --tau {tau:.3g}",
            partial(self.complementary, weights, tau, self.order),
        )

    def contextual(self, weights: Doubles, tau: float) -> _Candidate:
        orders = gather_evidence(self.profiles, self.unigrams, self.matches)
        start = np.zeros((self.order, self.model_count, PARTS, FEATURES))
        start[..., BIAS], start[..., TRUST] = np.log(weights)[:, None], TRUST_UNIT * tau
        spreads = [
            np.full((1, 1, PARTS, FEATURES), SHARED_SPREAD),
            np.full((self.order, 1, PARTS, FEATURES), ORDER_OR_MODEL_SPREAD),
            np.full((1, self.model_count, PARTS, FEATURES), ORDER_OR_MODEL_SPREAD),
            np.full(start.shape, OWN_SPREAD),
        ]
        coefficients, cost = fit(start, spreads, orders)
        penalty = cost + log_likelihood(coefficients, orders)[0].sum()
        build = partial(blend_by_context, self.union, self.profiles, coefficients)
        return _Candidate("weights by order and context", build, 2 * penalty)

    def trained_on_text(self) -> int | None:
        """The number, from 1, of a model that expects to back off often on the text, and hardly ever does."""
        for model in range(self.model_count):
            expected = found = tried = 0.0
            for own in self.listed:
                known = own.size[model] > 0
                expected += own.leftover[model, known].sum()
                found += np.count_nonzero(own.unlisted[model, known])
                tried += np.count_nonzero(known)
            if expected > max(MIN_EXPECTED_BACKOFFS, 0.2 * tried, 10 * found):
                return model + 1
        return None

    def candidates(self, method: str) -> Iterator[_Candidate]:
        weights = self.linear_weights()
        if number := self.trained_on_text():
            log.warning(
                f"model {number} seems to have been trained on the --tune text, so the weights only lean towards it; "
                "to fit them, keep about a hundred sentences out of its training text, and tune on those"
            )
            weights = 0.5 * weights + 0.5 / self.model_count
            yield self.plain(method, weights, CAUTIOUS_TAU)
            return
        yield self.plain("linear", weights, 0)
        if method == "complementary":
            weights, tau = self.weights_and_tau(*self.weights_and_tau(weights, 0.5))
            yield self.plain(method, weights, tau)
            yield self.contextual(weights, tau)


def tuned(
    union: Union, method: str, blocks: Iterable[bytes], name: str, record: Mapping[str, str]
) -> BackoffTable:
    """The merge that suits some blocks of tokens best. Each candidate's settings and perplexity are logged."""
    trie = Trie.of_words(len(union.vocabulary))
    words = Model(
        BackoffTable(union.vocabulary, trie, np.zeros(trie.size, np.float32), np.zeros(1, np.float32), record)
    )
    text = HeldOut(words, union.trie.order, blocks, name, MAX_WORDS_TIMES_MODELS // len(union.components))
    log.info(f"perplexity of {len(text.words):,} held-out words:")

    def built(candidate: _Candidate) -> BackoffTable:
        return candidate.build().into_table({**record, "merged": f"tuned, {candidate.name}"})

    # One merge is held at a time. The last usually wins, so it is seldom that one is built twice.
    candidates, costs = list(_Tuner(union, text).candidates(method)), []
    for candidate in candidates:
        table = built(candidate)
        cost = text.cost(Model(table))
        log.info(f"{np.exp(cost / len(text.words)):10.2f}  {candidate.name}")
        costs.append(cost + candidate.penalty)
        if candidate is candidates[-1] and costs[-1] == min(costs):
            return table
        del table
    return built(candidates[np.argmin(costs)])
