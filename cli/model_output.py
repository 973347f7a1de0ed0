"""The flags of every command that writes a model."""

from pathlib import Path
from typing import Annotated, Any

from lmtools.cli import options
from lmtools.cli.flag_groups import FlagGroup, flags_under
from lmtools.formats.model_files import FORMATS
from lmtools.formats.options import WriteOptions
from lmtools.formats.output import ModelOutput

_model_file = flags_under("The model's file")
_NAMED = ", ".join(f"{entry.name} ({entry.suffixes[0]})" for entry in FORMATS.values() if entry.suffixes)


def _model_output(
    output: options.Output = "-",
    to: Annotated[
        str | None,
        _model_file(
            "FORMAT",
            f"One of arpa, {_NAMED}. Default: as the name ends, or else arpa.",
            autocompletion=lambda: list(FORMATS),
        ),
    ] = None,
    bits: Annotated[
        int | None, _model_file("N", "Quantise each probability and back-off weight to N bits, such as 8.")
    ] = None,
    compress_pointers: Annotated[
        bool | None,
        _model_file(
            "",
            "Make a KenLM trie smaller, and a little slower. Default: only with --bits.",
            "--compress-pointers/--whole-pointers",
        ),
    ] = None,
    symbols: Annotated[
        Path | None,
        _model_file(
            "FILE", "Kaldi's words.txt, which numbers an FST's words. train takes it as --vocab too."
        ),
    ] = None,
    write_symbols: Annotated[
        str | None,
        _model_file("FILE", "Write an FST's words.txt. With neither flag, it is stored in the FST."),
    ] = None,
) -> ModelOutput:
    return ModelOutput(output, to, WriteOptions(bits, compress_pointers, symbols, write_symbols))


ModelFlags = Annotated[Any, FlagGroup(_model_output)]
"""Gives a command a `ModelOutput`, which `save` takes in place of a file's name."""
