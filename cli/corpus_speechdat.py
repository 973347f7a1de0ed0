"""`lmtools corpus speechdat`."""

from pathlib import Path
from typing import Annotated

import typer

from lmtools.cli.corpus_verbs import Folder, HeldOut, Ids, Split, corpus_verbs, report
from lmtools.cli.options import Encoding, Json, Output, Quiet
from lmtools.files.writing import write_lines

verbs = corpus_verbs("speechdat", "Telephone databases with SAM label files.")


@verbs.command()
def text(
    path: Folder,
    ids: Ids = False,
    split: Split = None,
    held_out: HeldOut = None,
    output: Output = "-",
    encoding: Encoding = "utf-8",
    quiet: Quiet = False,
) -> None:
    """What was said in each item, without markers.

    Example: lmtools corpus speechdat text FIXED1EU/ --encoding latin-1 --split train
    """
    from lmtools.corpora import speechdat

    write_lines(output, speechdat.text(path, ids=ids, split=split, held_out=held_out, encoding=encoding))


@verbs.command()
def stats(
    path: Folder,
    split: Split = None,
    held_out: HeldOut = None,
    as_json: Json = False,
    output: Output = "-",
    encoding: Encoding = "utf-8",
    quiet: Quiet = False,
) -> None:
    """Speakers, sentences and vocabulary, by item type and kind of speaker; and the markers.

    Example: lmtools corpus speechdat stats FIXED1EU/ --encoding latin-1
    """
    from lmtools.corpora import speechdat

    report(output, speechdat.stats(path, split=split, held_out=held_out, encoding=encoding), as_json)


@verbs.command()
def refrec(
    path: Folder,
    output: Annotated[
        str, typer.Option("--output", "-o", metavar="DIR", help="A new folder for the tests.")
    ] = "refrec",
    lexicon: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Pronunciations. Default: the database's LEXICON.TBL.")
    ] = None,
    held_out: HeldOut = None,
    as_json: Json = False,
    encoding: Encoding = "utf-8",
    quiet: Quiet = False,
) -> None:
    """Write the vocabulary, grammar, references and audio of the tests I, Q, A, BC, O and W.

    Example: lmtools corpus speechdat refrec FIXED1EU/ --encoding latin-1 -o tests/
    """
    from lmtools.corpora import refrec

    report("-", refrec.refrec(path, output, lexicon=lexicon, held_out=held_out, encoding=encoding), as_json)
