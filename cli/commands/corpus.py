"""`lmtools corpus`."""

import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from lmtools.cli.options import Encoding, Output, Quiet, inputs

command = typer.Typer(
    help="Design, read and check the speech corpora Grid, SpeechDat and GoLD.\n\n"
    "Example: lmtools corpus grid text alignments/ --split train | lmtools train -o grid.arpa",
    no_args_is_help=True,
)


def _corpus(name: str, summary: str) -> typer.Typer:
    verbs = typer.Typer(
        help=f"{summary}\n\nExample: lmtools corpus {name} stats {name}/", no_args_is_help=True
    )
    command.add_typer(verbs, name=name)
    return verbs


grid_verbs = _corpus("grid", "Six-word commands, such as 'bin blue at f two now'.")
speechdat_verbs = _corpus("speechdat", "Telephone databases with SAM label files.")
gold_verbs = _corpus("gold", "Typed and spoken descriptions of objects.")

Folder = Annotated[str, typer.Argument(metavar="PATH", help="The corpus's folder, or a part of it.")]
Ids = Annotated[bool, typer.Option("--ids", help="Write `id text` lines, for wer and recognize --screen.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Split = Annotated[
    Literal["train", "test"] | None,
    typer.Option(help="One side of the official lists or, with none, of a split by speaker."),
]
HeldOut = Annotated[
    float | None, typer.Option(metavar="SHARE", help="Split by speaker, testing on this share. Default: 0.2.")
]
Kind = Annotated[Literal["typed", "spoken"] | None, typer.Option(help="Only these descriptions.")]
Objects = Annotated[
    list[str] | None,
    typer.Option(
        "--object", "--class", metavar="NAME", help="Only apple_1, or every apple. Can be repeated."
    ),
]


def _write(output: str, lines: Iterable[str]) -> None:
    from lmtools.text.writing import write_lines

    write_lines(output, lines)


def _report(output: str, stats: Mapping[str, Any], as_json: bool) -> None:
    _write(output, [json.dumps(stats, ensure_ascii=False)] if as_json else _layout(stats))


def _layout(stats: Mapping[str, Any]) -> Iterator[str]:
    """A line for each figure, and aligned columns for each table."""

    def figure(value: float) -> str:
        return f"{value:,.2f}" if isinstance(value, float) else f"{value:,}"

    for name, value in stats.items():
        if not isinstance(value, Mapping):
            yield f"{name}: {figure(value)}"
        elif value:
            rows = [[name, *next(iter(value.values()))]]
            rows += [[key, *map(figure, row.values())] for key, row in value.items()]
            first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
            yield ""
            yield from ("  ".join([key.ljust(first), *map(str.rjust, cells, widths)]) for key, *cells in rows)


@grid_verbs.command("text")
def grid_text(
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

    _write(output, grid.text(path, ids=ids, split=split, held_out=held_out, encoding=encoding))


@grid_verbs.command("stats")
def grid_stats(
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

    _report(output, grid.stats(path, split=split, held_out=held_out, encoding=encoding), as_json)


@grid_verbs.command("prompts")
def grid_prompts(
    talkers: Annotated[int, typer.Option(metavar="N", help="Each gets 1,000 sentences.")] = 34,
    seed: Annotated[int, typer.Option(metavar="N", help="The same seed gives the same prompts.")] = 0,
    ids: Ids = False,
    output: Output = "-",
    quiet: Quiet = False,
) -> None:
    """For each talker in turn, every combination of colour, letter and digit, with balanced fillers.

    Example: lmtools corpus grid prompts --talkers 34 -o prompts.txt
    """
    from lmtools.corpora import grid

    _write(output, grid.prompts(talkers, seed=seed, ids=ids))


@grid_verbs.command("grammar")
def grid_grammar(output: Output = "-", quiet: Quiet = False) -> None:
    """The JSGF grammar, for recognize --grammar.

    Example: lmtools corpus grid grammar -o grid.jsgf
    """
    from lmtools.corpora import grid

    _write(output, grid.grammar())


@grid_verbs.command("dictionary")
def grid_dictionary(output: Output = "-", quiet: Quiet = False) -> None:
    """The words' pronunciations, with the letters' names, for recognize --lexicon.

    Example: lmtools corpus grid dictionary -o grid.dict
    """
    from lmtools.corpora import grid

    _write(output, grid.dictionary())


@grid_verbs.command("score")
def grid_score(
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
    _report(output, grid.score(hypothesis, encoding=encoding), as_json)


@speechdat_verbs.command("text")
def speechdat_text(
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

    _write(output, speechdat.text(path, ids=ids, split=split, held_out=held_out, encoding=encoding))


@speechdat_verbs.command("stats")
def speechdat_stats(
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

    _report(output, speechdat.stats(path, split=split, held_out=held_out, encoding=encoding), as_json)


@speechdat_verbs.command("refrec")
def speechdat_refrec(
    path: Folder,
    output: Annotated[
        str, typer.Option("--output", "-o", metavar="DIR", help="A new folder for the tests.")
    ] = "refrec",
    lexicon: Annotated[
        str | None, typer.Option(metavar="FILE", help="Default: the database's LEXICON.TBL.")
    ] = None,
    held_out: HeldOut = None,
    as_json: Json = False,
    encoding: Encoding = "utf-8",
    quiet: Quiet = False,
) -> None:
    """Write the vocabulary, grammar, references and audio of the tests I, Q, A, BC, O and W.

    Example: lmtools corpus speechdat refrec FIXED1EU/ --encoding latin-1 -o tests/
    """
    from lmtools.corpora.refrec import refrec

    _report("-", refrec(path, output, lexicon=lexicon, held_out=held_out, encoding=encoding), as_json)


@gold_verbs.command("text")
def gold_text(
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

    _write(
        output,
        gold.text(
            path, ids=ids, kind=kind, objects=objects or (), split=split, held_out=held_out, encoding=encoding
        ),
    )


@gold_verbs.command("stats")
def gold_stats(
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

    _report(
        output,
        gold.stats(path, kind=kind, objects=objects or (), split=split, held_out=held_out, encoding=encoding),
        as_json,
    )
