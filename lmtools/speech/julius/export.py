"""`export julius`: from raw Japanese text to the models, dictionary and settings that Julius loads."""

import io
import logging
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np

from lmtools.classes.clustering import check_class_count
from lmtools.classes.model import ClassModel
from lmtools.classes.training import TAGS, Classes
from lmtools.errors import FormatError, UsageError
from lmtools.estimation.corpus import VocabularyRule
from lmtools.estimation.discounts import find_smoothing
from lmtools.files.encoding import find_encoding
from lmtools.files.jobs import job, note_output
from lmtools.files.reading import File, as_lines
from lmtools.files.spooling import spooled
from lmtools.files.writing import open_output
from lmtools.formats.model_files import ARPA
from lmtools.grammar.julius_encoding import julius_encoding
from lmtools.model.ngram_model import Model
from lmtools.pruning.pruning import Target, prune
from lmtools.runtime import progress
from lmtools.runtime.parallel import using_jobs
from lmtools.segmenting.segmenter import Segmenter
from lmtools.segmenting.tokenised import token_blocks
from lmtools.speech.folders import make_folder
from lmtools.speech.julius.corpus import TokenRule, commonest_words, spoken
from lmtools.speech.julius.dictionary import (
    FILLERS,
    UNK,
    Member,
    Pronouncer,
    Word,
    read_fillers,
    read_readings,
)
from lmtools.table.backoff_table import BackoffTable, from_log10
from lmtools.table.normalised_table import NormalisedTable
from lmtools.text.listing import first_few
from lmtools.text.sources import Text, text_name
from lmtools.text.word_lists import WordList
from lmtools.training.training import cutoffs_by_order, train

log = logging.getLogger(__name__)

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
-output 1
# If the second pass fails, print the first one's result.
-fallback1pass"""


@dataclass(frozen=True)
class JuliusExport:
    """What was written. With classes, the models are those of the class names."""

    forward: Model
    backward: Model
    no_reading: list[str]
    """Tokens that are in the models but not in the dictionary, commonest first."""


@job(reads=["text", "readings", "transparent", "user_dictionary"], writes=[])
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
    classes: Classes | None = None,
    transparent: WordList = FILLERS,
    readings: File | None = None,
    dictionary: File | None = None,
    user_dictionary: File | None = None,
    encoding: str = "utf-8",
    output_encoding: str | None = None,
    jobs: int | None = None,
) -> JuliusExport:
    """Write forward.arpa, backward.arpa, words.dict, julius.jconf and no-reading.txt into a folder.

    `keep` and `min_order` are as in `prune`, and `classes` as in `train`. `readings` is a file of words and
    their kana, and `transparent` lists the fillers. Unless `output_encoding` is given, EUC-JP or Shift_JIS input
    gives files in the same encoding.
    """
    if not 2 <= order <= MAX_ORDER:
        raise UsageError(f"Julius takes an --order from 2 to {MAX_ORDER}, as in --order 3")
    # Segmenting takes long, so a wrong argument is refused first.
    limits = cutoffs_by_order(cutoffs, order)
    find_smoothing(smoothing)
    VocabularyRule(size=vocab_size)
    Target(keep=1 if keep is None else keep, min_order=min_order)
    _check_classes(classes)
    _check_destination(Path(folder))
    rule = TokenRule(order, julius_encoding(output_encoding, encoding))
    pronouncer = Pronouncer(
        read_readings(readings, encoding) if readings else {}, read_fillers(transparent, encoding)
    )
    name, segmenter = text_name(text), Segmenter("ja", "word", "julius", dictionary, user_dictionary)

    with using_jobs(jobs):
        with spooled(map(spoken, token_blocks(text, segmenter, encoding))) as blocks:
            words = commonest_words(blocks, name, vocab_size, rule)
            # Only a list of classes still has words to segment.
            lang = "none" if classes in (None, TAGS) or isinstance(classes, int) else segmenter
            fit = partial(train, vocab=words, smoothing=smoothing, lang=lang, encoding=encoding)
            trained = fit(
                _lines(blocks, "Backward"), order=order, cutoffs=limits, reverse=True, classes=classes
            )
            members = _members(trained, words)
            if isinstance(classes, int):
                classes = _class_list(members)
            bigrams = fit(_lines(blocks, "Forward"), order=2, cutoffs=limits[:1], classes=classes).table
        backward = Model(replace(trained.table, record={**segmenter.record(), **trained.record}))
        if keep is not None:
            log.info("Pruned:")
            backward = Model(prune(backward, keep=keep, min_order=min_order).table)
        if backward.order < 2:
            raise FormatError(
                f"{name}: no 2-gram is left, and Julius needs some; give more text, --cutoffs 0 or a larger --keep"
            )
        if classes is not None:
            _check_listed([*backward.vocabulary, *(Word.of(member.text).surface for member in members)], rule)
        forward = Model(mirrored(replace(bigrams, record=segmenter.record()), backward.table))
        if unused := pronouncer.unused_readings(members):
            log.warning(
                f"{readings}: not in the vocabulary, so left out: {first_few(unused)}; add them to a class list"
            )
        export = JuliusExport(forward, backward, pronouncer.unread(members))
        _write(export, pronouncer.dictionary(members), Path(folder), rule.encoding, encoding)
    return export


def _lines(blocks: Iterable[bytes], direction: str) -> Iterator[str]:
    log.info(f"{direction} model:")
    with progress.task(f"{direction} model"):
        for block in blocks:
            yield from as_lines(block)


def _members(model: Model | ClassModel, words: list[str]) -> list[Member]:
    """What the model's entries stand for, in the order of `words`."""
    if isinstance(model, Model):
        return [Member(word, word) for word in [*words, UNK]]
    members, names = model.members, model.classes.vocabulary.words
    rank = {word: number for number, word in enumerate(words)}
    listed = map(Member, [names[c] for c in members.class_id], members.texts, members.log10_prob.tolist())
    return sorted(listed, key=lambda member: rank.get(member.text, len(rank)))


def _class_list(members: list[Member]) -> dict[str, list[str]]:
    classes = defaultdict(list)
    for entry, text, _ in members:
        if entry != text:
            classes[entry].append(text)
    return classes


def _check_listed(names: list[str], rule: TokenRule) -> None:
    if unfit := [name[:20] for name in names if not rule.allows(name)]:
        raise FormatError(f"these classes or members are {rule.objection}; change them: {first_few(unfit)}")


def mirrored(forward: BackoffTable, backward: BackoffTable) -> BackoffTable:
    """The forward 2-gram cut down to the backward model's bigrams, which must all be in it.

    Julius keeps both directions' probabilities in one set of bigrams, and only the backward model's unigrams.
    """
    vocabulary, trie = forward.vocabulary, forward.trie
    opposite = np.arange(len(vocabulary), dtype=np.int32)
    opposite[[vocabulary.bos, vocabulary.eos]] = vocabulary.eos, vocabulary.bos
    keep = np.arange(trie.size) < trie.context_count
    keep[trie.find(opposite[backward.trie.ngrams(2)[::-1]])] = True
    masses = NormalisedTable.of(forward).select(keep)
    masses.prob[trie.span(1)] = from_log10(backward.log10_prob[trie.span(1)])
    return masses.into_table({**forward.record, "2-grams": "those of the backward model"})


def _check_classes(classes: Classes | None) -> None:
    if isinstance(classes, int):
        check_class_count(classes)
    elif isinstance(classes, str | os.PathLike) and classes != TAGS and not os.path.isfile(classes):
        raise UsageError(f"--classes takes tags, a number or a file, and there is no file {str(classes)!r}")


def _check_destination(folder: Path) -> None:
    """Refuse before the work starts what could not be written after it."""
    if str(folder) == "-" or not next(path for path in [folder, *folder.parents] if path.exists()).is_dir():
        raise UsageError(f"{folder}: cannot write there; name a folder, as in -o dictation")
    for name in "forward.arpa", "backward.arpa", "words.dict", "julius.jconf", "no-reading.txt":
        note_output(folder / name)


def _write(
    export: JuliusExport, entries: list[str], folder: Path, encoding: str, input_encoding: str
) -> None:
    """No file replaces an older one until all are written, since Julius needs them to agree."""
    codec = find_encoding(encoding).codec_info.name
    # no-reading.txt comes back as --readings, where a byte order mark overrides --encoding.
    list_codec = "utf-8" if find_encoding(input_encoding).codec_info.name == "utf-8" else "utf-8-sig"
    make_folder(folder)
    with ExitStack() as outputs:

        def output(name: str) -> IO[bytes]:
            return outputs.enter_context(open_output(folder / name))

        _write_text(entries, output("words.dict"), codec)
        _write_text([JCONF], output("julius.jconf"), codec)
        _write_text(export.no_reading, output("no-reading.txt"), list_codec)
        _write_model(export.forward, output("forward.arpa"), codec)
        _write_model(export.backward, output("backward.arpa"), codec)
    log.info(f"{folder / 'words.dict'}: {len(entries):,} pronunciations, in {encoding}")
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
        ARPA.write(model.stored(), stream)
    else:
        utf8 = io.BytesIO()
        ARPA.write(model.stored(), utf8)
        stream.write(utf8.getvalue().decode().encode(codec, "replace"))  # Only a comment can need replacing.
    stream.flush()
