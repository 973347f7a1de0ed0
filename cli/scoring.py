"""The flags of the commands that query a model, and the model that they describe."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from lmtools.cli import options
from lmtools.cli.flag_groups import FlagGroup, flag, flags_under
from lmtools.errors import UsageError

if TYPE_CHECKING:
    from lmtools.model.language_model import LanguageModel
    from lmtools.segmenting.tokenised import Lang

_mixtures = flags_under("Mixtures")

Mix = Annotated[list[Path] | None, _mixtures("MODEL", "Mix in another model. May be repeated.")]
Weights = Annotated[str | None, _mixtures("W,W", "A weight for each model. Default: equal.")]
Tune = Annotated[Path | None, _mixtures("TEXT", "Fit the weights on held-out text.")]
Transparent = Annotated[Path | None, flag("FILE", "Fillers, a word a line: scored, but skipped as context.")]


@dataclass(frozen=True)
class Wrapping:
    """The flags that put a model into a mixture, or make some of its words transparent."""

    transparent: Transparent = None
    mix: Mix = None
    weights: Weights = None
    tune: Tune = None

    def open(self, file: Path, lang: "Lang", encoding: str) -> tuple["LanguageModel", "Lang"]:
        """The model, and how to segment its text."""
        shares = options.comma_list(self.weights, float, "--weights 0.7,0.3")
        if not self.mix and (shares or self.tune):
            raise UsageError("--weights and --tune are for mixtures; add --mix OTHER_MODEL")

        import lmtools
        from lmtools.loading.loading import as_model
        from lmtools.merging.compatibility import common_record
        from lmtools.segmenting.tokenised import choose_segmenter, given_settings

        models = [as_model(path, encoding) for path in [file, *(self.mix or [])]]
        # With --lang the user says how the text is split, so the models' own segmenters need not agree.
        force = "lang" in given_settings(lang)
        lang = choose_segmenter(lang, common_record(models, force=force))
        model = models[0]
        if self.mix:
            model = lmtools.mix(
                models, weights=shares, tune=self.tune, force=force, lang=lang, encoding=encoding
            )
        if self.transparent:
            model = lmtools.Transparent(model, self.transparent, encoding=encoding)
        return model, lang


WrappingFlags = Annotated[Wrapping, FlagGroup(Wrapping)]
UNWRAPPED = Wrapping()
