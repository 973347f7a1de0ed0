"""The *teacher* of `train --tune`: the best word model that the inputs give, whatever its size.

It merges Kneser-Ney models of all the text, of the inputs that are most like the dev text, and of word classes of two
sizes. The weights of the merge depend on the order and the context, so fitting them also tunes the smoothing.
"""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from lmtools.classes.training import train_classes
from lmtools.estimation.block_training import train_blocks
from lmtools.estimation.corpus import VocabularyRule
from lmtools.estimation.settings import Settings
from lmtools.merging.contextual import blend_by_context, listers_of
from lmtools.merging.held_out import HeldOut
from lmtools.merging.tuning import MAX_WORDS_TIMES_MODELS, Tuner
from lmtools.merging.union import Union, union_of
from lmtools.model.ngram_model import Model
from lmtools.runtime.kernels import Doubles
from lmtools.table.normalised_table import NormalisedTable
from lmtools.table.summary import without_summaries
from lmtools.text.sources import sentence_blocks
from lmtools.training.holding_out import Sentences, likeness, split_for_fitting, word_count

log = logging.getLogger(__name__)

MAX_OWN_MODELS = 5
"""So many inputs, at most, get a model of their own. The others count only in the models of all the text."""

MAX_CLASSES = 1000
MAX_CLASS_NGRAMS = 5_000_000
"""The most word n-grams that a class model is expanded to."""

_LEAST_HELD_OUT_WORDS = 100
_LEAST_LIKENESS = 0.02


def kneser_ney(inputs: Sequence[Sentences], settings: Settings, name: str = "the text") -> Model:
    """The plain model of some inputs together."""
    return train_blocks(sentence_blocks(chain.from_iterable(inputs)), name, settings)


@dataclass(frozen=True)
class _Plan:
    """Which models go into the teacher, beside that of all the text."""

    own: list[int]
    """The inputs that have a model of their own."""
    classes: list[tuple[int, int | None]]
    """For each class model: its number of classes, and the input that it is trained on, or None for all."""
    settings: Settings

    @classmethod
    def of(cls, inputs: Sequence[Sentences], shares: Doubles, plain: Model, settings: Settings) -> "_Plan":
        likeliest = np.argsort(-shares, kind="stable")[: MAX_OWN_MODELS if len(inputs) > 1 else 0]
        own = sorted(int(number) for number in likeliest if shares[number] >= _LEAST_LIKENESS)
        # More text supports finer classes. Those of the two sizes make different mistakes, so both help.
        sizes, most = list(map(word_count, inputs)), min(len(plain.vocabulary) // 5, MAX_CLASSES)
        fine, best = min(round(math.sqrt(sum(sizes)) / 2), most), int(np.argmax(shares))
        coarse: tuple[int, int | None] = fine // 9, None
        # If the dev text is most like a small input, the other inputs would drown that one in the classes.
        if shares[best] > 0.5 > sizes[best] / sum(sizes):
            coarse = min(round(math.sqrt(sizes[best]) / 4), most), best
        return cls(own, [model for model in (coarse, (fine, None)) if model[0] >= 4], settings)

    def names(self, input_names: Sequence[str]) -> list[str]:
        own = [input_names[number] for number in self.own]
        classes = [
            f"{count} classes" if number is None else f"{count} classes of {input_names[number]}"
            for count, number in self.classes
        ]
        return ["all the text", *own, *classes]

    def union(self, inputs: Sequence[Sentences], plain: Model) -> Union:
        """The models of some inputs, laid over one trie. `plain` is the model of them all."""
        rule, budget = self.settings.rule, min(sum(plain.counts[1:]) // 2, MAX_CLASS_NGRAMS)
        # An input's own model knows all the words, so that it is judged by the same ones.
        same_words = replace(
            self.settings, rule=VocabularyRule(plain.vocabulary.words, None, rule.unk, rule.closed)
        )
        models = [NormalisedTable.of(plain.table)]
        with without_summaries():
            models += [
                NormalisedTable.of(kneser_ney([inputs[number]], same_words).table) for number in self.own
            ]
            for count, number in self.classes:
                text = chain.from_iterable(inputs) if number is None else iter(inputs[number])
                settings = self.settings if number is None else same_words
                classes = train_classes(text, None, count, settings, "none", "utf-8")
                models.append(NormalisedTable.of(classes.expanded(budget)))
        return union_of(models, plain.vocabulary.unk_word)


def teacher(
    inputs: Sequence[Sentences], names: Sequence[str], dev: Sentences, plain: Model, settings: Settings
) -> Model | None:
    """The teacher, or None if held-out text does not show it to be better than `plain`, the inputs' own model."""
    shares = likeness(inputs, dev)
    plan, split = _Plan.of(inputs, shares, plain, settings), split_for_fitting(inputs, dev, shares)
    if word_count(split.held_out) < _LEAST_HELD_OUT_WORDS or not (plan.own or plan.classes):
        return None
    if split.taken:
        log.info(
            f"The --tune text is short or was trained on, so {split.taken:,} sentences are held out while fitting"
        )
    with without_summaries():
        baseline = kneser_ney(split.inputs, settings) if split.taken else plain
    union = plan.union(split.inputs, baseline)
    limit = MAX_WORDS_TIMES_MODELS // len(union.components)
    text = HeldOut(
        baseline, union.trie.order, sentence_blocks(iter(split.held_out)), "the --tune text", limit
    )
    tuner = Tuner(union, text)
    weights = tuner.linear_weights()
    coefficients, penalty = tuner.context_coefficients(*tuner.weights_and_tau(weights, 0.5))
    chosen = ", ".join(
        f"{name} {weight:.2f}" for name, weight in zip(plan.names(names), weights, strict=True)
    )
    record = {**settings.record, "tuned": f"merged by context, from {chosen}"}
    model = Model(
        blend_by_context(union, tuner.listers, tuner.log_histories, coefficients).into_table(record)
    )
    cost, plain_cost = text.cost(model), text.cost(baseline)
    log.info(
        f"Perplexity of {len(text.words):,} held-out words: {math.exp(plain_cost / len(text.words)):,.2f} with "
        f"plain Kneser-Ney, {math.exp(cost / len(text.words)):,.2f} with the merge before it is pruned"
    )
    if cost + penalty >= plain_cost:
        return None
    if not split.taken:
        return model
    del union, tuner, model, baseline
    union = plan.union(inputs, plain)
    # The held-out sentences may be the only ones that are long enough for the highest orders.
    by_order = coefficients[np.minimum(np.arange(union.trie.order), len(coefficients) - 1)]
    return Model(blend_by_context(union, *listers_of(union), by_order).into_table(record))
