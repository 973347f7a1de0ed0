"""`lmtools corpus grid`."""

from pathlib import Path
from typing import Annotated

import typer

from lmtools.cli.corpus_verbs import Folder, HeldOut, Ids, Split, corpus_verbs, report
from lmtools.cli.options import Encoding, Json, Output, Quiet, Seed, inputs
from lmtools.files.writing import write_lines

verbs = corpus_verbs("grid", "Six-word commands, such as 'bin blue at f two now'.")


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
    """The sentences of .align files, or of the recordings' names.

    Example: lmtools corpus grid text grid/s1 --ids -o reference.txt
    """
    from lmtools.corpora import grid

    write_lines(output, grid.text(path, ids=ids, split=split, held_out=held_out, encoding=encoding))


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
    """Speakers, sentences and vocabulary, by talker and by keyword.

    Example: lmtools corpus grid stats grid/
    """
    from lmtools.corpora import grid

    report(output, grid.stats(path, split=split, held_out=held_out, encoding=encoding), as_json)


@verbs.command()
def prompts(
    talkers: Annotated[int, typer.Option(metavar="N", help="Each gets 1,000 sentences.")] = 34,
    seed: Seed = 0,
    ids: Ids = False,
    output: Output = "-",
    quiet: Quiet = False,
) -> None:
    """For each talker in turn, every combination of colour, letter and digit, with balanced fillers.

    Example: lmtools corpus grid prompts --talkers 34 -o prompts.txt
    """
    from lmtools.corpora import grid

    write_lines(output, grid.prompts(talkers, seed=seed, ids=ids))


@verbs.command()
def grammar(output: Output = "-", quiet: Quiet = False) -> None:
    """The JSGF grammar, for recognize --grammar.

    Example: lmtools corpus grid grammar -o grid.jsgf
    """
    from lmtools.corpora import grid

    write_lines(output, grid.grammar())


@verbs.command()
def dictionary(output: Output = "-", quiet: Quiet = False) -> None:
    """The words' pronunciations, with the letters' names, for recognize --lexicon.

    Example: lmtools corpus grid dictionary -o grid.dict
    """
    from lmtools.corpora import grid

    write_lines(output, grid.dictionary())


@verbs.command()
def score(
    hypothesis: Annotated[
        Path,
        typer.Argument(
            help="`id text` lines, with ids such as bbaf2n. Default: standard input.", readable=False
        ),
    ] = Path("-"),
    as_json: Json = False,
    output: Output = "-",
    encoding: Encoding = "utf-8",
    quiet: Quiet = False,
) -> None:
    """Error rates for colour, letter, digit and sentence, and the letters that were confused.

    Example: lmtools recognize --grammar grid.jsgf s1/ | lmtools corpus grid score
    """
    from lmtools.corpora import grid

    inputs([hypothesis], "lmtools corpus grid score recognised.txt")
    report(output, grid.score(hypothesis, encoding=encoding), as_json)
