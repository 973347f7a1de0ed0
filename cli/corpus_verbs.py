"""What the verbs of every corpus share: their flags, and how they print."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from lmtools.files.writing import write_lines

Folder = Annotated[
    Path, typer.Argument(metavar="PATH", help="The corpus's folder, or a part of it.", readable=False)
]
Ids = Annotated[bool, typer.Option("--ids", help="Write `id text` lines, for wer and recognize --screen.")]
Split = Annotated[
    Literal["train", "test"] | None,
    typer.Option(help="One side of the official lists or, with none, of a split by speaker."),
]
HeldOut = Annotated[
    float | None, typer.Option(metavar="SHARE", help="Split by speaker, testing on this share. Default: 0.2.")
]


def corpus_verbs(name: str, summary: str) -> typer.Typer:
    """An empty group of commands for a corpus."""
    return typer.Typer(
        name=name, help=f"{summary}\n\nExample: lmtools corpus {name} stats {name}/", no_args_is_help=True
    )


def report(output: str, stats: Mapping[str, Any], as_json: bool) -> None:
    """Write a corpus's statistics."""
    write_lines(output, [json.dumps(stats, ensure_ascii=False)] if as_json else _layout(stats))


def _layout(stats: Mapping[str, Any]) -> Iterator[str]:
    """A line for each figure, and aligned columns for each table."""

    def figure(value: float) -> str:
        return f"{value:,.2f}" if isinstance(value, float) else f"{value:,}"

    for name, value in stats.items():
        if not isinstance(value, Mapping):
            yield f"{name}: {figure(value)}"
        elif value:
            rows = [[name, *next(iter(value.values()))]]
            rows += [[key, *map(figure, row.values())] for key, row in value.items()]
            first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
            yield ""
            yield from ("  ".join([key.ljust(first), *map(str.rjust, cells, widths)]) for key, *cells in rows)
