"""`idngram2lm`: reads counts, and writes a word or class model."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from lmtools.cmu.discounts import Settings, palmkit_shares
from lmtools.cmu.distant_bigram import DistantBigram
from lmtools.cmu.estimation import estimate
from lmtools.cmu.files import Dialect, check_output, read_vocab, read_words, shown
from lmtools.cmu.idngrams import IdNgrams, check_distance, read_idngrams
from lmtools.cmu.idwfreqs import read_idwfreqs, with_unknown_words
from lmtools.cmu.models import class_model, record_of_cues
from lmtools.errors import FormatError, UsageError
from lmtools.files.reading import File, display_name
from lmtools.model.language_model import LanguageModel
from lmtools.model.ngram_model import Model

log = logging.getLogger(__name__)


def _cues(context: File | None, vocab: Sequence[bytes], dialect: Dialect) -> set[bytes]:
    cues = set() if context is None else set(read_words(context))
    for cue in sorted(cues.difference(vocab)):
        log.warning(f"{context}: the context cue {shown(cue)} is not in the vocabulary")
    if cues and dialect == "palmkit":
        log.warning("as in palmkit, context cues keep their probabilities; give -context to evallm")
        return set()
    return cues.intersection(vocab[1:])


def _usable(ngrams: IdNgrams, name: str, settings: Settings, no_unk_in_text: bool) -> IdNgrams:
    """The n-grams that the vocabulary type allows."""
    vocab_type = settings.vocab_type
    if settings.dialect == "palmkit" and vocab_type != 1:
        log.warning("as in palmkit, every -vocab_type gives an open vocabulary; --dialect cmu has the others")
        vocab_type = 1
    if (no_unk_in_text or vocab_type != 1) and not (known := ngrams.ids.min(axis=0) > 0).all():
        if no_unk_in_text or vocab_type == 2:
            flag = "-no_unk_in_text" if no_unk_in_text else "-vocab_type 2"
            raise FormatError(f"{name}: it counts unknown words, which {flag} forbids; leave that out")
        log.warning(f"{name}: {np.count_nonzero(~known):,} n-grams hold unknown words, and are left out")
        ngrams = ngrams.where(known)
    if len(ngrams.counts) == 0:
        raise FormatError(f"{name}: there are no {settings.n}-grams to train on")
    return ngrams


def _members(
    words: list[bytes], names: list[bytes], idwfreq: File, tweak: float, open_class: bool
) -> Iterable[tuple[bytes, bytes, float]]:
    class_ids, counts = read_idwfreqs(idwfreq)
    if len(counts) != len(words) or class_ids.max() >= len(names):
        raise FormatError(
            f"{display_name(idwfreq)}: it has {len(counts):,} words in {class_ids.max() + 1:,} classes, not "
            f"{len(words):,} in {len(names):,}; give the -vocab, -class and -one_unk that ctext2idngram had"
        )
    # With `open_class`, the words outside the listed classes keep their relative frequencies.
    smoothed = np.where(class_ids == 0, float(not open_class), 1.0)
    log10_prob = np.log10(np.maximum(palmkit_shares(counts, class_ids, smoothed, smoothed * tweak), 1e-99))
    return zip((names[class_id] for class_id in class_ids), words, log10_prob.tolist(), strict=True)


def idngram2lm(
    *,
    idngram: File,
    vocab: File,
    arpa: File | None = None,
    binary: File | None = None,
    n: int = 3,
    context: File | None = None,
    vocab_type: int = 1,
    oov_fraction: float | None = None,
    discount: str | None = None,
    disc_ranges: Sequence[int] | None = None,
    cutoffs: Sequence[int] | None = None,
    min_unicount: int = 0,
    zeroton_fraction: float = 1.0,
    discount_tweak: float = 1.0,
    no_unk_in_text: bool = False,
    d: int = 0,
    classes: File | None = None,
    idwfreq: File | None = None,
    one_unk: bool = False,
    open_class: bool = False,
    dialect: Dialect = "cmu",
) -> LanguageModel:
    """Estimate a model, and write it as ARPA text, in our binary format, or both. `discount` is a flag's name."""
    unigram_rules = vocab_type, oov_fraction, min_unicount, zeroton_fraction
    settings = Settings(n, dialect, discount, disc_ranges, cutoffs, *unigram_rules, discount_tweak)
    check_distance(d, n)
    if arpa is None and binary is None:
        raise UsageError("name the model's file with -arpa FILE or -binary FILE")
    outputs = {format: check_output(file) for format, file in (("arpa", arpa), ("lmb", binary)) if file}
    if (classes is None) != (idwfreq is None):
        raise UsageError("a class model needs both -class FILE and -idwfreq FILE")
    if classes is not None and dialect == "cmu" and vocab_type == 0:
        raise UsageError("a class model has unknown words; leave out -vocab_type 0")
    if d and (classes is not None or binary is not None):
        raise UsageError("a distant bigram can only be a word model in an -arpa file")

    listed = read_vocab(vocab if classes is None else classes)
    cues, members = _cues(context, listed, dialect), None
    if idwfreq is not None:
        words = with_unknown_words(read_vocab(vocab), listed, one_unk)
        members = _members(words, listed, idwfreq, discount_tweak, open_class)
    ngrams = read_idngrams(idngram, n, dialect, len(listed))
    ngrams = _usable(ngrams, display_name(idngram), settings, no_unk_in_text)
    table = replace(estimate(listed, ngrams, cues, settings), record=record_of_cues(cues))
    model: LanguageModel = DistantBigram(table, d) if d else Model(table)
    if members is not None:
        model = class_model(table, members, str(idwfreq))
    for format, file in outputs.items():
        model.save(file, to=format)
    return model
