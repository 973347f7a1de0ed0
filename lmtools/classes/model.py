"""The class n-gram model: P(w|h) = P(class | classes before) · P(w | class), summed over the readings."""

from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np

from lmtools.classes.expansion import DEFAULT_NGRAMS, expand_classes
from lmtools.classes.paths import (
    ANYWHERE,
    BETWEEN,
    STATE_WIDTH,
    Paths,
    Readings,
    advance_readings,
    choose_readings,
    forward,
    member_arcs,
)
from lmtools.errors import UsageError
from lmtools.formats.stored import StoredModel
from lmtools.model.entries import Entries
from lmtools.model.language_model import LanguageModel
from lmtools.model.ngram_model import Model
from lmtools.runtime.kernels import Doubles, Floats, Ids, Longs, Rows
from lmtools.table.backoff_table import BackoffTable
from lmtools.table.members import Members
from lmtools.table.normalised_table import NormalisedTable
from lmtools.table.scoring import BREAK, START, Scores, ScoringArrays, States
from lmtools.table.trie import MAX_ROWS
from lmtools.text.tags import tags_of
from lmtools.text.tokens import scan
from lmtools.text.word_table import ABSENT


class ClassModel(LanguageModel):
    """`classes` is an n-gram model of class names, and `vocabulary` has the words of their `members`."""

    def __init__(self, classes: Model, members: Members) -> None:
        self.classes, self.members = classes, members
        self.vocabulary, self.order, self.record = members.vocabulary, classes.order, classes.record
        self.entries = Entries(self.vocabulary, classes.vocabulary if self.is_tagged else None)
        # Where readings compete, older words still have a say, but it soon fades.
        self.history_length = self.order - 1 if members.is_partition else (self.order + 1) * members.longest
        self.state_width = classes.state_width if members.is_partition else STATE_WIDTH

    @property
    def table(self) -> BackoffTable:
        """The n-grams of classes."""
        return self.classes.table

    @property
    def counts(self) -> list[int]:
        return self.classes.counts

    def with_table(self, table: BackoffTable) -> "ClassModel":
        return ClassModel(Model(table), self.members)

    def normalised(self, members: Members) -> "ClassModel":
        """The model with these members, and with each context and each class summing to one."""
        return ClassModel(
            Model(NormalisedTable.of(self.table).into_table(self.record)), members.weighted(members.prob)
        )

    def word_table(self) -> BackoffTable:
        return self.expanded()

    def expanded(self, ngrams: int | None = None) -> BackoffTable:
        """A normalised word model with all the words, and at most `ngrams` longer n-grams."""
        if ngrams is not None and not 0 <= ngrams <= MAX_ROWS // 2:
            raise UsageError(f"--ngrams takes a count up to {MAX_ROWS // 2:,}, as in --ngrams 1000000")
        members, names, words = self.members, self.classes.vocabulary, self.vocabulary
        # The class of a sentence marker keeps nothing but that marker.
        leading = members.word[members.first[:-1]]
        kept = np.isin(members.class_id, (names.bos, names.eos)) == np.isin(leading, (words.bos, words.eos))
        if not kept.all():
            texts = list(compress(members.texts, kept))
            members = Members.of(texts, members.class_id[kept], members.log10_prob[kept], words.unk_word)
        model = self.normalised(members)
        budget = DEFAULT_NGRAMS + 2 * sum(self.counts) if ngrams is None else ngrams
        return expand_classes(
            model.table,
            model.members,
            self.is_backward,
            lambda table: model.with_table(table)._score_ids,
            budget,
        )

    def stored(self) -> StoredModel:
        return StoredModel(self.classes.stored().rows, self.members)

    def __reduce__(self) -> tuple[Any, ...]:
        return ClassModel, (self.classes, self.members)

    @cached_property
    def is_tagged(self) -> bool:
        """Whether the words are `word+class`."""
        members, tokens = self.members, scan(self.vocabulary.spelling())
        tags, words = tags_of(tokens), members.word[members.first[:-1]]
        in_own_tag = self.classes.vocabulary.look_up(tags)[words] == members.class_id
        return bool((in_own_tag & (tags.start > tokens.start)[words]).any())

    def _advance(self, states: States, words: Ids) -> tuple[Scores, States]:
        if self.members.is_partition:
            class_of, log10_share = self._by_entry
            scores, after = self.classes.advance(states, class_of[words])
            np.add(scores.log10_prob, log10_share[words], out=scores.log10_prob)
        else:
            scores, after = Scores.empty(len(words)), states.copy()
            advance_readings(
                self._paths, self._known(words), scores, Readings.empty(), after, after.view(np.float32)
            )
        return scores, after

    def _score_ids(self, stream: Ids, after_break: int = BETWEEN) -> Scores:
        """With `after_break` set to `ANYWHERE`, the words after a `BREAK` may begin inside a member."""
        if self.members.is_partition:
            class_of, log10_share = self._by_entry
            scores = self.classes.score_ids(class_of[stream])
            np.add(scores.log10_prob, log10_share[stream], out=scores.log10_prob)
        else:
            scores = Scores.empty(len(stream))
            forward(self._paths, after_break, self._known(stream), scores, Readings.empty())
        return scores

    def _distribution(self, history: Ids) -> Doubles:
        readings, (words, probs, groups) = Readings.empty(), self._choices
        count = forward(self._paths, BETWEEN, self._known(history), Scores.empty(len(history)), readings)
        contexts, nodes, shares = readings.context[:count], readings.node[:count], readings.prob[:count]
        class_count = len(self.classes.vocabulary)
        group_prob = np.bincount(
            class_count + nodes, shares * (nodes > ANYWHERE), max(groups[-1] + 1, class_count)
        )
        between = nodes <= ANYWHERE
        for classes, share in zip(self._class_histories(contexts[between]), shares[between], strict=True):
            group_prob[:class_count] += share * self.classes.distribution(classes)
        return np.bincount(words, group_prob[groups] * probs, len(self.vocabulary)).astype(np.float64)

    def _draw(self, histories: Ids, rng: np.random.Generator) -> Ids:
        (words, _, groups), mass_before = self._choices, self._mass_before
        contexts, nodes = chosen = np.empty((2, len(histories)), np.int32)
        scratch = Scores.empty(histories.shape[1]), Readings.empty()
        choose_readings(self._paths, self._known(histories), rng.random(len(histories)), *scratch, chosen)
        classes = self.classes.draw(self._class_histories(contexts), rng)
        group = np.where(nodes > ANYWHERE, len(self.classes.vocabulary) + nodes, classes)
        low, high = np.searchsorted(groups, group), np.searchsorted(groups, group, "right")
        mass = mass_before[low] + rng.random(len(group)) * (mass_before[high] - mass_before[low])
        return words.take(np.minimum(np.searchsorted(mass_before, mass, "right"), high) - 1)

    def _known(self, stream: Ids) -> Ids:
        """The stream with the unknown word's id in place of `ABSENT`."""
        return np.ascontiguousarray(np.where(stream == ABSENT, self.vocabulary.unk, stream), np.int32)

    def _class_histories(self, contexts: Rows) -> Ids:
        """The classes of some rows of the class n-gram, a history for each."""
        trie, rows = self.table.trie, contexts.copy()
        histories = np.full((len(rows), self.order), BREAK, np.int32)
        for position in range(self.order - 1, 0, -1):
            histories[:, position] = np.where(rows > 0, trie.word[rows], BREAK)
            rows = np.maximum(np.searchsorted(trie.first, rows, "right") - 1, 0).astype(np.int32)
        return histories

    @cached_property
    def _unknown_log10(self) -> Floats:
        """Per class, the share of an OOV with its tag: that of its unknown word, or else that word's unigram."""
        members, names = self.members, self.classes.vocabulary
        unigram = self.classes.score_ids(np.array([ABSENT], np.int32)).log10_prob[0]
        log10_share = np.full(len(names), unigram, np.float32)
        unknown = members.word[members.first[:-1]] == self.vocabulary.unk
        log10_share[members.class_id[unknown]] = members.log10_prob[unknown]
        return log10_share

    @cached_property
    def _by_entry(self) -> tuple[Ids, Floats]:
        """For a partition: the class of each entry of a stream, and its log10 probability in that class."""
        members, unk = self.members, self.vocabulary.unk
        member = np.argsort(members.word)
        class_of, log10_share = members.class_id[member], members.log10_prob[member]
        absent_class, absent_share = (ABSENT, 0) if unk == ABSENT else (class_of[unk], log10_share[unk])
        tags = np.arange(len(self.classes.vocabulary))
        return (
            np.concatenate([class_of, tags, [BREAK, START, absent_class]]).astype(np.int32),
            np.concatenate([log10_share, self._unknown_log10, [0, 0, absent_share]]).astype(np.float32),
        )

    @cached_property
    def _paths(self) -> Paths:
        arcs = member_arcs(
            self.members, np.power(10, self._unknown_log10, dtype=np.float64), self.is_backward
        )
        return Paths(ScoringArrays.of(self.table), arcs)

    @cached_property
    def _choices(self) -> tuple[Ids, Doubles, Longs]:
        """Each word that can come next, its probability within its group, and that group, by which they are sorted.

        A group is a class that the word begins or, numbered after the classes, a node inside a member.
        """
        arcs = self._paths.arcs
        nodes, words = arcs.key >> 32, arcs.key.astype(np.int32)
        groups = np.where(nodes == BETWEEN, arcs.class_id, len(self.classes.vocabulary) + nodes)
        real = np.flatnonzero((nodes != ANYWHERE) & (words < len(self.vocabulary)))
        real = real[np.argsort(groups[real], kind="stable")]
        return words[real], arcs.prob[real], groups[real]

    @cached_property
    def _mass_before(self) -> Doubles:
        """The running sum of the probabilities of `_choices`."""
        return np.append(0, np.cumsum(self._choices[1]))
