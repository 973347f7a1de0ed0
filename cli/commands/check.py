"""`lmtools check`."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from lmtools.cli import options
from lmtools.cli.flag_groups import flag
from lmtools.cli.model_output import ModelFlags
from lmtools.errors import LmtoolsError, UsageError
from lmtools.files.reading import display_name
from lmtools.files.writing import content_suffix, write_lines
from lmtools.formats.model_files import ARPA

log = logging.getLogger(__name__)


def command(
    model: options.ModelFile = Path("-"),
    decoders: Annotated[
        list[str] | None,
        flag(
            "kenlm|pocketsphinx|kaldi|julius",
            "Report on this decoder only, and fail if it would refuse or misread the file. Takes a list, with commas.",
            "--for",
        ),
    ] = None,
    alphabet: Annotated[
        Path | None, flag("FILE", "Fail too if this acoustic model's vocab.json cannot spell the words.")
    ] = None,
    mend: Annotated[
        bool, typer.Option("--repair", help="Write a mended model. The report goes to standard error.")
    ] = False,
    output: ModelFlags = None,
    encoding: options.Encoding = "utf-8",
) -> None:
    """Check that a model is sound, and say what KenLM, pocketsphinx, Kaldi and Julius would make of it.

    Example: lmtools check model.arpa --repair -o mended.arpa
    """
    [file] = options.inputs([model])
    if mend:
        options.model_output(output.file)
        output.check_order_of([file])
    elif output.to or output.format is not ARPA or content_suffix(output.file) in (".arpa", ".lm"):
        raise UsageError("check writes a report, not a model; add --repair, or end the output's name in .txt")

    from lmtools.checking.checking import check, repair

    decoders = [name.strip() for names in decoders or [] for name in names.split(",")]
    checkup = check(file, decoders=decoders, alphabet=alphabet, encoding=encoding)
    if mend:
        log.info("\n".join(checkup.lines()))
        checkup = check(repair(checkup.model), decoders=decoders, alphabet=alphabet)
        checkup.model.save(output)
    else:
        write_lines(output.file, checkup.lines())
    if checkup.failures:
        verdict = "was written, but could not be fully mended" if mend else "failed the check"
        raise LmtoolsError(f"{display_name(file)}: the model {verdict}: {checkup.failures[0]}")
