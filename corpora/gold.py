"""GoLD (Kebe et al., 2021): typed and spoken descriptions of household objects."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal

from lmtools.corpora.utterances import (
    Split,
    Stats,
    Utterance,
    split_speakers,
    summarize,
    text_of,
    warn_of_strangers,
)
from lmtools.errors import FormatError, LmtoolsError, UsageError
from lmtools.files.reading import File
from lmtools.files.tables import Row, delimiter_of, table_rows
from lmtools.speech.folders import AUDIO_SUFFIXES, files_under
from lmtools.text.listing import first_few
from lmtools.text.typed_text import fold, strip_punctuation, typed_lines

log = logging.getLogger(__name__)

Kind = Literal["typed", "spoken"] | None

TEXT_COLUMNS = {"typed": "text", "spoken": "transcription"}
SPEAKER_TRAITS = ("accent", "gender")

_TABLES = {"text.tsv": "typed", "speech.tsv": "spoken", "speakers.tsv": "speakers"}
_MEDIA = {".png", ".jpg", ".pcd", ".md", *AUDIO_SUFFIXES}
_ITEM = re.compile(r"((\S+)_\d+)_\d+")


def read(
    path: File,
    *,
    kind: Kind = None,
    objects: Sequence[str] | None = None,
    split: Split = None,
    held_out: float | None = None,
    encoding: str = "utf-8",
) -> list[Utterance]:
    """The descriptions in a folder's text.tsv and speech.tsv, or in one table, lower-cased and unpunctuated.

    `objects` keeps only some classes, such as `allen_wrench`, or single objects, such as `allen_wrench_1`.
    """
    if kind is not None and kind not in TEXT_COLUMNS:
        raise UsageError(f"--kind takes typed or spoken, not {kind!r}")
    tables = _find_tables(path, encoding)
    speakers = {}
    if "speakers" in tables:
        for _, row in _rows(tables.pop("speakers"), ["worker_id"], encoding):
            speakers[row["worker_id"]] = {trait: row[trait] for trait in SPEAKER_TRAITS if row.get(trait)}
    if not tables or (kind and kind not in tables):
        raise FormatError(f"{path}: no {kind or 'GoLD'} descriptions; expected text.tsv or speech.tsv")
    described = [
        pair for name, file in tables.items() for pair in _descriptions(file, name, speakers, encoding)
    ]
    known = {name for _, names in described for name in names}
    if unknown := [name for name in objects or () if name not in known]:
        classes = sorted({one.traits["class"] for one, _ in described})
        raise LmtoolsError(
            f"{path}: no object or class {first_few(unknown)}; it has {first_few(classes, 50)}"
        )
    # The split comes first, so that a worker is on the same side for every kind and object.
    side = {one.speaker for one in split_speakers([one for one, _ in described], split, held_out)}
    return [
        one
        for one, names in described
        if one.speaker in side
        and kind in (None, one.traits["kind"])
        and (not objects or names & set(objects))
    ]


def _find_tables(path: File, encoding: str) -> dict[str, Path]:
    """The table of each kind. A table that is named alone is known by its columns."""
    if Path(path).is_file():
        titles = _cells(Path(path), encoding)[0].cells
        spoken = {"transcription", "wav"} & set(map(str.lower, titles)) or Path(path).name == "speech.tsv"
        return {"spoken" if spoken else "typed": Path(path)}
    tables: dict[str, Path] = {}
    strangers = []
    for file in files_under(path):
        if name := _TABLES.get(re.sub(r"\.(gz|bz2|xz|zst)$", "", file.name.lower())):
            if tables.setdefault(name, file) != file:
                raise FormatError(f"{path}: it holds both {tables[name]} and {file}; name one copy of GoLD")
        elif file.suffix.lower() not in _MEDIA:
            strangers.append(file)
    warn_of_strangers(strangers, "GoLD")
    return {name: tables[name] for name in _TABLES.values() if name in tables}


def _cells(file: Path, encoding: str) -> list[Row]:
    """The rows of a table, from its titles on."""
    lines = list(typed_lines(file, encoding))
    top = next(
        (number for number, line in enumerate(lines) if re.search("(?i)worker_id|item_id", line)), None
    )
    if top is None:
        raise FormatError(f"{file}: no columns named worker_id and item_id; is it a table of GoLD?")
    return list(table_rows([""] * top + lines[top:], str(file), delimiter_of([lines[top]]) or "\t"))


def _rows(file: Path, needed: Sequence[str], encoding: str) -> list[tuple[int, dict[str, str]]]:
    """Each row's line number, and its cells by title."""
    (_, titles), *rows = _cells(file, encoding)
    titles = [title.lower() for title in titles]
    for column in needed:
        if titles.count(column) != 1:
            raise FormatError(
                f"{file}: it needs one column named {column!r}, and has {first_few(titles, 12)}"
            )
    if not rows:
        raise FormatError(f"{file}: there are no rows under the column names")
    # Editors strip the tab before an empty last cell.
    fewest = len(titles) - 1
    for number, row in rows:
        if len(row) < fewest or any(row[len(titles) :]):
            raise FormatError(f"{file}:{number}: {len(row)} cells under {len(titles)} column names")
    return [(number, dict(zip(titles, [*row, ""], strict=False))) for number, row in rows]


def _descriptions(
    file: Path, kind: str, speakers: dict[str, dict[str, str]], encoding: str
) -> list[tuple[Utterance, set[str]]]:
    """Each description, and the names of its object and class. A spoken one's id is its recording's name."""
    described = []
    uses: Counter[str] = Counter()
    needed = ["worker_id", "item_id", TEXT_COLUMNS[kind]] + ["wav"] * (kind == "spoken")
    for number, row in _rows(file, needed, encoding):
        if not (item := _ITEM.fullmatch(row["item_id"])):
            raise FormatError(f"{file}:{number}: the item_id {row['item_id']!r} is not like allen_wrench_1_2")
        name = f"{item[0]}_typed" if kind == "typed" else "_".join(Path(row["wav"]).stem.split()) or item[0]
        uses[name] += 1
        traits = {
            "kind": kind,
            "class": item[2],
            **(speakers.get(row["worker_id"], {}) if kind == "spoken" else {}),
        }
        utterance = Utterance(
            id=name if kind == "spoken" and uses[name] == 1 else f"{name}-{uses[name]}",
            speaker=row["worker_id"],
            text=strip_punctuation(fold(row[TEXT_COLUMNS[kind]])),
            traits=traits,
        )
        described.append((utterance, {item[1], item[2]}))
    return described


text = partial(text_of, read)


def stats(path: File, *, held_out: float | None = None, **selection: Any) -> Stats:
    """Totals, tables by kind, class and the speakers' traits, and the perplexity of each kind on each."""
    utterances = read(path, held_out=held_out, **selection)
    return summarize(utterances) | _cross_perplexity([one for one in utterances if one.text], held_out)


def _cross_perplexity(utterances: list[Utterance], held_out: float | None) -> Stats:
    """The perplexity on held-out workers of a trigram of each kind, and of the two merged.

    The models share a vocabulary, since otherwise their perplexities could not be compared.
    """
    from lmtools import merge, ppl, train

    # Some workers of each kind are held out, and none of them is trained on in either kind.
    by_kind = {kind: [one for one in utterances if one.traits["kind"] == kind] for kind in TEXT_COLUMNS}
    training: dict[str, list[list[str]]] = {}
    if all(len({one.speaker for one in part}) > 1 for part in by_kind.values()):
        held = {one.speaker for part in by_kind.values() for one in split_speakers(part, "test", held_out)}
        training = {
            kind: [one.text.split() for one in part if one.speaker not in held]
            for kind, part in by_kind.items()
        }
    if not (training and all(training.values())):
        log.info("No cross-perplexity: it needs typed and spoken descriptions, each by several workers")
        return {}
    vocabulary = sorted({word for sentences in training.values() for words in sentences for word in words})
    models = {kind: train(sentences, vocab=vocabulary, lang="none") for kind, sentences in training.items()}
    models["merged"] = merge(list(models.values()))
    table = {}
    for kind, part in by_kind.items():
        test = [one.text.split() for one in part if one.speaker in held]
        scores = {name: ppl(model, test, lang="none") for name, model in models.items()}
        row = {f"{name} model": score.perplexity for name, score in scores.items()}
        row["merging gains %"] = 100 * (1 - scores["merged"].perplexity / scores[kind].perplexity)
        table[f"{kind} text"] = row | {"OOV %": 100 * scores[kind].oov_rate}
    return {"perplexity": table}
