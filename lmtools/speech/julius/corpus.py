"""Trains a dictation system's two models on the commonest spoken tokens that Julius's files can hold."""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from lmtools.classes.clustering import check_class_count
from lmtools.classes.model import ClassModel
from lmtools.classes.text import id_text
from lmtools.classes.training import TAGS, Classes
from lmtools.errors import FormatError, UsageError
from lmtools.estimation.corpus import VocabularyRule
from lmtools.estimation.discounts import find_smoothing
from lmtools.files.reading import as_lines
from lmtools.files.spooling import spooled
from lmtools.model.language_model import LanguageModel
from lmtools.model.ngram_model import Model
from lmtools.runtime import progress
from lmtools.segmenting.segmenter import Segmenter
from lmtools.segmenting.tokenised import token_blocks
from lmtools.speech.julius.directions import Directions, TokenRule, class_members, refuse_foreign
from lmtools.speech.julius.words import ENCLOSING, UNK, Member, Word
from lmtools.text.sources import Text, text_name
from lmtools.training.training import cutoffs_by_order, train

log = logging.getLogger(__name__)

DEFAULT_ORDER, DEFAULT_WORDS = 3, 20_000

# Matches a whole token that is a bracket or quotation mark. The check that it starts a token comes after its
# first character, because a search is much faster when the pattern begins with a character.
_UNSPOKEN_TOKEN = re.compile(rf"{ENCLOSING}(?<![^ \n].){ENCLOSING}*\+[^ +\n]*\+[^ +\n]*(?=[ \n])")


def train_directions(
    text: Text,
    segmenter: Segmenter,
    rule: TokenRule,
    vocab_size: int | None,
    encoding: str,
    cutoffs: Sequence[int] = (1,),
    smoothing: str = "witten-bell",
    classes: Classes | None = None,
) -> Directions:
    """A backward model of `rule.order` and a forward bigram, of the text without its brackets."""
    # Segmenting takes long, so a wrong argument is refused first.
    limits = cutoffs_by_order(cutoffs, rule.order)
    find_smoothing(smoothing)
    if isinstance(classes, int):
        check_class_count(classes)
    elif isinstance(classes, str | os.PathLike) and classes != TAGS and not os.path.isfile(classes):
        raise UsageError(f"--classes takes tags, a number or a file, and there is no file {str(classes)!r}")
    spoken = (
        _UNSPOKEN_TOKEN.sub("", block.decode()).encode() for block in token_blocks(text, segmenter, encoding)
    )
    with spooled(spoken) as blocks:
        words = _commonest_words(blocks, text_name(text), vocab_size or DEFAULT_WORDS, rule)
        # Only a list of classes still has words to segment.
        lang = "none" if classes in (None, TAGS) or isinstance(classes, int) else segmenter
        fit = partial(train, vocab=words, smoothing=smoothing, lang=lang, encoding=encoding)
        trained = fit(
            _lines(blocks, "Backward"), order=rule.order, cutoffs=limits, reverse=True, classes=classes
        )
        members = _members(trained, words)
        if isinstance(classes, int):
            classes = _class_list(members)
        bigram = fit(_lines(blocks, "Forward"), order=2, cutoffs=limits[:1], classes=classes).table
    backward = Model(replace(trained.table, record={**segmenter.record(), **trained.record}))
    return Directions(backward, bigram, members)


def _commonest_words(blocks: Iterable[bytes], name: str, vocab_size: int, rule: TokenRule) -> list[str]:
    with id_text(blocks, name, VocabularyRule()) as text:
        tokens, counts = text.types.words, text.counts
    counts[[text.types.bos, text.types.eos]] = 0
    commonest = [tokens[word] for word in np.argsort(-counts, kind="stable").tolist()]
    refuse_foreign((Word.of(token).surface for token in commonest[:1000]), name)
    if not (words := rule.chosen(commonest, vocab_size, f"counted as {UNK}")):
        raise FormatError(f"{name}: there are no words to train on")
    log.info(
        f"{len(words):,} words cover {counts[text.types.ids(words)].sum() / counts.sum():.1%} of the text"
    )
    return words


def _lines(blocks: Iterable[bytes], direction: str) -> Iterator[str]:
    log.info(f"{direction} model:")
    with progress.task(f"{direction} model"):
        for block in blocks:
            yield from as_lines(block)


def _members(model: LanguageModel, words: list[str]) -> list[Member]:
    """What the model's entries stand for, in the order of `words`."""
    if not isinstance(model, ClassModel):
        return [Member(word, word) for word in [*words, UNK]]
    rank = {word: number for number, word in enumerate(words)}
    return sorted(class_members(model), key=lambda member: rank.get(member.text, len(rank)))


def _class_list(members: list[Member]) -> dict[str, list[str]]:
    classes = defaultdict(list)
    for entry, text, _ in members:
        if entry != text:
            classes[entry].append(text)
    return classes
