"""The CTC decoder: a model and an alphabet, made ready once and then used for any number of utterances."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lmtools.errors import FormatError, LmtoolsError, UsageError
from lmtools.loading.loading import ModelSource, as_model
from lmtools.runtime.kernels import Floats
from lmtools.runtime.parallel import map_all, ordered_map
from lmtools.speech.ctc.frames import Logits, checked_frames, in_batches, log_total, read_logits
from lmtools.speech.ctc.hotwords import DEFAULT_WEIGHT, HotPhrases, HotWordList, read_hot_words
from lmtools.speech.ctc.hypotheses import Rules
from lmtools.speech.ctc.results import Transcript
from lmtools.speech.ctc.searching import Search
from lmtools.speech.ctc.spelling import Spelling
from lmtools.speech.ctc.trail import Trail
from lmtools.speech.ctc.weights import Weights, fewest_errors
from lmtools.speech.transcripts import Transcripts, read_transcripts, shared_ids, source_name
from lmtools.text.alphabet import AlphabetSource, read_alphabet

DEFAULT_BEAM = 48
MAX_BEAM = 1_000_000
MAX_NBEST = 10_000
TUNING_FRAMES = 100_000
"""Tuning takes an even sample of a set that has more frames, which is half an hour at 50 a second."""

_FRAMES_TO_TELL_BLANK = 50
_BLANK_MARKS = ("-", "_", "ε")
"""How some alphabets, such as torchaudio's, spell the blank in their first column."""


class Decoder:
    """A beam search over the output of a CTC speech model, guided by a language model. Threads can share one.

    `blank` is the blank's column, for an alphabet that does not list it. The default is the last.
    """

    def __init__(
        self,
        model: ModelSource,
        alphabet: AlphabetSource,
        *,
        alpha: float | None = None,
        beta: float | None = None,
        oov_rate: float | None = None,
        beam: int = DEFAULT_BEAM,
        blank: int | None = None,
        hotwords: HotWordList = (),
        hotword_weight: float = DEFAULT_WEIGHT,
        encoding: str = "utf-8",
    ) -> None:
        if not 1 <= beam <= MAX_BEAM:
            raise UsageError(f"--beam takes a number from 1 to {MAX_BEAM:,}, as in --beam {DEFAULT_BEAM}")
        self._given, self._beam = {"alpha": alpha, "beta": beta, "oov_rate": oov_rate}, int(beam)
        Weights().with_given(self._given)  # A wrong weight is refused before the model is loaded.
        self._labels = _labels(alphabet, blank, encoding)
        self.model = as_model(model, encoding)
        if self.model.is_backward:
            raise LmtoolsError(
                "a backward model cannot lead the search; give it to `rescore`, or use a forward one"
            )
        self._spelling = Spelling(self.model, self._labels)
        self._weights = Weights.usual(self._spelling.is_unspaced).with_given(self._given)
        self.set_hotwords(hotwords, hotword_weight, encoding=encoding)

    @property
    def weights(self) -> Weights:
        """`alpha`, `beta` and `oov_rate`."""
        return self._weights

    def set_hotwords(
        self, hotwords: HotWordList, weight: float = DEFAULT_WEIGHT, *, encoding: str = "utf-8"
    ) -> None:
        """Replace the hot words. This is quick, so each utterance can have its own."""
        self._hot = HotPhrases(read_hot_words(hotwords, weight, encoding), self.model, self._spelling)
        self._rules = self._rules_for(self._weights)

    def decode(self, logits: ArrayLike, *, nbest: int = 0, times: bool = False) -> Transcript:
        """The text of one array of frames by labels. `nbest` and `times` fill its `nbest` and `words`."""
        return self._decode_batch([("the array", logits)], _checked(nbest), times)[0][1]

    def decode_all(
        self, logits: Logits, *, nbest: int = 0, times: bool = False
    ) -> Iterator[tuple[str, Transcript]]:
        """Each id and its text, in order. This uses all cores, and holds only a few arrays at a time."""
        decode_batch = partial(self._decode_batch, nbest=_checked(nbest), times=times)
        for batch in ordered_map(decode_batch, in_batches(read_logits(logits))):
            yield from batch

    def stream(self) -> "Stream":
        """Start an utterance whose frames will come in chunks."""
        return Stream(self)

    def tune(self, logits: Logits, transcripts: Transcripts, *, encoding: str = "utf-8") -> Weights:
        """Set the weights that make the fewest errors on held-out speech. Those that were given stay."""
        arrays = dict(read_logits(logits))
        names = source_name(transcripts, "the transcripts"), source_name(logits, "the arrays")
        truth = shared_ids(read_transcripts(transcripts, encoding), names[0], arrays, names[1], partial=True)
        values = sum(math.prod(np.shape(arrays[name])) for name in truth)
        every = math.ceil(values / (TUNING_FRAMES * len(self._labels))) or 1
        truth = {name: truth[name] for name in list(truth)[::every]}
        batches = list(in_batches((name, self._frames(arrays[name], name)) for name in truth))

        def transcribe(weights: Weights) -> Mapping[str, str]:
            rules = self._rules_for(weights)
            trails = map_all(lambda batch: self._search(rules, [frames for _, frames in batch]), batches)
            return dict(zip(truth, (trail.text() for batch in trails for trail in batch), strict=True))

        by_character = self._spelling.is_unspaced
        self._weights = fewest_errors(
            transcribe, truth, [self._weights], self._given, by_character=by_character
        )
        self._rules = self._rules_for(self._weights)
        return self._weights

    def _rules_for(self, weights: Weights) -> Rules:
        spelling = self._spelling
        return Rules(
            spelling.trie,
            spelling.letter_model,
            self._hot.automaton(weights),
            spelling.labels,
            alpha=float(weights.alpha),
            beta=float(weights.beta),
            split_beta=float(weights.beta * spelling.is_unspaced),
            log_oov_rate=weights.log_oov_rate,
            log_unknown=spelling.log_unknown,
            can_split=spelling.has_pieces or spelling.is_unspaced,
            first_root=spelling.first_root,
            inner_root=spelling.inner_root,
            eos=self.model.vocabulary.eos,
            beam=self._beam,
            # The margins grow with the beam, so that a very wide one prunes nothing.
            margin=9.6 + self._beam / 10,
            rival_margin=(self._beam / 100) ** 2,
        )

    def _frames(self, array: Any, name: str) -> Floats:
        frames = checked_frames(array, len(self._labels), name)
        if self._labels[0] and not self._labels[-1] and len(frames) >= _FRAMES_TO_TELL_BLANK:
            best = frames.argmax(axis=1)
            if 2 * np.count_nonzero(best == 0) > len(best) and len(self._labels) - 1 not in best:
                raise FormatError(
                    f"{name}: the blank seems to be the first column, not the last; pass --blank 0"
                )
        return frames

    def _trail(self, search: Search, utterance: int) -> Trail:
        return Trail(
            search.work.trail, search.hypotheses(utterance), self._labels, self._spelling.is_unspaced
        )

    def _search(self, rules: Rules, utterances: Sequence[Floats]) -> list[Trail]:
        search = Search(self.model, rules, len(utterances))
        search.read(utterances, must_end=True)
        return [self._trail(search, index) for index in range(len(utterances))]

    def _decode_batch(
        self, batch: Sequence[tuple[str, Any]], nbest: int, times: bool
    ) -> list[tuple[str, Transcript]]:
        utterances = [self._frames(array, name) for name, array in batch]
        trails = self._search(self._rules, utterances)
        return [
            (name, trail.transcript(nbest, times, log_total(frames) if nbest else 0))
            for (name, _), frames, trail in zip(batch, utterances, trails, strict=True)
        ]


class Stream:
    """An utterance that is decoded as its frames come. However it is cut, the result is that of the whole."""

    def __init__(self, decoder: Decoder) -> None:
        self._decoder, self._search = decoder, Search(decoder.model, decoder._rules, 1)
        self._log_total, self._is_finished = 0.0, False

    def feed(self, logits: ArrayLike) -> None:
        """Search some more frames."""
        if self._is_finished:
            raise UsageError("this stream is finished; start another with decoder.stream()")
        frames = self._decoder._frames(logits, "the chunk")
        self._search.read([frames], must_end=False)
        self._log_total += log_total(frames)

    @property
    def text(self) -> str:
        """The best text so far. Its last word may be unfinished, and later frames can change it."""
        return self._decoder._trail(self._search, 0).text()

    def finish(self, *, nbest: int = 0, times: bool = False) -> Transcript:
        """End the utterance, and give what `Decoder.decode` would."""
        if not self._is_finished:
            self._search.read([self._decoder._frames([], "")], must_end=True)
            self._is_finished = True
        return self._decoder._trail(self._search, 0).transcript(_checked(nbest), times, self._log_total)


def _checked(nbest: int) -> int:
    if not 0 <= nbest <= MAX_NBEST:
        raise UsageError(f"--nbest takes a number up to {MAX_NBEST:,}, as in --nbest 10")
    return nbest


def _labels(source: AlphabetSource, blank: int | None, encoding: str) -> list[str]:
    """What each column of a frame writes."""
    alphabet = read_alphabet(source, encoding)
    labels = list(alphabet.spellings)
    if alphabet.blank is not None:
        if blank is not None and (not -len(labels) <= blank < len(labels) or labels[blank]):
            raise UsageError(f"the alphabet has its blank in column {alphabet.blank}; leave out --blank")
        return labels
    # The blank may be listed under another name: as a mark, or as a special token that `blank` points at.
    column = blank if blank is not None and 0 <= blank < len(labels) else 0
    if labels[column] in _BLANK_MARKS or (column == blank and not labels[column]):
        labels[column] = ""
    elif -len(labels) - 1 <= (blank or 0) <= len(labels):
        labels.insert(len(labels) if blank is None else blank % (len(labels) + 1), "")
    else:
        raise UsageError(f"--blank takes a column from 0 to {len(labels)}, as in --blank 0")
    return labels
