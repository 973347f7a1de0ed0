"""Class models: rewrite the text as classes, train on that, and share each class among its members."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from lmtools.errors import FormatError, UsageError
from lmtools.estimate.class_lists import ClassList, Listed, read_class_list
from lmtools.estimate.class_matching import Chooser, Phrases, match
from lmtools.estimate.class_text import IdText, id_text
from lmtools.estimate.clustering import check_class_count, learn_classes
from lmtools.estimate.corpus import GAP, VocabularyRule
from lmtools.estimate.settings import Settings
from lmtools.kernels import Doubles, Ids, Longs
from lmtools.model.class_members import Members
from lmtools.model.class_model import UNKNOWN_MEMBER_KEY, ClassModel
from lmtools.model.expansion import NEW_MEMBERS_KEY
from lmtools.model.ngram_model import Model
from lmtools.parallel import ordered_map
from lmtools.text.segmenter import Segmenter
from lmtools.text.sources import Text, text_name
from lmtools.text.tags import TAG_SEPARATOR, tags_of
from lmtools.text.tokenised import Lang, token_blocks
from lmtools.text.tokens import NEWLINE, scan
from lmtools.text.vocabulary import BOS, EOS, UNKNOWN_WORDS, Vocabulary

log = logging.getLogger(__name__)

Classes = int | ClassList
""""tags", a number of classes to learn, or a list."""

TAGS = "tags"
_NAME = ""
"""As a member's text: the class's own name, where the training text holds it."""


@dataclass
class _Roster:
    """Numbers the pairs of class and member."""

    numbers: dict[tuple[str, str], int] = field(default_factory=dict)
    weights: dict[int, float] = field(default_factory=dict)
    """Those that were given."""

    def add(self, class_name: str, text: str) -> int:
        return self.numbers.setdefault((class_name, text), len(self.numbers))

    def class_ids(self, unk: str) -> tuple[Vocabulary, Ids]:
        names = [name for name, _ in self.numbers]
        vocabulary = Vocabulary.of([*names, unk], unk)
        return vocabulary, vocabulary.ids(names)


@dataclass(frozen=True)
class _Rewriting:
    roster: _Roster
    streams: Callable[[], Iterator[Ids]]
    """The text as the roster's numbers, and `GAP`."""
    counts: Longs
    """Per number."""
    in_names: frozenset[str] = frozenset()
    """The words into which the segmenter cuts class names."""


def _by_type(text: IdText, roster: _Roster, numbers: Sequence[int]) -> _Rewriting:
    number_of = np.array(numbers, np.int32)
    counts = np.bincount(number_of + 1, text.counts, len(roster.numbers) + 1)[1:]
    return _Rewriting(roster, partial(text.streams, number_of), counts.astype(np.int64))


def _from_tags(text: IdText, name: str, unk: str) -> _Rewriting:
    """A token outside the vocabulary is the unknown word of its class."""

    def classes_of(words: Vocabulary) -> Iterator[tuple[str, str]]:
        tokens = scan(words.spelling())
        for word, skipped in zip(words, (tags_of(tokens).start - tokens.start).tolist(), strict=True):
            tag = word.encode()[skipped:].decode()
            tag = word if skipped and tag in (BOS, EOS, unk, *UNKNOWN_WORDS) else tag
            unknown = word.removesuffix(TAG_SEPARATOR + tag) in (unk, *UNKNOWN_WORDS)
            yield unk if unknown and tag == word else tag, unk if unknown else word

    roster, vocabulary = _Roster(), text.vocabulary
    of_word = [roster.add(*pair) for pair in classes_of(vocabulary)]
    numbers = np.append(of_word, GAP)[text.word_of].tolist()
    if len(outside := np.flatnonzero((text.word_of == vocabulary.unk) & (text.word_of != GAP))):
        pairs = classes_of(Vocabulary.of(text.types.words[index] for index in outside))
        for index, (tag, word) in zip(outside, pairs, strict=True):
            numbers[index] = roster.add(unk if tag == word else tag, unk)
    rewriting = _by_type(text, roster, numbers)
    tagged = rewriting.counts[[tag != word for tag, word in roster.numbers]].sum()
    if 10 * tagged < text.counts.sum() - 2 * text.counts[text.types.eos] or not tagged:
        raise FormatError(
            f"{name}: --classes tags needs tokens like tea+NOUN, and few or none are; "
            "for raw Japanese add --lang ja, or learn classes with --classes 200"
        )
    return rewriting


def _from_list(
    text: IdText, listed: Sequence[Listed], unk: str, tokenize: Callable[[str], str]
) -> _Rewriting:
    """Unlisted words are classes of their own, and so is each word of a longer member."""
    roster = _Roster()
    readings: dict[str, list[int]] = {}
    for class_name, words, weight in listed:
        words = unk if words in UNKNOWN_WORDS else words
        if (number := roster.add(class_name, words)) not in readings.setdefault(words, []):
            readings[words].append(number)
        if weight is not None:
            roster.weights[number] = roster.weights.get(number, 0) + weight
    inner = [word for words in readings if " " in words for word in words.split(" ")]
    names = dict.fromkeys(entry.class_name for entry in listed)
    for word in [*text.vocabulary, *inner]:
        if word not in readings and word not in names:
            readings[word] = [roster.add(word, word)]
    for word in names.keys() & set(inner) - readings.keys():
        roster.add(word + TAG_SEPARATOR + "word", word)
    for name in names:
        for words in (name, tokenize(name)):
            if words in (name, words * (" " in words)):
                readings.setdefault(words, [roster.add(name, _NAME)])
    unknown = readings[unk][0] if unk in readings else GAP
    numbers = [readings[word][0] if word in readings else unknown for word in text.types]
    phrases = Phrases.of({words: found[0] for words, found in readings.items() if " " in words}, text.types)
    rivals = [found for found in readings.values() if len(found) > 1]
    if not rivals and not len(phrases.key):
        return _by_type(text, roster, numbers)
    rewrite = partial(match, of_word=np.array(numbers, np.int32), phrases=phrases)
    chooser = None
    if rivals:
        class_id = roster.class_ids(unk)[1]
        weights = np.array([roster.weights.get(number, 1.0) for number in range(len(class_id))])
        shares = weights / np.bincount(class_id, weights)[class_id]
        chooser = Chooser(rivals, class_id, shares, ordered_map(rewrite, text.streams()))

    def streams() -> Iterator[Ids]:
        matched = ordered_map(rewrite, text.streams())
        return chooser.resolved(matched) if chooser else matched

    counts = np.zeros(len(roster.numbers) + 1, np.int64)
    for stream in streams():
        np.add.at(counts, stream, 1)
    in_names = {word for name in names for word in tokenize(name).split(" ")}.difference(inner)
    return _Rewriting(roster, streams, counts[:-1], frozenset(in_names))


def _weights(rewriting: _Rewriting, class_id: Ids, is_name: Longs) -> Doubles:
    """A class with given weights uses those, 1 by default. In the others, a member weighs its count.

    An unseen member counts once, or less where the unseen would outweigh the seen.
    The occurrences of the class's name are shared by all.
    """
    counts, given = rewriting.counts, rewriting.roster.weights

    def by_class(values: Doubles | Longs) -> Doubles:
        return np.bincount(class_id, values)[class_id].astype(np.float64)

    is_member = 1 - is_name
    occurrences, unseen = by_class(is_member * counts), by_class(is_member * (counts == 0))
    weights = np.where(counts > 0, counts, occurrences.clip(1) / np.maximum(unseen, occurrences).clip(1))
    weights += by_class(counts * is_name) / by_class(is_member)
    weights[np.isin(class_id, class_id[list(given)])] = 1
    weights[list(given)] = list(given.values())
    return weights


def _class_blocks(streams: Iterable[Ids], names: Vocabulary, class_id: Ids) -> Iterator[bytes]:
    with_gap = np.append(class_id, np.int32(names.unk))

    def spell(stream: Ids) -> bytes:
        classes = with_gap[stream]
        data, offsets = names.spell(classes)
        data[offsets[1:][classes == names.eos] - 1] = NEWLINE
        return data[: offsets[-1]].tobytes()

    return ordered_map(spell, streams)


def _trained(rewriting: _Rewriting, kind: str, settings: Settings, fit: Callable[..., Model]) -> ClassModel:
    unk, pairs, counts = settings.rule.unk, list(rewriting.roster.numbers), rewriting.counts
    names, class_id = rewriting.roster.class_ids(unk)
    is_name = np.array([text == _NAME for _, text in pairs], np.int64)
    weights = _weights(rewriting, class_id, is_name)
    kept = [
        number
        for number, (name, text) in enumerate(pairs)
        if text != _NAME and not (name == text and text in rewriting.in_names and counts[number] == 0)
    ]
    used = list(dict.fromkeys(pairs[number][0] for number in kept))
    record = {**settings.record, "classes": kind}
    if unk not in (*used, *UNKNOWN_WORDS) and not settings.rule.closed:
        record[UNKNOWN_MEMBER_KEY] = unk
    if kind == "listed":
        members = [number for number in kept if pairs[number][0] != pairs[number][1] != unk]
        new = np.count_nonzero(counts[members] == 0)
        record |= {NEW_MEMBERS_KEY: str(new)} if new else {}
        log.info(
            f"{len(members):,} listed members, of which {new:,} are not in the text. "
            f"It holds members {counts[members].sum():,} times, and class names {counts @ is_name:,} times"
        )
    rule = VocabularyRule(used, None, unk, closed=unk not in used)
    blocks = _class_blocks(rewriting.streams(), names, class_id)
    classes = fit(blocks, replace(settings, rule=rule, record=record))
    class_id = classes.vocabulary.ids([pairs[number][0] for number in kept])
    texts = [pairs[number][1] for number in kept]
    return ClassModel(
        classes, Members.of(texts, class_id, np.empty(0, np.float32), unk).weighted(weights[kept])
    )


def classes_segmenter(classes: Classes | None, lang: Lang) -> Lang:
    """The segmenter to train with: for tags, one that adds parts of speech."""
    if classes != TAGS or not isinstance(lang, Segmenter) or lang.format != "surface":
        return lang
    if (lang.lang, lang.unit) != ("ja", "word"):
        raise UsageError("only Japanese words can be tagged; tag the text yourself, or use --classes 200")
    return replace(lang, format="pos")


def train_classes(text: Text, classes: Classes, settings: Settings, lang: Lang, encoding: str) -> ClassModel:
    """`train` with classes. `lang` comes from `classes_segmenter`."""
    from lmtools.estimate.training import train_blocks  # It imports this module.

    def tokenize(words: str) -> str:
        return " ".join(lang.tokenize(words)) or words if isinstance(lang, Segmenter) else words

    name, unk, listed = text_name(text), settings.rule.unk, []
    if isinstance(classes, str) and classes.lstrip("-").isdecimal():
        classes = int(classes[:20])
    if isinstance(classes, int):
        check_class_count(classes)
    elif classes != TAGS:
        if isinstance(classes, str) and classes != "-" and not os.path.exists(classes):
            raise UsageError(f"--classes takes tags, a number or a file, and there is no file {classes!r}")
        listed = [entry._replace(text=tokenize(entry.text)) for entry in read_class_list(classes, encoding)]
    with id_text(token_blocks(text, lang, encoding), name, settings.rule, settings.resources.temp_dir) as ids:
        if classes == TAGS:
            rewriting, kind = _from_tags(ids, name, unk), TAGS
        elif isinstance(classes, int):
            rewriting, kind = (
                _from_list(ids, read_class_list(learn_classes(ids, classes)), unk, str),
                "learnt",
            )
        else:
            rewriting, kind = _from_list(ids, listed, unk, tokenize), "listed"
        return _trained(rewriting, kind, settings, lambda blocks, inner: train_blocks(blocks, name, inner))
