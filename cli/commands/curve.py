"""`lmtools curve`."""

from itertools import chain
from pathlib import Path
from typing import Annotated

from lmtools.cli import ctc_options, options, speech_options
from lmtools.cli.flag_groups import flag
from lmtools.errors import UsageError
from lmtools.files.jobs import note_input


def command(
    model: options.ModelFile,
    text: options.Texts = None,
    keep: Annotated[str, flag("SHARE,...", "Keep each of these shares.")] = "0.5,0.2,0.1,0.05,0.02,0.01",
    method: Annotated[str, flag("NAME,...", "Any of auto, refit and stolcke.")] = "auto,stolcke",
    min_order: options.MinOrder = 2,
    compare: Annotated[
        list[str] | None, flag("NAME=MODEL,...", "Add a curve of models pruned elsewhere. May be repeated.")
    ] = None,
    plot: Annotated[str | None, flag("FILE", "Draw the curves: .png, .svg or .pdf.")] = None,
    audio: Annotated[Path | None, flag("DIR", "Recordings to recognise with each model.")] = None,
    logits: Annotated[
        Path | None, flag("FILE", "A CTC model's output to decode instead; needs --alphabet.")
    ] = None,
    weights: ctc_options.Weights = None,
    transcripts: Annotated[Path | None, flag("FILE", "Their `id text` lines.", readable=False)] = None,
    lexicon: speech_options.Lexicon = None,
    acoustic_model: speech_options.AcousticModel = None,
    lang: options.RawText = None,
    output: options.Output = "-",
    encoding: options.Encoding = "utf-8",
) -> None:
    """Prune to several sizes, and tabulate size against perplexity and word error.

    Example: lmtools curve model.arpa test.txt --plot curve.png
    """
    _, *texts = options.inputs([model, *(text or [Path("-")])])
    for file in (output, plot):
        options.file_output(file or "-")
    shares = options.comma_list(keep, float, "--keep 0.1,0.01") or []
    others: dict[str, list[str]] = {}
    for group in compare or []:
        name, _equals, files = group.partition("=")
        if not (name and files):
            raise UsageError("--compare takes a name and models, as in --compare IRSTLM=a.arpa,b.arpa")
        others.setdefault(name, []).extend(files.split(","))
    for file in chain(*others.values()):
        note_input(file)

    from lmtools.files.writing import write_lines
    from lmtools.speech.curves import curve, table_lines

    # With --logits, the alphabet is the speech model's, and the text is prepared as it would be without it.
    alphabet = lang.pop("alphabet", None) if lang and logits else None
    points = curve(
        model,
        texts,
        keep=shares,
        methods=[name.strip() for name in method.split(",")],
        min_order=min_order,
        compare=others,
        audio=audio,
        logits=logits,
        alphabet=alphabet,
        decoding=weights,
        transcripts=transcripts,
        lexicon=lexicon,
        acoustic_model=acoustic_model,
        plot=plot,
        lang=lang,
        encoding=encoding,
    )
    write_lines(output, table_lines(points))
