"""`rescore`: a second pass, in which a larger model ranks the n-best lists of a first one again."""

from collections.abc import Callable, Iterable
from itertools import pairwise
from weakref import WeakKeyDictionary

import numpy as np

from lmtools.errors import LmtoolsError
from lmtools.loading.loading import ModelSource, as_model
from lmtools.model.language_model import LanguageModel
from lmtools.model.text_scores import ScoredBlock, SentenceMarking, blocks_for, map_scores
from lmtools.runtime.kernels import Doubles, Longs
from lmtools.runtime.parallel import using_jobs
from lmtools.segmenting.lines import sum_lines
from lmtools.segmenting.tokenised import Lang
from lmtools.segmenting.unspaced import has_unspaced_script
from lmtools.speech.ctc.hypotheses import LN_10
from lmtools.speech.ctc.letter_model import LetterModel
from lmtools.speech.ctc.nbest_lists import Candidate, NbestLists, read_nbest_lists
from lmtools.speech.ctc.results import Hypothesis, Transcript
from lmtools.speech.ctc.spelling import code_points, log_unknown
from lmtools.speech.ctc.weights import Weights, check_tuning, fewest_errors
from lmtools.speech.transcripts import Transcripts, read_transcripts, shared_ids, source_name
from lmtools.table.scoring import START
from lmtools.text.vocabulary import Vocabulary

MAX_OOV_SHARE = 0.8
_FIRST_ALPHAS = [Weights.alpha * 2.0**power for power in sorted(range(-5, 10), key=abs)]
"""Other recognisers' scores come in many scales, so tuning first tries each of these."""


def _in_case_of(vocabulary: str) -> Callable[[str], str]:
    """A function that puts a text in the case of a model's words, if they all have one."""
    if "Ġ" in vocabulary:  # Byte-level pieces write a space and other bytes as capitals beyond ASCII.
        vocabulary = vocabulary.encode("ascii", "ignore").decode()
    return str.lower if vocabulary.islower() else str.upper if vocabulary.isupper() else str


def _spelling_scorer(vocabulary: str) -> Callable[[Iterable[str]], Doubles]:
    """A function that gives the natural log probability of each word's spelling, by the letters of `vocabulary`."""
    letters = np.unique(spelt := code_points(vocabulary + " "))
    letter_model = LetterModel.of(np.searchsorted(letters, spelt).astype(np.int32), len(letters))

    def score(words: Iterable[str]) -> Doubles:
        spelt = code_points("".join(f"{word} " for word in words))
        symbols = np.where(np.isin(spelt, letters), np.searchsorted(letters, spelt), len(letters))
        return letter_model.score_words(symbols.astype(np.int32))

    return score


_Spelling = tuple[Callable[[str], str], Callable[[Iterable[str]], Doubles]]
_spellings = WeakKeyDictionary[Vocabulary, _Spelling]()


def _spelling_of(vocabulary: Vocabulary) -> _Spelling:
    """`_in_case_of` and `_spelling_scorer`. They are kept, since making them takes far longer than rescoring a list."""
    if vocabulary not in _spellings:
        words = " ".join(word for word in vocabulary.words if not word.startswith(("<", "[")))
        _spellings[vocabulary] = _in_case_of(words), _spelling_scorer(words)
    return _spellings[vocabulary]


class _ScoredLists:
    """Some n-best lists laid end to end, with what a model makes of each text."""

    def __init__(self, model: LanguageModel, lists: dict[str, list[Candidate]], lang: Lang) -> None:
        self._ids, self._first = list(lists), np.cumsum([0, *map(len, lists.values())])
        self._texts = [candidate.text for candidates in lists.values() for candidate in candidates]
        self._acoustic = np.array([one.acoustic for candidates in lists.values() for one in candidates])
        (in_case, score_spellings), unknown = _spelling_of(model.vocabulary), log_unknown(model)

        def per_text(block: ScoredBlock) -> Doubles:
            ids, ends, source = block.sentences
            log_prob = block.scores.log10_prob * np.float64(LN_10)
            log_prob[block.oov] += score_spellings(map(block.tokens.text, source[block.oov])) - unknown
            is_word = (ids > START) & (source >= 0)
            return np.stack([sum_lines(values, ends) for values in (log_prob, block.oov, is_word)])

        blocks = blocks_for(model, map(in_case, self._texts), lang, "utf-8", keep_lines=True)
        scored = map_scores(per_text, model, blocks, SentenceMarking(keep_blank=True, trace=True))
        self._log_prob, self._oovs, tokens = np.hstack(list(scored))
        if self._oovs.sum() > MAX_OOV_SHARE * tokens.sum() > 100:
            raise LmtoolsError(
                f"the model lacks {self._oovs.sum() / tokens.sum():.0%} of the words in the n-best lists; "
                "give it text that is prepared as its own was, or pass --lang"
            )
        self.is_unspaced = has_unspaced_script("".join(self._texts[:100]))
        self._words = tokens if self.is_unspaced else np.array([len(text.split()) for text in self._texts])

    def _scores(self, weights: Weights) -> tuple[Doubles, Doubles, Longs]:
        """Each text's total and its language score, and the texts of each list from the best down."""
        log_prob = self._log_prob + self._oovs * weights.log_oov_rate
        totals = self._acoustic + weights.alpha * log_prob + weights.beta * self._words
        return totals, log_prob, np.lexsort((-totals, np.repeat(self._first[:-1], np.diff(self._first))))

    def best_texts(self, weights: Weights) -> dict[str, str]:
        best = self._scores(weights)[2][self._first[:-1]]
        return {key: self._texts[index] for key, index in zip(self._ids, best.tolist(), strict=True)}

    def ranked(self, weights: Weights) -> dict[str, Transcript]:
        totals, log_prob, order = self._scores(weights)
        columns = (values[order].tolist() for values in (totals, self._acoustic, log_prob / LN_10))
        hypotheses = list(map(Hypothesis, map(self._texts.__getitem__, order.tolist()), *columns))
        results = {}
        for key, (start, stop) in zip(self._ids, pairwise(self._first.tolist()), strict=True):
            results[key] = Transcript(hypotheses[start].text)
            results[key].nbest = hypotheses[start:stop]
        return results


def rescore(
    model: ModelSource,
    nbest: NbestLists,
    *,
    alpha: float | None = None,
    beta: float | None = None,
    oov_rate: float | None = None,
    tune: NbestLists | None = None,
    transcripts: Transcripts | None = None,
    lang: Lang = None,
    encoding: str = "utf-8",
    jobs: int | None = None,
) -> dict[str, Transcript]:
    """The best text of each list, by its acoustic score and the model's. Its `nbest` is the list in the new order.

    The weights are those of `Decoder`. Any that is not given is tuned on the lists `tune` and their `transcripts`.
    """
    check_tuning(tune, transcripts, "dev.nbest")
    given = {"alpha": alpha, "beta": beta, "oov_rate": oov_rate}
    Weights().with_given(given)  # A wrong weight is refused before the model is loaded.
    lists = read_nbest_lists(nbest, encoding)
    with using_jobs(jobs):
        model = as_model(model, encoding)
        scored = _ScoredLists(model, lists, lang)
        weights = Weights.usual(scored.is_unspaced).with_given(given)
        if tune is not None and transcripts is not None:
            held_out, truth = read_nbest_lists(tune, encoding), read_transcripts(transcripts, encoding)
            names = source_name(transcripts, "the transcripts"), source_name(tune, "the n-best lists")
            truth = shared_ids(truth, names[0], held_out, names[1], partial=True)
            dev = _ScoredLists(model, {key: held_out[key] for key in truth}, lang)
            beta_per_alpha = weights.beta / weights.alpha if weights.alpha else 0
            starts = [Weights(first, first * beta_per_alpha) for first in _FIRST_ALPHAS]
            weights = fewest_errors(dev.best_texts, truth, starts, given, by_character=dev.is_unspaced)
    return scored.ranked(weights)
