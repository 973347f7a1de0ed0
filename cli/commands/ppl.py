"""`lmtools ppl`."""

import json
from dataclasses import asdict
from typing import Annotated

import typer

from lmtools.cli import options


def command(
    model: options.ModelFile,
    texts: options.Texts = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    lang: options.Lang = None,
    encoding: options.Encoding = "utf-8",
    jobs: options.Jobs = None,
    quiet: options.Quiet = False,
) -> None:
    """Measure a model's perplexity on text.

    Example: lmtools ppl model.arpa test.txt
    """
    from lmtools import ppl

    result = ppl(
        model,
        options.inputs(texts, "lmtools ppl model.arpa test.txt"),
        lang=lang,
        encoding=encoding,
        jobs=jobs,
    )
    print(json.dumps(asdict(result)))
