"""Transcripts: the text of each utterance, by its id."""

import logging
import os
import string
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice

from lmtools.errors import FormatError
from lmtools.files.layouts import OpenText
from lmtools.files.reading import File, as_block, as_lines, display_name
from lmtools.files.records import Records
from lmtools.files.transcript_lines import KALDI
from lmtools.speech.julius.results import is_julius_output, julius_hypotheses
from lmtools.text.listing import first_few
from lmtools.text.typed_text import CONTROLS_TO_SPACES

log = logging.getLogger(__name__)

Transcripts = File | Mapping[str, str]
"""A file of `id text` lines or another layout with ids, or the text of each id."""

_ALPHABET = " ".join(string.ascii_lowercase)
_MANY_LINES = 20
"""So many spoken sentences would not each start with another word, and all be recognised rightly there."""


@dataclass(frozen=True)
class _Utterances:
    name: str
    texts: list[str]
    ids: list[str] | None = None
    lines: Sequence[int] = ()
    may_have_ids: bool = False
    """Whether the texts are whole lines, whose first words could be ids or could be spoken words."""

    def by_id(self) -> dict[str, str]:
        if self.may_have_ids:
            block = as_block(self.texts)
            return _of_records(self.name, KALDI.read([block], self.name, False)).by_id()
        if self.ids is None:
            raise FormatError(f"{self.name}: the utterances have no ids; add a column named id")
        texts = dict(zip(self.ids, self.texts, strict=True))
        if len(texts) < len(self.ids):
            seen: dict[str, int] = {}
            row = next(row for row, name in enumerate(self.ids) if seen.setdefault(name, row) != row)
            raise FormatError(
                f"{self.name}:{self.lines[row]}: the id {self.ids[row][:60]!r} occurs twice; "
                "each line must have an id of its own, as in 'utt1 good morning'"
            )
        first = list(islice(texts.values(), 100))
        if all("\t" in text for text in first) and any(" " in text for text in first) and len(first) > 1:
            raise FormatError(f"{self.name}: it has over two columns; name the text's, as in --field 2")
        return texts


def _of_records(name: str, batches: Iterable[Records]) -> _Utterances:
    texts, ids, lines = [], [], []
    for records in batches:
        texts += records.texts
        ids += records.ids() or []
        lines += list(records.numbers)
    if not texts:
        raise FormatError(f"{name}: no transcripts; expected lines like 'utt1 good morning'")
    return _Utterances(name, texts, ids if len(ids) == len(texts) else None, lines)


def _of_julius(name: str, lines: list[str]) -> _Utterances:
    if not (best := [one for one in julius_hypotheses(lines, name) if one.is_best]):
        raise FormatError(f"{name}: Julius recognised nothing; the last lines of this log should say why")
    return _Utterances(name, [one.text for one in best], [one.id for one in best], [one.line for one in best])


def _read(source: Transcripts | Sequence[str], role: str, encoding: str) -> _Utterances:
    if isinstance(source, Mapping):
        return _Utterances(role, list(source.values()), list(source))
    if not isinstance(source, str | os.PathLike):
        return _Utterances(role, list(source))
    text = OpenText(source, encoding, expects_ids=True)
    text.blocks = chain(block.translate(CONTROLS_TO_SPACES) for block in text.blocks)
    if not text.file.input_format and is_julius_output(text.first_block):
        return _of_julius(text.name, [line for block in text.blocks for line in as_lines(block)])
    if text.file.input_format or text.layout.name != "plain":
        return _of_records(text.name, text.records())
    return _Utterances(
        text.name, [line for block in text.blocks for line in as_lines(block)], may_have_ids=True
    )


def read_transcripts(source: Transcripts, encoding: str = "utf-8") -> dict[str, str]:
    """The text of each utterance. An id alone on its line has an empty text."""
    return _read(source, "the transcripts", encoding).by_id()


def _pair_by_place(parts: list[_Utterances]) -> bool:
    """Whether the utterances go together line by line. An error if their first words could as well be ids."""
    if any(part.ids for part in parts):
        return any(part.ids is None and not part.may_have_ids for part in parts)
    if not all(part.may_have_ids for part in parts):
        return True
    starts = [[words[0] for text in part.texts if (words := text.split(None, 1))] for part in parts]
    if any(len(set(words)) < len(words) or set(words) != set(starts[0]) for words in starts):
        return True
    are_ids = len(starts[0]) >= _MANY_LINES or (
        len(starts[0]) > 1 and " ".join(starts[0]).lower() in _ALPHABET
    )
    if not are_ids and all(words == starts[0] for words in starts):
        raise FormatError(
            f"{parts[0].name}: the first words ({first_few(starts[0], 3)}) may be ids or spoken words; "
            "pass --input-format kaldi if they are ids, or --input-format plain if not"
        )
    return False


def paired_transcripts(
    sources: Sequence[Transcripts | Sequence[str]], encoding: str, partial: bool
) -> list[dict[str, str]]:
    """A reference and its hypotheses, all with the same ids. Those that have none are numbered by their lines."""
    roles = ["the reference", "the hypothesis", "the baseline"]
    truth, *systems = parts = [
        _read(source, role, encoding) for source, role in zip(sources, roles, strict=False)
    ]
    if partial or not _pair_by_place(parts):
        shared, texts = truth.by_id(), [system.by_id() for system in systems]
        for system, heard in zip(systems, texts, strict=True):
            shared = shared_ids(shared, truth.name, heard, system.name, partial)
        return [shared, *texts]
    # Blank lines at the end of a file are not counted, unless another file has a text there.
    count = max((row for part in parts for row, text in enumerate(part.texts, 1) if text.strip()), default=0)
    for part in parts:
        if len(part.texts) < count:
            raise FormatError(
                f"{part.name} has {len(part.texts):,} lines, not {count:,}; with no ids, the lines must pair up. "
                "If the first words are ids, pass --input-format kaldi"
            )
    return [{f"line {row + 1}": text for row, text in enumerate(part.texts[:count])} for part in parts]


def shared_ids(
    truth: Mapping[str, str], name: str, other: Mapping[str, object], other_name: str, partial: bool
) -> dict[str, str]:
    """The part of `truth` whose ids `other` has too. Unless `partial`, an unpaired id is an error."""
    if truth.keys() == other.keys():
        return dict(truth)
    shared = {utterance: text for utterance, text in truth.items() if utterance in other}
    if not shared:
        raise FormatError(
            f"{name} ({first_few(truth, 2)}) and {other_name} ({first_few(other, 2)}) have no id in common; "
            "each line must start with its utterance's id"
        )
    for ids, has, lacks in (truth, name, other_name), (other, other_name, name):
        if unpaired := [utterance for utterance in ids if utterance not in shared]:
            problem = f"{lacks} lacks {len(unpaired):,} of the ids in {has} ({first_few(unpaired, 3)})"
            if not partial:
                raise FormatError(f"{problem}; add them, or leave them out with --partial")
            log.info("%s; they are left out", problem)
    return shared


def source_name(source: object, role: str) -> str:
    """The file's name in messages, or else, for an input in memory, its role."""
    return display_name(source) if isinstance(source, str | os.PathLike) else role


def transcript_lines(texts: Mapping[str, str] | Iterable[tuple[str, str]]) -> Iterator[str]:
    """The lines of a transcript file, from the text of each id."""
    pairs = texts.items() if isinstance(texts, Mapping) else texts
    return (f"{utterance} {text}".rstrip() for utterance, text in pairs)
