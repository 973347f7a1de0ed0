"""Scores records, and gives the columns to add to them."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, pairwise
from typing import Any

import numpy as np

from lmtools.files.records import Columns, Records
from lmtools.model.language_model import LanguageModel
from lmtools.model.text_scores import ScoredBlock, SentenceMarking, map_scores, sentence_scores
from lmtools.scoring.score_tables import BITS_PER_LOG10
from lmtools.scoring.written_words import TokenScore, WordScore, WordScorer
from lmtools.segmenting.segmenter import Segmenter
from lmtools.segmenting.tokenised import Lang, choose_segmenter, tokenised
from lmtools.table.scoring import START
from lmtools.text.vocabulary import EOS

Scored = Iterator[tuple[Records, Columns]]

_REPEATED_CHARACTERS = 1 << 22
PREFIX = "lm_"
"""It keeps our columns apart from the user's."""


def _token_scores(block: ScoredBlock, in_text_order: bool) -> list[list[TokenScore]]:
    """For each line, its tokens and each `</s>`. A backward model scores them from right to left."""
    ids, source = block.sentences.ids.tolist(), block.sentences.source.tolist()
    bits = (block.scores.log10_prob.astype(float) * -BITS_PER_LOG10).tolist()
    orders, oov = block.scores.matched_order.tolist(), block.oov.tolist()
    words = [*block.tokens.strings(), EOS]
    lines = (
        [i for i in range(start, stop) if ids[i] > START]
        for start, stop in pairwise([0, *block.sentences.line_ends.tolist()])
    )
    if in_text_order:
        lines = (sorted(line, key=source.__getitem__) for line in lines)
    return [[TokenScore(words[source[i]], bits[i], orders[i], oov[i]) for i in line] for line in lines]


def _scored(
    model: LanguageModel,
    batches: Iterator[Records],
    lang: Lang,
    columns_of: Callable[[ScoredBlock], dict[str, Any]],
    *,
    trace: bool,
) -> Iterator[tuple[Records, dict[str, Any]]]:
    """Each batch with its `columns_of`. A tokenizer may cut a batch's block in several, which are joined again."""
    if (first := next(batches, None)) is None:
        return
    waiting: deque[Records] = deque()

    def blocks() -> Iterator[bytes]:
        for records in filter(None, chain([first], batches)):
            waiting.append(records)
            yield records.block(keep_lines=True)

    tokens = tokenised([(first.name, blocks())], choose_segmenter(lang, model.record), keep_lines=True)
    done: dict[str, Any] = {}
    for part in map_scores(columns_of, model, tokens, SentenceMarking(keep_blank=True, trace=trace)):
        done = {name: _joined(done[name], values) for name, values in part.items()} if done else part
        while waiting and len(next(iter(done.values()))) >= (count := len(waiting[0])):
            yield waiting.popleft(), {name: values[:count] for name, values in done.items()}
            done = {name: values[count:] for name, values in done.items()}


def _joined(first: Any, second: Any) -> Any:
    return first + second if isinstance(first, list) else np.concatenate([first, second])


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
            columns["per_word"] = [
                [token._asdict() | {"surprisal": round(token.surprisal, 4)} for token in line]
                for line in _token_scores(block, in_text_order=False)
            ]
        return {PREFIX + name: values for name, values in columns.items()}

    return _scored(model, batches, lang, columns_of, trace=nest_tokens)


def per_word(model: LanguageModel, batches: Iterator[Records], lang: Lang) -> Scored:
    """Each record once for each word that the user wrote in it, with that word's scores."""
    segmenter = choose_segmenter(lang, model.record)
    scorer = WordScorer(segmenter if isinstance(segmenter, Segmenter) else None)
    titles: Sequence[str] = ()
    for records, scores in _scored(
        model, batches, lang, lambda block: {"tokens": _token_scores(block, model.is_backward)}, trace=True
    ):
        if not titles:
            taken = records.columns().keys()
            titles = [PREFIX + name if name in taken else name for name in WordScore._fields]
        # Each word's row repeats its record, so the rows of long texts are handed on in parts.
        rows: list[int] = []
        words: list[WordScore] = []
        size = 0
        for row, (text, tokens) in enumerate(zip(records.texts, scores["tokens"], strict=True)):
            for word in scorer.words(text, tokens):
                rows.append(row)
                words.append(word)
                if (size := size + len(text)) > _REPEATED_CHARACTERS:
                    yield records.take(rows), dict(zip(titles, zip(*words, strict=True), strict=True))
                    rows, words, size = [], [], 0
        if rows:
            yield records.take(rows), dict(zip(titles, zip(*words, strict=True), strict=True))
