"""Carries the search's questions to `LanguageModel.advance` in batches, and remembers the answers.

A kernel cannot call a model. So it writes down each pair of state and word that it needs, and returns when it can go
no further. Python has the model answer them all in one call, and starts the kernel again.
"""

from typing import NamedTuple

import numpy as np

from lmtools.model.language_model import LanguageModel
from lmtools.runtime.kernels import Floats, Ids, Longs, inline, int64
from lmtools.table.scoring import States
from lmtools.text.tokens import MIX

UNANSWERED = -1

_ASKED, _ANSWERED, _HASHED = range(3)


class Answers(NamedTuple):
    """Question `q` is `word[q]` in `state[q]`. Its answer is `log10_prob[q]`, and the next state replaces `state[q]`.

    So the number of a question also names a state.
    """

    state: States
    word: Ids
    log10_prob: Floats
    state_hash: Longs
    key: Longs
    slots: Ids
    """A hash table of the keys. A slot holds one more than a question's number, or 0."""
    counts: Longs
    """How many questions are asked, how many answered, and how many have their `state_hash`."""

    @classmethod
    def starting_with(cls, states: States, capacity: int) -> "Answers":
        """Room for a power of two of questions. The first numbers name the given states."""
        state = np.empty((capacity, states.shape[1]), np.int32)
        state[: len(states)] = states
        word, log10_prob = np.empty(capacity, np.int32), np.empty(capacity, np.float32)
        hashes, keys = np.empty(capacity, np.int64), np.empty(capacity, np.int64)
        counts = np.array([len(states), len(states), 0])
        return cls(state, word, log10_prob, hashes, keys, np.zeros(2 * capacity, np.int32), counts)

    def answer(self, model: LanguageModel) -> bool:
        """Answer the open questions. Return whether there is room for more."""
        asked, answered, _ = self.counts.tolist()
        if answered < asked:
            new = slice(answered, asked)
            scores, self.state[new] = model.advance(self.state[new], self.word[new])
            self.log10_prob[new], self.counts[_ANSWERED] = scores.log10_prob, asked
        return bool(asked < len(self.word))


@inline
def mix(key: int, value: int) -> int:
    """A hash of a hash and one more number."""
    key = (key + int64(value) + 1) * MIX
    return key ^ (key >> 32 & 0xFFFFFFFF)


@inline
def hash_new_states(answers: Answers) -> None:
    for question in range(answers.counts[_HASHED], answers.counts[_ANSWERED]):
        key = 0
        for value in answers.state[question]:
            key = mix(key, value)
        answers.state_hash[question] = key
    answers.counts[_HASHED] = answers.counts[_ANSWERED]


@inline
def ask(answers: Answers, state: int, word: int) -> int:
    """The number of the answer for a word in a state. If there is none yet, note the question."""
    key, mask = mix(answers.state_hash[state], word), len(answers.slots) - 1
    slot = key & mask
    while answers.slots[slot]:
        question = int64(answers.slots[slot]) - 1
        if answers.key[question] == key:
            return question if question < answers.counts[_ANSWERED] else UNANSWERED
        slot = (slot + 1) & mask
    question = answers.counts[_ASKED]
    if question < len(answers.word):
        for column in range(answers.state.shape[1]):
            answers.state[question, column] = answers.state[state, column]
        answers.word[question], answers.key[question] = word, key
        answers.slots[slot] = answers.counts[_ASKED] = question + 1
    return UNANSWERED
