"""Writes a model as Kaldi's and k2's `G.fst`: OpenFst's binary vector FST, laid out as by `arpa2fst`.

Each context that starts a longer n-gram is a state. An n-gram is an arc to its longest suffix that is a state, and
takes the back-off weights of the contexts that it skips. One that ends in `</s>` is its state's final weight instead.
Backing off is an arc that reads `#0` and writes nothing.
"""

import logging
import struct
from typing import IO, NamedTuple

import numpy as np

from lmtools.errors import FormatError, LmtoolsError, UsageError
from lmtools.files.model_signs import FST_MAGIC, is_model
from lmtools.files.reading import File, display_name, start_of_output
from lmtools.files.writing import write_lines
from lmtools.formats.stored import ModelInput, OpenedModel, StoredModel
from lmtools.runtime import progress
from lmtools.runtime.kernels import AHEAD, Flags, Floats, Ids, Rows, inline, kernel, prefetch
from lmtools.runtime.parallel import ordered_map, split
from lmtools.table.backoff_table import BackoffTable, from_log10
from lmtools.table.normalised_table import within_sentences
from lmtools.table.reversing import forward_table
from lmtools.table.trie import ROOT, Trie
from lmtools.text.listing import first_few
from lmtools.text.sources import split_tokens
from lmtools.text.typed_text import typed_lines
from lmtools.text.vocabulary import BOS, EOS

log = logging.getLogger(__name__)

EPSILON, BACKOFF = "<eps>", "#0"
NO_LABEL = -1

_SYMBOLS_MAGIC, _VERSION, _HAS_BOTH_SYMBOL_TABLES = 2125658996, 2, 3
_PROPERTIES = 0x1 | 0x2 | 0x10000000
"""Expanded, mutable, and with each state's arcs sorted by input label. OpenFst works out the others if need be."""

_STATES_PER_PIECE = 1 << 14
_LN_10 = np.float32(np.log(10))


class _Graph(NamedTuple):
    """A table's arrays, and what its words and contexts become."""

    first: Rows
    suffix: Rows
    word: Ids
    log10_prob: Floats
    log10_backoff: Floats
    labels: Ids
    """Per word. The markers have `NO_LABEL`."""
    states: Rows
    """Per context. One that is no state has -1."""
    eos: int
    backoff_label: int


def read(source: ModelInput) -> OpenedModel:
    raise FormatError(
        f"{source.name}: this is an FST, which is only written; use the model that it was made from"
    )


def write(model: StoredModel, stream: IO[bytes]) -> None:
    """Without a symbol table to read or to write, a new one is stored in the FST."""
    table = within_sentences(forward_table(model.rows.table()))
    if BOS not in table.vocabulary or EOS not in table.vocabulary:
        raise LmtoolsError(f"an FST needs {BOS} and {EOS} in the model; train it on sentences")
    given, new = model.options.symbols, model.options.write_symbols
    # `convert` may replace its input, but not with this.
    if new and is_model(start_of_output(new)):
        raise UsageError(f"{new} is a model, and would be lost; give --write-symbols another name")
    symbols = _read_symbols(given) if given else _new_symbols(table)
    labels = np.array([symbols.get(word, NO_LABEL) for word in table.vocabulary], np.int32)
    for reserved in EPSILON, BACKOFF:
        if reserved in table.vocabulary:
            raise LmtoolsError(
                f"the model has the word {reserved}, which an FST reserves; rename it with convert"
            )
    is_marker = np.isin(np.arange(len(labels)), (table.vocabulary.bos, table.vocabulary.eos))
    labels[is_marker] = NO_LABEL
    if given and (unlisted := (labels == NO_LABEL) & ~is_marker).any():
        table = _without_words(table, unlisted, display_name(given))
    trie, vocabulary = table.trie, table.vocabulary
    last_word = trie.word[1 : trie.context_count]
    is_continued = np.diff(trie.first[1 : trie.context_count + 1]) > 0
    is_state = np.append(
        True, (is_continued & (labels[last_word] != NO_LABEL)) | (last_word == vocabulary.bos)
    )
    states = np.where(is_state, np.cumsum(is_state) - 1, -1).astype(np.int32)
    values = table.log10_prob, table.log10_backoff
    graph = _Graph(
        trie.first, trie.suffix, trie.word, *values, labels, states, vocabulary.eos, symbols[BACKOFF]
    )
    start = int(states[vocabulary.bos + 1]) if trie.order > 1 else ROOT
    flags = 0 if given or new else _HAS_BOTH_SYMBOL_TABLES
    stream.write(FST_MAGIC + _string("vector") + _string("standard"))
    stream.write(struct.pack("<iiQqqq", _VERSION, flags, _PROPERTIES, start, np.count_nonzero(is_state), 0))
    stream.write(2 * _symbol_table(symbols) if flags else b"")
    with progress.task("Writing the model", trie.context_count) as advance:
        pieces = split(range(trie.context_count), _STATES_PER_PIECE)
        for piece in ordered_map(lambda contexts: _states(graph, trie, contexts), pieces):
            stream.write(piece.data)
            advance(_STATES_PER_PIECE)
    if new:
        write_lines(new, (f"{symbol} {label}" for symbol, label in symbols.items()))


def _new_symbols(table: BackoffTable) -> dict[str, int]:
    symbols = dict.fromkeys([EPSILON, BACKOFF, BOS, EOS, *table.vocabulary])
    return {symbol: label for label, symbol in enumerate(symbols)}


def _read_symbols(file: File) -> dict[str, int]:
    """The lines of a symbol table, such as Kaldi's words.txt."""
    symbols: dict[str, int] = {}
    used = set()
    for number, line in enumerate(typed_lines(file, "utf-8"), 1):
        match split_tokens(line):
            case []:
                continue
            case [symbol, label] if label.isascii() and label.isdecimal() and int(label[:11]) < 2**31:
                if symbol in symbols or int(label) in used:
                    raise FormatError(f"{display_name(file)}:{number}: {symbol} or {label} is listed twice")
                symbols[symbol] = int(label)
                used.add(int(label))
            case _:
                raise FormatError(
                    f"{display_name(file)}:{number}: expected a word and its number, as in 'tea 12'"
                )
    if not symbols.get(BACKOFF):
        raise FormatError(
            f"{display_name(file)}: it lacks {BACKOFF}, the label of backing off; add it, with a new number"
        )
    return {symbol: label for symbol, label in symbols.items() if label or symbol == EPSILON}


def _without_words(table: BackoffTable, unlisted: Flags, symbols_name: str) -> BackoffTable:
    """The table without the longer n-grams that hold these words. As in `arpa2fst`, no other value changes."""
    trie, prob = table.trie, from_log10(table.log10_prob[table.trie.span(1)])
    words = [
        table.vocabulary[word] for word in np.flatnonzero(unlisted)[np.argsort(-prob[unlisted])].tolist()
    ]
    problem = f"{symbols_name} lacks {len(words):,} of the model's words ({first_few(words)})"
    if prob[unlisted].sum() > 0.5 * prob.sum():
        raise LmtoolsError(f"{problem}, which have most of its probability; are both in the same case?")
    log.warning(f"{problem}; their n-grams are left out")
    keep = np.ones(trie.size, bool)
    keep[trie.span(1)] = ~unlisted
    trie.drop_dependents(keep)
    keep[trie.span(1)] = True
    return table.select(keep)


def _string(text: str) -> bytes:
    data = text.encode()
    return struct.pack("<i", len(data)) + data


def _symbol_table(symbols: dict[str, int]) -> bytes:
    head = (
        struct.pack("<i", _SYMBOLS_MAGIC) + _string("words") + struct.pack("<qq", len(symbols), len(symbols))
    )
    return head + b"".join(_string(symbol) + struct.pack("<q", label) for symbol, label in symbols.items())


def _states(graph: _Graph, trie: Trie, contexts: range) -> Ids:
    """The states of some contexts, as the file holds them."""
    rows = range(trie.first[contexts.start], trie.first[contexts.stop])
    keys = (trie.prefixes(rows).astype(np.int64) << 32) + graph.labels[trie.word[rows.start : rows.stop]]
    by_label = (np.argsort(keys, kind="stable") + rows.start).astype(np.int32)
    out = np.empty(7 * len(contexts) + 4 * len(rows), np.int32)
    return out[: _fill(graph, contexts.start, contexts.stop, by_label, out, out.view(np.float32))]


@kernel
def _fill(graph: _Graph, start: int, stop: int, by_label: Rows, out: Ids, weights: Floats) -> int:
    """Write states into `out`, of which `weights` is a view, and return how much of it they take.

    A state is its final weight, its number of arcs in 64 bits, and the arcs.
    """
    end, first_row = 0, graph.first[start]
    for context in range(start, stop):
        if graph.states[context] < 0:
            continue
        state, end = end, end + 3
        weights[state] = np.inf
        backs_off = context != ROOT
        for i in range(graph.first[context] - first_row, graph.first[context + 1] - first_row):
            row = by_label[i]
            prefetch(graph.states, graph.suffix[by_label[min(i + AHEAD, len(by_label) - 1)]])
            label = graph.labels[graph.word[row]]
            if backs_off and label > graph.backoff_label:
                end, backs_off = _backoff_arc(graph, context, out, weights, end), False
            if graph.word[row] == graph.eos:
                weights[state] = -graph.log10_prob[row] * _LN_10
            elif label != NO_LABEL:
                out[end], out[end + 1] = label, label
                after = row if row < len(graph.states) else graph.suffix[row]
                end = _finish_arc(graph, after, graph.log10_prob[row], out, weights, end)
        if backs_off:
            end = _backoff_arc(graph, context, out, weights, end)
        out[state + 1], out[state + 2] = (end - state - 3) // 4, 0
    return end


@inline
def _backoff_arc(graph: _Graph, context: int, out: Ids, weights: Floats, end: int) -> int:
    out[end], out[end + 1] = graph.backoff_label, 0
    return _finish_arc(graph, graph.suffix[context], graph.log10_backoff[context], out, weights, end)


@inline
def _finish_arc(graph: _Graph, context: int, log10_weight: float, out: Ids, weights: Floats, end: int) -> int:
    """Give an arc its weight and target, backing off from `context` until that is a state."""
    while graph.states[context] < 0:
        log10_weight += graph.log10_backoff[context]
        context = graph.suffix[context]
    weights[end + 2], out[end + 3] = -log10_weight * _LN_10, graph.states[context]
    return end + 4
