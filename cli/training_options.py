"""The flags that `train` and `count` share."""

from pathlib import Path
from typing import Annotated, Any

import typer

from lmtools.cli.flag_groups import FlagGroup, flag, flags_under
from lmtools.cli.memory_options import Memory, TempDir, large
from lmtools.cli.options import comma_list

Order = Annotated[int, flag("N", "The longest n-gram, from 1 to 20.")]

_vocabulary = flags_under("Vocabulary")


def _counting(
    counts: Annotated[
        bool, typer.Option("--counts", help="The inputs are files that lmtools count wrote.")
    ] = False,
    weights: Annotated[
        str | None, flag("W,W", "Multiply each input's counts, as in 3,1. Default: 1 each.")
    ] = None,
    vocab: Annotated[
        Path | None, _vocabulary("FILE", "A fixed vocabulary or lexicon, a word a line.")
    ] = None,
    vocab_size: Annotated[int | None, _vocabulary("N", "Keep the N commonest words.")] = None,
    unk: Annotated[
        str | None,
        _vocabulary("WORD", "How to spell the unknown word. Default: as --vocab does, or `<unk>`."),
    ] = None,
    closed: Annotated[
        bool, _vocabulary("", "No unknown word: skip n-grams with other words.", "--closed")
    ] = False,
    memory: Memory = None,
    temp_dir: TempDir = None,
    scheduler: Annotated[str | None, large("ADDRESS", "Run on the Dask cluster with this scheduler.")] = None,
) -> dict[str, Any]:
    """The flags, as keyword arguments of `train` and `count`."""
    return {**locals(), "weights": comma_list(weights, float, "--weights 3,1")}


Counting = Annotated[Any, FlagGroup(_counting)]
