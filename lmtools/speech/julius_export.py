"""`export julius`: from raw Japanese text to the models, dictionary and settings that Julius loads."""

import io
import logging
from collections.abc import Collection, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np

from lmtools.adapt.pruning import Target, prune
from lmtools.errors import FormatError, LmtoolsError, UsageError
from lmtools.estimate.corpus import Corpus, VocabularyRule
from lmtools.estimate.counting import count_ngrams
from lmtools.estimate.discounts import find_smoothing
from lmtools.estimate.smoothing import smooth
from lmtools.estimate.training import cutoffs_by_order, training_record
from lmtools.model.arpa_writer import write_arpa
from lmtools.model.masses import Masses
from lmtools.model.ngram_model import Model
from lmtools.model.summary import log_kept
from lmtools.model.table import Table, from_log10
from lmtools.parallel import using_jobs
from lmtools.speech.julius_corpus import TokenRule, dictation_corpus
from lmtools.speech.julius_dictionary import FILLERS, Pronouncer, read_readings
from lmtools.text.encoding import find_encoding
from lmtools.text.reading import File
from lmtools.text.segmenter import Segmenter
from lmtools.text.sources import Text, text_name
from lmtools.text.vocabulary import BOS, EOS
from lmtools.text.writing import open_output

log = logging.getLogger(__name__)

ENCODINGS = ("utf-8", "euc-jp", "shift_jis")
MAX_ORDER = 10
SHORT_ID_WORDS = 65_535
"""The most that Julius takes, unless it was built with --enable-words-int."""

JCONF = """\
# Add an acoustic model and an input: julius -C hmm.jconf -C julius.jconf -input rawfile
-nlr forward.arpa
-nrl backward.arpa
-v words.dict
# Julius's default search is too narrow for dictation.
-b 1500
-b2 100
-n 10
-output 1"""


@dataclass(frozen=True)
class JuliusExport:
    """What was written."""

    forward: Model
    backward: Model
    no_reading: list[str]
    """Tokens that are in the models but not in the dictionary, commonest first."""


def export_julius(
    text: Text,
    folder: File,
    *,
    vocab_size: int = 20_000,
    order: int = 3,
    cutoffs: Sequence[int] = (1,),
    smoothing: str = "witten-bell",
    keep: float | None = None,
    min_order: int = 2,
    fillers: Collection[str] = FILLERS,
    readings: File | None = None,
    dictionary: File | None = None,
    user_dictionary: File | None = None,
    encoding: str = "utf-8",
    text_encoding: str = "utf-8",
    jobs: int | None = None,
) -> JuliusExport:
    """Write forward.arpa, backward.arpa, words.dict, julius.jconf and no-reading.txt into a folder.

    `keep` and `min_order` prune as in `prune`. `readings` is a file of words and their kana. `encoding` is
    that of the files written, and `text_encoding` that of the text and the readings.
    """
    if not 2 <= order <= MAX_ORDER:
        raise UsageError(f"Julius takes an --order from 2 to {MAX_ORDER}, as in --order 3")
    method, limits = find_smoothing(smoothing), cutoffs_by_order(cutoffs, order)
    VocabularyRule(size=vocab_size)
    Target(keep=1 if keep is None else keep, min_order=min_order)
    _check_destination(Path(folder), encoding)
    pronouncer = Pronouncer(read_readings(readings, text_encoding) if readings else {}, fillers)
    segmenter = Segmenter("ja", "word", "julius", dictionary, user_dictionary)

    def estimate(corpus: Corpus, cutoffs: list[int], reverse: bool) -> Table:
        counts = count_ngrams(corpus.reversed() if reverse else corpus, len(cutoffs) + 1)
        return smooth(counts, method, cutoffs, training_record(segmenter, smoothing, cutoffs, reverse))

    with using_jobs(jobs):
        corpus, words = dictation_corpus(
            text, segmenter, vocab_size, TokenRule(order, encoding), text_encoding
        )
        backward = Model(estimate(corpus, limits, reverse=True))
        if keep is None:
            log_kept(backward.counts)
        else:
            backward = prune(backward, keep=keep, min_order=min_order)
        if backward.order < 2:
            raise FormatError(
                f"{text_name(text)}: no 2-gram is left, and Julius needs some; "
                "give more text, --cutoffs 0 or a larger --keep"
            )
        forward = Model(mirrored(estimate(corpus, [0], reverse=False), backward.table))
        export = JuliusExport(forward, backward, [w for w in words if not pronouncer.pronunciations(w)])
        entries = [line for w in words + pronouncer.missing_fillers(words) for line in pronouncer.lines(w)]
        _write(export, [f"{BOS}\t[]\tsilB", f"{EOS}\t[]\tsilE", *entries], Path(folder), encoding)
    return export


def mirrored(forward: Table, backward: Table) -> Table:
    """The forward 2-gram cut down to the backward model's bigrams, which must all be in it.

    Julius keeps both directions' probabilities in one set of bigrams, and only the backward model's unigrams.
    """
    vocabulary, trie = forward.vocabulary, forward.trie
    opposite = np.arange(len(vocabulary), dtype=np.int32)
    opposite[[vocabulary.bos, vocabulary.eos]] = vocabulary.eos, vocabulary.bos
    keep = np.arange(trie.size) < trie.context_count
    keep[trie.find(opposite[backward.trie.ngrams(2)[::-1]])] = True
    masses = Masses.of(forward).select(keep)
    masses.prob[trie.span(1)] = from_log10(backward.log10_prob[trie.span(1)])
    return masses.into_table({**forward.record, "2-grams": "those of the backward model"})


def _check_destination(folder: Path, encoding: str) -> None:
    """Refuse before the work starts what could not be written after it."""
    if find_encoding(encoding).codec_info.name not in [find_encoding(e).codec_info.name for e in ENCODINGS]:
        raise UsageError(f"Julius takes --encoding {' or '.join(ENCODINGS)}, not {encoding!r}")
    if str(folder) == "-" or not next(path for path in [folder, *folder.parents] if path.exists()).is_dir():
        raise UsageError(f"{folder}: cannot write there; name a folder, as in -o dictation")


def _write(export: JuliusExport, entries: list[str], folder: Path, encoding: str) -> None:
    """No file replaces an older one until all are written, since Julius needs them to agree."""
    codec = find_encoding(encoding).codec_info.name
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise LmtoolsError(f"{folder}: cannot make this folder: {error.strerror}") from None
    with ExitStack() as outputs:

        def output(name: str) -> IO[bytes]:
            return outputs.enter_context(open_output(folder / name))

        _write_text(entries, output("words.dict"), codec)
        _write_text([JCONF], output("julius.jconf"), codec)
        _write_text(export.no_reading, output("no-reading.txt"), "utf-8")
        _write_model(export.forward, output("forward.arpa"), codec)
        _write_model(export.backward, output("backward.arpa"), codec)
    log.info(f"{folder / 'words.dict'}: {len(entries):,} pronunciations")
    if export.no_reading:
        log.info(
            f"{folder / 'no-reading.txt'}: {len(export.no_reading):,} words; add kana and pass --readings"
        )
    if max(len(entries), len(export.backward.vocabulary)) > SHORT_ID_WORDS:
        log.warning(f"over {SHORT_ID_WORDS:,} words need a Julius built with --enable-words-int")


def _write_text(lines: Iterable[str], stream: IO[bytes], codec: str) -> None:
    stream.write("".join(f"{line}\n" for line in lines).encode(codec))
    stream.flush()


def _write_model(model: Model, stream: IO[bytes], codec: str) -> None:
    if codec == "utf-8":
        write_arpa(model.table, stream)
    else:
        utf8 = io.BytesIO()
        write_arpa(model.table, utf8)
        stream.write(utf8.getvalue().decode().encode(codec, "replace"))  # Only a comment can need replacing.
    stream.flush()
