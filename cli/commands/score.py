"""`lmtools score`."""

from typing import Annotated, Literal

import typer

from lmtools.cli import options, scoring
from lmtools.cli.flag_groups import flag


def command(
    model: options.ModelFile,
    texts: options.Texts = None,
    per: Annotated[
        Literal["sentence", "word"], typer.Option(help="A row for each line, or each word.")
    ] = "sentence",
    jsonl: Annotated[str | None, flag("FIELD", "Short for --input-format jsonl --field FIELD.")] = None,
    wrapping: scoring.WrappingFlags = scoring.UNWRAPPED,
    lang: options.RawText = None,
    output: options.Output = "-",
    encoding: options.Encoding = "utf-8",
) -> None:
    """Score each sentence or word of a text, keeping the other columns of a table or of records.

    The output's name chooses its format: .tsv, .csv, .xlsx, .jsonl or .parquet. Surprisal is in bits.

    Example: lmtools score model.lmb stimuli.xlsx --field Sentence --per word -o surprisals.xlsx
    """
    _, *files = options.inputs([model, *options.inputs(texts)])
    scorer, how = wrapping.open(model, lang, encoding)

    from lmtools import score

    score(scorer, files, output, per=per, jsonl=jsonl, lang=how, encoding=encoding)
