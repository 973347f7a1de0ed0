"""`decode`: from the output of a CTC speech model to text."""

from collections.abc import Iterator
from typing import Any

from lmtools.loading.loading import ModelSource
from lmtools.runtime import progress
from lmtools.runtime.parallel import using_jobs
from lmtools.speech.ctc.decoder import Decoder
from lmtools.speech.ctc.frames import Logits
from lmtools.speech.ctc.results import Transcript
from lmtools.speech.ctc.weights import check_tuning
from lmtools.speech.transcripts import Transcripts
from lmtools.text.alphabet import AlphabetSource


def decode_each(
    model: ModelSource,
    logits: Logits,
    alphabet: AlphabetSource,
    *,
    tune: Logits | None = None,
    transcripts: Transcripts | None = None,
    nbest: int = 0,
    times: bool = False,
    encoding: str = "utf-8",
    **settings: Any,
) -> Iterator[tuple[str, Transcript]]:
    """`decode`, an utterance at a time."""
    check_tuning(tune, transcripts, "dev.npz")
    decoder = Decoder(model, alphabet, encoding=encoding, **settings)
    if tune is not None and transcripts is not None:
        decoder.tune(tune, transcripts, encoding=encoding)
    with progress.task("Decoding") as advance:
        for result in decoder.decode_all(logits, nbest=nbest, times=times):
            advance(1)
            yield result


def decode(
    model: ModelSource, logits: Logits, alphabet: AlphabetSource, *, jobs: int | None = None, **settings: Any
) -> dict[str, Transcript]:
    """The text of each utterance in `logits`, on all cores.

    `tune` and `transcripts` are held-out arrays and their texts, on which the weights are first tuned. `nbest` and
    `times` are as for `Decoder.decode`, and the other settings are those of `Decoder`.
    """
    with using_jobs(jobs):
        return dict(decode_each(model, logits, alphabet, **settings))
