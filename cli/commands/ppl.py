"""`lmtools ppl`."""

import json
from dataclasses import asdict
from typing import TYPE_CHECKING

from lmtools.cli import options, scoring
from lmtools.files.writing import write_lines

if TYPE_CHECKING:
    from lmtools.scoring.perplexity import Perplexity


def _report(result: "Perplexity") -> list[str]:
    with_oovs, scored = result.perplexity_with_oovs, max(sum(result.hits), 1)
    rows = {
        "sentences": f"{result.sentences:,}",
        "words": f"{result.words:,}",
        "OOVs": f"{result.oovs:,} ({result.oov_rate:.2%})",
        "log10 probability": f"{result.log10_prob:,.2f}",
        "perplexity": f"{result.perplexity:,.2f}",
        "with OOVs": "none: the vocabulary is closed" if with_oovs is None else f"{with_oovs:,.2f}",
    } | {f"{order}-gram hits": f"{hits:,} ({hits / scored:.1%})" for order, hits in enumerate(result.hits, 1)}
    return [f"{name:<18} {value}" for name, value in rows.items()]


def command(
    model: options.ModelFile,
    texts: options.Texts = None,
    as_json: options.Json = False,
    wrapping: scoring.WrappingFlags = scoring.UNWRAPPED,
    lang: options.RawText = None,
    output: options.Output = "-",
    encoding: options.Encoding = "utf-8",
) -> None:
    """Measure a model's perplexity on text.

    Example: lmtools ppl model.arpa test.txt
    """
    _, *files = options.inputs([model, *options.inputs(texts)])
    scorer, how = wrapping.open(model, lang, encoding)

    from lmtools import ppl
    from lmtools.scoring.mismatch import mismatch

    result = ppl(scorer, files, lang=how, encoding=encoding)
    note = (
        [f"{'note':<18} the text is not prepared as the model's was"]
        if mismatch(scorer, result.oov_rate)
        else []
    )
    write_lines(output, [json.dumps(asdict(result))] if as_json else _report(result) + note)
