"""The likeliest next words, of all or of those that start with some letters."""

from bisect import bisect_left

import numpy as np

from lmtools.model.interface import Predictor
from lmtools.runtime.kernels import Doubles, Ids
from lmtools.text.vocabulary import Vocabulary

MAX_SCORED_ONE_BY_ONE = 3000
"""For more words than this, a model that can list the words after a context gives its whole distribution sooner."""


def words_starting(vocabulary: Vocabulary, prefix: str) -> range:
    """The ids of the words with a prefix. They are consecutive, since words are numbered in byte order."""
    data, offsets, start = vocabulary.data.data, vocabulary.offsets.data, prefix.encode(errors="replace")

    def spelling(word: int) -> bytes:
        return bytes(data[offsets[word] : offsets[word + 1] - 1])

    ids = range(len(vocabulary))
    return range(bisect_left(ids, start, key=spelling), bisect_left(ids, start + b"\xff", key=spelling))


def _spellings(prefix: str) -> list[str]:
    """People type names in small letters too, but a capital is meant."""
    if not prefix.islower():
        return [prefix]
    return list(dict.fromkeys([prefix, prefix.capitalize(), prefix.upper()]))


def probabilities_after(model: Predictor, history: Ids, words: range) -> Doubles:
    """The probability of each of some words after a stream, found by scoring them all in its state."""
    state = np.zeros((1, model.state_width), np.int32)
    for entry in history:
        state = model.advance(state, entry[None])[1]
    ids = np.arange(words.start, words.stop, dtype=np.int32)
    return 10 ** model.advance(state.repeat(len(ids), 0), ids)[0].log10_prob.astype(np.float64)


def _typed_probabilities(model: Predictor, history: Ids, words: range, can_list: bool) -> Doubles:
    """The probability of each of some words after a stream. Those that nobody types get zero."""
    if can_list and len(words) > MAX_SCORED_ONE_BY_ONE:
        prob = model.distribution(history)[words.start : words.stop]
    else:
        prob = probabilities_after(model, history, words)
    vocabulary = model.vocabulary
    for marker in (vocabulary.bos, vocabulary.eos, vocabulary.unk):
        if marker in words:
            prob[marker - words.start] = 0
    return prob


def completions(
    model: Predictor, history: Ids, prefix: str, top: int | None, *, can_list: bool
) -> list[tuple[str, float]]:
    """The `top` likeliest words that start with a prefix, and their probabilities after a stream."""
    found: dict[str, float] = {}
    for spelling in _spellings(prefix):
        if words := words_starting(model.vocabulary, spelling):
            prob = _typed_probabilities(model, history, words, can_list)
            found |= {model.vocabulary[words[place]]: float(prob[place]) for place in likeliest(prob, top)}
    return sorted(found.items(), key=lambda pair: -pair[1])[:top]


def likeliest(prob: Doubles, top: int | None) -> list[int]:
    """The places of the `top` largest probabilities above zero, largest first."""
    least = 0.0
    if top and top < len(prob):
        # The best of a sample is a bound that rules out most words at a fraction of the cost of sorting.
        sample = prob[:: max(1, len(prob) // (200 * top))]
        least = np.partition(sample, -top)[-top]
    places = np.flatnonzero(prob >= least if least else prob > 0)
    return places[np.argsort(-prob[places], kind="stable")][:top].tolist()  # type: ignore[no-any-return]
