"""Scores as tab-separated rows, formatted by kernels."""

import numpy as np

from lmtools.files.cells import FORMULA_STARTS
from lmtools.formats.decimals import MAX_DECIMAL_BYTES, write_fixed
from lmtools.model.text_scores import ScoredBlock, SentenceScores
from lmtools.runtime.kernels import Bytes, Doubles, Flags, inline, kernel
from lmtools.table.scoring import START, Scores
from lmtools.text.sentences import Sentences
from lmtools.text.tokens import NEWLINE, SPACE, Tokens
from lmtools.text.vocabulary import EOS

SENTENCE_HEADER = b"line\tlog10_prob\tperplexity\twords\toovs\n"
WORD_HEADER = b"line\tword\tsurprisal\torder\toov\n"
BITS_PER_LOG10 = float(np.log2(10))

_MAX_PERPLEXITY = 1e14
_TAB, _QUOTE, _APOSTROPHE = b"\t\"'"
_END_WORD = np.frombuffer(f"{EOS} ".encode(), np.uint8)
_STARTS_FORMULA = np.isin(np.arange(256), list(FORMULA_STARTS.encode()))


@inline
def _number(value: float, decimals: int, out: Bytes, end: int) -> int:
    """Write a cell and its tab at `out[end]`, and return the new end."""
    end = write_fixed(value, decimals, out, end)
    out[end] = _TAB
    return end + 1


@kernel
def _word(data: Bytes, position: int, out: Bytes, end: int) -> int:
    """Like `_number`, for the token at `data[position]`, escaped as `cells.table_cell` does it."""
    quoted = data[position] == _QUOTE
    if quoted or (_STARTS_FORMULA[data[position]] and data[position + 1] > SPACE):
        out[end] = _QUOTE if quoted else _APOSTROPHE
        end += 1
    while data[position] > SPACE:
        out[end], out[end + 1] = data[position], _QUOTE
        end += 1 + (quoted and data[position] == _QUOTE)
        position += 1
    out[end] = _QUOTE
    out[end + quoted] = _TAB
    return int(end + quoted + 1)


@kernel
def _sentence_rows(first_line: int, scores: SentenceScores, perplexity: Doubles, out: Bytes) -> int:
    end = 0
    for line in range(len(perplexity)):
        end = _number(float(first_line + line), 0, out, end)
        end = _number(scores.log10_prob[line], 4, out, end)
        end = _number(perplexity[line], 3, out, end)
        end = _number(float(scores.words[line]), 0, out, end)
        end = _number(float(scores.oovs[line]), 0, out, end)
        out[end - 1] = NEWLINE
    return end


@kernel
def _word_rows(
    first_line: int, tokens: Tokens, sentences: Sentences, scores: Scores, oov: Flags, out: Bytes
) -> int:
    end = line = 0
    for i in range(len(sentences.ids)):
        while i >= sentences.line_ends[line]:
            line += 1
        if sentences.ids[i] > START:
            end = _number(float(first_line + line), 0, out, end)
            token = sentences.source[i]
            end = (
                _word(tokens.data, tokens.start[token], out, end)
                if token >= 0
                else _word(_END_WORD, 0, out, end)
            )
            end = _number(-scores.log10_prob[i] * BITS_PER_LOG10, 4, out, end)
            end = _number(float(scores.matched_order[i]), 0, out, end)
            end = _number(1.0 * oov[i], 0, out, end)
            out[end - 1] = NEWLINE
    return end


def sentence_rows(first_line: int, scores: SentenceScores) -> Bytes:
    out = np.empty(len(scores.words) * 5 * MAX_DECIMAL_BYTES, np.uint8)
    return out[: _sentence_rows(first_line, scores, np.minimum(scores.perplexity, _MAX_PERPLEXITY), out)]


def word_rows(first_line: int, block: ScoredBlock) -> Bytes:
    """The block must have been scored with `SentenceMarking.trace`."""
    out = np.empty(len(block.oov) * 2 * MAX_DECIMAL_BYTES + 2 * len(block.tokens.data), np.uint8)
    return out[: _word_rows(first_line, block.tokens, block.sentences, block.scores, block.oov, out)]
