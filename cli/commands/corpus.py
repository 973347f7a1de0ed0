"""`lmtools corpus`."""

import typer

from lmtools.cli import corpus_gold, corpus_grid, corpus_speechdat

command = typer.Typer(
    help="Design, read and check the speech corpora Grid, SpeechDat and GoLD.\n\n"
    "Example: lmtools corpus grid text alignments/ --split train | lmtools train -o grid.arpa",
    no_args_is_help=True,
)
for corpus in corpus_grid, corpus_speechdat, corpus_gold:
    command.add_typer(corpus.verbs)
