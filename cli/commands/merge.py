"""`lmtools merge`."""

from pathlib import Path
from typing import Annotated

import typer

from lmtools.cli import options
from lmtools.cli.flag_groups import flag
from lmtools.cli.memory_options import Memory, TempDir
from lmtools.cli.model_output import ModelFlags
from lmtools.runtime.spilling import spilling


def command(
    models: Annotated[
        list[Path],
        typer.Argument(metavar="MODEL", help="ARPA or binary models; one may be -.", readable=False),
    ],
    method: Annotated[str, flag("complementary|linear", "How to merge.")] = "complementary",
    weights: options.Weights = None,
    tau: Annotated[float | None, flag("T", "How far to trust the model that knows a context better.")] = None,
    tune: Annotated[Path | None, flag("TEXT", "Fit the weights on held-out text.", readable=False)] = None,
    order: Annotated[int | None, flag("N", "Lower the result's order.")] = None,
    force: options.Force = False,
    lang: options.RawText = None,
    output: ModelFlags = None,
    memory: Memory = None,
    temp_dir: TempDir = None,
    encoding: options.Encoding = "utf-8",
) -> None:
    """Merge models of any orders and vocabularies, with no corpus.

    Example: lmtools merge general.arpa domain.arpa --tune dev.txt -o merged.arpa
    """
    files = options.inputs(models)
    options.model_output(output.file)
    output.check_order_of([] if order else files)
    output.check(order or 1)
    if tune:
        options.inputs([*files, tune])
    shares = options.comma_list(weights, float, "--weights 0.7,0.3")

    from lmtools import merge

    with spilling(files, memory, temp_dir):
        model = merge(
            files,
            method=method,
            weights=shares,
            tau=tau,
            tune=tune,
            order=order,
            force=force,
            lang=lang,
            encoding=encoding,
        )
        model.save(output, memory=memory, temp_dir=temp_dir)
