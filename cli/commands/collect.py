"""`lmtools collect`."""

from pathlib import Path
from typing import Annotated

import typer

from lmtools.cli import options, prose_options
from lmtools.cli.flag_groups import flags_under

_search_option = flags_under("Searching")
_fetch_option = flags_under("Fetching")


def command(
    keywords: Annotated[list[str] | None, typer.Argument(metavar="KEYWORD", help="One query.")] = None,
    search: Annotated[
        str, _search_option("NAME", "wikipedia, searxng, or brave with BRAVE_API_KEY set.")
    ] = "wikipedia",
    search_url: Annotated[
        str | None, _search_option("URL", "Your SearXNG server, or another wiki's api.php.")
    ] = None,
    results: Annotated[
        int | None,
        _search_option("N", "Results to start from. Default: --max-pages, or a quarter of it with --depth."),
    ] = None,
    urls: Annotated[
        Path | None, _search_option("FILE", "Start from these URLs, one a line.", readable=False)
    ] = None,
    depth: Annotated[int, _fetch_option("N", "How many links to follow in a row.")] = 0,
    same_site: Annotated[bool, _fetch_option("", "Follow no link to another host.", "--same-site")] = False,
    max_pages: Annotated[int | None, _fetch_option("N", "Default: 100 more than --urls lists.")] = None,
    delay: Annotated[
        float | None, _fetch_option("SECONDS", "The least pause between requests to a host. Default: 1.")
    ] = None,
    timeout: Annotated[float, _fetch_option("SECONDS", "The limit for a whole response.")] = 30,
    contact: Annotated[
        str | None,
        _fetch_option(
            "ADDRESS", "Your e-mail address or URL, for the User-Agent. Makes Wikipedia much faster."
        ),
    ] = None,
    allow_private: Annotated[
        bool, _fetch_option("", "Also fetch from loopback and private networks.", "--allow-private")
    ] = False,
    lang: prose_options.Lang = None,
    reference: prose_options.Reference = None,
    model: prose_options.Model = None,
    like: prose_options.Like = None,
    keep: prose_options.Keep = None,
    extract: prose_options.Extract = "all",
    format: prose_options.Format = None,
    rejects: prose_options.Rejects = None,
    output: options.Output = "-",
    encoding: options.Encoding = "utf-8",
) -> None:
    """Search the web, and write its prose a sentence a line.

    Example: lmtools collect 健康 相談 --max-pages 200 -o health.txt
    """
    if named := [file for file in (urls, reference, model, like) if file]:
        options.inputs(named)

    from lmtools.collecting.collecting import collect

    collect(
        keywords or (),
        output,
        urls=urls,
        search=search,
        search_url=search_url,
        results=results,
        depth=depth,
        same_site=same_site,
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
        extract=extract,
        format=format,
        rejects=rejects,
        encoding=encoding,
    )
