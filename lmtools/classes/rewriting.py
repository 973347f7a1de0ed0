"""Rewrites a text as members of classes, from its tags or from a list."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from lmtools.classes.lists import Listed
from lmtools.classes.matching import ClassChooser, Phrases, match
from lmtools.classes.text import IdText, count_ids
from lmtools.errors import FormatError
from lmtools.estimation.corpus import GAP
from lmtools.runtime.kernels import Doubles, Ids
from lmtools.runtime.parallel import ordered_map
from lmtools.text.tags import TAG_SEPARATOR, tags_of
from lmtools.text.tokens import scan
from lmtools.text.vocabulary import BOS, EOS, UNKNOWN_WORDS, Vocabulary

NAME = ""
"""The text of a stand-in member, for the places where the training text holds the class's own name."""


@dataclass
class MemberNumbers:
    """Gives each pair of a class and a member a number."""

    numbers: dict[tuple[str, str], int] = field(default_factory=dict)
    weights: dict[int, float] = field(default_factory=dict)
    """By number, the weights that the list gave."""

    def add(self, class_name: str, text: str) -> int:
        return self.numbers.setdefault((class_name, text), len(self.numbers))

    def class_ids(self, unk: str) -> tuple[Vocabulary, Ids]:
        names = [name for name, _ in self.numbers]
        vocabulary = Vocabulary.of([*names, unk], unk)
        return vocabulary, vocabulary.ids(names)


@dataclass(frozen=True)
class Rewriting:
    """A text in which each word or phrase has become a member of a class."""

    members: MemberNumbers
    streams: Callable[[], Iterator[Ids]]
    """The text as the numbers of members, and `GAP`."""
    counts: Doubles
    """How often each member occurs, times the weights of the texts."""
    in_names: frozenset[str] = frozenset()
    """The words into which the segmenter cuts class names."""


def _by_type(text: IdText, members: MemberNumbers, numbers: Sequence[int]) -> Rewriting:
    number_of = np.array(numbers, np.int32)
    counts = np.bincount(number_of + 1, text.amounts, len(members.numbers) + 1)[1:]
    return Rewriting(members, partial(text.streams, number_of), counts.astype(np.float64))


def from_tags(text: IdText, name: str, unk: str) -> Rewriting:
    """A token outside the vocabulary is the unknown word of its class."""

    def classes_of(words: Vocabulary) -> Iterator[tuple[str, str]]:
        tokens = scan(words.spelling())
        for word, skipped in zip(words, (tags_of(tokens).start - tokens.start).tolist(), strict=True):
            tag = word.encode()[skipped:].decode()
            tag = word if skipped and tag in (BOS, EOS, unk, *UNKNOWN_WORDS) else tag
            unknown = word.removesuffix(TAG_SEPARATOR + tag) in (unk, *UNKNOWN_WORDS)
            yield unk if unknown and tag == word else tag, unk if unknown else word

    members, vocabulary = MemberNumbers(), text.vocabulary
    of_word = [members.add(*pair) for pair in classes_of(vocabulary)]
    numbers = np.append(of_word, GAP)[text.word_of].tolist()
    if len(outside := np.flatnonzero((text.word_of == vocabulary.unk) & (text.word_of != GAP))):
        pairs = classes_of(Vocabulary.of(text.types.words[index] for index in outside))
        for index, (tag, word) in zip(outside, pairs, strict=True):
            numbers[index] = members.add(unk if tag == word else tag, unk)
    rewriting = _by_type(text, members, numbers)
    tagged = rewriting.counts[[tag != word for tag, word in members.numbers]].sum()
    if 10 * tagged < text.amounts.sum() - 2 * text.amounts[text.types.eos] or not tagged:
        raise FormatError(
            f"{name}: --classes tags needs tokens like tea+NOUN, and few or none are; "
            "for raw Japanese add --lang ja, or learn classes with --classes 200"
        )
    return rewriting


def _listed_readings(
    vocabulary: Vocabulary, listed: Sequence[Listed], unk: str, segmented_names: Mapping[str, str]
) -> tuple[MemberNumbers, dict[str, list[int]]]:
    """The members, and for each word or phrase those that it may be."""
    members = MemberNumbers()
    readings: dict[str, list[int]] = {}
    for class_name, words, weight in listed:
        words = unk if words in UNKNOWN_WORDS else words
        if (number := members.add(class_name, words)) not in readings.setdefault(words, []):
            readings[words].append(number)
        if weight is not None:
            members.weights[number] = members.weights.get(number, 0) + weight
    inner = [word for words in readings if " " in words for word in words.split(" ")]
    names = {entry.class_name: entry.class_name for entry in listed}
    names |= {tokens: name for name, tokens in segmented_names.items()}
    for word in [*vocabulary, *inner]:
        if word not in readings and word not in names:
            readings[word] = [members.add(word, word)]
    # A word of a member may also name a class, as `city` does in "mexico city". Its own class needs another name.
    for word in sorted(names.keys() & set(inner) - readings.keys()):
        members.add(word + TAG_SEPARATOR + "word", word)
    for tokens, name in names.items():
        readings.setdefault(tokens, [members.add(name, NAME)])
    return members, readings


def from_list(
    text: IdText, listed: Sequence[Listed], unk: str, segmented_names: Mapping[str, str]
) -> Rewriting:
    """Unlisted words are classes of their own, and so is each word of a longer member.

    `segmented_names` has the tokens that a class's name has become in the text.
    """
    members, readings = _listed_readings(text.vocabulary, listed, unk, segmented_names)
    unknown = readings[unk][0] if unk in readings else GAP
    numbers = [readings[word][0] if word in readings else unknown for word in text.types]
    phrases = Phrases.of({words: found[0] for words, found in readings.items() if " " in words}, text.types)
    rivals = [found for found in readings.values() if len(found) > 1]
    if not rivals and not len(phrases.keys):
        return _by_type(text, members, numbers)
    rewrite = partial(match, of_word=np.array(numbers, np.int32), phrases=phrases)
    chooser = None
    if rivals:
        class_id = members.class_ids(unk)[1]
        weights = np.array([members.weights.get(number, 1.0) for number in range(len(class_id))])
        shares = weights / np.bincount(class_id, weights)[class_id]
        chooser = ClassChooser(rivals, class_id, shares, ordered_map(rewrite, text.streams()))

    def streams() -> Iterator[Ids]:
        matched = ordered_map(rewrite, text.streams())
        return chooser.resolved(matched) if chooser else matched

    in_names = {word for tokens in segmented_names.values() for word in tokens.split(" ")}
    in_members = {word for entry in listed if " " in entry.text for word in entry.text.split(" ")}
    counts = count_ids(streams(), text.weights, len(members.numbers))[1]
    return Rewriting(members, streams, counts, frozenset(in_names - in_members))
