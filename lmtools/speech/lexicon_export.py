"""`export lexicon`: a pronunciation dictionary that has all of a model's words."""

import logging

from lmtools.errors import LmtoolsError
from lmtools.files.jobs import job
from lmtools.files.reading import File
from lmtools.files.writing import content_suffix, write_lines
from lmtools.loading.loading import ModelSource, as_model
from lmtools.runtime import progress
from lmtools.runtime.parallel import using_jobs
from lmtools.speech.guessing import MAX_LETTERS, PronunciationGuesser
from lmtools.speech.lexicon import Lexicon, read_lexicon
from lmtools.speech.sphinx.model import spoken_words
from lmtools.text.listing import first_few

log = logging.getLogger(__name__)

_SPHINX_SUFFIXES = (".dict", ".dic")


@job(reads=["model", "lexicon"], writes=["output"])
def export_lexicon(
    model: ModelSource,
    output: File = "-",
    *,
    lexicon: File | None = None,
    encoding: str = "utf-8",
    jobs: int | None = None,
) -> dict[str, str]:
    """Write `lexicon`, by default pocketsphinx's English one, with the words of the model that it lacks.

    Their pronunciations are guessed from how the lexicon's own words are spelt. They come last, likeliest first,
    and are also returned. A name that ends in .dict or .dic gets pocketsphinx's `word(2)` for an alternative;
    any other repeats the word, as Kaldi does.
    """
    with using_jobs(jobs):
        known = read_lexicon(lexicon, encoding)
        words = spoken_words(as_model(model, encoding).word_table())
        # Decoders match words exactly, so one that is listed in another case is listed again.
        respelt = {word: known.pronunciations(word) for word in words if known.headword(word)}
        missing = [word for word in words if word not in respelt]
        with progress.task("Guessing pronunciations"):
            found = PronunciationGuesser(known).guess(missing) if missing else {}
    guessed = {word: found[word] for word in missing if word in found}
    if not respelt and not guessed:
        raise LmtoolsError(
            f"{known.name} has none of the model's words or letters; give a --lexicon of its language"
        )
    extended = Lexicon({**known.entries, **respelt, **{word: [said] for word, said in guessed.items()}})
    is_for_sphinx = content_suffix(output) in _SPHINX_SUFFIXES
    write_lines(output, extended.sphinx_lines() if is_for_sphinx else extended.kaldi_lines())
    log.info(f"{known.name} has {len(respelt):,} of the model's {len(words):,} words")
    if guessed:
        log.info(
            f"The last {len(guessed):,} lines are guesses, likeliest word first: {first_few(guessed, 8)}"
        )
    if left_out := [word for word in missing if word not in guessed]:
        log.warning(
            f"{len(left_out):,} of the words cannot be guessed ({first_few(left_out, 8)}), and so are left out; "
            + (
                f"the limit is {MAX_LETTERS} letters"
                if min(map(len, left_out)) > MAX_LETTERS
                else "training with --spoken writes numbers in words and drops punctuation"
            )
        )
    return guessed
