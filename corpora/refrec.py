"""The six tests of SpeechDat's reference recogniser, as files for `recognize` and `wer`."""

import io
import logging
import statistics
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import islice, product
from pathlib import Path

from lmtools.corpora.speechdat import Database, Item
from lmtools.corpora.utterances import Stats
from lmtools.errors import FormatError, LmtoolsError, require_extra
from lmtools.files.reading import File
from lmtools.files.writing import open_output, write_lines
from lmtools.grammar.jsgf import jsgf_token
from lmtools.speech.folders import make_folder, require_unused
from lmtools.speech.lexicon import Lexicon, read_lexicon
from lmtools.speech.transcripts import transcript_lines
from lmtools.text.listing import first_few

log = logging.getLogger(__name__)

TESTS = {
    "I": {"I1"},
    "Q": {"Q1", "Q2"},
    "A": {"A1", "A2", "A3", "A4", "A5", "A6"},
    "BC": {"B1", "C1", "C2", "C3", "C4"},
    "O": {"O2", "O3"},
    "W": {"W1", "W2", "W3", "W4"},
}
"""The corpus codes of each test. BC is a loop of digits; the others are one entry of their vocabulary."""

SAMPLE_RATE = 8000
MAX_PRONUNCIATIONS = 16
RAREST_DIGIT = 0.1
"""A word of the isolated-digit items is a digit if it is this frequent, relative to the commonest."""


def refrec(
    path: File,
    output: File,
    *,
    lexicon: File | None = None,
    held_out: float | None = None,
    encoding: str = "utf-8",
) -> Stats:
    """Write a folder for each test, and `statistics.tsv`, in a new folder. Return the statistics.

    Vocabularies come from the whole database. The references are those of the official test sessions; or
    of `held_out` speakers; or, failing both, of everyone.
    """
    folder = Path(output)
    require_unused(folder)
    database = Database(path, encoding)
    if database.signals:
        require_extra("writing SpeechDat's audio", "speech", "soundfile")
    dictionary = read_lexicon(lexicon or _find_lexicon(database), encoding)
    everyone = held_out is None and database.listed_sessions("TST") is None
    tested = database.items if everyone else database.part("test", held_out)
    spoken = {word for item in database.items if _is_test_item(item) for word in item.text.split()}
    if missing := sorted(word for word in spoken - {"<unk>"} if not dictionary.headword(word)):
        log.warning("%s lacks %s; items with these words are left out", dictionary.name, first_few(missing))
    table = {}
    for test, codes in TESTS.items():
        entries = _vocabulary(test, database.items, dictionary)
        items = [item for item in tested if item.code in codes]
        said = {
            item.id: _vocabulary_entries(item.text, dictionary, test == "BC") for item in items if item.intact
        }
        kept = {
            name: " ".join(words) for name, words in said.items() if words and set(words) <= entries.keys()
        }
        sizes = [len(pronunciations[0].split()) for pronunciations in entries.values()]
        table[test] = {
            "words": len(entries),
            "phonemes per word": round(statistics.fmean(sizes or [0]), 2),
            "utterances": len(kept),
            "damaged": len(items) - len(said),
            "out of vocabulary": len(said) - len(kept),
        }
        if kept:
            _write_test(folder / test, Lexicon(entries), kept, database)
        else:
            log.warning("test %s is not written: no usable %s items", test, ", ".join(sorted(codes)))
    rows = [["test", *table["I"]], *([test, *map(str, row.values())] for test, row in table.items())]
    write_lines(make_folder(folder) / "statistics.tsv", map("\t".join, rows))
    return {"tests": table}


def _is_test_item(item: Item) -> bool:
    return item.intact and any(item.code in codes for codes in TESTS.values())


def _find_lexicon(database: Database) -> Path:
    for file in database.files:
        if file.name.upper() == "LEXICON.TBL":
            return file
    raise FormatError(f"{database.path}: no TABLE/LEXICON.TBL; name the lexicon with --lexicon")


def _vocabulary_entries(text: str, lexicon: Lexicon, loop: bool = False) -> list[str]:
    """A text's vocabulary entries: its words in a loop, or else the whole phrase, joined by underscores."""
    words = lexicon.spoken_words(text)
    return words if loop or not words else ["_".join(words)]


def _pronunciations(entry: str, lexicon: Lexicon) -> Sequence[str]:
    """The lexicon's own for the entry or, for a phrase that it lacks, those of its words in turn."""
    ways = product(*map(lexicon.pronunciations, entry.split("_")))
    return lexicon.pronunciations(entry) or [" ".join(way) for way in islice(ways, MAX_PRONUNCIATIONS)]


def _vocabulary(test: str, items: Sequence[Item], lexicon: Lexicon) -> dict[str, Sequence[str]]:
    """Each entry's pronunciations. A caller's stray answer must not become a word of the test."""

    def answers(codes: Collection[str], loop: bool = False) -> Counter[str]:
        texts = (item.text for item in items if item.code in codes and item.intact)
        said = (entry for text in texts for entry in _vocabulary_entries(text, lexicon, loop))
        return Counter(entry for entry in said if _pronunciations(entry, lexicon))

    if test in ("I", "BC"):
        counts = answers({"I1", "B1"}, loop=True) or answers(TESTS["BC"], loop=True)
        words = {word for word in counts if counts[word] >= RAREST_DIGIT * max(counts.values())}
    elif test == "Q":
        words = set([word for word, _ in answers(TESTS["Q"]).most_common() if "_" not in word][:2])
    else:
        words = set()
        for item in (item for item in items if item.code in TESTS[test]):
            # O2 answers a question, so its prompt is not what should be said.
            texts = [item.prompt] * (item.code != "O2") + [item.text] * item.intact
            options = (entry for text in texts for entry in _vocabulary_entries(text, lexicon))
            words.update(islice((entry for entry in options if _pronunciations(entry, lexicon)), 1))
    return {word: _pronunciations(word, lexicon) for word in sorted(words)}


def _write_test(folder: Path, lexicon: Lexicon, references: dict[str, str], database: Database) -> None:
    top = "<word>+" if folder.name == "BC" else "<word>"
    choices = "\n    | ".join(map(jsgf_token, lexicon.entries))
    grammar = ["#JSGF V1.0 UTF-8;", "grammar refrec;", f"public <test> = {top};", f"<word> = {choices};"]
    write_lines(make_folder(folder) / "vocabulary.txt", lexicon.entries)
    write_lines(folder / "grammar.jsgf", grammar)
    write_lines(folder / "lexicon.dict", lexicon.sphinx_lines())
    write_lines(folder / "reference.txt", transcript_lines(references))
    if silent := [name for name in references if name not in database.signals]:
        log.warning("test %s has no signal file for %s", folder.name, first_few(silent, 3))
    for name in references.keys() & database.signals:
        _write_wav(database.signals[name], make_folder(folder / "audio") / f"{name}.wav")


def _write_wav(signal: Path, wav: Path) -> None:
    """Give headerless A-law samples a header."""
    import soundfile

    try:
        samples, _ = soundfile.read(
            signal, dtype="int16", format="RAW", subtype="ALAW", samplerate=SAMPLE_RATE, channels=1
        )
    except soundfile.LibsndfileError as error:
        raise LmtoolsError(f"{signal}: cannot read it: {error.error_string}") from None
    buffer = io.BytesIO()
    soundfile.write(buffer, samples, SAMPLE_RATE, "ALAW", format="WAV")
    with open_output(wav) as stream:
        stream.write(buffer.getvalue())
