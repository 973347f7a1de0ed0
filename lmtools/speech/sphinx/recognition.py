"""Speech recognition with an n-gram model or a grammar, by pocketsphinx."""

import logging
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lmtools.errors import LmtoolsError, UsageError
from lmtools.files.jobs import job
from lmtools.files.reading import File
from lmtools.files.writing import write_lines
from lmtools.runtime.parallel import using_jobs
from lmtools.speech.audio import Audio, Samples, split_at_pauses
from lmtools.speech.lexicon import Lexicon, read_lexicon
from lmtools.speech.sphinx.decoders import Decoder, Recordings
from lmtools.speech.sphinx.grammar import write_jsgf
from lmtools.text.listing import first_few

if TYPE_CHECKING:
    from lmtools.loading.loading import ModelSource

log = logging.getLogger(__name__)

# The lattice pass can leave a grammar, and the default beams can lose every path through one.
_GRAMMAR_SEARCH: dict[str, Any] = {"bestpath": False, "beam": 1e-80, "pbeam": 1e-80, "wbeam": 1e-60}


@job(reads=["model", "audio", "grammar", "lexicon"], writes=["missing_words"])
def recognize(
    model: "ModelSource | None",
    audio: Audio,
    *,
    grammar: File | None = None,
    lexicon: File | None = None,
    acoustic_model: File | None = None,
    missing_words: File | None = None,
    encoding: str = "utf-8",
    jobs: int | None = None,
) -> dict[str, str]:
    """The words heard in each recording, by utterance id, spelt as the model spells them.

    Give a `model`, or None and a JSGF or Julian `grammar`. `lexicon` and `acoustic_model` default to
    pocketsphinx's US English. The words that the lexicon lacks are written to the file `missing_words`.
    """
    if (model is None) == (grammar is None):
        raise UsageError("give a model or a grammar, but not both")
    with using_jobs(jobs), tempfile.TemporaryDirectory() as folder:
        recordings = Recordings(audio, acoustic_model)
        known = read_lexicon(lexicon, encoding)
        copy = str(Path(folder, "search"))
        if grammar is not None:
            settings, word_of = write_jsgf(grammar, copy, encoding)
            settings |= _GRAMMAR_SEARCH
        elif model is not None:
            # This loads numba, which a grammar does not need.
            from lmtools.speech.sphinx.model import write_trigram

            settings, word_of = {"lm": copy}, {word: word for word in write_trigram(model, copy, encoding)}
        entries = {token: known.pronunciations(word) for token, word in word_of.items()}
        missing = [word for token, word in word_of.items() if not entries[token]]
        if missing_words is not None:
            write_lines(missing_words, missing)
        if missing:
            counts = f"{len(missing):,} of the {'grammar' if grammar else 'model'}'s {len(entries):,} words"
            problem = f"{known.name} lacks {counts}: {first_few(missing, 8)}"
            if grammar or len(missing) == len(entries):
                raise LmtoolsError(f"{problem}; give a --lexicon that has them")
            log.warning("%s; they cannot be recognised until `lmtools export lexicon` adds them", problem)

        def transcribe(decoder: Decoder, utterance: str, samples: Samples) -> str:
            pieces = [samples] if grammar else split_at_pauses(samples, decoder.rate)
            texts = [decoder.call(recordings.files[utterance], "decode", piece.tobytes()) for piece in pieces]
            return " ".join(word_of.get(token, token) for text in texts for token in text.split())

        texts = recordings.decode(transcribe, Lexicon(entries, known.name), settings)
    log.info("Recordings: %s, %.0f s in all", f"{len(texts):,}", sum(recordings.seconds.values()))
    if unheard := [utterance for utterance, text in texts.items() if not text]:
        log.warning("nothing was recognised in %s", first_few(unheard))
    return texts
