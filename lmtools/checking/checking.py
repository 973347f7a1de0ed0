"""`check`: whether a model is sound, what decoders would make of its file, and mending both."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

import numpy as np

from lmtools.checking.alphabets import alphabet_verdict
from lmtools.checking.decoders import DECODERS, Obstacle, file_obstacles, model_obstacles, packaging_obstacles
from lmtools.classes.model import ClassModel
from lmtools.editing.joining import renamed
from lmtools.errors import UsageError
from lmtools.files.jobs import File, is_stream
from lmtools.formats.arpa.quirks import Layout, Quirks
from lmtools.formats.kenlm.header import is_quantised
from lmtools.formats.model_files import KENLM_TRIE, format_of, read_model
from lmtools.formats.stored import ModelInput
from lmtools.loading.loading import ModelSource, model_in
from lmtools.model.language_model import LanguageModel
from lmtools.runtime.parallel import using_jobs
from lmtools.table.backoff_table import BackoffTable, from_log10
from lmtools.table.normalised_table import NormalisedTable
from lmtools.table.totals import context_totals
from lmtools.table.trie import ROOT
from lmtools.text.alphabet import AlphabetSource, read_alphabet
from lmtools.text.word_table import ABSENT

TOLERANCE = 1e-3
"""How far from one a total may be. Rounding to four decimals moves it by up to 1.2e-4 for each order."""

QUANTISED_TOLERANCE = 0.05
"""How far from one the median total of a quantised file may be. Rounding moves single totals further, both ways."""

PATCHED_END_PROB = 0.05
"""What a `</s>` that was patched in with probability one gets: that of sentences of about twenty words."""


@dataclass(frozen=True)
class Checkup:
    model: LanguageModel
    faults: dict[str, list[str]]
    """What is wrong with the model, under each thing that was checked."""
    notes: dict[str, str]
    """What else there is to say of those things."""
    obstacles: list[Obstacle]
    required: tuple[str, ...]
    """The decoders that must read the file rightly."""

    @property
    def failures(self) -> list[str]:
        """The faults, and what hinders a required decoder."""
        hindrances = [o.cause for o in self.obstacles if any(map(o.hinders, self.required))]
        return [fault for faults in self.faults.values() for fault in faults] + hindrances

    @property
    def ok(self) -> bool:
        return not self.failures

    def lines(self) -> Iterator[str]:
        """The report, as the command prints it. It covers the required decoders, or else all of them."""
        for subject, faults in self.faults.items():
            verdicts = [f"FAILED: {fault}" for fault in faults] or [self.notes.get(subject, "ok")]
            yield from (f"{subject:<14} {verdict}" for verdict in verdicts)
        for decoder in dict.fromkeys(self.required or DECODERS):
            verdicts = [
                f"{'refuses' if decoder in obstacle.refused_by else 'misreads'} it: {obstacle.cause}; "
                f"{obstacle.remedy or '--repair mends that'}"
                for obstacle in self.obstacles
                if obstacle.hinders(decoder)
            ]
            yield from (f"{decoder:<14} {verdict}" for verdict in verdicts or ["ok"])


def _has_patched_end(table: BackoffTable) -> bool:
    """Whether the `</s>` unigram has probability one, although other words have some."""
    end, unigrams = table.vocabulary.eos, from_log10(table.log10_prob[table.trie.span(1)])
    if table.vocabulary.bos != ABSENT:
        unigrams[table.vocabulary.bos] = 0
    return bool(end != ABSENT and unigrams[end] == 1 and unigrams.sum() > 1.5)


def _unnormalised(table: BackoffTable, *, token_stream: bool = False) -> list[str]:
    trie, totals = table.trie, context_totals(table, token_stream=token_stream)
    errors, faults = np.abs(totals - 1), []
    if errors[ROOT] > TOLERANCE:
        cause = ", as </s> has log probability 0" if _has_patched_end(table) else ""
        faults.append(f"the 1-grams sum to {totals[ROOT]:.4g}, not 1{cause}")
    errors[ROOT] = 0
    if count := np.count_nonzero(~(errors <= TOLERANCE)):
        worst = int(errors.argmax())
        order = int(np.searchsorted(trie.starts, worst, "right")) - 1
        words = " ".join(table.vocabulary[word] for word in trie.ngrams(order, range(worst, worst + 1))[:, 0])
        faults.append(
            f"{count:,} of {len(totals) - 1:,} contexts do not sum to 1; "
            f"the worst, {words!r}, sums to {totals[worst]:.4g}"
        )
    return faults


def _is_only_rounded(table: BackoffTable) -> bool:
    """Whether quantising could explain the totals. KenLM leaves the 1-grams exact."""
    totals = context_totals(table)
    has_ngrams = np.diff(table.trie.first[: len(totals) + 1]) > 0
    return bool(
        abs(totals[ROOT] - 1) <= TOLERANCE and abs(np.median(totals[has_ngrams]) - 1) <= QUANTISED_TOLERANCE
    )


def _class_faults(model: ClassModel) -> list[str]:
    names = model.classes.vocabulary
    totals = np.bincount(model.members.class_id, model.members.prob, len(names))
    totals[
        [marker for marker in (names.bos, names.eos, names.unk) if marker != ABSENT and not totals[marker]]
    ] = 1
    errors = np.abs(totals - 1)
    count, worst = np.count_nonzero(errors > TOLERANCE), int(errors.argmax())
    fault = f"the members of {count:,} classes do not sum to 1; those of {names[worst]!r} sum to {totals[worst]:.4g}"
    return [fault] if count else []


def _file_faults(quirks: Quirks) -> dict[str, list[str]]:
    counts = enumerate(zip_longest(quirks.declared_counts, quirks.row_counts, fillvalue=0), 1)
    positive = f"{quirks.positive:,} log probabilities are above 0"
    holes = f"{quirks.holes:,} n-grams are not listed, although they start or end a longer one"
    return {
        "probabilities": [positive] if quirks.positive else [],
        "holes": [holes] if quirks.holes else [],
        "repeats": [f"line {line} lists {word!r} a second time" for line, word in quirks.repeated_words[:10]],
        "counts": [
            f"the header says {said:,} {order}-grams, but there are {found:,}"
            for order, (said, found) in counts
            if said != found
        ],
        "row order": [],
    }


def _examine(
    model: LanguageModel, quirks: Quirks | None, required: tuple[str, ...], quantised: bool
) -> Checkup:
    table = model.table
    faults, notes = {"normalisation": _unnormalised(table)}, {}
    if faults["normalisation"] and not _unnormalised(table, token_stream=True):
        faults["normalisation"], notes["normalisation"] = (
            [],
            "ok, as a token stream in which <s> is predicted too",
        )
    if faults["normalisation"] and quantised and _is_only_rounded(table):
        notes["normalisation"] = f"ok for a quantised file: {faults['normalisation'].pop()}"
    if isinstance(model, ClassModel):
        faults["classes"] = _class_faults(model)
    obstacles = list(model_obstacles(table, isinstance(model, ClassModel)))
    if quirks:
        faults |= _file_faults(quirks)
        obstacles += file_obstacles(quirks, table.trie.counts)
        if Layout.UNSORTED in quirks.layout:
            notes["row order"] = "not sorted left to right in the order of the 1-grams, which ARPA allows"
    return Checkup(model, faults, notes, obstacles, required)


def _first_bytes(file: File) -> bytes:
    """The start of a file before it is decompressed. Nothing is known of what comes through a pipe."""
    if is_stream(file):
        return b""
    with open(file, "rb") as stream:
        return stream.read(64)


def check(
    model: ModelSource,
    *,
    decoders: Sequence[str] = (),
    alphabet: AlphabetSource | None = None,
    encoding: str = "utf-8",
    jobs: int | None = None,
) -> Checkup:
    """Examine a model or a model file. The check fails too if one of `decoders` would refuse or misread it.

    With an acoustic model's `alphabet`, it also fails if that cannot spell the words.
    For an `.lmb` file or a model in memory, the decoders' verdicts are on the ARPA file that it would be saved as.
    """
    by_name = {decoder.lower(): decoder for decoder in DECODERS}
    if unknown := [name for name in decoders if name.lower() not in by_name]:
        raise UsageError(f"--for takes one of {', '.join(by_name)}, not {unknown[0]!r}")
    packaging: list[Obstacle] = []
    quantised = False
    quirks, letters = None, None if alphabet is None else read_alphabet(alphabet)
    with using_jobs(jobs):
        if not isinstance(model, LanguageModel):
            source = ModelInput.open(model, encoding, note_layout=True)
            packaging = list(packaging_obstacles(format_of(source.head), _first_bytes(model)))
            opened = read_model(source)
            model, quirks = model_in(opened), opened.quirks
            quantised = format_of(source.head) is KENLM_TRIE and is_quantised(source.head)
        checkup = _examine(model, quirks, tuple(by_name[name.lower()] for name in decoders), quantised)
        checkup.obstacles.extend(packaging)
        if letters:
            checkup.faults["alphabet"], checkup.notes["alphabet"] = alphabet_verdict(model, letters)
        return checkup


def repair(model: ModelSource, *, encoding: str = "utf-8", jobs: int | None = None) -> LanguageModel:
    """The model normalised. Reading fills its holes, and saving gives it the layout that all decoders load."""
    with using_jobs(jobs):
        if not isinstance(model, LanguageModel):
            model = model_in(read_model(ModelInput.open(model, encoding, note_layout=True)))
        table = model.table
        if _has_patched_end(table):
            log10_prob = table.log10_prob.copy()
            log10_prob[table.vocabulary.eos + 1] = np.log10(PATCHED_END_PROB)
            table = replace(table, log10_prob=log10_prob)
        if isinstance(model, ClassModel):
            return model.with_table(table).normalised(model.members)
        if "<unk>" in table.vocabulary and "<UNK>" in table.vocabulary:
            table = renamed(table, {"<UNK>": "<unk>"})
        return model.with_table(NormalisedTable.of(table).into_table(table.record))
