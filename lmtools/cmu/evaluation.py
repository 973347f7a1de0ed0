"""Scoring a stream of tokens as evallm does: with context cues, and back-off forced at chosen words."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from lmtools.classes.model import ClassModel
from lmtools.cmu.files import read_entries
from lmtools.errors import FormatError
from lmtools.files.reading import File, display_name
from lmtools.model.language_model import LanguageModel
from lmtools.runtime.kernels import Bytes, Doubles, Flags, Ids, Longs
from lmtools.runtime.parallel import map_all, split
from lmtools.table.scoring import BREAK
from lmtools.text.tokens import scan
from lmtools.text.word_table import ABSENT

NOT_FORCED, EXCLUSIVE, INCLUSIVE = range(3)
"""Where the history is cut: nowhere, after a word, or before it. Each is the number of stream entries it adds."""

_TOKENS_PER_PART = 1 << 16


@dataclass(frozen=True)
class Forcing:
    """The words at which back-off is forced."""

    unknown: int = NOT_FORCED
    cues: int = NOT_FORCED
    listed: Mapping[bytes, int] = field(default_factory=dict)


def read_forced_list(file: File) -> dict[bytes, int]:
    """A `.fblist` file."""
    listed = {}
    for number, (word, *rest) in read_entries(file):
        if len(rest) != 1 or (how := rest[0][:1].lower()) not in b"ie":
            raise FormatError(f"{display_name(file)}:{number}: expected a word, and then i or e")
        listed[word] = INCLUSIVE if how == b"i" else EXCLUSIVE
    return listed


@dataclass(frozen=True)
class Scored:
    """A text's tokens, as places in `words`. The other arrays have an entry for each token."""

    words: Sequence[bytes]
    tokens: Ids
    ids: Ids
    """As the model takes them."""
    is_oov: Flags
    is_cue: Flags
    log10_prob: Doubles
    matched_order: Bytes
    history: Longs
    """How many tokens before it count as its context."""

    def counted(self, include_unks: bool, part: slice = slice(None)) -> Flags:
        """The tokens that perplexity is over."""
        return ~self.is_cue[part] & (include_unks | ~self.is_oov[part])


def _stream_ids(model: LanguageModel, words: Sequence[bytes]) -> Ids:
    ids = model.entries.of_tokens(scan(b" ".join(words)))
    if isinstance(model, ClassModel):  # In palmkit, an OOV only keeps a class that has an unknown word.
        members, size = model.members, len(model.vocabulary)
        open_classes = members.class_id[members.word[members.first[:-1]] == model.vocabulary.unk]
        ids[(ids >= size) & ~np.isin(ids - size, open_classes)] = ABSENT
    return ids


def _score(model: LanguageModel, stream: Ids) -> tuple[Doubles, Bytes]:
    """Score parts of a long stream on all cores, each with the history that it needs."""
    log10_prob, matched_order = np.empty(len(stream)), np.empty(len(stream), np.uint8)

    def score_part(part: range) -> None:
        start = max(part.start - model.history_length, 0)
        scores = model.score_ids(stream[start : part.stop])
        log10_prob[part.start : part.stop] = scores.log10_prob[part.start - start :]
        matched_order[part.start : part.stop] = scores.matched_order[part.start - start :]

    map_all(score_part, split(range(len(stream)), _TOKENS_PER_PART))
    return log10_prob, matched_order


def score_tokens(
    model: LanguageModel,
    words: Sequence[bytes],
    tokens: Ids,
    cues: Collection[bytes],
    forcing: Forcing,
    restarts: Longs | None = None,
) -> Scored:
    """Score each token after those before it. The history is also emptied after the tokens at `restarts`."""
    ids = _stream_ids(model, words)
    is_oov = model.entries.is_oov(ids)
    is_cue = np.array([word in cues for word in words], bool) & ~is_oov
    cuts = np.where(is_oov, forcing.unknown, is_cue * forcing.cues)
    for place, word in enumerate(words if forcing.listed else ()):
        cuts[place] = forcing.listed.get(word, cuts[place])
    cuts = cuts[tokens]
    if restarts is not None:
        cuts[restarts] = EXCLUSIVE
    # A word is scored, and then comes a break. If the cut is inclusive, the word follows again, as a history.
    stream = np.repeat(ids[tokens], cuts + 1)
    places = np.cumsum(cuts + 1) - cuts - 1
    stream[places[cuts > 0] + 1] = BREAK
    last_break = np.maximum.accumulate(np.where(stream == BREAK, np.arange(len(stream)), -1))
    history = np.minimum(places - last_break[places] - 1, model.order - 1)
    log10_prob, matched_order = _score(model, stream)
    flags = is_oov[tokens], is_cue[tokens]
    return Scored(words, tokens, ids[tokens], *flags, log10_prob[places], matched_order[places], history)
