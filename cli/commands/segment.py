"""`lmtools segment`."""

from typing import Annotated, Literal

import typer

from lmtools.cli import options


def command(
    texts: options.Texts = None,
    lang: Annotated[
        Literal["ja", "en"] | None, typer.Option(help="Japanese, the default, or English.")
    ] = None,
    unit: Annotated[Literal["word", "char"], typer.Option(help="Words or characters.")] = "word",
    format: Annotated[
        Literal["surface", "pos", "julius"],
        typer.Option(help="Japanese words as they are, as word+POS, or as word+reading+POS."),
    ] = "surface",
    dictionary: options.Dictionary = None,
    user_dictionary: options.UserDictionary = None,
    output: options.Output = "-",
    encoding: options.Encoding = "utf-8",
    jobs: options.Jobs = None,
    quiet: options.Quiet = False,
) -> None:
    """Split raw text into sentences and words.

    Example: lmtools segment raw-ja.txt | lmtools train > model.arpa
    """
    from lmtools.segmenting.segmenter import Segmenter
    from lmtools.segmenting.segmenting import write_segmented

    segmenter = Segmenter(lang or "ja", unit, format, dictionary, user_dictionary)
    files = options.inputs(texts, "lmtools segment raw.txt")
    write_segmented(files, output, segmenter, lang_given=bool(lang), encoding=encoding, jobs=jobs)
