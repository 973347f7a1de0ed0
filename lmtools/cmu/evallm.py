"""The commands at evallm's prompt. They print what the original prints."""

import os
import secrets
from collections.abc import Iterator, Sequence
from itertools import chain, islice, pairwise

import numpy as np

from lmtools.cmu import reports
from lmtools.cmu.counting import read_stream
from lmtools.cmu.evaluation import EXCLUSIVE, INCLUSIVE, Forcing, Scored, read_forced_list, score_tokens
from lmtools.cmu.files import (
    Dialect,
    read_rows,
    read_words,
    shown,
    write_blocks,
    write_rows,
)
from lmtools.cmu.models import load_combination, recorded_cues
from lmtools.cmu.tables import write_probabilities
from lmtools.errors import LmtoolsError, UsageError
from lmtools.files.reading import File, display_name
from lmtools.merging.mixing import Mixture
from lmtools.model.sampling import MAX_WORDS, sample_blocks
from lmtools.runtime.kernels import Ids, Longs
from lmtools.text.word_table import ABSENT


def _forcing(unk: str | None, ccs: str | None, listed: File | None) -> Forcing:
    """`unk` and `ccs` are "inc" or "exc", or a flag's name that ends so."""
    unknown, cues = (
        0 if how is None else INCLUSIVE if how.endswith("inc") else EXCLUSIVE for how in (unk, ccs)
    )
    return Forcing(unknown, cues, {} if listed is None else read_forced_list(listed))


def _say(*lines: str) -> None:
    """Print lines, in which words and file names keep their bytes."""
    write_rows("-", ([os.fsencode(line)] for line in lines))


class Evallm:
    """A model or a combination of models, and its context cues. A `binary` model's own cues are the default."""

    def __init__(
        self,
        arpa: File | None = None,
        binary: File | None = None,
        context: File | None = None,
        dialect: Dialect = "cmu",
    ) -> None:
        if (arpa is None) == (binary is None):
            raise UsageError("name the model with either -arpa FILE or -binary FILE")
        listed = None if context is None else read_words(context)
        self.model, self.dialect = load_combination(arpa or binary or ""), dialect
        self.cues = set((recorded_cues(self.model) if binary else ()) if listed is None else listed)
        parts = self.model.models if isinstance(self.model, Mixture) else [self.model]
        self._order = max(len(part.counts) for part in parts)

    def _scored(
        self, words: Sequence[bytes], tokens: Ids, forcing: Forcing, restarts: Longs | None = None
    ) -> Scored:
        scored = score_tokens(self.model, words, tokens, self.cues, forcing, restarts)
        if self.model.vocabulary.unk == ABSENT and self.dialect == "cmu" and scored.is_oov.any():
            raise LmtoolsError(
                f"{shown(words[tokens[scored.is_oov.argmax()]])} is not in this model's closed vocabulary; "
                "train with -vocab_type 1, or use `lmtools ppl`, which leaves such words out"
            )
        return scored

    def perplexity(
        self,
        text: File,
        *,
        probs: File | None = None,
        oovs: File | None = None,
        annotate: File | None = None,
        include_unks: bool = False,
        log_base: float = 10,
        unk: str | None = None,
        ccs: str | None = None,
        backoff_from_list: File | None = None,
    ) -> None:
        """Print a text's perplexity. Write its probabilities, its OOVs and its annotation, if asked to."""
        if log_base <= 0 or log_base == 1:
            raise UsageError("-log_base takes a positive number other than 1, as in -log_base 2")
        scored = self._scored(*read_stream(text), _forcing(unk, ccs, backoff_from_list))
        counted = np.flatnonzero(scored.counted(include_unks))
        if len(counted) == 0:
            raise LmtoolsError(
                f"{display_name(text)}: the model knows none of its words; is it in the model's encoding?"
            )
        if self.dialect == "cmu":
            _say("Computing perplexity of the language model with respect", f"   to the text {text}")
            files = {"Probability stream": probs, "Annotation": annotate, "Out of vocabulary words": oovs}
            _say(*(f"{what} will be written to file {file}" for what, file in files.items() if file))
        if probs is not None:
            write_probabilities(probs, 10 ** scored.log10_prob[counted])
        if oovs is not None:
            write_rows(oovs, ([scored.words[token]] for token in scored.tokens[scored.is_oov].tolist()))
        if annotate is not None and self.dialect == "cmu":
            write_blocks(annotate, reports.cmu_annotations(scored, counted, log_base))
        elif annotate is not None:
            write_blocks(annotate, reports.palmkit_annotations(scored, counted, self.model))
        _say(reports.summary(scored, self._order, include_unks, self.dialect))

    def uttperp(
        self,
        text: File,
        *,
        include_unks: bool = False,
        unk: str | None = None,
        ccs: str | None = None,
        backoff_from_list: File | None = None,
    ) -> None:
        """Print the perplexity of each line that is not blank."""
        places: dict[bytes, int] = {}
        lines = [[places.setdefault(word, len(places)) for word in fields] for _, fields in read_rows(text)]
        tokens, ends = np.fromiter(chain.from_iterable(lines), np.int32), np.cumsum([0, *map(len, lines)])
        scored = self._scored(list(places), tokens, _forcing(unk, ccs, backoff_from_list), ends[1:] - 1)
        parts = (slice(*bounds) for bounds in pairwise(ends))
        _say(*(reports.summary(scored, self._order, include_unks, self.dialect, part) for part in parts))

    def validate(
        self,
        words: Sequence[str] = (),
        *,
        unk: str | None = None,
        ccs: str | None = None,
        backoff_from_list: File | None = None,
    ) -> None:
        """Print the sum of the probabilities of all the words after a context."""
        model, context = self.model, [os.fsencode(word) for word in words]
        if len(context) >= model.order:
            raise UsageError(f"validate takes at most {model.order - 1} words of context")
        candidates = model.vocabulary.spelling().split()
        tokens = np.empty((len(candidates), len(context) + 1), np.int32)
        tokens[:, :-1], tokens[:, -1] = range(len(context)), np.arange(len(candidates)) + len(context)
        last = np.arange(len(context), tokens.size, len(context) + 1)
        scored = self._scored(
            context + candidates, tokens.ravel(), _forcing(unk, ccs, backoff_from_list), last
        )
        total = (10 ** scored.log10_prob[last]).sum()
        if self.dialect == "cmu":
            _say(" ".join(["Sum of P( * |", *words, f") = {total:f}"]))
        else:
            _say(" ".join(["SUM_w P( w |", *words]) + f") = {total:g}")

    def calc(self, words: Sequence[str]) -> None:
        """Print the probability of the last word after the others."""
        scored = self._scored(
            [os.fsencode(word) for word in words], np.arange(len(words), dtype=np.int32), Forcing()
        )
        write_blocks("-", reports.palmkit_annotations(scored, np.array([len(words) - 1]), self.model))

    def generate(self, text: File, *, size: int = 10_000, seed: int | None = None) -> None:
        """Write `size` random tokens."""
        if not 1 <= size <= MAX_WORDS:
            raise UsageError(f"-size takes a number from 1 to {MAX_WORDS:,}; for more, use `lmtools sample`")
        seed = secrets.randbelow(1 << 31) if seed is None else seed
        _say(f"Using {seed} as a random seed.")
        write_rows(text, [islice(self._random_tokens(size, seed), size)])

    def _random_tokens(self, size: int, seed: int) -> Iterator[bytes]:
        has_sentences = self.model.vocabulary.eos != ABSENT
        for block in sample_blocks(self.model, size if has_sentences else 1, seed, size):
            for line in block.splitlines():
                yield from [b"<s>", *line.split(), b"</s>"] if has_sentences else line.split()

    def stats(self) -> None:
        """Print the model's order and sizes."""
        model, is_open = self.model, self.model.vocabulary.unk != ABSENT
        _say(
            f"A {self._order}-gram model of {len(model.vocabulary) - is_open} words, "
            f"with {'an open' if is_open else 'a closed'} vocabulary and {len(self.cues)} context cues.",
            *(f"{order}-grams: {count}" for order, count in enumerate(model.counts, 1)),
        )
