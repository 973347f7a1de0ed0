"""`lmtools cluster`."""

from typing import Annotated

from lmtools.cli import options
from lmtools.cli.flag_groups import flag


def command(
    texts: options.Texts = None,
    classes: Annotated[int, flag("N", "How many classes, from 1 to 5,000.")] = 200,
    vocab_size: Annotated[
        int | None, flag("N", "Place only the N commonest words, and the unknown word.")
    ] = None,
    lang: options.RawText = None,
    output: options.Output = "-",
    encoding: options.Encoding = "utf-8",
) -> None:
    """Learn word classes from text, and write them as a list that `train --classes FILE` reads.

    Example: lmtools cluster corpus.txt --classes 200 -o classes.tsv
    """
    files = options.inputs(texts)
    options.file_output(output)

    from lmtools.classes.clustering import cluster
    from lmtools.classes.lists import write_class_list

    learnt = cluster(files, classes, vocab_size=vocab_size, lang=lang, encoding=encoding)
    write_class_list(output, learnt)
