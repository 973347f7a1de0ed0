"""N-gram language models: segment, train, merge, prune and score.

Each name is imported on first use, so that `import lmtools` loads neither numba nor a segmenter.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lmtools.adapt.merging import merge as merge
    from lmtools.adapt.mixing import Mixture as Mixture
    from lmtools.adapt.mixing import mix as mix
    from lmtools.adapt.pruning import prune as prune
    from lmtools.adapt.selection import Selection as Selection
    from lmtools.adapt.selection import select as select
    from lmtools.errors import FormatError as FormatError
    from lmtools.errors import LmtoolsError as LmtoolsError
    from lmtools.errors import UsageError as UsageError
    from lmtools.estimate.clustering import cluster as cluster
    from lmtools.estimate.count_writer import count as count
    from lmtools.estimate.training import train as train
    from lmtools.model.checking import check as check
    from lmtools.model.checking import repair as repair
    from lmtools.model.class_model import ClassModel as ClassModel
    from lmtools.model.converting import convert as convert
    from lmtools.model.describing import info as info
    from lmtools.model.describing import list_words as list_words
    from lmtools.model.language_model import LanguageModel as LanguageModel
    from lmtools.model.loading import load as load
    from lmtools.model.ngram_model import Model as Model
    from lmtools.model.perplexity import ppl as ppl
    from lmtools.model.score_output import score as score
    from lmtools.model.transparent import Transparent as Transparent
    from lmtools.speech.coverage import select_covering as select_covering
    from lmtools.speech.curves import curve as curve
    from lmtools.speech.error_rates import wer as wer
    from lmtools.speech.grammar import Grammar as Grammar
    from lmtools.speech.grammar import read_grammar as read_grammar
    from lmtools.speech.grammar_compiler import compile_grammar as compile_grammar
    from lmtools.speech.grammar_model import grammar_model as grammar_model
    from lmtools.speech.grammar_sentences import accept_sentences as accept_sentences
    from lmtools.speech.grammar_sentences import sample_grammar as sample_grammar
    from lmtools.speech.jsgf import grammar_to_jsgf as grammar_to_jsgf
    from lmtools.speech.julius_export import export_julius as export_julius
    from lmtools.speech.recognition import recognize as recognize
    from lmtools.speech.screening import screen as screen
    from lmtools.text.segmenter import Segmenter as Segmenter
    from lmtools.text.segmenting import segment as segment
    from lmtools.web.collecting import collect as collect
    from lmtools.web.filtering import filter as filter
    from lmtools.web.results import Report as Report

_NAMES_BY_MODULE = {
    "adapt.merging": ["merge"],
    "adapt.mixing": ["Mixture", "mix"],
    "adapt.pruning": ["prune"],
    "adapt.selection": ["Selection", "select"],
    "errors": ["FormatError", "LmtoolsError", "UsageError"],
    "estimate.clustering": ["cluster"],
    "estimate.count_writer": ["count"],
    "estimate.training": ["train"],
    "model.checking": ["check", "repair"],
    "model.class_model": ["ClassModel"],
    "model.converting": ["convert"],
    "model.describing": ["info", "list_words"],
    "model.language_model": ["LanguageModel"],
    "model.loading": ["load"],
    "model.ngram_model": ["Model"],
    "model.perplexity": ["ppl"],
    "model.score_output": ["score"],
    "model.transparent": ["Transparent"],
    "speech.coverage": ["select_covering"],
    "speech.curves": ["curve"],
    "speech.error_rates": ["wer"],
    "speech.grammar": ["Grammar", "read_grammar"],
    "speech.grammar_compiler": ["compile_grammar"],
    "speech.grammar_model": ["grammar_model"],
    "speech.grammar_sentences": ["accept_sentences", "sample_grammar"],
    "speech.jsgf": ["grammar_to_jsgf"],
    "speech.julius_export": ["export_julius"],
    "speech.recognition": ["recognize"],
    "speech.screening": ["screen"],
    "text.segmenter": ["Segmenter"],
    "text.segmenting": ["segment"],
    "web.collecting": ["collect"],
    "web.filtering": ["filter"],
    "web.results": ["Report"],
}
_MODULE_OF = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names}

if not TYPE_CHECKING:
    __all__ = sorted(_MODULE_OF)

    def __getattr__(name: str) -> object:
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'lmtools' has no attribute {name!r}")
        return getattr(importlib.import_module(f"lmtools.{_MODULE_OF[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
