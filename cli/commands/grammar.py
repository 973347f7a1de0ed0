"""`lmtools grammar`: compile, sample, check and convert Julian grammars."""

import os
from pathlib import Path
from typing import Annotated

import typer

import lmtools
from lmtools.cli.model_output import ModelFlags
from lmtools.cli.options import Encoding, Output, Seed, Texts, inputs, model_output
from lmtools.cli.speech_options import OutputEncoding
from lmtools.cli.training_options import Order
from lmtools.errors import LmtoolsError, UsageError
from lmtools.files.cells import table_cell
from lmtools.files.writing import open_output, write_lines

command = typer.Typer(
    no_args_is_help=True,
    help="Compile, sample, check and convert Julian grammars.\n\n"
    "Example: lmtools grammar compile fruit.grammar -o fruit",
)

GrammarFile = Annotated[Path, typer.Argument(metavar="NAME.grammar", help="The rules.", readable=False)]
Voca = Annotated[
    Path | None, typer.Option(metavar="FILE", help="The words. Default: NAME.voca.", readable=False)
]


@command.command("compile")
def compile_(
    grammar: GrammarFile,
    output: Annotated[
        str | None, typer.Option("--output", "-o", metavar="PREFIX", help="Where to write. Default: NAME.")
    ] = None,
    voca: Voca = None,
    encoding: Encoding = "utf-8",
    output_encoding: OutputEncoding = None,
) -> None:
    """Write the minimal .dfa, with the .dict and .term, for Julius.

    Example: lmtools grammar compile fruit.grammar -o fruit
    """
    from lmtools.grammar.julian import grammar_prefix
    from lmtools.grammar.julius_encoding import julius_encoding

    prefix = (output or grammar_prefix(grammar)).removesuffix(".dfa")
    if os.path.basename(prefix) in ("-", "", ".", ".."):
        raise UsageError("several files are written, so give the start of their names, as in -o out/fruit")
    rules = lmtools.read_grammar(grammar, voca=voca, encoding=encoding)
    lmtools.compile_grammar(rules, prefix, output_encoding=julius_encoding(output_encoding, encoding))


@command.command()
def sample(
    grammar: GrammarFile,
    count: Annotated[int, typer.Option("--count", "-n", metavar="N", help="How many sentences.")] = 10,
    seed: Seed = 0,
    voca: Voca = None,
    output: Output = "-",
    encoding: Encoding = "utf-8",
) -> None:
    """Write random sentences of a grammar.

    Example: lmtools grammar sample fruit.grammar -n 5
    """
    rules = lmtools.read_grammar(grammar, voca=voca, encoding=encoding)
    write_lines(output, lmtools.sample_grammar(rules, count, seed=seed))


@command.command()
def accept(
    grammar: GrammarFile,
    texts: Texts = None,
    voca: Voca = None,
    grammar_encoding: Annotated[
        str | None, typer.Option(metavar="NAME", help="The grammar's encoding, if it is not the sentences'.")
    ] = None,
    output: Output = "-",
    encoding: Encoding = "utf-8",
) -> None:
    """Say whether the grammar has each sentence. The exit status is 1 if any is rejected.

    Example: echo "two apples please" | lmtools grammar accept fruit.grammar
    """
    files = inputs(texts)
    rules = lmtools.read_grammar(grammar, voca=voca, encoding=grammar_encoding or encoding)
    checked = rejected = 0
    with open_output(output) as stream:
        for verdict in lmtools.accept_sentences(rules, files, encoding=encoding):
            checked += 1
            rejected += not verdict.accepted
            cells = ["accepted" if verdict.accepted else "rejected", verdict.sentence, verdict.problem]
            stream.write("\t".join(map(table_cell, filter(None, cells))).encode() + b"\n")
    if rejected or not checked:
        raise LmtoolsError(f"rejected {rejected:,} of {checked:,}" if checked else "no sentences to check")


@command.command()
def jsgf(
    grammar: GrammarFile,
    voca: Voca = None,
    output: Output = "-",
    encoding: Encoding = "utf-8",
) -> None:
    """Write a grammar as JSGF, for pocketsphinx.

    Example: lmtools grammar jsgf fruit.grammar -o fruit.gram
    """
    rules = lmtools.read_grammar(grammar, voca=voca, encoding=encoding)
    write_lines(output, lmtools.grammar_to_jsgf(rules).splitlines())


@command.command()
def arpa(
    grammar: GrammarFile,
    order: Order = 3,
    sample_size: Annotated[
        int, typer.Option(metavar="N", help="Count as if in N sentences. More makes a stricter model.")
    ] = 100_000,
    voca: Voca = None,
    output: ModelFlags = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Make an n-gram model from a grammar's expected counts, to merge with a general one.

    Example: lmtools grammar arpa fruit.grammar | lmtools merge - general.arpa -o both.arpa
    """
    model_output(output.file)
    output.check(order)

    rules = lmtools.read_grammar(grammar, voca=voca, encoding=encoding)
    lmtools.grammar_model(rules, order=order, sample_size=sample_size).save(output)
