"""Class models: rewrite the text as classes, train on that, and share each class among its members."""

import logging
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from lmtools.classes.clustering import check_class_count, learn_classes
from lmtools.classes.expansion import NEW_MEMBERS_KEY
from lmtools.classes.lists import ClassList, read_class_list
from lmtools.classes.model import ClassModel
from lmtools.classes.rewriting import NAME, Rewriting, from_list, from_tags
from lmtools.classes.segmented_list import SegmentedList
from lmtools.classes.text import weighted_id_text
from lmtools.errors import UsageError
from lmtools.estimation.block_training import train_blocks
from lmtools.estimation.budget import Budget
from lmtools.estimation.corpus import VocabularyRule
from lmtools.estimation.settings import Settings
from lmtools.estimation.weighting import refuse_fractions, weighted
from lmtools.model.ngram_model import Model
from lmtools.runtime.kernels import Doubles, Ids, Longs
from lmtools.runtime.parallel import ordered_map
from lmtools.segmenting.segmenter import Segmenter
from lmtools.segmenting.tokenised import Lang, token_blocks
from lmtools.table.members import UNKNOWN_MEMBER_KEY, Members
from lmtools.text.sources import Text, text_name
from lmtools.text.tokens import NEWLINE
from lmtools.text.vocabulary import UNKNOWN_WORDS, Vocabulary

log = logging.getLogger(__name__)

Classes = int | ClassList
""""tags", a number of classes to learn, or a list."""

TAGS = "tags"


def _weights(rewriting: Rewriting, class_id: Ids, is_name: Longs) -> Doubles:
    """The weight of each member: the given one (1 by default) in a class that has any, and otherwise its count.

    An unseen member counts once, or less where the unseen would outweigh the seen.
    Where the text holds the class's name, all its members share those occurrences.
    """
    counts, given = rewriting.counts, rewriting.members.weights

    def by_class(values: Doubles | Longs) -> Doubles:
        return np.bincount(class_id, values)[class_id].astype(np.float64)

    is_member = 1 - is_name
    occurrences, unseen = by_class(is_member * counts), by_class(is_member * (counts == 0))
    unseen_weight = np.where(occurrences > 0, occurrences, 1) / np.maximum(unseen, occurrences).clip(1)
    weights = np.where(counts > 0, counts, unseen_weight)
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


def _class_ngram(blocks: Iterable[bytes], weights: Sequence[float], name: str, settings: Settings) -> Model:
    """The model of blocks of class names, each with its weight."""
    if set(weights) == {1}:
        return train_blocks(blocks, name, settings)

    from lmtools.estimation.shards import batches, inputs, model, starting

    weighted_blocks = map(batches.Block, blocks, weights)
    with starting.start_blocks(weighted_blocks, inputs.InputFormat(settings.order), name, settings) as stages:
        return model.ShardedModel(stages)


def _trained(
    rewriting: Rewriting, kind: str, settings: Settings, text_weights: Sequence[float], source: str
) -> ClassModel:
    """The class n-gram of a rewritten text, with the members' shares. `source` names the text."""
    unk, pairs, counts = settings.rule.unk, list(rewriting.members.numbers), rewriting.counts
    names, class_id = rewriting.members.class_ids(unk)
    is_name = np.array([text == NAME for _, text in pairs], np.int64)
    weights = _weights(rewriting, class_id, is_name)
    # A class's name is no word of the model, and nor are its pieces unless the text has them elsewhere.
    kept = [
        number
        for number, (name, text) in enumerate(pairs)
        if text != NAME and not (name == text and text in rewriting.in_names and counts[number] == 0)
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
            f"It holds members {counts[members].sum():,.0f} times, and class names {counts @ is_name:,.0f} times"
        )
    rule = VocabularyRule(used, None, unk, closed=unk not in used)
    blocks = _class_blocks(rewriting.streams(), names, class_id)
    classes = _class_ngram(blocks, text_weights, source, replace(settings, rule=rule, record=record))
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


def _checked(classes: Classes) -> Classes:
    """The argument of `--classes`. A number may come as a string, or as one of numpy's."""
    if isinstance(classes, str | int | np.integer) and re.fullmatch(r"-?\d{1,20}", str(classes)):
        classes = int(classes)
        check_class_count(classes)
    elif not isinstance(classes, str | os.PathLike | Mapping):
        raise UsageError('classes takes "tags", a number, a file, or a dict of each class\'s members')
    elif isinstance(classes, str) and classes not in (TAGS, "-") and not os.path.exists(classes):
        raise UsageError(f"--classes takes tags, a number or a file, and there is no file {classes!r}")
    return classes


def train_classes(
    text: Text,
    weights: Sequence[float] | None,
    classes: Classes,
    settings: Settings,
    lang: Lang,
    encoding: str,
) -> ClassModel:
    """`train` with classes. `lang` comes from `classes_segmenter`."""
    name, unk, sources = text_name(text), settings.rule.unk, weighted(text, weights)
    if any(source.weight % 1 for source in sources):
        refuse_fractions(settings)
    classes, budget = _checked(classes), Budget(settings)
    listed = [] if isinstance(classes, int) or classes == TAGS else read_class_list(classes, encoding)
    segmented = SegmentedList(listed, lang) if listed and isinstance(lang, Segmenter) else None
    texts = (
        (segmented.token_blocks(part, encoding) if segmented else token_blocks(part, lang, encoding), weight)
        for part, weight in sources
    )
    with weighted_id_text(texts, name, settings.rule, settings.resources.temp_dir) as ids:
        if classes == TAGS:
            rewriting, kind = from_tags(ids, name, unk), TAGS
        elif isinstance(classes, int):
            learnt = read_class_list(learn_classes(ids, classes, budget.require))
            rewriting, kind = from_list(ids, learnt, unk, {}), "learnt"
        elif segmented:
            rewriting, kind = from_list(ids, segmented.members, unk, segmented.names), "listed"
        else:
            rewriting, kind = from_list(ids, listed, unk, {}), "listed"
        return _trained(rewriting, kind, settings, ids.weights, name)
