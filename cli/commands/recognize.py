"""`lmtools recognize`."""

from pathlib import Path
from typing import Annotated

import typer

from lmtools.cli.flag_groups import flag
from lmtools.cli.options import Encoding, Output, file_output, inputs
from lmtools.cli.speech_options import AcousticModel, Lexicon
from lmtools.errors import UsageError

_EXAMPLE = "lmtools recognize model.arpa recordings/"
_SCREENING = "Screening"


def command(
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="[MODEL] AUDIO",
            help="The model, unless --grammar or --screen is given; then WAV or FLAC files, or folders.",
            readable=False,
        ),
    ],
    grammar: Annotated[
        Path | None, flag("FILE", "A JSGF file or a Julian .grammar, in place of a model.", readable=False)
    ] = None,
    lexicon: Lexicon = None,
    acoustic_model: AcousticModel = None,
    missing_words: Annotated[str | None, flag("FILE", "Write the words that the lexicon lacks here.")] = None,
    screen: Annotated[
        Path | None,
        typer.Option(
            metavar="PROMPTS",
            help="List the recordings that probably differ from these `id text` lines.",
            readable=False,
            rich_help_panel=_SCREENING,
        ),
    ] = None,
    min_score: Annotated[
        float | None,
        typer.Option(
            metavar="NATS",
            help="The lowest score to list; -inf lists all. Default: 40.",
            rich_help_panel=_SCREENING,
        ),
    ] = None,
    partial: Annotated[
        bool,
        typer.Option("--partial", help="Use only the ids that every input has.", rich_help_panel=_SCREENING),
    ] = False,
    output: Output = "-",
    encoding: Encoding = "utf-8",
) -> None:
    """Recognise speech with pocketsphinx, or find the recordings that differ from their prompts.

    Example: lmtools recognize model.arpa recordings/ | lmtools wer reference.txt
    """
    from lmtools.files.cells import table_cell
    from lmtools.files.writing import write_lines
    from lmtools.speech.folders import AUDIO_SUFFIXES
    from lmtools.speech.sphinx import screening
    from lmtools.speech.sphinx.recognition import recognize
    from lmtools.speech.transcripts import transcript_lines

    file_output(output)
    if screen is not None:
        if grammar or missing_words:
            raise UsageError("--screen takes neither --grammar nor --missing-words")
        suspects = screening.screen(
            inputs([screen])[0],
            files,
            min_score=screening.MIN_SCORE if min_score is None else min_score,
            lexicon=lexicon,
            acoustic_model=acoustic_model,
            partial=partial,
            encoding=encoding,
        )
        rows = (
            [table_cell(one.id), str(one.score), table_cell(one.prompt), table_cell(one.heard)]
            for one in suspects
        )
        write_lines(output, map("\t".join, rows))
        return
    if min_score is not None or partial:
        raise UsageError("--min-score and --partial go with --screen PROMPTS")
    if grammar is None and (len(files) < 2 or files[0].suffix.lower() in AUDIO_SUFFIXES):
        raise UsageError(f"name a model and then the audio, as in: {_EXAMPLE}")
    texts = recognize(
        None if grammar else inputs(files[:1])[0],
        files if grammar else files[1:],
        grammar=grammar,
        lexicon=lexicon,
        acoustic_model=acoustic_model,
        missing_words=missing_words,
        encoding=encoding,
    )
    write_lines(output, transcript_lines(texts))
