"""`lmtools collect`."""

from pathlib import Path
from typing import Annotated

import typer

from lmtools.cli import options, prose_options

_SEARCH, _FETCH = "Searching", "Fetching"


def command(
    keywords: Annotated[list[str] | None, typer.Argument(metavar="KEYWORD", help="One query.")] = None,
    search: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="wikipedia, searxng, or brave with BRAVE_API_KEY set.",
            rich_help_panel=_SEARCH,
        ),
    ] = "wikipedia",
    search_url: Annotated[
        str | None,
        typer.Option(
            metavar="URL", help="Your SearXNG server, or another wiki's api.php.", rich_help_panel=_SEARCH
        ),
    ] = None,
    results: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help="Results to start from. Default: --max-pages, or a quarter of it with --depth.",
            rich_help_panel=_SEARCH,
        ),
    ] = None,
    urls: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Start from these URLs, one a line.", rich_help_panel=_SEARCH, readable=False
        ),
    ] = None,
    depth: Annotated[
        int, typer.Option(metavar="N", help="How many links to follow in a row.", rich_help_panel=_FETCH)
    ] = 0,
    max_pages: Annotated[
        int | None,
        typer.Option(metavar="N", help="Default: 100 more than --urls lists.", rich_help_panel=_FETCH),
    ] = None,
    delay: Annotated[
        float | None,
        typer.Option(
            metavar="SECONDS",
            help="The least pause between requests to a host. Default: 1.",
            rich_help_panel=_FETCH,
        ),
    ] = None,
    timeout: Annotated[
        float, typer.Option(metavar="SECONDS", help="The limit for a whole response.", rich_help_panel=_FETCH)
    ] = 30,
    contact: Annotated[
        str | None,
        typer.Option(
            metavar="ADDRESS",
            help="Your e-mail address or URL, for the User-Agent. Makes Wikipedia much faster.",
            rich_help_panel=_FETCH,
        ),
    ] = None,
    allow_private: Annotated[
        bool,
        typer.Option(
            "--allow-private", help="Also fetch from loopback and private networks.", rich_help_panel=_FETCH
        ),
    ] = False,
    lang: prose_options.Lang = None,
    reference: prose_options.Reference = None,
    model: prose_options.Model = None,
    like: prose_options.Like = None,
    keep: prose_options.Keep = None,
    format: prose_options.Format = None,
    rejects: prose_options.Rejects = None,
    output: options.Output = "-",
    encoding: options.Encoding = "utf-8",
    jobs: options.Jobs = None,
    quiet: options.Quiet = False,
) -> None:
    """Search the web, and write its prose a sentence a line.

    Example: lmtools collect 健康 相談 --max-pages 200 -o health.txt
    """
    if named := [file for file in (urls, reference, model, like) if file]:
        options.inputs(named, "lmtools collect --urls urls.txt -o corpus.txt")

    from lmtools.collecting.collecting import collect

    collect(
        keywords or (),
        output,
        urls=urls,
        search=search,
        search_url=search_url,
        results=results,
        depth=depth,
        max_pages=max_pages,
        delay_s=delay,
        timeout_s=timeout,
        contact=contact,
        allow_private=allow_private,
        lang=lang,
        reference=reference,
        model=model,
        like=like,
        keep=keep,
        format=format,
        rejects=rejects,
        encoding=encoding,
        jobs=jobs,
    )
