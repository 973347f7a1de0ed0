"""Raw Japanese text as the words of a dictation system: the commonest that Julius's files can hold."""

import logging
from dataclasses import dataclass

import numpy as np

from lmtools.errors import FormatError
from lmtools.estimate.corpus import Corpus, VocabularyRule, read_corpus
from lmtools.kernels import gather
from lmtools.speech.julius_dictionary import Word
from lmtools.speech.listing import first_few
from lmtools.text.encoding import find_encoding
from lmtools.text.segmenter import Segmenter
from lmtools.text.sources import Text, text_name
from lmtools.text.tokenised import token_blocks
from lmtools.text.vocabulary import BOS, EOS, UNKNOWN_WORDS, Vocabulary
from lmtools.text.word_table import ABSENT

log = logging.getLogger(__name__)

MARKERS = (BOS, EOS, UNKNOWN_WORDS[0])
MAX_TOKEN_BYTES = 200
"""Keeps a dictionary line within Julius's 1,024 bytes."""
NGRAM_BYTES = 760
"""Room for the words of an n-gram, in the 800 bytes that Julius gives a line."""


@dataclass(frozen=True)
class TokenRule:
    """Which tokens the files can hold."""

    order: int
    encoding: str

    def allows(self, token: str) -> bool:
        codec = find_encoding(self.encoding).codec_info
        data = codec.encode(token, "replace")[0]
        # Decoding again also catches two characters with one code, which would make two words one.
        fits = len(data) <= min(MAX_TOKEN_BYTES, NGRAM_BYTES // self.order - 1)
        return fits and codec.decode(data)[0] == token


def dictation_corpus(
    text: Text, segmenter: Segmenter, vocab_size: int, rule: TokenRule, text_encoding: str
) -> tuple[Corpus, list[str]]:
    """The corpus without brackets and quotation marks, and its vocabulary, commonest first."""
    corpus = read_corpus(token_blocks(text, segmenter, text_encoding), VocabularyRule())
    seen = corpus.vocabulary
    counts = np.bincount(corpus.tokens, minlength=len(seen))
    unspoken = np.array([Word.of(token).is_unspoken for token in seen])
    words: list[str] = []
    unfit: list[str] = []
    for word in np.argsort(-counts, kind="stable").tolist():
        if len(words) == vocab_size:
            break
        if not unspoken[word] and seen.words[word] not in MARKERS:
            (words if rule.allows(seen.words[word]) else unfit).append(seen.words[word])
    if not words:
        raise FormatError(f"{text_name(text)}: there are no words to train on")
    if unfit:
        shown = first_few([Word.of(token).surface[:20] for token in unfit])
        log.warning(f"counted as {MARKERS[2]}, being too long for Julius or not in {rule.encoding}: {shown}")

    vocabulary = Vocabulary.of([*MARKERS, *words])
    new_ids = vocabulary.ids(seen.words)
    new_ids[new_ids == ABSENT] = vocabulary.unk
    new_ids[unspoken] = ABSENT
    tokens = gather(new_ids, corpus.tokens)
    tokens = tokens[tokens != ABSENT]
    emptied = np.flatnonzero((tokens[:-1] == vocabulary.bos) & (tokens[1:] == vocabulary.eos))
    tokens = np.delete(tokens, np.concatenate([emptied, emptied + 1]))

    sentences = np.count_nonzero(tokens == vocabulary.eos)
    length = len(tokens) - 2 * sentences
    covered = 1 - np.count_nonzero(tokens == vocabulary.unk) / length
    log.info(
        f"{sentences:,} sentences, {length:,} words; a vocabulary of {len(words):,} covers {covered:.1%}"
    )
    return Corpus(vocabulary, tokens), words
