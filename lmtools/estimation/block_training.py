"""Trains on tokens in memory, and turns to shards once they prove too many."""

import logging
from collections.abc import Iterable, Iterator

from lmtools.errors import FormatError
from lmtools.estimation.budget import Budget
from lmtools.estimation.corpus import EncodedBlock, Encoder
from lmtools.estimation.counting import Counts, count_ngrams
from lmtools.estimation.settings import Settings
from lmtools.estimation.smoothing import smooth
from lmtools.model.ngram_model import Model
from lmtools.runtime.parallel import ordered_map
from lmtools.table.summary import log_kept
from lmtools.text.word_table import ABSENT

log = logging.getLogger(__name__)


def _log_text(counts: Counts, tokens: int) -> None:
    """`tokens` counts the sentence markers too, and the words that a closed vocabulary leaves out."""
    unigrams, vocabulary = counts.count[counts.trie.span(1)], counts.vocabulary
    sentences, unknown = int(unigrams[vocabulary.eos]), tokens - int(unigrams.sum())
    if vocabulary.unk != ABSENT:
        unknown += int(unigrams[vocabulary.unk])
    words = tokens - 2 * sentences
    share = f", {unknown / words:.2%} of them unknown" if unknown else ""
    log.info(f"{sentences:,} sentences, {words:,} words{share}")


def train_blocks(blocks: Iterable[bytes], name: str, settings: Settings) -> Model:
    """Train on blocks of whole lines of tokens, which are read once. `name` is for messages."""
    budget, encoder = Budget(settings), Encoder()
    unread = map(budget.admit, blocks)
    pieces: list[EncodedBlock] = []
    tokens, fits = 0, True

    def while_it_fits() -> Iterator[bytes]:
        while fits and (block := next(unread, None)) is not None:
            yield block

    for piece in ordered_map(encoder.encode, while_it_fits()):
        pieces.append(piece)
        tokens += len(piece[1])
        fits = fits and budget.holds(tokens, list(encoder.tables.values()))
    if not tokens and fits:
        raise FormatError(f"{name}: there are no words to train on")
    if not fits:
        from lmtools.estimation.shards import model, starting

        with starting.spill(encoder, pieces, unread, name, settings, budget) as stages:
            return model.ShardedModel(stages)
    corpus = encoder.corpus(pieces, settings.rule)
    del encoder, pieces
    corpus = corpus.reversed() if settings.reverse else corpus
    counts = count_ngrams(corpus, settings.order, in_place=True)
    _log_text(counts, tokens)
    del corpus
    table = smooth(counts, settings.smoothing, settings.cutoffs, settings.record)
    log_kept(table.trie.counts, counts.trie.counts)
    return Model(table)
