"""Models as the toolkits name and store them, and the commands from models to models."""

import logging
import math
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from urllib.parse import quote, unquote_to_bytes

import numpy as np

from lmtools.classes.model import ClassModel
from lmtools.cmu import palmkit_binary
from lmtools.cmu.distant_bigram import DistantBigram
from lmtools.cmu.files import UNK, check_output, line_blocks, open_input
from lmtools.cmu.idngrams import MAX_DISTANCE
from lmtools.cmu.interpolation import read_lambdas
from lmtools.errors import FormatError, UsageError
from lmtools.files.reading import File, display_name, joined
from lmtools.formats.arpa.class_section import read_class_section
from lmtools.formats.arpa.reader import read_arpa
from lmtools.formats.model_files import read_model
from lmtools.formats.stored import ModelInput
from lmtools.loading.loading import model_in
from lmtools.merging.merging import merge
from lmtools.merging.mixing import Mixture
from lmtools.model.language_model import LanguageModel
from lmtools.model.ngram_model import Model
from lmtools.table.backoff_table import BackoffTable
from lmtools.text.vocabulary import Vocabulary

CUES_KEY = "context cues"

_CMU_VERSIONS = tuple(version.to_bytes(4, "big") for version in (970314, 0o60402))
_DISTANCE = re.compile(rb"^\\distance=(\d{1,5})$", re.MULTILINE)
_PART = re.compile(r"([^*;]+)(?:;(\d{1,3}))?(?:\*(\d{0,9}\.?\d+(?:[eE]-?\d{1,2})?))?")

log = logging.getLogger(__name__)


def class_model(table: BackoffTable, members: Iterable[tuple[bytes, bytes, float]], name: str) -> ClassModel:
    """The model of a class n-gram and, for each word, its class, spelling and log10 probability."""
    lines = [b"%s %s %r\n" % member for member in members]
    section = [b"%d\n" % len(lines), *lines]
    return ClassModel(Model(table), read_class_section(section, table.vocabulary, UNK.decode(), name, 0))


def record_of_cues(cues: Iterable[bytes]) -> dict[str, str]:
    """A model's record of its context cues, which may be in any encoding."""
    text = " ".join(quote(cue, "</>") for cue in sorted(cues))
    return {CUES_KEY: text} if text else {}


def recorded_cues(model: LanguageModel) -> list[bytes]:
    return [unquote_to_bytes(cue) for cue in model.record.get(CUES_KEY, "").split()]


def _check_distance(distance: int, table: BackoffTable, has_classes: bool, name: str) -> None:
    if distance and has_classes:
        raise FormatError(f"{name}: distant bigrams of classes are not supported; use palmkit's own evallm")
    if distance and (distance > MAX_DISTANCE or table.trie.order > 2):
        raise FormatError(f"{name}: a distance is for bigrams, and at most {MAX_DISTANCE}")


def _word_model(table: BackoffTable, distance: int) -> LanguageModel:
    old = table.vocabulary
    if UNK.decode() in old:  # Beside it, `<unk>` is a word like any other.
        table = replace(table, vocabulary=Vocabulary(old.data, old.offsets, UNK.decode(), old.slots))
    return DistantBigram(table, distance) if distance else Model(table)


def _from_arpa(blocks: Iterator[bytes], name: str) -> LanguageModel:
    first = next(blocks)
    found = _DISTANCE.search(first, 0, first.find(b"\\data\\"))
    opened = read_arpa(chain([first.replace(found[0], b"", 1) if found else first], blocks), name)
    distance = int(found[1]) if found else 0
    _check_distance(distance, opened.table, bool(opened.members), name)
    return model_in(opened) if opened.members else _word_model(opened.table, distance)


def load_model(file: File) -> LanguageModel:
    """Open an ARPA file in any encoding, our binary format, or palmkit's."""
    name, (head, chunks) = display_name(file), open_input(file)
    if head.startswith(_CMU_VERSIONS):
        raise FormatError(
            f"{name}: this is a memory dump of the CMU toolkit; convert it with the original binlm2arpa"
        )
    if head.startswith(palmkit_binary.MAGIC):
        table, distance, members = palmkit_binary.read_palmkit_binary(joined(chunks), name)
        _check_distance(distance, table, bool(members), name)
        return class_model(table, members, name) if members else _word_model(table, distance)
    if b"\\data\\" in head and b"\0" not in head:
        return _from_arpa(line_blocks(head, chunks, name), name)
    return model_in(read_model(ModelInput(file, next(chunks, b""), chunks)))


def load_combination(spec: File) -> LanguageModel:
    """A model, or palmkit's mixture `file[;order][*weight][,file…]`. The weights are scaled to sum to one."""
    text = os.fspath(spec)
    if os.path.exists(text) or not re.search("[*;,]", text):
        return load_model(spec)
    parts = [part for part in map(_PART.fullmatch, text.split(",")) if part]
    weights = [float(part[3] or 1) for part in parts]
    if len(parts) <= text.count(",") or not any(weights) or any(int(part[2] or 1) == 0 for part in parts):
        raise UsageError(f"cannot read {text!r}; combine models as in 'a.arpa*0.3,b.arpa;2*0.7'")
    if not math.isclose(sum(weights), 1, abs_tol=0.01) and len(parts) > 1:
        log.warning(f"the weights sum to {sum(weights):g}, and are scaled to sum to one")
    loaded = {file: load_model(file) for file in dict.fromkeys(part[1] for part in parts)}
    models = []
    for part, weight in zip(parts, weights, strict=True):
        model, order = loaded[part[1]], int(part[2] or 0)
        if weight:
            lowered = 0 < order < len(model.counts)
            models.append(model.with_table(model.table.truncated(order)) if lowered else model)
    return Mixture(models, [weight for weight in weights if weight]) if len(models) > 1 else models[0]


def binlm2arpa(*, binary: File, arpa: File) -> None:
    """Write a binary model, ours or palmkit's, as ARPA text."""
    load_model(binary).save(check_output(arpa), to="arpa")


def lm_combine(*, lm1: File, lm2: File, weight: File, lm: File) -> None:
    """Merge two models linearly, with the weights in a file that `interpolate` wrote."""
    weights = np.maximum(read_lambdas(weight, 1, 2)[0], 1e-10).tolist()
    merged = merge([load_model(lm1), load_model(lm2)], method="linear", weights=weights)
    merged.save(check_output(lm), to="arpa")
