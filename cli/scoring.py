"""The flags of the commands that query a model, and the model that they describe."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lmtools.cli import options
from lmtools.errors import UsageError

if TYPE_CHECKING:
    from lmtools.model.language_model import LanguageModel
    from lmtools.segmenting.tokenised import Lang

_MIXTURES = "Mixtures"

Mix = Annotated[
    list[Path] | None,
    typer.Option(metavar="MODEL", help="Mix in another model. May be repeated.", rich_help_panel=_MIXTURES),
]
Weights = Annotated[
    str | None,
    typer.Option(metavar="W,W", help="A weight for each model. Default: equal.", rich_help_panel=_MIXTURES),
]
Tune = Annotated[
    Path | None,
    typer.Option(metavar="TEXT", help="Fit the weights on held-out text.", rich_help_panel=_MIXTURES),
]
Transparent = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Fillers, a word a line: scored, but skipped as context."),
]


def open_model(
    file: Path,
    *,
    mix: list[Path] | None,
    weights: str | None,
    tune: Path | None,
    transparent: Path | None,
    raw_text: tuple[str | None, Path | None, Path | None] = ("none", None, None),
    encoding: str,
    jobs: int | None,
) -> tuple["LanguageModel", "Lang"]:
    """The model, and how to segment its text. `raw_text` is --lang, --dictionary and --user-dictionary."""
    shares = options.comma_list(weights, float, "--weights 0.7,0.3")
    if not mix and (shares or tune):
        raise UsageError("--weights and --tune are for mixtures; add --mix OTHER_MODEL")

    import lmtools
    from lmtools.merging.combining import common_record
    from lmtools.model.text_scores import lang_for

    models = [lmtools.load(path, encoding=encoding, jobs=jobs) for path in [file, *(mix or [])]]
    # With --lang the user says how the text is split, so the models' own segmenters need not agree.
    force = raw_text[0] is not None
    lang = lang_for(common_record([model.record for model in models], force=force), *raw_text)
    model = models[0]
    if mix:
        model = lmtools.mix(
            models, weights=shares, tune=tune, force=force, lang=lang, encoding=encoding, jobs=jobs
        )
    if transparent:
        model = lmtools.Transparent(model, transparent, encoding=encoding)
    return model, lang
