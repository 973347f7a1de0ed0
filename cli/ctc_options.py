"""The flags that `decode` and `rescore` share."""

from pathlib import Path
from typing import Annotated, Any

from lmtools.cli import scoring
from lmtools.cli.flag_groups import FlagGroup, flag, flags_under

_weights = flags_under("Weights")


def _given_weights(
    alpha: Annotated[float | None, _weights("A", "The weight of the language model. Default: 0.8.")] = None,
    beta: Annotated[float | None, _weights("B", "A bonus for each word. Default: -3.5.")] = None,
    oov_rate: Annotated[
        float | None, _weights("SHARE", "The share of words that the model lacks. Default: 0.02.")
    ] = None,
) -> dict[str, Any]:
    return {"alpha": alpha, "beta": beta, "oov_rate": oov_rate}


def _given_wrapping(
    mix: scoring.Mix = None, weights: scoring.Weights = None, transparent: scoring.Transparent = None
) -> scoring.Wrapping | None:
    return scoring.Wrapping(transparent, mix, weights) if mix or weights or transparent else None


Wrapping = Annotated[scoring.Wrapping | None, FlagGroup(_given_wrapping)]
Weights = Annotated[dict[str, Any] | None, FlagGroup(_given_weights)]
Transcripts = Annotated[
    Path | None, flag("FILE", "What was said in --tune: `id text` lines.", readable=False)
]
Nbest = Annotated[int, flag("N", "Write a table of the N best texts, with their scores.", show_default=False)]
