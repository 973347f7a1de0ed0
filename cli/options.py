"""The flags that mean the same in every command."""

import os
import re
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer

from lmtools.cli.flag_groups import EXAMPLE, FlagGroup, flag, flags_under
from lmtools.cli.standard_streams import is_terminal
from lmtools.errors import UsageError
from lmtools.files.writing import check_output_folder

T = TypeVar("T")

_common = flags_under("Common")
_raw_text = flags_under("Raw text")

Texts = Annotated[
    list[Path] | None,
    typer.Argument(metavar="TEXT", help="Text files. Default: standard input.", readable=False),
]
Output = Annotated[
    str,
    _common(
        "FILE",
        "Where to write; .gz, .bz2, .xz and .zst compress. Default: standard output.",
        "--output",
        "-o",
        show_default=False,
    ),
]
Encoding = Annotated[str, _common("NAME", "The input's encoding, such as shift_jis.")]
ModelFile = Annotated[
    Path,
    typer.Argument(metavar="MODEL", help="An ARPA or binary model, or - for standard input.", readable=False),
]
Dictionary = Annotated[Path | None, _raw_text("DIR", "A MeCab dictionary. Default: unidic-lite.")]
UserDictionary = Annotated[Path | None, _raw_text("FILE", "A compiled MeCab user dictionary.")]
Weights = Annotated[str | None, flag("W,W", "A weight for each input, such as 0.7,0.3. Default: equal.")]
Keep = Annotated[float | None, flag("SHARE", "Keep this share, such as 0.1.")]
MinOrder = Annotated[int, flag("N", "Keep all n-grams of lower orders.")]
Seed = Annotated[int, flag("N", "The same seed gives the same sentences.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Force = Annotated[bool, typer.Option("--force", help="Combine models that record different segmenters.")]


def _tokenizer_settings(
    lang: Annotated[
        str | None,
        _raw_text("CODE", "Segment raw text of this language, or none. Default: as a given model records."),
    ] = None,
    unit: Annotated[str | None, _raw_text("word|char", "What a token is. Default: word.")] = None,
    tokenizer: Annotated[
        Path | None, _raw_text("FILE", "Sub-words, from a SentencePiece model or a tokenizer.json.")
    ] = None,
    case: Annotated[str | None, _raw_text("lower|upper", "Put the text in one case.")] = None,
    spoken: Annotated[
        bool, _raw_text("", "As it is said: no punctuation, and numbers in words.", "--spoken")
    ] = False,
    alphabet: Annotated[
        Path | None,
        _raw_text("FILE", "As it is said, in the case and letters of an acoustic model's vocab.json."),
    ] = None,
    format: Annotated[
        str | None,
        _raw_text(
            "NAME", "Japanese words as pos (word+POS) or julius (word+reading+POS); sub-words as nemo."
        ),
    ] = None,
    dictionary: Dictionary = None,
    user_dictionary: UserDictionary = None,
) -> dict[str, Any]:
    """The flags that were given, by the names that `Segmenter` has for them."""
    return {name: value for name, value in locals().items() if value}


RawText = Annotated[dict[str, Any] | None, FlagGroup(_tokenizer_settings)]


def inputs(files: Sequence[Path] | None) -> list[Path]:
    """The named files, or standard input. Rather than wait on a terminal, show what to type."""
    files = list(files or [Path("-")])
    for file in files:
        if re.fullmatch(r"[\d.]+,?", os.fspath(file)) and not os.path.exists(file):
            raise UsageError(f"there is no file {file}; a flag's values take commas and no spaces, as in 0,1")
    from_stdin = sum(os.fspath(file) == "-" for file in files)
    if from_stdin > 1:
        raise UsageError("standard input (-) can be read only once; name the other files")
    if from_stdin and is_terminal(sys.stdin):
        raise UsageError(f"name a file or pipe one in, as in: {EXAMPLE.get()}")
    return files


def model_output(output: str) -> str:
    """Where a model goes, which cannot be a terminal."""
    if output == "-" and is_terminal(sys.stdout):
        raise UsageError(f"a model is too long for a terminal; name a file, as in: {EXAMPLE.get()}")
    return file_output(output)


def file_output(output: str) -> str:
    """Where a long job writes. A missing folder is refused before the work starts."""
    if output.isdecimal():  # KenLM's lmplz takes the order this way.
        raise UsageError(f"-o names the output file; give --order {output} for the order, or -o ./{output}")
    if output != "-":
        check_output_folder(output)
    return output


def comma_list(value: str | None, parse: Callable[[str], T], example: str) -> list[T] | None:
    """A flag's comma-separated values. `example` shows the right form, as in "--weights 0.7,0.3"."""
    try:
        return None if value is None else [parse(part) for part in value.split(",")]
    except ValueError:
        raise UsageError(f"cannot read {value!r}; separate the values with commas, as in {example}") from None


def counts_list(value: str | None, example: str) -> list[int] | None:
    """`comma_list` for whole numbers. A leading zero means that the commas were left out."""

    def parse(part: str) -> int:
        if str(int(part)) != part.strip():
            raise ValueError(part)
        return int(part)

    return comma_list(value, parse, example)
