"""`lmtools filter`."""

from pathlib import Path
from typing import Annotated

import typer

from lmtools.cli import options, prose_options
from lmtools.cli.flag_groups import flag, flags_under

_cut_option = flags_under("The cut")
_input_option = flags_under("Input")


def command(
    files: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="FILE",
            help="Text, JSON Lines, HTML, WARC or WET. Default: standard input.",
            readable=False,
        ),
    ] = None,
    lang: prose_options.Lang = None,
    reference: prose_options.Reference = None,
    model: prose_options.Model = None,
    max_perplexity: Annotated[
        float | None, _cut_option("X", "Drop what is above. Default: calibrated.")
    ] = None,
    min_perplexity: Annotated[float | None, _cut_option("X", "Drop what is below.")] = None,
    percentile: Annotated[float | None, _cut_option("P", "Keep the P% with the lowest perplexity.")] = None,
    per: Annotated[str, _cut_option("line|document", "What is kept or cut as a whole.")] = "line",
    keep_repeats: Annotated[bool, _cut_option("", "Keep lines seen before.", "--keep-repeats")] = False,
    input_format: Annotated[
        str | None, _input_option("KIND", "text, jsonl, html or warc. Default: by name and content.")
    ] = None,
    jsonl: Annotated[
        str | None, _input_option("FIELD", "The text field of JSON Lines. Default: text.")
    ] = None,
    split_sentences: Annotated[
        bool,
        _input_option("", "Split text and JSON Lines into sentences, as pages are.", "--split-sentences"),
    ] = False,
    extract: prose_options.Extract = "all",
    format: prose_options.Format = None,
    rejects: prose_options.Rejects = None,
    plot: Annotated[Path | None, flag("FILE", "Draw the scores and the cut: .png, .svg or .pdf.")] = None,
    output: options.Output = "-",
    encoding: options.Encoding = "utf-8",
) -> None:
    """Keep the prose, and drop junk, repeats and other languages.

    Example: lmtools filter crawl.warc.gz --lang ja --rejects dropped.jsonl -o prose.txt
    """
    files = options.inputs(files)
    options.inputs([*files, *(file for file in (reference, model) if file)])

    from lmtools.filtering.filtering import filter

    filter(
        files,
        output,
        lang=lang,
        reference=reference,
        model=model,
        max_perplexity=max_perplexity,
        min_perplexity=min_perplexity,
        percentile=percentile,
        per=per,
        keep_repeats=keep_repeats,
        input_format=input_format,
        jsonl=jsonl,
        split_sentences=split_sentences,
        extract=extract,
        format=format,
        rejects=rejects,
        plot=plot,
        encoding=encoding,
    )
