"""All the usual ways to say a Japanese word, for a recogniser's dictionary."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple

from lmtools.runtime.parallel import job_count, ordered_map
from lmtools.runtime.workers import ProcessPool
from lmtools.segmenting.japanese.mecab import Dictionary, Entry
from lmtools.segmenting.japanese.open_jtalk import listed_reading, other_readings, say, sound
from lmtools.segmenting.japanese.pronouncing import KATAKANA, guess_pronunciation, spell_letters, to_katakana
from lmtools.segmenting.japanese.readings_in_context import (
    MAX_WORD_CHARS,
    NOT_JAPANESE,
    NUMERAL,
    ContextReader,
    Token,
)
from lmtools.segmenting.normalising import MARKER, normalise
from lmtools.segmenting.tokenizer import Settings

MAX_EXTRA_COST = 3500
"""A dictionary's reading is usual if it costs at most this much more than the commonest of its part of speech."""

_LEAST_WORDS_PER_PROCESS = 2000
"""These are read in about the time that a process takes to start."""

# A number is asked about before each of these counters, and a counter after each of these numbers.
_COUNTERS = ("本", "歳", "回", "人", "時", "年")
_NUMBERS = ("1", "2", "3", "4", "10")
_NOMINAL = ("名詞", "接尾辞")
"""MeCab often takes one of these for the other."""
_OTHER_ENDINGS = {
    "ジュッ": "ジッ",
    "ナナ": "シチ",
    "シチ": "ナナ",
    "キュー": "ク",
    "ク": "キュー",
    "ハッ": "ハチ",
    "ゼロ": "レー",
}
"""Either is right at the end of a number, and the libraries give only one."""
_PARTS_OF_NUMBERS = {",": ("セン", "ゼン"), ".": ("テン",), "000": ("セン", "ゼン")}
"""A model of plain words has 1,000 and 3.14 as three words each."""


class Readings(NamedTuple):
    kana: tuple[str, ...]
    """Sounds in katakana, likeliest first. There are none for punctuation, or if no library has any."""
    guessed: bool
    """Whether they come from the spelling alone, since no dictionary lists the word."""


def readings_of(words: Sequence[tuple[str, str, str]], segmenter: Settings | None = None) -> list[Readings]:
    """The readings of each `(word, part of speech, reading)`. The last two may be empty.

    A reading that is given comes first. `segmenter` names the dictionaries, if they are not the default.
    """
    work = partial(_read_words, segmenter or Settings())
    if (processes := min(job_count(), len(words) // _LEAST_WORDS_PER_PROCESS)) < 2:
        return work(words)
    share = len(words) // processes + 1
    shares = (words[start : start + share] for start in range(0, len(words), share))
    return list(chain.from_iterable(ordered_map(work, shares, ProcessPool(processes))))


def _read_words(settings: Settings, words: Sequence[tuple[str, str, str]]) -> list[Readings]:
    reader = _WordReader(Dictionary(settings))
    return [reader.readings(normalise(word), pos, reading) for word, pos, reading in words]


class _WordReader:
    def __init__(self, dictionary: Dictionary) -> None:
        self._dictionary, self._context = dictionary, ContextReader(dictionary)

    def readings(self, word: str, pos: str, given: str) -> Readings:
        if not word.strip() or len(word) > MAX_WORD_CHARS or MARKER.fullmatch(word):
            return Readings((given,) if given else (), guessed=False)
        found, guessed = self._found(word, pos, given)
        distinct: dict[str, str] = {}
        for kana in filter(None, [given, *found]):
            distinct.setdefault(kana if NOT_JAPANESE.search(word) else sound(kana), kana)
        return Readings(tuple(distinct.values()), guessed and bool(distinct))

    def _found(self, word: str, pos: str, given: str) -> tuple[list[str], bool]:
        """The word's readings, perhaps with repeats and blanks, and whether they are guessed."""
        if users := self._dictionary.users_entries(word):
            return [entry.reading for entry in users], False
        if NUMERAL.fullmatch(word):
            return list(self._of_number(word, given)), False
        if word in _PARTS_OF_NUMBERS and not pos:
            return list(_PARTS_OF_NUMBERS[word]), False
        entries = self._dictionary.entries(word)
        if KATAKANA.fullmatch(to_katakana(word)):
            return [] if given else _of_kana(word, _usual(entries, pos)), False
        if not (NOT_JAPANESE.search(word) or any(map(str.isalpha, word))):
            return [], False

        alone = self._context.read([Token(word, "", pos)])[0].reading
        in_dictionary = all(said.is_listed for said in say(word))
        found = _usual(entries, pos)
        if in_dictionary:  # Guessing is slow, so a word that needs it is not asked about again.
            found += [listed_reading(word), *other_readings(word, MAX_EXTRA_COST)]
        if not entries or NOT_JAPANESE.search(word) or sound(alone) in map(sound, found):
            found.insert(0, alone)
        is_spelt_out = alone == spell_letters(word)
        if word.isascii() and word.isalpha():
            # Capitals may be said as letters, as USB is, or as a word, as GNOME is.
            found.append(
                _said(word.capitalize()) if len(word) > 3 and (is_spelt_out or word.isupper()) else ""
            )
            found.append("" if entries else guess_pronunciation(word))
        if (entries or in_dictionary) and _may_count(word, entries):
            found += [self._pair(number, word)[1] for number in _NUMBERS] + [self._pair("1", word, "4月")[1]]
        return found, not (
            entries or (in_dictionary and (len(word) == 1 or not is_spelt_out)) or word[0].isdigit()
        )

    def _pair(self, number: str, counter: str, before: str = "") -> tuple[str, str]:
        """How a number and its counter are each said."""
        tokens = [Token(word, "ツ" if word == "つ" else "", "") for word in (before, number, counter) if word]
        said = self._context.read(tokens)
        if [token.word for token in said[-2:]] == [number, counter]:
            return said[-2].reading, said[-1].reading
        if said[-1].word == number + counter and number in "12一二":
            # These are one word, as ツイタチ and ヒトリ are.
            return said[-1].reading[:2], said[-1].reading[2:]
        return "", ""

    def _of_number(self, word: str, given: str) -> Iterator[str]:
        forms = [given]
        if given in ("", plain := _said(word), guess_pronunciation(word)):
            counters = [*_COUNTERS, *(["つ"] if len(word) == 1 else [])]
            forms = [plain, *(self._pair(word, counter)[0] for counter in counters)]
            if len(word) <= (2 if word.isascii() else 3):  # It may be part of a date.
                forms += [self._pair(word, *date)[0] for date in [("月",), ("日",), ("日", "4月")]]
            if len(word) == 1 and not word.isascii():
                forms += _usual(self._dictionary.entries(word), "名詞")
        for form in filter(None, forms):
            yield form
            if not form.endswith(("ロク", "ャク", "オク", "ゼロゼロ")):
                yield from (form.removesuffix(a) + b for a, b in _OTHER_ENDINGS.items() if form.endswith(a))
        if word.isascii() and not given:
            yield from _PARTS_OF_NUMBERS.get(word, ())
            yield guess_pronunciation(word.lstrip("0"))
            if len(word) == 2:  # It may follow a decimal point.
                yield "".join(map(guess_pronunciation, word))


def _said(word: str) -> str:
    return "".join(said.kana for said in say(word))


def _may_count(word: str, entries: Sequence[Entry]) -> bool:
    """Whether a word may be a counter or a unit, and so may sound different after a number."""
    is_counter = any(entry.pos[0] == "接尾辞" or "助数詞" in "".join(entry.pos) for entry in entries)
    return len(word) <= 3 and not word[0].isdigit() and (is_counter or bool(NOT_JAPANESE.search(word)))


def _of_kana(word: str, listed: list[str]) -> list[str]:
    """Kana is said as it is written, but for long vowels and the particles は, へ and を."""
    written = to_katakana(word)
    return [kana for kana in listed if len(word) > 1 or word in "はへを" or kana == written] or [written]


def _usual(entries: Sequence[Entry], pos: str) -> list[str]:
    """The readings of the entries for a part of speech, or for any, except for rare ones and people's names."""
    alike = _NOMINAL if pos in _NOMINAL else (pos,)
    entries = [entry for entry in entries if entry.pos[0] in alike] or entries
    lowest: dict[str, int] = {}
    usual = []
    for entry in entries:
        extra, best = entry.cost - lowest.setdefault(entry.pos[0], entry.cost), entries[0].cost
        if entry.pos[0] == "記号" or "人名" in entry.pos:
            is_usual = entry.cost <= best + MAX_EXTRA_COST // 3
        else:
            # Verbs that are spelt alike, as the two 行った are, are seldom so rare as their costs say.
            is_usual = (
                extra <= MAX_EXTRA_COST or entry.pos[0] == "動詞"
            ) and entry.cost <= best + 2 * MAX_EXTRA_COST
        if is_usual:
            usual.append(entry.reading)
    return usual
