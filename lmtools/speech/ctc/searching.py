"""Runs the beam search: gives the kernel its memory, and has the model answer its questions."""

from collections.abc import Sequence

import numpy as np

from lmtools.model.language_model import LanguageModel
from lmtools.runtime.kernels import Floats, Records, bound
from lmtools.runtime.memory import require_memory
from lmtools.speech.ctc.answers import Answers
from lmtools.speech.ctc.beam import (
    NEEDS_ROOM,
    NEVER,
    NO_STEP,
    SLOT,
    STEP,
    TRAIL_LENGTH,
    UTTERANCE,
    Workspace,
    search,
)
from lmtools.speech.ctc.hypotheses import HYPOTHESIS, Rules

_FIRST_POOL = 256
_FIRST_ANSWERS = 1 << 10
_ANSWER_BYTES = 1 << 21
"""The answers are forgotten when they fill this much, unless one frame needs more."""


class Search:
    """The beams of some utterances, which go forward side by side so that their questions share a call."""

    def __init__(self, model: LanguageModel, rules: Rules, count: int) -> None:
        self._model, self._rules = model, rules
        first = np.zeros(1, HYPOTHESIS)
        first["after_label"], first["node"], first["trail"] = NEVER, rules.first_root, NO_STEP
        first["hot_node"] = rules.hot.first_node
        labels = np.empty(min(max(rules.beam // 4, 4), len(rules.labels.first)), np.int32)
        utterances = np.zeros(count, UTTERANCE)
        utterances["count"] = 1
        trail, counts = np.empty(count * 8 * _FIRST_POOL, STEP), np.zeros(3, np.int64)
        self.work = Workspace(
            first.repeat(count)[:, None], utterances, first, np.zeros(0, SLOT), labels, trail, counts
        )
        self._resize_pool(_FIRST_POOL)
        self._answers = Answers.starting_with(model.start_states(), _FIRST_ANSWERS)
        self._frames_when_forgotten = -1
        self._search = bound(search, [rules], [self._answers, self.work, np.empty((0, 2), np.float32)])

    def read(self, utterances: Sequence[Floats], *, must_end: bool) -> None:
        """Search some more frames of each utterance. With `must_end`, they are its last."""
        frames = utterances[0] if len(utterances) == 1 else np.concatenate(utterances)
        lengths, progress = [len(part) for part in utterances], self.work.utterances
        progress["stop"], progress["must_end"] = np.cumsum(lengths), must_end
        progress["row"] = progress["stop"] - lengths
        while self._search(self._answers, self.work, frames):
            if not self._answers.answer(self._model):
                self._forget_answers()
            counts, trail = self.work.counts, self.work.trail
            if counts[NEEDS_ROOM]:
                self._resize_pool(4 * len(self.work.pool))
            if counts[TRAIL_LENGTH] + 2 * len(self.work.pool) > len(trail):
                longer = np.empty(2 * (len(trail) + len(self.work.pool)), STEP)
                longer.view(np.uint8)[: trail.nbytes] = trail.view(np.uint8)
                self.work = self.work._replace(trail=longer)

    def hypotheses(self, utterance: int) -> Records:
        """The present beam of an utterance, with the best first."""
        return self.work.beams[utterance, : self.work.utterances["count"][utterance]]

    def _resize_pool(self, size: int) -> None:
        old, width = self.work.beams, min(size, self._rules.beam)
        require_memory((size + len(old) * width) * 2 * HYPOTHESIS.itemsize, "this search", "lower --beam")
        beams = np.zeros((len(old), width), HYPOTHESIS)
        beams[:, : old.shape[1]] = old
        self.work = self.work._replace(
            beams=beams, pool=np.empty(size, HYPOTHESIS), slots=np.zeros(4 * size, SLOT)
        )
        self.work.counts[NEEDS_ROOM] = False

    def _forget_answers(self) -> None:
        """Make room for more questions. Only the states that hypotheses are in are kept."""
        beams, old = self.work.beams, self._answers
        is_live = np.arange(beams.shape[1]) < self.work.utterances["count"][:, None]
        kept, beams["state"][is_live] = np.unique(beams["state"][is_live], return_inverse=True)
        frames, capacity = int(self.work.utterances["frame"].sum()), len(old.word)
        is_stuck = frames == self._frames_when_forgotten or 4 * len(kept) > capacity
        if is_stuck or sum(array.nbytes for array in old) < _ANSWER_BYTES:
            capacity *= 4
        self._answers, self._frames_when_forgotten = Answers.starting_with(old.state[kept], capacity), frames
