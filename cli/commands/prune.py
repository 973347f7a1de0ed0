"""`lmtools prune`."""

from pathlib import Path
from typing import Annotated

from lmtools.cli import options
from lmtools.cli.flag_groups import flag
from lmtools.cli.memory_options import Memory, TempDir
from lmtools.cli.model_output import ModelFlags
from lmtools.runtime.spilling import spilling


def command(
    model: options.ModelFile = Path("-"),
    keep: options.Keep = None,
    ngrams: Annotated[int | None, flag("N", "Keep this many n-grams.")] = None,
    size: Annotated[
        str | None, flag("SIZE", "Fill a file of this size, such as 20M, in the output's format.")
    ] = None,
    threshold: Annotated[float | None, flag("T", "Stolcke's threshold, such as 1e-8.")] = None,
    min_order: options.MinOrder = 2,
    method: Annotated[
        str, flag("auto|refit|stolcke", "Only stolcke leaves the kept probabilities as they are.")
    ] = "auto",
    tune: Annotated[
        Path | None,
        flag("TEXT", "Try several ways, and keep the best on this held-out text.", readable=False),
    ] = None,
    lang: options.RawText = None,
    output: ModelFlags = None,
    memory: Memory = None,
    temp_dir: TempDir = None,
    encoding: options.Encoding = "utf-8",
) -> None:
    """Shrink a model to a share, a count, a file's size or a threshold, with no corpus.

    Example: lmtools prune model.arpa --keep 0.1 -o small.arpa
    """
    options.inputs([model, tune] if tune else [model])
    options.model_output(output.file)
    output.check_order_of([model])

    from lmtools import prune

    with spilling([model], memory, temp_dir):
        small = prune(
            model,
            keep=keep,
            ngrams=ngrams,
            threshold=threshold,
            size=size,
            to=output,
            min_order=min_order,
            method=method,
            tune=tune,
            lang=lang,
            encoding=encoding,
        )
        small.save(output, memory=memory, temp_dir=temp_dir)
