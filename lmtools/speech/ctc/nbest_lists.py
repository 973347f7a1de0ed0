"""Reads n-best lists, as `decode` and other recognisers write them."""

import json
import math
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from lmtools.errors import FormatError
from lmtools.files.cells import from_spreadsheet_text
from lmtools.files.reading import File, display_name
from lmtools.files.records import ID_COLUMNS
from lmtools.files.tables import Row, delimiter_of, table_rows
from lmtools.speech.julius.results import julius_hypotheses
from lmtools.text.typed_text import typed_lines

NbestLists = File | Mapping[str, Iterable[Any]]
"""A file; or for each id, its `Transcript`, or its pairs of a text and an acoustic log probability."""

_TEXT_COLUMNS = ("text", "hypothesis", "hyp", "sentence", "transcript")
_SCORE_COLUMNS = ("acoustic", "acoustic_score", "am", "am_score", "logit_score", "score")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)
_ADD_HEADER = "add a header that names id, acoustic and text"
_FORM = "write an id, an acoustic log probability and a text on each line, with tabs between them"


class Candidate(NamedTuple):
    text: str
    acoustic: float


_NOTHING_HEARD = Candidate("", 0.0)
"""Keeps an utterance in the results when the first pass gave it no hypothesis."""


def read_nbest_lists(source: NbestLists, encoding: str = "utf-8") -> dict[str, list[Candidate]]:
    """The candidates of each utterance, in the order in which they were given."""
    name = "the n-best lists"
    if isinstance(source, str | os.PathLike):
        name = display_name(source)
        rows = _file_rows(list(typed_lines(source, encoding)), name)
    else:
        rows = _given_rows(source)
    lists: dict[str, list[Candidate]] = {}
    for place, key, text, score in rows:
        try:
            acoustic = float(score)
        except (TypeError, ValueError):
            acoustic = math.nan
        if not (math.isfinite(acoustic) and isinstance(text, str) and str(key).split() == [str(key)]):
            raise FormatError(
                f"{name}:{place}: expected an id and a finite score, not {key!r:.40} and {score!r:.40}; {_FORM}"
            )
        lists.setdefault(str(key), []).append(Candidate(" ".join(text.split()), acoustic))
    if not lists:
        raise FormatError(f"{name}: there are no hypotheses; {_FORM}")
    return _without_ranks(lists) if isinstance(source, str | os.PathLike) else lists


def _given_rows(lists: Mapping[str, Iterable[Any]]) -> Iterator[tuple[Any, ...]]:
    for key, candidates in lists.items():
        if isinstance(candidates, str) and not getattr(candidates, "nbest", None):
            raise FormatError(f"{key} has one text and no list; decode it with nbest=10")
        for one in list(getattr(candidates, "nbest", candidates)) or [_NOTHING_HEARD]:
            if hasattr(one, "acoustic"):
                yield key, key, one.text, one.acoustic
            elif isinstance(one, tuple | list) and len(one) == 2:
                yield key, key, *one
            else:
                raise FormatError(f"{key}: expected a pair of a text and its acoustic score, not {one!r:.60}")


def _file_rows(lines: Sequence[str], name: str) -> Iterator[tuple[Any, ...]]:
    """The line number, id, text and score of each hypothesis."""
    first = next((line.strip() for line in lines if line.strip()), "")
    delimiter = delimiter_of([first])
    titles = [title.strip('" ').lower() for title in first.split(delimiter)]
    if first.startswith("{"):
        return _json_rows(lines, name)
    if any(line.startswith("sentence1:") for line in lines):
        return ((one.line, one.id, one.text, one.score) for one in julius_hypotheses(lines, name))
    if delimiter and set(titles) & set(_TEXT_COLUMNS) and not any(map(_NUMBER.fullmatch, titles)):
        rows = table_rows(lines, name, delimiter)
        records = (
            (line, dict(zip(titles, [*map(from_spreadsheet_text, cells), *[""] * len(titles)], strict=False)))
            for line, cells in rows
            if [cell.lower() for cell in cells] != titles
        )
        return (_named(line, record, name) for line, record in records)
    is_table = delimiter and " " not in titles[0]  # Otherwise the mark is only a part of the first text.
    return _plain_rows(lines, name, delimiter if is_table else None)


def _named(line: int, record: Mapping[str, Any], name: str) -> tuple[Any, ...]:
    values = []
    for columns in (ID_COLUMNS, _TEXT_COLUMNS, _SCORE_COLUMNS):
        if (column := next((column for column in columns if column in record), None)) is None:
            raise FormatError(
                f"{name}:{line}: there is no column {columns[0]!r}; name them id, acoustic and text"
            )
        values.append(record[column])
    return line, *values


def _json_rows(lines: Sequence[str], name: str) -> Iterator[tuple[Any, ...]]:
    """A record is one hypothesis, or holds a list of them beside their id."""
    for number, line in enumerate(lines, 1):
        try:
            record = json.loads(line) if line.strip() else None
        except (ValueError, RecursionError):
            record = line
        if isinstance(record, dict):
            lists = (value for value in record.values() if isinstance(value, list) and value)
            inner: list[Any] = next(
                (value for value in lists if all(isinstance(one, dict) for one in value)), [{}]
            )
            yield from (_named(number, record | one, name) for one in inner)
        elif record is not None:
            raise FormatError(
                f'{name}:{number}: expected a record such as {{"id": "a", "score": -1, "text": "hi"}}'
            )


def _plain_rows(lines: Sequence[str], name: str, delimiter: str | None) -> Iterator[tuple[Any, ...]]:
    """Lines of an id, a score and a text. In a table, the score may come last."""
    if delimiter:
        rows = list(table_rows(lines, name, delimiter))
    else:
        rows = [Row(number, line.split(None, 2)) for number, line in enumerate(lines, 1) if line.strip()]
    for line, cells in rows:
        if any(cells[3:]):
            raise FormatError(f"{name}:{line}: it has over three columns; {_ADD_HEADER}")
        cells += [""] * (3 - len(cells))
    second, third = (
        all(_NUMBER.fullmatch(row.cells[place].partition(" ")[0]) for row in rows) for place in (1, 2)
    )
    if rows and second and third:
        raise FormatError(f"{name}: each line has several numbers; {_ADD_HEADER}")
    text, score = (1, 2) if delimiter and third else (2, 1)
    return ((line, cells[0], cells[text], cells[score]) for line, cells in rows)


def _without_ranks(lists: dict[str, list[Candidate]]) -> dict[str, list[Candidate]]:
    """Kaldi gives each hypothesis an id of its own: `utt-1`, `utt-2` and so on. They may come in any order."""
    by_rank: dict[str, dict[str, Candidate]] = defaultdict(dict)
    for key, candidates in lists.items():
        utterance, _, rank = key.rpartition("-")
        if len(candidates) > 1 or not utterance:
            return lists
        by_rank[utterance][rank] = candidates[0]
    try:
        joined = {key: [own[str(rank + 1)] for rank in range(len(own))] for key, own in by_rank.items()}
    except KeyError:
        return lists
    return joined if len(joined) < len(lists) else lists
