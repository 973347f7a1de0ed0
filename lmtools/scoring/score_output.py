"""`score`: a table of a text's scores, or JSON Lines with the scores added. Both stream."""

from collections import deque
from collections.abc import Iterator
from itertools import pairwise
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from lmtools.errors import UsageError
from lmtools.files.jobs import job
from lmtools.files.jsonl import Record, format_json, parse_records, with_columns
from lmtools.files.reading import File, count_lines
from lmtools.files.writing import open_output
from lmtools.loading.loading import ModelSource, as_model
from lmtools.model.language_model import LanguageModel
from lmtools.model.text_scores import (
    ScoredBlock,
    SentenceMarking,
    blocks_for,
    map_scores,
    score_block,
    sentence_scores,
)
from lmtools.runtime.kernels import Bytes
from lmtools.runtime.parallel import ordered_map, using_jobs
from lmtools.scoring.score_tables import (
    BITS_PER_LOG10,
    SENTENCE_HEADER,
    WORD_HEADER,
    sentence_rows,
    word_rows,
)
from lmtools.segmenting.tokenised import Lang
from lmtools.table.scoring import START
from lmtools.text.sources import Text, text_lines, text_name, text_parts
from lmtools.text.vocabulary import EOS


def _numbered(blocks: Iterator[bytes]) -> Iterator[tuple[int, bytes]]:
    line = 1
    for block in blocks:
        yield line, block
        line += count_lines(block)


def _write_table(model: LanguageModel, blocks: Iterator[bytes], per_word: bool, stream: IO[bytes]) -> None:
    """A blank line has a row as the sentence `<s> </s>`, so that rows line up with lines, but it has no words."""
    marking = SentenceMarking(keep_blank=not per_word, trace=per_word)

    def rows(part: tuple[int, bytes]) -> Bytes:
        line, block = part[0], score_block(model, part[1], marking)
        return (
            word_rows(line, block)
            if per_word
            else sentence_rows(line, sentence_scores(block, model.vocabulary.eos))
        )

    pieces = ordered_map(rows, _numbered(blocks))
    first = next(pieces, np.empty(0, np.uint8))  # An input that is refused should leave no header behind.
    stream.write((WORD_HEADER if per_word else SENTENCE_HEADER) + first.tobytes())
    stream.writelines(piece.data for piece in pieces)


def _word_scores(block: ScoredBlock) -> Iterator[list[dict[str, Any]]]:
    ids, source = block.sentences.ids.tolist(), block.sentences.source.tolist()
    bits = np.round(block.scores.log10_prob.astype(float) * -BITS_PER_LOG10, 4).tolist()
    orders, oov = block.scores.matched_order.tolist(), block.oov.tolist()
    words = [*block.tokens.strings(), EOS]
    for start, stop in pairwise([0, *block.sentences.line_ends.tolist()]):
        yield [
            {"word": words[source[i]], "surprisal": bits[i], "order": orders[i], "oov": oov[i]}
            for i in range(start, stop)
            if ids[i] > START
        ]


def _added_fields(block: ScoredBlock, eos: int, per_word: bool) -> dict[str, list[str]]:
    """Each field's value for each line, as JSON."""
    scores = sentence_scores(block, eos)
    numbers: dict[str, NDArray[Any]] = {
        "lm_log10_prob": scores.log10_prob.round(4),
        "lm_perplexity": scores.perplexity.round(3),
        "lm_words": scores.words,
        "lm_oovs": scores.oovs,
    }
    fields = {name: list(map(repr, values.tolist())) for name, values in numbers.items()}
    return fields | ({"lm_per_word": list(map(format_json, _word_scores(block)))} if per_word else {})


def _write_records(
    model: LanguageModel, records: Iterator[Record], per_word: bool, lang: Lang, stream: IO[bytes]
) -> None:
    """Each line of a record's text is a sentence, and the record's scores are those of them all."""
    waiting: deque[Record] = deque()

    def lines() -> Iterator[str]:
        for record in records:
            waiting.append(record)
            yield record.text.replace("\r", "\n").replace("\n", " </s> <s> ")

    blocks = blocks_for(model, lines(), lang, "utf-8", keep_lines=True)
    marking, eos = SentenceMarking(keep_blank=True, trace=per_word), model.vocabulary.eos
    for added in map_scores(lambda block: _added_fields(block, eos, per_word), model, blocks, marking):
        scored = [waiting.popleft() for _ in added["lm_words"]]
        stream.write("\n".join([*with_columns(scored, added), ""]).encode())


@job(reads=["model", "text"], writes=["output"])
def score(
    model: ModelSource,
    text: Text,
    output: File = "-",
    *,
    per: str = "sentence",
    jsonl: str | None = None,
    lang: Lang = None,
    encoding: str = "utf-8",
    jobs: int | None = None,
) -> None:
    """Write a table with a row `per` "sentence" or "word". For arrays, use `model.score_batch`.

    With `jsonl`, the text is JSON Lines, that field is scored, and each record is written with its scores.
    """
    if per not in ("sentence", "word"):
        raise UsageError(f"--per takes sentence or word, not {per!r}")
    with using_jobs(jobs):
        model = as_model(model, encoding)
        with open_output(output) as stream:
            if jsonl is None:
                _write_table(
                    model, blocks_for(model, text, lang, encoding, keep_lines=True), per == "word", stream
                )
            else:
                records = (
                    record
                    for part in text_parts(text)
                    for record in parse_records(text_lines(part, encoding), text_name(part), jsonl)
                )
                _write_records(model, records, per == "word", lang, stream)
