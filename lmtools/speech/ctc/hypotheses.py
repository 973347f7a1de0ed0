"""A hypothesis of the beam search, and how one more label extends it. Scores are natural logarithms."""

import math
from typing import Any, NamedTuple

import numpy as np

from lmtools.runtime.kernels import Records, inline, int64
from lmtools.speech.ctc.answers import UNANSWERED, Answers, ask, mix
from lmtools.speech.ctc.hotwords import HotWords, next_hot_node
from lmtools.speech.ctc.letter_model import BOUNDARY, LetterModel, next_letter
from lmtools.speech.ctc.spelling import END, INNER_ROOT, WORD_ROOT, Labels, SpellingTrie, child
from lmtools.text.word_table import ABSENT

HYPOTHESIS = np.dtype(
    [
        ("text", "i8"),  # A hash of the letters so far, and of the tokens that they were read as.
        ("after_blank", "f8"),  # The acoustic score of the alignments that end in a blank,
        ("after_label", "f8"),  # and of those that end in the label `last`.
        ("log_prob", "f8"),  # The language model's score of the finished tokens.
        ("bonus", "f8"),  # What the finished words and hot words have earned.
        ("prior", "f8"),  # All of the score that is not acoustic, with an estimate for the unfinished token.
        ("score", "f8"),
        ("largest", "f8"),  # The largest of the acoustic scores that were added up in this frame.
        ("spelt", "f4"),  # The letter model's score of the unfinished token,
        ("letters", "i4"),  # and its context.
        ("node", "i4"),  # In the spelling trie.
        ("hot_node", "i4"),
        ("state", "i4"),  # The language model's, by its number in `Answers`.
        ("last", "i4"),
        ("trail", "i4"),  # The last step of the hypothesis in the trail,
        ("is_new", "i4"),  # which does not hold `last` yet if this is set.
    ],
    align=True,
)

DROPPED = -1
"""As a node: the hypothesis has been pruned, or replaced by others."""

BLOCKED, POOL_IS_FULL = -1, -2
"""In place of a count: an answer or more room is needed, and the frame must then be searched again."""

LN_10 = math.log(10)
_IMPOSSIBLE_LOG10 = -90
"""A token that scores less is read as an unknown word. A class model scores so a word that it has only in phrases."""


class Rules(NamedTuple):
    """All that stays the same during a search."""

    trie: SpellingTrie
    letter_model: LetterModel
    hot: HotWords
    labels: Labels
    alpha: float
    beta: float
    split_beta: float
    """The bonus for a token that ends with no boundary after it."""
    log_oov_rate: float
    log_unknown: float
    """The model's unigram of the unknown word, which `log_oov_rate` replaces."""
    can_split: bool
    """Whether a token can end with no boundary after it."""
    first_root: int
    inner_root: int
    eos: int
    beam: int
    margin: float
    """A hypothesis is pruned once it is this far behind the best,"""
    rival_margin: float
    """or this far behind one with the same future."""


@inline
def _finish_token(
    rules: Rules, answers: Answers, pool: Records, index: int, end: int, at_boundary: bool
) -> int:
    """Append a copy of a hypothesis for each token that its letters spell, or else for an unknown word."""
    before, nodes = pool[index], rules.trie.nodes
    first, stop = int64(nodes[before.node].first_token), int64(nodes[before.node + 1].first_token)
    for place in range(first, stop + 1):
        word = int64(rules.trie.tokens[place]) if place < stop else ABSENT
        answer = ask(answers, before.state, word)
        if answer == UNANSWERED or end == len(pool):
            return BLOCKED if answer == UNANSWERED else POOL_IS_FULL
        if word != ABSENT and answers.log10_prob[answer] < _IMPOSSIBLE_LOG10:
            continue
        pool[end] = before
        after, end = pool[end], end + 1
        after.log_prob += answers.log10_prob[answer] * LN_10
        if word == ABSENT:
            spelt = before.spelt + next_letter(rules.letter_model, before.letters, BOUNDARY)[0]
            after.log_prob += rules.log_oov_rate - rules.log_unknown + spelt
        after.bonus += rules.beta if at_boundary else rules.split_beta
        after.node = WORD_ROOT if at_boundary else rules.inner_root
        after.text = mix(mix(before.text, word), -int64(at_boundary))
        after.state, after.spelt, after.letters = answer, 0, 0
        if at_boundary:
            _match_hot_words(rules, after, BOUNDARY)
        if word != ABSENT and place == stop - 1:
            break
    return end


@inline
def _match_hot_words(rules: Rules, hypothesis: Any, symbol: int) -> None:
    hypothesis.hot_node = next_hot_node(rules.hot, int64(hypothesis.hot_node), symbol)
    hypothesis.bonus += rules.hot.bonus[hypothesis.hot_node]


@inline
def _prior(rules: Rules, hypothesis: Any) -> float:
    """An unfinished token counts as all the tokens that it could become, or as an unknown word if that is likelier."""
    outlook = max(rules.trie.nodes[hypothesis.node].outlook, rules.log_oov_rate + hypothesis.spelt)
    loans = rules.hot.loan[hypothesis.hot_node] + (rules.beta if hypothesis.node > INNER_ROOT else 0.0)
    return float(rules.alpha * (hypothesis.log_prob + outlook) + hypothesis.bonus + loans)


@inline
def extend(rules: Rules, answers: Answers, pool: Records, start: int, label: int, least_prior: float) -> int:
    """Read a label into `pool[start]`. Return the end of the hypotheses that this gives, some of them `DROPPED`.

    There are several where the letters can be read as different tokens.
    """
    end, nodes = start + 1, rules.trie.nodes
    for place in range(rules.labels.first[label], rules.labels.first[label + 1]):
        symbol = int64(rules.labels.symbols[place])
        may_end_token = symbol == BOUNDARY or (symbol > 0 and rules.can_split)
        for index in range(start, end if may_end_token else start):
            node = pool[index].node
            # A sub-word model may have a token for the space alone, which ends before the word's first letter.
            is_space_token = node == WORD_ROOT and symbol != BOUNDARY and nodes[INNER_ROOT].first_token > 0
            if node > INNER_ROOT or is_space_token:
                end = _finish_token(rules, answers, pool, index, end, symbol == BOUNDARY)
                if end < 0:
                    return end
                pool[index].node = DROPPED if symbol == BOUNDARY else node
        for index in range(start, end):
            hypothesis = pool[index]
            if hypothesis.node == DROPPED:
                continue
            if symbol > 0:
                log_prob, hypothesis.letters = next_letter(rules.letter_model, hypothesis.letters, symbol)
                hypothesis.spelt += log_prob
                hypothesis.node = child(rules.trie, hypothesis.node, symbol)
                _match_hot_words(rules, hypothesis, symbol)
            elif symbol == END:
                hypothesis.hot_node = 0
                if rules.eos != ABSENT:
                    answer = ask(answers, hypothesis.state, rules.eos)
                    if answer == UNANSWERED:
                        return BLOCKED
                    hypothesis.log_prob += answers.log10_prob[answer] * LN_10
            if symbol != BOUNDARY:
                hypothesis.text = mix(hypothesis.text, rules.labels.characters[place])
            hypothesis.prior = _prior(rules, hypothesis)
            if hypothesis.prior < least_prior:
                hypothesis.node = DROPPED
    return end
