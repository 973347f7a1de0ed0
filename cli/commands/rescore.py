"""`lmtools rescore`."""

from pathlib import Path
from typing import Annotated

import typer

from lmtools.cli import ctc_options, options
from lmtools.cli.flag_groups import flag


def command(
    model: options.ModelFile,
    lists: Annotated[
        Path,
        typer.Argument(
            metavar="NBEST",
            help="Lines of an id, an acoustic score and a text. Default: standard input.",
            readable=False,
        ),
    ] = Path("-"),
    weights: ctc_options.Weights = None,
    tune: Annotated[
        Path | None, flag("NBEST", "Tune the weights on these lists first.", readable=False)
    ] = None,
    transcripts: ctc_options.Transcripts = None,
    nbest: ctc_options.Nbest = 0,
    wrapping: ctc_options.Wrapping = None,
    lang: options.RawText = None,
    output: options.Output = "-",
    encoding: options.Encoding = "utf-8",
) -> None:
    """Choose the best text of each n-best list, with a larger model.

    Example: lmtools rescore large.lmb test.nbest --tune dev.nbest --transcripts dev.text
    """
    options.inputs([model, lists, *filter(None, [tune, transcripts])])
    options.file_output(output)

    from lmtools.files.writing import write_lines
    from lmtools.speech.ctc.rescoring import rescore
    from lmtools.speech.ctc.results import nbest_lines
    from lmtools.speech.transcripts import transcript_lines

    scorer, how = wrapping.open(model, lang, encoding) if wrapping else (model, lang)
    results = rescore(
        scorer, lists, tune=tune, transcripts=transcripts, lang=how, encoding=encoding, **weights or {}
    ).items()
    write_lines(output, nbest_lines(results, nbest) if nbest else transcript_lines(results))
