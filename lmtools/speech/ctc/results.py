"""What decoding and rescoring give, and how that is written."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from lmtools.files.cells import table_cell


class Hypothesis(NamedTuple):
    """One text of an n-best list."""

    text: str
    score: float
    """What the list is ranked by: the acoustic score, the weighted language score, and the bonuses."""
    acoustic: float
    """The natural log probability of the text under the speech model, summed over its alignments."""
    log10_prob: float
    """Under the language model, with `</s>`."""


class Word(NamedTuple):
    """A word of a transcript. It lies in the frames from `start` to just before `end`."""

    text: str
    start: int
    end: int
    confidence: float


class Transcript(str):
    """The best text of an utterance, as a string. The two lists are filled if they were asked for."""

    nbest: Sequence[Hypothesis] = ()
    words: Sequence[Word] = ()


def nbest_lines(results: Iterable[tuple[str, Transcript]], size: int) -> Iterator[str]:
    """A tab-separated table with a header, which `rescore` reads."""
    yield "id\trank\tscore\tacoustic\tlog10_prob\ttext"
    for name, transcript in results:
        for rank, (text, score, acoustic, log10_prob) in enumerate(transcript.nbest[:size], 1):
            yield f"{table_cell(name)}\t{rank}\t{score:.4f}\t{acoustic:.4f}\t{log10_prob:.4f}\t{table_cell(text)}"


def ctm_lines(results: Iterable[tuple[str, Transcript]], frame_s: float) -> Iterator[str]:
    """NIST's CTM: a line for each word, with its id, channel, start and length in seconds, text and confidence."""
    for name, transcript in results:
        for text, start, end, confidence in transcript.words:
            yield f"{name} 1 {start * frame_s:.3f} {(end - start) * frame_s:.3f} {text} {confidence:.3f}"
