"""`lmtools corpus gold`."""

from typing import Annotated, Literal

import typer

from lmtools.cli.corpus_verbs import Folder, HeldOut, Ids, Split, corpus_verbs, report
from lmtools.cli.options import Encoding, Json, Output, Quiet
from lmtools.files.writing import write_lines

verbs = corpus_verbs("gold", "Typed and spoken descriptions of objects.")

Kind = Annotated[Literal["typed", "spoken"] | None, typer.Option(help="Only these descriptions.")]
Objects = Annotated[
    list[str] | None,
    typer.Option(
        "--object", "--class", metavar="NAME", help="Only apple_1, or every apple. Can be repeated."
    ),
]


@verbs.command()
def text(
    path: Folder,
    ids: Ids = False,
    kind: Kind = None,
    objects: Objects = None,
    split: Split = None,
    held_out: HeldOut = None,
    output: Output = "-",
    encoding: Encoding = "utf-8",
    quiet: Quiet = False,
) -> None:
    """The descriptions, in lower case and without punctuation.

    Example: lmtools corpus gold text gold/ --kind spoken --class apple
    """
    from lmtools.corpora import gold

    write_lines(
        output,
        gold.text(
            path, ids=ids, kind=kind, objects=objects or (), split=split, held_out=held_out, encoding=encoding
        ),
    )


@verbs.command()
def stats(
    path: Folder,
    kind: Kind = None,
    objects: Objects = None,
    split: Split = None,
    held_out: HeldOut = None,
    as_json: Json = False,
    output: Output = "-",
    encoding: Encoding = "utf-8",
    quiet: Quiet = False,
) -> None:
    """Speakers, sentences and vocabulary; the cross-perplexity of typed and spoken text.

    Example: lmtools corpus gold stats gold/
    """
    from lmtools.corpora import gold

    report(
        output,
        gold.stats(path, kind=kind, objects=objects or (), split=split, held_out=held_out, encoding=encoding),
        as_json,
    )
