"""SpeechDat(II) telephone databases: SAM label files, their markers, and the session lists."""

import logging
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from lmtools.corpora.utterances import (
    Split,
    Stats,
    Utterance,
    check_split,
    read_each,
    split_speakers,
    summarize,
    text_of,
    warn_of_strangers,
)
from lmtools.errors import FormatError
from lmtools.files.reading import File
from lmtools.speech.folders import files_under
from lmtools.text.listing import first_few
from lmtools.text.typed_text import typed_lines

log = logging.getLogger(__name__)

TRAITS = {"SEX": "sex", "ACC": "accent", "ENV": "environment"}

_LABEL_SUFFIX = re.compile(r"\.[a-z]{2}o", re.I)
_SIGNAL_SUFFIX = re.compile(r"\.[a-z]{2}a", re.I)
_LABEL_NAME = re.compile(r"\w\w(\d{4})(\w\w)")
_FIELD = re.compile(r"([A-Z][A-Z0-9]{2}):(.*)")
_DOCUMENT_FOLDERS = {"DOC", "HTML", "INDEX", "PROMPT", "SOURCE", "TABLE"}
_DOCUMENT_FILES = {"README.TXT", "COPYRIGH.TXT", "DISK.ID"}
_NOISE = re.compile(r"\[[^\[\]\s]*\]")
_DAMAGE = {
    "unintelligible": re.compile(r"\*\*"),
    "mispronounced": re.compile(r"(?<!\*)\*(?!\*)"),
    "truncated": re.compile("~"),
}


@dataclass(frozen=True)
class Item(Utterance):
    """One recording of a call."""

    session: str
    code: str
    """The corpus code, such as I1."""
    prompt: str
    markers: tuple[str, ...]
    """What the label marks: noises such as `[spk]`, and "unintelligible", "mispronounced" or "truncated"."""
    label: Path

    @property
    def intact(self) -> bool:
        return not any(marker in _DAMAGE for marker in self.markers)


def read_label(file: Path, encoding: str = "utf-8") -> Item:
    """The item of one label file. Its text has no markers, and has `<unk>` for an unintelligible stretch."""
    fields = _fields(file, encoding)
    header = {key: values[0] for key, values in fields.items() if values[0]}
    named = _LABEL_NAME.fullmatch(file.stem)
    session, code = header.get("SES", named and named[1]), header.get("CCD", named and named[2])
    if not (session and code):
        raise FormatError(f"{file}: it lacks SES or CCD, and is not named like A10001I1.EUO")
    said = " ".join(_after_numbers(file, "LBO", value, 3) for value in fields["LBO"])
    markers = [noise.lower() for noise in _NOISE.findall(said)]
    markers += [name for name, pattern in _DAMAGE.items() for _ in pattern.findall(said)]
    words = re.sub(r"[*~]", "", _NOISE.sub(" ", said).replace("**", " <unk> "))
    if "[" in words or "]" in words:
        raise FormatError(f"{file}: a marker in {said!r} is damaged; they are written like [spk]")
    traits = {"item type": code[0].upper()} | {
        name: header[key] for key, name in TRAITS.items() if key in header
    }
    return Item(
        id="_".join(file.stem.upper().split()),
        speaker=header.get("SCD", session),
        text=" ".join(words.split()),
        traits=traits,
        session=session.zfill(4),
        code=code.upper(),
        prompt=" ".join(_after_numbers(file, "LBR", value, 5) for value in fields.get("LBR", [])),
        markers=tuple(markers),
        label=file,
    )


def _fields(file: Path, encoding: str) -> dict[str, list[str]]:
    """The values under each three-letter key. An `EXT:` line continues the value before it."""
    fields: defaultdict[str, list[str]] = defaultdict(list)
    last: list[str] = []
    for number, line in enumerate(typed_lines(file, encoding), 1):
        if not (line := line.strip()):
            continue
        field = _FIELD.fullmatch(line)
        if not field or (field[1] == "LHD") != (not fields):  # LHD must come first, and only there.
            expected = (
                "a field such as 'LBO: 0, , 8000, yes'" if fields else "'LHD:', which starts a label file"
            )
            raise FormatError(f"{file}:{number}: expected {expected}")
        if field[1] == "EXT":
            last[-1] += f" {field[2].strip()}"
        else:
            last = fields[field[1]]
            last.append(field[2].strip())
    for key in "ELF", "LBO":
        if key not in fields:
            raise FormatError(f"{file}: this label file has no {key} line; was it cut short?")
    return fields


def _after_numbers(file: Path, key: str, value: str, count: int) -> str:
    """The text after a field's numbers, any of which may be blank. The text may hold commas."""
    *numbers, text = value.split(",", count)
    if len(numbers) < count or not all(re.fullmatch(r"[-+\d.\s]*", number) for number in numbers):
        raise FormatError(f"{file}: {key} must have {count} numbers and then its text, with commas between")
    return text.strip()


class Database:
    """The files under a folder, and the items of its label files."""

    def __init__(self, path: File, encoding: str = "utf-8") -> None:
        self.path, self.encoding, self.files = path, encoding, files_under(path)
        data = [file for file in self.files if not self._is_document(file)]
        labels = [file for file in data if _LABEL_SUFFIX.fullmatch(file.suffix)]
        if not labels:
            raise FormatError(f"{path}: no SpeechDat label files, which are named like A10001I1.EUO")
        if len(languages := {file.suffix.upper(): file for file in labels}) > 1:
            raise FormatError(
                f"{path}: a mix of databases ({first_few(languages.values())}); name one of them"
            )
        self.signals = {file.stem.upper(): file for file in data if _SIGNAL_SUFFIX.fullmatch(file.suffix)}
        known = {*labels, *self.signals.values()}
        warn_of_strangers([file for file in data if file not in known], "SpeechDat")
        by_id: dict[str, Item] = {}
        for item in read_each(labels, lambda file: read_label(file, encoding)):
            if by_id.setdefault(item.id, item) is not item:
                raise FormatError(f"{by_id[item.id].label} and {item.label} label the same item; remove one")
        if unlabelled := [file for name, file in self.signals.items() if name not in by_id]:
            log.warning("no label file, so not read: %s", first_few(unlabelled))
        self.items = [by_id[name] for name in sorted(by_id)]

    def _is_document(self, file: Path) -> bool:
        folders = {name.upper() for name in file.relative_to(self.path).parts[:-1]}
        return file.name.upper() in _DOCUMENT_FILES or bool(folders & _DOCUMENT_FOLDERS)

    def listed_sessions(self, kind: str) -> set[str] | None:
        """The sessions of the official TRN or TST list, if there is one."""
        files = [file for file in self.files if re.fullmatch(rf"\w\w{kind}\w*\.SES", file.name.upper())]
        sessions = set()
        for file in files:
            for number, line in enumerate(typed_lines(file, self.encoding), 1):
                if session := re.search(r"(?<!\d)\d{1,4}(?=\W*$)", line):
                    sessions.add(session[0].zfill(4))
                elif line.strip():
                    raise FormatError(f"{file}:{number}: expected a session, as in SES0001")
        if files and not sessions:
            raise FormatError(f"{files[0]}: it lists no sessions; restore it, or split with --held-out 0.2")
        return sessions or None

    def part(self, split: Split, held_out: float | None = None) -> list[Item]:
        """One side of the official split or, if there is none or `held_out` is given, of a split by speaker."""
        check_split(split, held_out)
        if split is None or held_out is not None or (test := self.listed_sessions("TST")) is None:
            return split_speakers(self.items, split, held_out)
        present = {item.session for item in self.items}
        train = self.listed_sessions("TRN") or present - test
        if both := sorted(train & test):
            raise FormatError(
                f"{self.path}: both session lists hold {first_few(both)}; use --held-out instead"
            )
        wanted = test if split == "test" else train
        if absent := sorted(wanted - present):
            log.warning("listed sessions that %s lacks: %s", self.path, first_few(absent))
        if unlisted := sorted(present - train - test):
            log.warning("sessions in neither list, so left out: %s", first_few(unlisted))
        return [item for item in self.items if item.session in wanted]


def read(
    path: File, *, split: Split = None, held_out: float | None = None, encoding: str = "utf-8"
) -> list[Item]:
    """The items under a folder, by id."""
    return Database(path, encoding).part(split, held_out)


text = partial(text_of, read)


def stats(path: File, **selection: Any) -> Stats:
    """Totals, tables by item type and by the speakers' traits, and how often each marker occurs."""
    items = read(path, **selection)
    markers = Counter(marker for item in items for marker in item.markers)
    sessions = len({item.session for item in items})
    table = {marker: {"times": markers[marker]} for marker in sorted(markers)}
    return {"sessions": sessions, **summarize(items), "markers": table}
