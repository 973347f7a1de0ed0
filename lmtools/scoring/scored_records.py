"""Scores records, and gives the columns to add to them."""

import logging
from collections.abc import Callable, Iterator, Sequence
from itertools import compress, pairwise
from typing import Any

import numpy as np

from lmtools.files.records import Columns, Records
from lmtools.model.language_model import LanguageModel
from lmtools.model.text_scores import ScoredBlock, SentenceMarking, score_block, sentence_scores
from lmtools.runtime.parallel import ordered_map
from lmtools.scoring.score_tables import BITS_PER_LOG10
from lmtools.scoring.written_words import TokenScores, WordScorer, WordScores
from lmtools.segmenting.segmenter import Segmenter
from lmtools.segmenting.tokenised import Lang, choose_segmenter, record_blocks
from lmtools.table.scoring import START
from lmtools.text.vocabulary import EOS

log = logging.getLogger(__name__)

Scored = Iterator[tuple[Records, Columns]]

_REPEATED_CHARACTERS = 1 << 22
_COMMON_MARKS = frozenset(".,。、")
PREFIX = "lm_"
"""It keeps our columns apart from the user's."""


def _token_scores(block: ScoredBlock, *, with_ends: bool, in_text_order: bool) -> TokenScores:
    """The tokens of each line, and `with_ends` each `</s>`. A backward model scores them from right to left."""
    source = block.sentences.source
    spellings = np.array([*block.tokens.strings(), EOS], object)
    places = np.flatnonzero((block.sentences.ids > START) & (with_ends or (spellings != EOS)[source]))
    ends = np.searchsorted(places, block.sentences.line_ends).tolist()
    if in_text_order:
        places = places[np.argsort(source[places], kind="stable")]
    return TokenScores(
        spellings[source[places]].tolist(),
        block.scores.log10_prob[places].astype(float) * -BITS_PER_LOG10,
        block.scores.matched_order[places].astype(np.int64),
        block.oov[places],
        ends,
    )


def _nested_tokens(block: ScoredBlock) -> list[list[dict[str, Any]]]:
    words, surprisals, orders, oovs, ends = _token_scores(block, with_ends=True, in_text_order=False)
    tokens = [
        {"word": word, "surprisal": surprisal, "order": order, "oov": oov}
        for word, surprisal, order, oov in zip(
            words, surprisals.round(4).tolist(), orders.tolist(), oovs.tolist(), strict=True
        )
    ]
    return [tokens[start:stop] for start, stop in pairwise([0, *ends])]


def _scored(
    model: LanguageModel,
    batches: Iterator[Records],
    lang: Lang,
    columns_of: Callable[[ScoredBlock], Columns],
    *,
    trace: bool,
) -> Scored:
    """Each batch with the `columns_of` its scores, worked out on all cores."""
    marking = SentenceMarking(keep_blank=True, trace=trace)
    return ordered_map(
        lambda batch: (batch[0], columns_of(score_block(model, batch[1], marking))),
        record_blocks(batches, choose_segmenter(lang, model.record)),
    )


def per_record(
    model: LanguageModel, batches: Iterator[Records], lang: Lang, *, nest_tokens: bool = False
) -> Scored:
    """A record's scores are those of all its sentences. With `nest_tokens`, one column lists those of its tokens."""

    def columns_of(block: ScoredBlock) -> dict[str, Any]:
        scores = sentence_scores(block, model.vocabulary.eos)
        columns: dict[str, Any] = {
            "log10_prob": scores.log10_prob.round(4),
            "perplexity": scores.perplexity.round(3),
            "words": scores.words,
            "oovs": scores.oovs,
        }
        if nest_tokens:
            columns["per_word"] = _nested_tokens(block)
        return {PREFIX + name: values for name, values in columns.items()}

    return _scored(model, batches, lang, columns_of, trace=nest_tokens)


def per_word(model: LanguageModel, batches: Iterator[Records], lang: Lang) -> Scored:
    """Each record once for each word that the user wrote in it, with that word's scores."""
    segmenter = choose_segmenter(lang, model.record)
    scorer = WordScorer(segmenter if isinstance(segmenter, Segmenter) else None)
    titles: Sequence[str] = ()
    lacks_marks = False

    def tokens_of(block: ScoredBlock) -> dict[str, Any]:
        return _token_scores(block, with_ends=False, in_text_order=model.is_backward)._asdict()

    for records, tokens in _scored(model, batches, lang, tokens_of, trace=True):
        if not titles:
            taken = records.columns().keys()
            titles = [PREFIX + name if name in taken else name for name in WordScores._fields]
        lacks_marks |= not _COMMON_MARKS.isdisjoint(compress(tokens["word"], tokens["oov"]))
        rows, scores = scorer.scores(records.texts, TokenScores._make(tokens.values()))
        # Each word's row repeats its record, so the rows of long texts are handed on in parts.
        parts = np.array(list(map(len, records.texts)))[rows].cumsum() // _REPEATED_CHARACTERS
        starts = np.flatnonzero(np.diff(parts, prepend=-1)).tolist()
        for start, stop in pairwise([*starts, len(rows)]):
            columns: list[Any] = [column[start:stop] for column in scores]
            yield records.take(rows[start:stop].tolist()), dict(zip(titles, columns, strict=True))
    if lacks_marks:
        log.warning(
            "the model does not know the text's full stops or commas, so they inflate the surprisal of the words "
            "that they follow; add --spoken to leave punctuation out"
        )
