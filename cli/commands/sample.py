"""`lmtools sample`."""

from typing import Annotated

from lmtools.cli import options, scoring
from lmtools.cli.flag_groups import flag
from lmtools.files.writing import open_output


def command(
    model: options.ModelFile,
    count: Annotated[int, flag("N", "How many sentences.", "--count", "-n")] = 10,
    seed: options.Seed = 0,
    max_words: Annotated[int, flag("N", "Cut a sentence off at this length.")] = 1000,
    transparent: scoring.Transparent = None,
    mix: scoring.Mix = None,
    weights: scoring.Weights = None,
    output: options.Output = "-",
    encoding: options.Encoding = "utf-8",
) -> None:
    """Draw random sentences from a model.

    Example: lmtools sample model.lmb --count 5 --seed 1
    """
    options.inputs([model])
    sampler, _ = scoring.Wrapping(transparent, mix, weights).open(model, "none", encoding)

    from lmtools.model.sampling import sample_blocks

    with open_output(output) as stream:
        stream.writelines(sample_blocks(sampler, count, seed, max_words))
