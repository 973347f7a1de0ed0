"""`lmtools wer`."""

import dataclasses
import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from lmtools.cli.flag_groups import flag
from lmtools.cli.options import Encoding, Json, Output, inputs

if TYPE_CHECKING:
    from lmtools.speech.error_rates import ErrorRate
    from lmtools.speech.significance import Interval


def command(
    reference: Annotated[
        Path,
        typer.Argument(
            help="What was said: `id text` lines, trn, a table, or lines with no ids.", readable=False
        ),
    ],
    hypothesis: Annotated[
        Path,
        typer.Argument(
            help="What was recognised, or what Julius printed. Default: standard input.", readable=False
        ),
    ] = Path("-"),
    other: Annotated[
        Path | None, typer.Argument(help="A second system, to compare with the first.", readable=False)
    ] = None,
    unit: Annotated[
        Literal["word", "char"], typer.Option(help="Count words, or characters other than spaces.")
    ] = "word",
    case_sensitive: Annotated[bool, typer.Option("--case-sensitive", help="Count wrong case too.")] = False,
    ignore_punctuation: Annotated[
        bool, typer.Option("--ignore-punctuation", help="Remove punctuation first.")
    ] = False,
    partial: Annotated[
        bool, typer.Option("--partial", help="Use only the ids that every input has.")
    ] = False,
    field: Annotated[str | None, flag("NAME", "In a table, the column with the text. Default: text.")] = None,
    input_format: Annotated[
        str | None, flag("kaldi|trn|plain|…", "The layout of all the files. Default: each by its content.")
    ] = None,
    as_json: Json = False,
    output: Output = "-",
    encoding: Encoding = "utf-8",
) -> None:
    """Word or character error rate, and whether two systems really differ.

    Example: lmtools wer reference.txt full.hyp pruned.hyp
    """
    from lmtools.files.writing import write_lines
    from lmtools.speech.error_rates import wer

    inputs([reference, hypothesis, *([other] if other else [])])
    result = wer(
        reference,
        other or hypothesis,
        baseline=hypothesis if other else None,
        unit=unit,
        case_sensitive=case_sensitive,
        ignore_punctuation=ignore_punctuation,
        partial=partial,
        field=field,
        input_format=input_format,
        encoding=encoding,
    )
    if as_json:
        lines = [json.dumps(dataclasses.asdict(result))]
    elif result.baseline and (difference := result.difference):
        better = other if difference.rate < 0 else hypothesis
        verdict = f"{better} is better" if difference.significant else "The difference could be chance"
        lines = [
            f"{hypothesis}: {_describe(result.baseline)}",
            f"{other}: {_describe(result)}",
            f"Difference {difference.rate:+.2%}{_bounds(difference.interval, '+.2%')}",
            f"{verdict} (p = {difference.p_value:.2g})",
        ]
    else:
        lines = [_describe(result)]
    write_lines(output, lines)


def _bounds(interval: "Interval | None", style: str) -> str:
    return f" (95% interval {interval[0]:{style}} to {interval[1]:{style}})" if interval else ""


def _describe(result: "ErrorRate") -> str:
    name, units = ("WER", "words") if result.unit == "word" else ("CER", "characters")
    return (
        f"{name} {result.rate:.2%}{_bounds(result.interval, '.2%')}\n"
        f"  errors in {result.length:,} {units}: {result.substitutions:,} substituted, "
        f"{result.deletions:,} deleted, {result.insertions:,} inserted\n"
        f"  utterances with errors: {result.wrong_utterances:,} of {result.utterances:,}"
    )
