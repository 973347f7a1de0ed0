"""`lmtools decode`."""

from pathlib import Path
from typing import Annotated

import typer

from lmtools.cli import ctc_options, options
from lmtools.cli.flag_groups import flag
from lmtools.errors import UsageError


def command(
    model: options.ModelFile,
    logits: Annotated[
        Path,
        typer.Argument(
            help="An .npz file with an array of frames by labels for each id, an .npy file, or a folder of them.",
            readable=False,
        ),
    ],
    alphabet: Annotated[
        Path, flag("FILE", "The speech model's labels: vocab.json, or a label a line.", readable=False)
    ],
    weights: ctc_options.Weights = None,
    tune: Annotated[
        Path | None, flag("LOGITS", "Tune the weights on these arrays first.", readable=False)
    ] = None,
    transcripts: ctc_options.Transcripts = None,
    beam: Annotated[int, flag("N", "Keep this many hypotheses.")] = 48,
    blank: Annotated[
        int | None, flag("N", "The blank's column, if the alphabet omits it. Default: the last.")
    ] = None,
    hotwords: Annotated[
        Path | None, flag("FILE", "Words and phrases to favour, one a line.", readable=False)
    ] = None,
    hotword_weight: Annotated[float, flag("W", "How much to favour them.")] = 14.0,
    nbest: ctc_options.Nbest = 0,
    ctm: Annotated[
        bool, typer.Option("--ctm", help="Write each word's time and confidence, as CTM.")
    ] = False,
    frame_seconds: Annotated[float, flag("S", "The length of a frame, for --ctm.")] = 0.02,
    wrapping: ctc_options.Wrapping = None,
    output: options.Output = "-",
    encoding: options.Encoding = "utf-8",
) -> None:
    """Turn the output of a CTC speech model into text, with a language model.

    Example: lmtools decode model.lmb test.npz --alphabet vocab.json
    """
    options.inputs([model, logits, *filter(None, [alphabet, tune, transcripts, hotwords])])
    options.file_output(output)
    if ctm and (nbest or not frame_seconds > 0):
        raise UsageError("--ctm takes no --nbest, and needs a positive --frame-seconds, such as 0.02")

    from lmtools.files.writing import write_lines
    from lmtools.speech.ctc.decoding import decode_each
    from lmtools.speech.ctc.results import ctm_lines, nbest_lines
    from lmtools.speech.transcripts import transcript_lines

    results = decode_each(
        wrapping.open(model, None, encoding)[0] if wrapping else model,
        logits,
        alphabet,
        tune=tune,
        transcripts=transcripts,
        nbest=nbest,
        times=ctm,
        beam=beam,
        blank=blank,
        hotwords=hotwords or (),
        hotword_weight=hotword_weight,
        encoding=encoding,
        **weights or {},
    )
    if ctm:
        write_lines(output, ctm_lines(results, frame_seconds))
    else:
        write_lines(output, nbest_lines(results, nbest) if nbest else transcript_lines(results))
