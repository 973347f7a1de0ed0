"""The Grid corpus (Cooke et al., 2006): six-word commands, such as "bin blue at f two now"."""

import logging
import os
import random
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

from lmtools.corpora.utterances import (
    Split,
    Stats,
    Utterance,
    read_each,
    split_speakers,
    summarize,
    text_of,
    warn_of_strangers,
)
from lmtools.errors import FormatError, UsageError
from lmtools.files.reading import File
from lmtools.speech.folders import AUDIO_SUFFIXES, files_under
from lmtools.speech.lexicon import Lexicon, read_lexicon
from lmtools.speech.transcripts import Transcripts, read_transcripts, source_name
from lmtools.text.typed_text import fold, strip_punctuation, typed_lines

log = logging.getLogger(__name__)


def _by_initial(words: str) -> dict[str, str]:
    return {word[0]: word for word in words.split()}


_DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_NUMERALS = {str(number): word for number, word in enumerate(_DIGITS)}

SLOTS = {
    "command": _by_initial("bin lay place set"),
    "colour": _by_initial("blue green red white"),
    "preposition": _by_initial("at by in with"),
    "letter": {letter: letter for letter in "abcdefghijklmnopqrstuvxyz"},
    "digit": {numeral.replace("0", "z"): word for numeral, word in _NUMERALS.items()},
    "adverb": _by_initial("again now please soon"),
}
"""For each position in a sentence, its words by their codes in file names."""

KEYWORDS = ("colour", "letter", "digit")
MAX_TALKERS = 10_000

_SUFFIXES = {".align", ".mpg", ".mp4", *AUDIO_SUFFIXES}
_NAME = re.compile("".join(f"[{''.join(codes)}]" for codes in SLOTS.values()))
_ALIGN_LINE = re.compile(r"\s*(\d+)\s+(\d+)\s+(\S+)\s*")
_TALKER_FOLDER = re.compile(r"s\d+(?![a-z\d])", re.I)
_MEDIUM_FOLDER = re.compile(r"align|audio|video|wav|flac|mpg", re.I)


def sentence(name: str) -> str:
    """The sentence that a file name or utterance id stands for: `s1/bbaf2n` is "bin blue at f two now"."""
    code = re.split(r"[/\\_-]", os.path.splitext(name)[0])[-1].lower()
    if not _NAME.fullmatch(code):
        raise FormatError(f"{name}: not a Grid name, which has a character for each word, as in bbaf2n")
    return " ".join(words[character] for character, words in zip(code, SLOTS.values(), strict=True))


def prompts(talkers: int = 34, *, seed: int = 0, ids: bool = False) -> Iterator[str]:
    """For each talker in turn, all 1,000 combinations of the keywords, shuffled.

    A talker has each filler 250 times, equally often with every letter and digit. No sentence is repeated
    within 64 talkers. With `ids`, each line starts with a name such as `s1/bbaf2n`.
    """
    if not 1 <= talkers <= MAX_TALKERS:
        raise UsageError(f"--talkers takes a number from 1 to {MAX_TALKERS:,}, as in --talkers 34")
    names = (f"s{talker}/{code}" for talker, codes in _design(talkers, random.Random(seed)) for code in codes)
    return (f"{name} {sentence(name)}" if ids else sentence(name) for name in names)


def _design(talkers: int, chance: random.Random) -> Iterator[tuple[int, list[str]]]:
    """Each talker's number and the codes of their sentences.

    The fillers form Latin squares. For one letter and digit, each of the four colours gets a different command,
    preposition and adverb. Which filler comes first depends on the letter and digit, and on the talker.
    """
    commands, colours, prepositions, letters, digits, adverbs = map(list, SLOTS.values())
    pairs, offsets = list(product(letters, digits)), list(product(range(4), repeat=3))
    chance.shuffle(pairs)
    chance.shuffle(offsets)
    for talker in range(talkers):
        first_command, first_preposition, first_adverb = offsets[talker % len(offsets)]
        codes = [
            commands[(first_command + step + pair_number) % 4]
            + colour
            + prepositions[(first_preposition + step + pair_number // 4) % 4]
            + "".join(pair)
            + adverbs[(first_adverb + step + pair_number // 16) % 4]
            for pair_number, pair in enumerate(pairs)
            for step, colour in enumerate(colours)
        ]
        chance.shuffle(codes)
        yield talker + 1, codes


def grammar() -> list[str]:
    """The lines of the JSGF grammar of all 64,000 sentences."""
    top = f"public <sentence> = {' '.join(f'<{slot}>' for slot in SLOTS)};"
    rules = [f"<{slot}> = {' | '.join(words.values())};" for slot, words in SLOTS.items()]
    return ["#JSGF V1.0;", "grammar grid;", top, *rules]


def dictionary() -> list[str]:
    """The lines of a pocketsphinx dictionary of the 51 words, in which "a" is a letter and "z" may be "zed"."""
    english = read_lexicon()
    entries = {word: english.pronunciations(word) for words in SLOTS.values() for word in words.values()}
    return list(Lexicon(entries | {"a": ["EY"], "z": ["Z EH D", "Z IY"]}).sphinx_lines())


def read(
    path: File, *, split: Split = None, held_out: float | None = None, encoding: str = "utf-8"
) -> list[Utterance]:
    """An utterance for each talker and name: from its `.align` file if there is one, or else from the name."""
    files = files_under(path)
    sources: dict[tuple[str, str], Path] = {}
    for file in files:
        key = _talker(file, path), file.stem
        if file.suffix.lower() == ".align" or (file.suffix.lower() in _SUFFIXES and key not in sources):
            sources[key] = file
    if not sources:
        raise FormatError(f"{path}: no Grid files; name an unpacked folder of .align files or recordings")
    warn_of_strangers([file for file in files if file.suffix.lower() not in _SUFFIXES], "Grid")
    texts = read_each(list(sources.values()), lambda file: _said(file, encoding))
    utterances = [
        Utterance(name, talker, said, {"talker": talker} | {slot: _keyword(said, slot) for slot in KEYWORDS})
        for (talker, name), said in sorted(zip(sources, texts, strict=True))
    ]
    utterances = split_speakers(utterances, split, held_out)
    if len({one.id for one in utterances}) < len(utterances):
        return [replace(one, id=f"{one.speaker}/{one.id}") for one in utterances]
    return utterances


def _talker(file: Path, root: File) -> str:
    """The nearest folder named like `s1`, or else the folders below the root that do not name a medium."""
    for folder in Path(os.path.abspath(file)).parts[-2:-4:-1]:
        if numbered := _TALKER_FOLDER.match(folder):
            return numbered[0]
    folders = [name for name in file.relative_to(root).parts[:-1] if not _MEDIUM_FOLDER.match(name)]
    return "_".join("/".join(folders).split()) or "unnamed"


def _said(file: Path, encoding: str) -> str:
    named = sentence(str(file))
    if file.suffix.lower() != ".align":
        return named
    words = []
    for number, line in enumerate(typed_lines(file, encoding), 1):
        if segment := _ALIGN_LINE.fullmatch(line):
            words.append(segment[3].lower())
        elif line.strip():
            raise FormatError(f"{file}:{number}: expected 'start end word', as in '23750 29500 bin'")
    said = " ".join(word for word in words if word not in ("sil", "sp"))
    if len(said.split()) < len(SLOTS):
        raise FormatError(f"{file}: it has {said!r}, where its name means {named!r}; was it cut short?")
    if said != named:
        log.warning("%s has %r, where its name means %r", file, said, named)
    return said


def _keyword(said: str, slot: str) -> str:
    """The words that belong to a slot, or "-". Their position does not matter, as no word is in two slots."""
    return " ".join(word for word in said.split() if word in SLOTS[slot].values()) or "-"


text = partial(text_of, read)


def stats(path: File, **selection: Any) -> Stats:
    """Totals, and tables by talker and by each keyword. The keywords of `read` select the utterances."""
    return summarize(read(path, **selection))


def score(hypothesis: Transcripts, *, encoding: str = "utf-8") -> Stats:
    """Error rates for each keyword and for sentences, in which any keyword is wrong; and letter confusions.

    What was said is read from each utterance's id.
    """
    errors: Counter[str] = Counter()
    confusions: Counter[str] = Counter()
    texts = read_transcripts(hypothesis, encoding)
    if not texts:
        raise UsageError("no transcripts to score")
    for utterance, written in sorted(texts.items()):
        try:
            said = sentence(utterance)
        except FormatError as error:
            raise FormatError(f"{source_name(hypothesis, 'the hypothesis')}: the id {error}") from None
        heard = " ".join(_NUMERALS.get(word, word) for word in strip_punctuation(fold(written)).split())
        wrong = [slot for slot in KEYWORDS if _keyword(said, slot) != _keyword(heard, slot)]
        errors.update([*wrong, "sentence"] if wrong else [])
        if "letter" in wrong:
            confusions[f"{_keyword(said, 'letter')} as {_keyword(heard, 'letter')}"] += 1
    return {
        "sentences": len(texts),
        "error rates": {
            name: {"errors": errors[name], "percent": 100 * errors[name] / len(texts)}
            for name in (*KEYWORDS, "sentence")
        },
        "letter confusions": {pair: {"times": times} for pair, times in confusions.most_common()},
    }
