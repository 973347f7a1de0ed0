"""Reads the results of a search off its trail: the best text, other texts, and each word's time and confidence."""

import heapq
import re
from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any

import numpy as np

from lmtools.runtime.kernels import Ids, Records
from lmtools.speech.ctc.beam import JOIN, walk_back
from lmtools.speech.ctc.hypotheses import LN_10
from lmtools.speech.ctc.results import Hypothesis, Transcript, Word

_TEMPERATURE = 2.5
"""Scores are divided by this before they become confidences, since speech models are too sure of themselves."""

_TRIES_PER_TEXT = 10
_NO_STEPS = np.empty(0, np.int32)


def _common_length(a: str, b: str) -> int:
    """How many characters two texts share at their starts."""
    return next(
        (place for place, pair in enumerate(zip(a, b, strict=False)) if pair[0] != pair[1]),
        min(len(a), len(b)),
    )


class Trail:
    """The end of one utterance's search."""

    def __init__(self, steps: Records, beam: Records, labels: Sequence[str], is_unspaced: bool) -> None:
        self._steps, self._beam, self._is_unspaced = steps, beam, is_unspaced
        self._spellings = [*labels, "", ""]  # `END` and `JOIN` write nothing.
        self._best = self._path(beam["trail"][0])

    def text(self) -> str:
        return " ".join(self._letters(self._best).split())

    def transcript(self, nbest: int, times: bool, log_total: float) -> Transcript:
        """`log_total` is what the frames' scores must lose to be log probabilities."""
        transcript = Transcript(self.text())
        if nbest:
            transcript.nbest = self._nbest(nbest, log_total)
        if times:
            transcript.words = self._words()
        return transcript

    def _nbest(self, size: int, log_total: float) -> list[Hypothesis]:
        """The best distinct texts. A path may end in any hypothesis of the beam, and may turn off at any join."""
        beam, found, ties = self._beam, dict[str, Hypothesis](), count()
        acoustic = beam["score"] - beam["prior"] - log_total
        ends = zip(beam["score"] - log_total, acoustic, beam["log_prob"], beam["trail"], strict=True)
        # Each entry has the scores of a path, the step at which its start ends, and the steps that follow that.
        heap = sorted((-score, next(ties), *rest, _NO_STEPS) for score, *rest in ends)
        for _ in range(size * _TRIES_PER_TEXT):
            if not heap or len(found) == size:
                break
            cost, _, acoustic, log_prob, last, later = heapq.heappop(heap)
            path = np.append(start := self._path(last), later)
            text = " ".join(self._letters(path).split())
            found.setdefault(text, Hypothesis(text, float(-cost), float(acoustic), float(log_prob / LN_10)))
            places = np.flatnonzero(self._steps["label"][start] == JOIN)
            for place in places[np.argsort(-self._steps["score"][start[places]], kind="stable")[: 2 * size]]:
                _, _, rival, score, more_acoustic, more_log_prob = self._steps[start[place]].item()
                scores = cost - score, next(ties), acoustic + more_acoustic, log_prob + more_log_prob
                heapq.heappush(heap, (*scores, rival, path[place + 1 :]))
        return list(found.values())

    def _words(self) -> list[Word]:
        """The words of the best text. Each rival that has another there lowers the confidence."""
        letters = self._letters(self._best)
        lengths = [len(self._spellings[label]) for label in self._steps["label"][self._best].tolist()]
        ends, frames = np.append(0, np.cumsum(lengths)), self._steps["place"][self._best].repeat(lengths)
        spans = np.array(
            [word.span() for word in re.finditer(r"\S" if self._is_unspaced else r"\S+", letters)], np.int64
        ).reshape(-1, 2)
        odds_against = np.zeros(len(spans))
        for rival, stop, score in self._rivals():
            path = self._path(rival, self._best)
            shared = int(np.searchsorted(self._best, path[0])) if len(path) else 0
            is_shared = len(path) > 0 and shared < len(self._best) and self._best[shared] == path[0]
            start = ends[shared] if is_shared else 0
            ours, theirs = letters[start : ends[stop]], self._letters(path)
            if ours.split() != theirs.split():
                same = _common_length(ours, theirs)
                same_end = _common_length(ours[same:][::-1], theirs[same:][::-1])
                first = np.searchsorted(spans[:, 1], start + same)
                last = np.searchsorted(spans[:, 0], ends[stop] - same_end, "right")
                odds_against[first:last] += np.exp(score / _TEMPERATURE)
        return [
            Word(letters[start:end], int(frames[start]), int(frames[end - 1]) + 1, 1 / (1 + odds))
            for (start, end), odds in zip(spans.tolist(), odds_against.tolist(), strict=True)
        ]

    def _rivals(self) -> Iterator[tuple[int, int, float]]:
        """Each rival's last step, the length of the best path where it lost, and its score less the best."""
        for place in np.flatnonzero(self._steps["label"][self._best] == JOIN).tolist():
            step = self._steps[self._best[place]]
            yield step["place"], place, step["score"]
        for other in self._beam[1:]:
            yield other["trail"], len(self._best), other["score"] - self._beam["score"][0]

    def _path(self, last: Any, stops: Ids = _NO_STEPS) -> Ids:
        """The steps that lead to `last`, in order, from the start or from the latest of `stops` among them."""
        steps = np.empty(256, np.int32)
        while (length := walk_back(self._steps, int(last), stops, steps)) > len(steps):
            steps = np.empty(length, np.int32)
        return steps[:length][::-1].copy()

    def _letters(self, path: Ids) -> str:
        return "".join(map(self._spellings.__getitem__, self._steps["label"][path].tolist()))
