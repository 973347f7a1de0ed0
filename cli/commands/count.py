"""`lmtools count`."""

from typing import Annotated

import typer

from lmtools.cli import options, training_options


def command(
    texts: options.Texts = None,
    order: training_options.Order = 3,
    vocab: training_options.Vocab = None,
    vocab_size: training_options.VocabSize = None,
    unk: training_options.Unk = None,
    closed: training_options.Closed = False,
    counts: Annotated[
        bool, typer.Option("--counts", help="The inputs are files of counts, to be added.")
    ] = False,
    weights: training_options.Weights = None,
    memory: training_options.Memory = None,
    temp_dir: training_options.TempDir = None,
    scheduler: training_options.Scheduler = None,
    lang: options.RawText = None,
    output: options.Output = "-",
    encoding: options.Encoding = "utf-8",
    jobs: options.Jobs = None,
    quiet: options.Quiet = False,
) -> None:
    """Count the n-grams of text, for train --counts. Each line is the words, a tab and the count.

    Example: lmtools count corpus.txt --order 4 -o corpus.counts.gz
    """
    example = "lmtools count corpus.txt -o corpus.counts"
    files = options.inputs(texts, example)
    output = output if output == "-" else options.model_output(output, example)

    from lmtools.training.count_writer import count

    count(
        files,
        output,
        order=order,
        vocab=vocab,
        vocab_size=vocab_size,
        unk=unk,
        closed=closed,
        lang=lang,
        weights=options.comma_list(weights, float, "--weights 3,1"),
        counts=counts,
        memory=memory,
        temp_dir=temp_dir,
        scheduler=scheduler,
        encoding=encoding,
        jobs=jobs,
    )
