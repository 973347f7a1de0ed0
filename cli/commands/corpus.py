"""`lmtools corpus`: the verbs that every corpus has, and then each corpus's own."""

import json
from collections.abc import Callable, Iterator, Mapping
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from lmtools.cli.flag_groups import FlagGroup
from lmtools.cli.options import Encoding, Json, Output, Seed, inputs
from lmtools.files.writing import write_lines

command = typer.Typer(
    help="Design, read and check the speech corpora Grid, SpeechDat and GoLD.\n\n"
    "Example: lmtools corpus grid text alignments/ --split train | lmtools train -o grid.arpa",
    no_args_is_help=True,
)

Folder = Annotated[
    Path, typer.Argument(metavar="PATH", help="The corpus's folder, or a part of it.", readable=False)
]
Ids = Annotated[bool, typer.Option("--ids", help="Write `id text` lines, for wer and recognize --screen.")]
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


def _selection(split: Split = None, held_out: HeldOut = None, encoding: Encoding = "utf-8") -> dict[str, Any]:
    """The keywords of a corpus's `read`."""
    return locals()


def _gold_selection(
    kind: Kind = None,
    objects: Objects = None,
    split: Split = None,
    held_out: HeldOut = None,
    encoding: Encoding = "utf-8",
) -> dict[str, Any]:
    return locals()


def _add_corpus(
    name: str, summary: str, text_help: str, stats_help: str, selection: Callable[..., Any] = _selection
) -> typer.Typer:
    """Add the `text` and `stats` of `lmtools.corpora.NAME`, and return the group that holds them."""
    flags = FlagGroup(selection)

    def text(path: Folder, chosen: Annotated[Any, flags], ids: Ids = False, output: Output = "-") -> None:
        write_lines(output, import_module(f"lmtools.corpora.{name}").text(path, ids=ids, **chosen))

    def stats(
        path: Folder, chosen: Annotated[Any, flags], as_json: Json = False, output: Output = "-"
    ) -> None:
        report(output, import_module(f"lmtools.corpora.{name}").stats(path, **chosen), as_json)

    example = f"\n\nExample: lmtools corpus {name}"
    group = typer.Typer(name=name, help=f"{summary}{example} stats {name}/", no_args_is_help=True)
    group.command(help=f"{text_help}{example} text {name}/ --split train")(text)
    group.command(help=f"{stats_help}{example} stats {name}/")(stats)
    command.add_typer(group)
    return group


def report(output: str, stats: Mapping[str, Any], as_json: bool) -> None:
    """Write a corpus's statistics."""
    write_lines(output, [json.dumps(stats, ensure_ascii=False)] if as_json else _layout(stats))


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


grid_verbs = _add_corpus(
    "grid",
    "Six-word commands, such as 'bin blue at f two now'.",
    "The sentences of .align files, or of the recordings' names.",
    "Speakers, sentences and vocabulary, by talker and by keyword.",
)
speechdat_verbs = _add_corpus(
    "speechdat",
    "Telephone databases with SAM label files.",
    "What was said in each item, without markers.",
    "Speakers, sentences and vocabulary, by item type and kind of speaker; and the markers.",
)
_add_corpus(
    "gold",
    "Typed and spoken descriptions of objects.",
    "The descriptions, in lower case and without punctuation.",
    "Speakers, sentences and vocabulary; the cross-perplexity of typed and spoken text.",
    _gold_selection,
)


@grid_verbs.command()
def prompts(
    talkers: Annotated[int, typer.Option(metavar="N", help="Each gets 1,000 sentences.")] = 34,
    seed: Seed = 0,
    ids: Ids = False,
    output: Output = "-",
) -> None:
    """For each talker in turn, every combination of colour, letter and digit, with balanced fillers.

    Example: lmtools corpus grid prompts --talkers 34 -o prompts.txt
    """
    from lmtools.corpora import grid

    write_lines(output, grid.prompts(talkers, seed=seed, ids=ids))


@grid_verbs.command()
def grammar(output: Output = "-") -> None:
    """The JSGF grammar, for recognize --grammar.

    Example: lmtools corpus grid grammar -o grid.jsgf
    """
    from lmtools.corpora import grid

    write_lines(output, grid.grammar())


@grid_verbs.command()
def dictionary(output: Output = "-") -> None:
    """The words' pronunciations, with the letters' names, for recognize --lexicon.

    Example: lmtools corpus grid dictionary -o grid.dict
    """
    from lmtools.corpora import grid

    write_lines(output, grid.dictionary())


@grid_verbs.command()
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
) -> None:
    """Error rates for colour, letter, digit and sentence, and the letters that were confused.

    Example: lmtools recognize --grammar grid.jsgf s1/ | lmtools corpus grid score
    """
    from lmtools.corpora import grid

    inputs([hypothesis])
    report(output, grid.score(hypothesis, encoding=encoding), as_json)


@speechdat_verbs.command()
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
) -> None:
    """Write the vocabulary, grammar, references and audio of the tests I, Q, A, BC, O and W.

    Example: lmtools corpus speechdat refrec FIXED1EU/ --encoding latin-1 -o tests/
    """
    from lmtools.corpora import refrec

    report("-", refrec.refrec(path, output, lexicon=lexicon, held_out=held_out, encoding=encoding), as_json)
