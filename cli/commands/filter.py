"""`lmtools filter`."""

from pathlib import Path
from typing import Annotated, Any, cast

import typer

from lmtools.cli import options, prose_options
from lmtools.cli.flag_groups import flag, flags_under

_cut_option = flags_under("The cut")
_bucket_option = flags_under("Buckets")
_input_option = flags_under("Input")


def command(
    files: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="FILE",
            help="Text, JSON Lines, Parquet, CSV, Excel, HTML, WARC or WET. Default: standard input.",
            readable=False,
        ),
    ] = None,
    lang: prose_options.Lang = None,
    reference: prose_options.Reference = None,
    model: prose_options.Model = None,
    tokenizer: Annotated[
        Path | None, flag("FILE", "The model's SentencePiece model or tokenizer.json.")
    ] = None,
    case: Annotated[str | None, flag("lower|upper", "Put the text in the model's case, to score it.")] = None,
    max_perplexity: Annotated[
        float | None, _cut_option("X", "Drop what is above. Default: calibrated.")
    ] = None,
    min_perplexity: Annotated[float | None, _cut_option("X", "Drop what is below.")] = None,
    percentile: Annotated[float | None, _cut_option("P", "Keep the P% with the lowest perplexity.")] = None,
    per: Annotated[str, _cut_option("line|document", "What is kept or cut as a whole.")] = "line",
    keep_repeats: Annotated[bool, _cut_option("", "Keep lines seen before.", "--keep-repeats")] = False,
    buckets: Annotated[
        bool,
        _bucket_option(
            "",
            "Keep documents whole, and add their perplexity and bucket: head, middle or tail.",
            "--buckets",
        ),
    ] = False,
    bucket_limits: Annotated[
        str | None,
        _bucket_option(
            "X,Y", "Where the middle and the tail start. Default: at 30% and 60% of the documents."
        ),
    ] = None,
    as_ccnet: Annotated[
        bool, _bucket_option("", "Prepare each document as CCNet's published models expect.", "--as-ccnet")
    ] = False,
    field: Annotated[str | None, _input_option("NAME", "The column with the text. Default: text.")] = None,
    input_format: Annotated[
        str | None,
        _input_option(
            "NAME", "plain, jsonl, parquet, csv, tsv, kaldi, trn, html or warc. Default: by name and content."
        ),
    ] = None,
    jsonl: Annotated[
        str | None, _input_option("FIELD", "Short for --input-format jsonl --field FIELD.")
    ] = None,
    split_sentences: Annotated[
        bool, _input_option("", "Split text and records into sentences, as pages are.", "--split-sentences")
    ] = False,
    extract: prose_options.Extract = "all",
    format: prose_options.Format = None,
    rejects: prose_options.Rejects = None,
    plot: Annotated[Path | None, flag("FILE", "Draw the scores and the cut: .png, .svg or .pdf.")] = None,
    output: options.Output = "-",
    encoding: options.Encoding = "utf-8",
) -> None:
    """Keep the prose and drop the junk, or put documents in CCNet's buckets.

    Example: lmtools filter crawl.warc.gz --lang ja --rejects dropped.jsonl -o prose.txt
    """
    limits = options.comma_list(bucket_limits, float, "--bucket-limits 340,650")
    files = options.inputs(files)
    options.inputs([*files, *(file for file in (reference, model) if file)])

    from lmtools.filtering.filtering import filter

    filter(
        files,
        output,
        lang=lang,
        reference=reference,
        model=model,
        tokenizer=tokenizer,
        case=case,
        max_perplexity=max_perplexity,
        min_perplexity=min_perplexity,
        percentile=percentile,
        per=per,
        buckets=cast(Any, tuple(limits)) if limits else buckets,
        as_ccnet=as_ccnet,
        keep_repeats=keep_repeats,
        field=field,
        input_format=input_format,
        jsonl=jsonl,
        split_sentences=split_sentences,
        extract=extract,
        format=format,
        rejects=rejects,
        plot=plot,
        encoding=encoding,
    )
