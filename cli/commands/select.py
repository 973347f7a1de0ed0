"""`lmtools select`."""

from pathlib import Path
from typing import Annotated

from lmtools.cli import options, prose_options
from lmtools.cli.flag_groups import flag, flags_under
from lmtools.errors import UsageError

_sounds_option = flags_under("Covering sounds")


def command(
    texts: options.Texts = None,
    like: prose_options.Like = None,
    tune: Annotated[
        Path | None, flag("TEXT", "Tune the amount on this. Default: a tenth of --like.", readable=False)
    ] = None,
    keep: prose_options.Keep = None,
    count: Annotated[int | None, flag("N", "How many lines.", "--count", "-n")] = None,
    cover: Annotated[
        str | None, _sounds_option("diphones|triphones", "Pick --count lines for a recording script.")
    ] = None,
    lexicon: Annotated[
        Path | None, _sounds_option("FILE", "Pronunciations. Default: pocketsphinx's English.")
    ] = None,
    longest: Annotated[int | None, _sounds_option("N", "Pass over lines of more than N words.")] = None,
    lang: options.RawText = None,
    output: options.Output = "-",
    encoding: options.Encoding = "utf-8",
) -> None:
    """Pick the lines of a pool that suit a domain, or that cover the most sounds.

    Example: lmtools select pool.txt --like domain.txt --tune dev.txt -o selected.txt
    """
    pool = options.inputs(texts)
    options.file_output(output)
    options.inputs([*pool, *(file for file in (like, tune, lexicon) if file)])
    if like and not (cover or lexicon or longest is not None):
        from lmtools.filtering.selection import select

        select(
            pool,
            output,
            like=like,
            tune=tune,
            keep=keep,
            count=count,
            lang=lang,
            encoding=encoding,
        )
    elif cover and count is not None and not (like or tune or keep or lang):
        from lmtools.files.writing import write_lines
        from lmtools.speech.coverage import select_covering

        lines = select_covering(
            pool, lexicon=lexicon, count=count, cover=cover, longest=longest, encoding=encoding
        )
        write_lines(output, lines)
    elif cover and count is None:
        raise UsageError("--cover needs the number of lines, as in --cover triphones --count 500")
    else:
        raise UsageError("select by domain (--like domain.txt) or by sounds (--cover triphones --count 500)")
