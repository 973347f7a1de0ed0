"""`lmtools info`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from lmtools.cli import options
from lmtools.files.writing import write_lines


def command(
    model: options.ModelFile = Path("-"),
    vocab: Annotated[bool, typer.Option("--vocab", help="List the words instead, one a line.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON value.")] = False,
    output: options.Output = "-",
    encoding: options.Encoding = "utf-8",
) -> None:
    """Show a model's counts and vocabulary, and how it was made.

    Example: lmtools info model.arpa
    """
    [file] = options.inputs([model])

    from lmtools.checking.describing import info, list_words

    if vocab:
        words = list_words(file, encoding=encoding)
        write_lines(output, [json.dumps(words, ensure_ascii=False)] if as_json else words)
    else:
        result = info(file, encoding=encoding)
        write_lines(output, [json.dumps(asdict(result), ensure_ascii=False)] if as_json else result.lines())
