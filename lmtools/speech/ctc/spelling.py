"""Joins the labels of a speech model to the tokens of a language model, by way of their letters."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lmtools.errors import LmtoolsError
from lmtools.model.language_model import LanguageModel
from lmtools.runtime.kernels import Doubles, Flags, Ids, Longs, Records, inline, int64, kernel
from lmtools.segmenting.pieces import NEMO_OFFSET
from lmtools.segmenting.unspaced import has_unspaced_script
from lmtools.speech.ctc.letter_model import BOUNDARY, LetterModel
from lmtools.table.phrase_trie import build_phrase_trie
from lmtools.table.scoring import BREAK, START
from lmtools.table.trie import last_at_most
from lmtools.text.alphabet import WORD_START, Alphabet
from lmtools.text.listing import first_few
from lmtools.text.tags import TAG_SEPARATOR
from lmtools.text.vocabulary import Vocabulary
from lmtools.text.word_table import ABSENT

# The symbols other than letters and `BOUNDARY`.
SILENT = -1
"""Punctuation, which is written but is no part of a word's spelling."""
END = -2
"""Follows the last frame."""
FOREIGN = -3
"""A character that the alphabet lacks."""

# The first nodes of the spelling trie.
WORD_ROOT = 0
INNER_ROOT = 1
"""The tokens of a sub-word model that continue a word start here."""
UNLISTED = 2
"""Stands for every spelling that no token starts with."""

NODE = np.dtype([("first_child", "i4"), ("first_token", "i4"), ("outlook", "f4")], align=True)
"""`outlook` is ln Σ P over the tokens that start with a node's letters, without their context."""

MIN_SPELLABLE = 0.5
"""The share of the model's probability that its spellable words must have."""

_SMALLEST_UNIGRAM = 1e-8
_MAX_TOKENS_OF_SPELLING = 16
_PIECE_SHARE = 0.02
"""A model is one of sub-words if this share of its probability is on tokens with such a model's marks."""
_SPACE_TOKENS = ("|", "<space>")
_TAGS = re.compile(rf"(?<=[^ ]){re.escape(TAG_SEPARATOR)}[^ ]+")


@kernel
def _add_to_parents(parent: Longs, mass: Doubles) -> None:
    for arc in range(len(parent) - 1, -1, -1):
        mass[parent[arc]] += mass[UNLISTED + 1 + arc]


class SpellingTrie(NamedTuple):
    """The children of node `n` are the nodes from its `first_child` up to that of `n + 1`, and so are its tokens."""

    nodes: Records
    symbol: Ids
    """For each node, the letter that leads to it."""
    tokens: Ids
    """The entries of the tokens that are spelt as each node is."""

    @classmethod
    def of(cls, first: Longs, symbols: Ids, roots: Ids, tokens: Ids, unigram: Doubles) -> "SpellingTrie":
        """Token `tokens[t]` has the letters `symbols[first[t]:first[t + 1]]`, and starts at `roots[t]`."""
        keys, node_after = build_phrase_trie(first, symbols, roots, UNLISTED + 1)
        ends = np.where(first[1:] > first[:-1], node_after[first[1:] - 1], roots)
        nodes, parent = np.zeros(UNLISTED + 2 + len(keys), NODE), keys >> 32
        mass = np.bincount(ends, np.maximum(unigram, _SMALLEST_UNIGRAM), len(nodes)).astype(np.float64)
        _add_to_parents(parent, mass)
        mass[:UNLISTED] = 1
        with np.errstate(divide="ignore"):
            nodes["outlook"] = np.log(mass)
        nodes["first_child"] = np.cumsum(np.bincount(parent + 1, minlength=len(nodes))) + UNLISTED + 1
        by_node = np.argsort(ends - 0.5 * unigram, kind="stable")
        rank = np.arange(len(ends)) - np.cumsum(np.bincount(ends + 1))[ends[by_node]]
        kept = by_node[rank < _MAX_TOKENS_OF_SPELLING]
        nodes["first_token"] = np.cumsum(np.bincount(ends[kept] + 1, minlength=len(nodes)))
        return cls(nodes, np.append(np.zeros(UNLISTED + 1, np.int32), keys.astype(np.int32)), tokens[kept])


@inline
def child(trie: SpellingTrie, node: int, symbol: int) -> int:
    """The node after one more letter."""
    low, high = int64(trie.nodes[node].first_child), int64(trie.nodes[node + 1].first_child)
    found = last_at_most(trie.symbol, low, high, symbol)
    return found if low < high and trie.symbol[found] == symbol else UNLISTED


@kernel
def _find_words(trie: SpellingTrie, symbols: Ids, entries: Ids) -> None:
    word, node = 0, WORD_ROOT
    for symbol in symbols:
        if symbol == BOUNDARY:
            first = trie.nodes[node].first_token
            entries[word] = trie.tokens[first] if first < trie.nodes[node + 1].first_token else ABSENT
            word, node = word + 1, WORD_ROOT
        else:
            node = child(trie, node, symbol)


def code_points(text: str) -> Ids:
    return np.frombuffer(text.encode("utf-32-le"), np.int32)


def _is_silent(character: str) -> bool:
    return unicodedata.category(character)[0] == "P" and character not in "'’-"


def _has_both_cases(text: str) -> bool:
    return text.lower() != text != text.upper()


def _unigrams(model: LanguageModel, before: int = BREAK) -> Doubles:
    """The probability of each word after one entry. The markers and the unknown word get none."""
    vocabulary = model.vocabulary
    words = np.arange(len(vocabulary), dtype=np.int32)
    stream = np.column_stack([np.full_like(words, before), words]).ravel()
    prob: Doubles = np.exp(model.score_ids(stream).log10_prob[1::2] * np.log(10), dtype=np.float64)
    prob[model.entries.is_oov(words) | (words == vocabulary.bos) | (words == vocabulary.eos)] = 0
    return prob


def log_unknown(model: LanguageModel) -> float:
    """The natural logarithm of the unknown word's unigram."""
    return float(model.score_ids(np.array([BREAK, ABSENT], np.int32)).log10_prob[1] * np.log(10))


def _is_nemo(vocabulary: Vocabulary, unigram: Doubles, labels: Sequence[str]) -> bool:
    """NeMo's models write the word piece in column `c` as the one character `chr(c + NEMO_OFFSET)`."""
    if len(vocabulary) > len(labels) + 3 or 2 * sum(len(label) > 1 for label in labels) < len(labels):
        return False
    words = [word for word, prob in zip(vocabulary.words, unigram, strict=True) if prob]
    return all(len(word) == 1 and 0 <= ord(word) - NEMO_OFFSET < len(labels) for word in words)


def _spell_tokens(model: LanguageModel, unigram: Doubles, labels: Sequence[str]) -> tuple[str, Ids, bool]:
    """The letters of each token and a space after each, the root at which each starts, and whether they are pieces."""
    vocabulary = model.vocabulary
    text = vocabulary.spelling().decode(errors="replace")
    if model.entries.tags or 2 * text.count(TAG_SEPARATOR) > len(vocabulary):
        text = _TAGS.sub("", text)

    def is_common(mark: str) -> bool:
        marked = [mark in word for word in vocabulary.words] if mark in text else []
        return bool(marked) and unigram[marked].sum() > _PIECE_SHARE * unigram.sum()

    if _is_nemo(vocabulary, unigram, labels):
        pieces = tuple(
            labels[ord(word) - NEMO_OFFSET] if prob else ""
            for word, prob in zip(vocabulary.words, unigram, strict=True)
        )
    elif is_common(WORD_START) or is_common("Ġ") or any(map(is_common, _SPACE_TOKENS)):
        pieces = Alphabet(tuple(text.split(" ")[:-1])).spellings
    elif is_common("##"):
        pieces = tuple(word[2:] if word.startswith("##") else " " + word for word in vocabulary.words)
    # These marks end a token, so it is left to the model to heed them.
    elif is_common("@@") or is_common("</w>"):
        return re.sub("(@@|</w>) ", " ", text), np.full(len(vocabulary), WORD_ROOT, np.int32), True
    else:
        return text, np.full(len(vocabulary), WORD_ROOT, np.int32), False
    roots = np.array([WORD_ROOT if piece[:1] == " " else INNER_ROOT for piece in pieces], np.int32)
    return "".join(piece.removeprefix(" ").replace(" ", "\0") + " " for piece in pieces), roots, True


class Labels(NamedTuple):
    """Label `l` is `symbols[first[l]:first[l + 1]]`. A blank is empty, and one more label at the end reads `END`."""

    first: Ids
    symbols: Ids
    characters: Ids
    """Beside each symbol, the character that is written. A capital shares its symbol with its small letter."""


class Spelling:
    """What the search needs to know of one model and one alphabet."""

    def __init__(self, model: LanguageModel, labels: Sequence[str]) -> None:
        """`labels` are as they are written: "" for the blank, and with " " where a word ends."""
        unigram = _unigrams(model)
        text, roots, self.has_pieces = _spell_tokens(model, unigram, labels)
        written = "".join(labels)
        self._keeps_case = _has_both_cases(written) and _has_both_cases(re.sub(r"<\S+>", "", text))
        letters = sorted(set("".join(map(self._fold, labels))) - {" "})
        silent = [letter for letter in letters if _is_silent(letter) and not self.has_pieces]
        letters = [letter for letter in letters if letter not in silent]
        self._symbol_of = np.full(max(map(ord, [" ", *letters, *silent])) + 2, FOREIGN, np.int32)
        self._symbol_of[code_points(" " + "".join(letters))] = np.arange(len(letters) + 1)
        self._symbol_of[code_points("".join(silent))] = SILENT

        self.labels = self._spell_labels(labels)
        symbols = self.symbols(text)
        symbols = symbols[symbols != SILENT] if silent else symbols
        ends = np.flatnonzero(symbols == BOUNDARY)
        lengths = np.diff(ends, prepend=-1) - 1
        usable = (unigram > 0) & ((lengths > 0) | (self.has_pieces & (roots == WORD_ROOT)))
        usable[np.searchsorted(ends, np.flatnonzero(symbols == FOREIGN))] = False
        _refuse_unspellable(model.vocabulary, unigram, usable)
        symbols, tokens = symbols[np.repeat(usable, lengths + 1)], np.flatnonzero(usable).astype(np.int32)
        first = np.append(0, np.cumsum(lengths[usable]))
        self.trie = SpellingTrie.of(
            first, symbols[symbols != BOUNDARY], roots[usable], tokens, unigram[usable]
        )
        self.letter_model = LetterModel.of(symbols, len(letters))

        frequent = np.argpartition(-unigram, min(100, len(unigram) - 1))[:100]
        self.is_unspaced = " " not in written or has_unspaced_script(
            "".join(model.vocabulary[word] for word in frequent if usable[word])
        )
        """Whether words can follow each other with no boundary between them."""
        self.inner_root = self.first_root = WORD_ROOT
        if (roots != WORD_ROOT).any():
            # Some tokenizers mark a sentence's first word as they mark the others, and some do not.
            self.inner_root = INNER_ROOT
            self.first_root = int(np.argmax(np.bincount(roots, _unigrams(model, START))))
        self.log_unknown = log_unknown(model)

    def symbols(self, text: str) -> Ids:
        """The symbol of each character of a text, once its case is folded."""
        return self._symbol_of.take(code_points(self._fold(text)), mode="clip")

    def entries(self, symbols: Ids) -> Ids:
        """The likeliest token for each spelling, or `ABSENT`. Each spelling is followed by `BOUNDARY`."""
        entries = np.empty(np.count_nonzero(symbols == BOUNDARY), np.int32)
        _find_words(self.trie, symbols, entries)
        return entries

    def _spell_labels(self, labels: Sequence[str]) -> Labels:
        symbols = [*map(self.symbols, labels), np.array([BOUNDARY, END], np.int32)]
        characters = [
            np.resize(code_points(label), len(own))
            for label, own in zip([*labels, " "], symbols, strict=True)
        ]
        first = np.cumsum([0, *map(len, symbols)], dtype=np.int32)
        return Labels(first, np.concatenate(symbols), np.concatenate(characters))

    def _fold(self, text: str) -> str:
        text = text if self._keeps_case else text.lower().replace("ς", "σ").replace("i\u0307", "i")
        return unicodedata.normalize("NFC", text).replace("’", "'")


def _refuse_unspellable(vocabulary: Vocabulary, unigram: Doubles, usable: Flags) -> None:
    if not usable.any() or unigram[usable].sum() < MIN_SPELLABLE * unigram.sum():
        commonest = [vocabulary[word] for word in np.argsort(-unigram * ~usable, kind="stable")[:3]]
        raise LmtoolsError(
            f"the alphabet cannot spell most of the model's words, such as {first_few(commonest)}; "
            "check --alphabet, or train the model with --alphabet"
        )
