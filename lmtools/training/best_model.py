"""`train --tune`: the best static word model for a size. A large teacher is fitted to held-out text, and pruned."""

import logging
from collections.abc import Callable
from pathlib import Path

from lmtools.errors import FormatError
from lmtools.estimation.settings import Settings
from lmtools.model.language_model import LanguageModel
from lmtools.model.ngram_model import Model
from lmtools.pruning.pruning import Pruner, Target
from lmtools.pruning.safeguard import is_small_or_dense
from lmtools.pruning.sizing import within_size
from lmtools.runtime import progress
from lmtools.runtime.spilling import spilling
from lmtools.segmenting.tokenised import Lang, token_blocks
from lmtools.table.summary import log_kept
from lmtools.text.sources import Text, split_tokens, text_name, text_parts
from lmtools.training.holding_out import Sentences, without_many_copies
from lmtools.training.size_limit import SizeLimit
from lmtools.training.teacher import kneser_ney, teacher

log = logging.getLogger(__name__)


def _sentences(text: Text, lang: Lang, encoding: str) -> Sentences:
    lines = (line for block in token_blocks(text, lang, encoding) for line in block.decode().split("\n"))
    return [" ".join(tokens) for tokens in map(split_tokens, lines) if tokens]


def _shrinker(model: LanguageModel) -> Callable[[int], LanguageModel]:
    """Held-out text has settled a teacher's smoothing, so it is refitted as it is."""
    pruner = Pruner(model, "refit" if "tuned" in model.record else "auto")
    guarded = "tuned" not in model.record or is_small_or_dense(model.table)
    return lambda ngrams: pruner.model(Target(ngrams=ngrams), pruner.blend, guarded=guarded)


def best_model(
    text: Text, tune: Text, settings: Settings, lang: Lang, encoding: str, limit: SizeLimit
) -> Model:
    """The best model within the limit. If that sets none, it has no more n-grams than a plain model."""
    dev = without_many_copies(_sentences(tune, lang, encoding))
    names, inputs = [], []
    for number, part in enumerate(text_parts(text), 1):
        if sentences := _sentences(part, lang, encoding):
            names.append(f"input {number} ({' '.join(Path(text_name(part)).name.split())})")
            inputs.append(sentences)
    plain = kneser_ney(inputs, settings, text_name(text))
    if not any(word in plain.vocabulary for sentence in dev for word in sentence.split(" ")):
        raise FormatError(
            f"{text_name(tune)}: it has no word of the training text, so there is nothing to tune on"
        )
    most = sum(plain.counts[1:]) if limit.ngrams is None else limit.ngrams
    # The teacher has about three times the n-grams of the plain model, and its parts are held beside it.
    with spilling([plain] * 3, settings.resources.memory, settings.resources.temp_dir):
        with progress.task("Tuning"):
            model: LanguageModel = teacher(inputs, names, dev, plain, settings) or plain
        log.info(f"Tuned: {model.record.get('tuned', 'plain Kneser-Ney, since nothing proved better')}")
        del sentences, inputs, plain
        with progress.task("Pruning"):
            if limit.max_bytes is not None:
                model = within_size(model, limit.max_bytes, limit.output, 2, _shrinker)
            elif sum(model.counts[1:]) > most:
                model = _shrinker(model)(most)
    log_kept(model.table.trie.counts)
    return Model(model.table)
