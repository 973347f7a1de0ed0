"""All the usual ways to say a Japanese word, for a recogniser's dictionary."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from lmtools.segmenting.mecab import Dictionary, Entry
from lmtools.segmenting.normalising import MARKER, normalise
from lmtools.segmenting.open_jtalk import other_readings, say, sound
from lmtools.segmenting.pronouncing import KATAKANA, guess_pronunciation, spell_letters, to_katakana
from lmtools.segmenting.readings_in_context import (
    KANJI,
    MAX_WORD_CHARS,
    NOT_JAPANESE,
    NUMERAL,
    ContextReader,
    Token,
)
from lmtools.segmenting.tokenizer import Settings

MAX_EXTRA_COST = 3500
"""A dictionary's reading is usual if it costs at most this much more than the commonest of its part of speech."""

# A number is asked about before each of these counters, and a counter after each of these numbers.
_COUNTERS = ("本", "歳", "回", "人", "時", "年")
_NUMBERS = ("1", "2", "3", "4", "10")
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
    reader = _WordReader(Dictionary(segmenter or Settings()))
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
        if users := self._dictionary.users_entries(word):
            return [entry.reading for entry in users], False
        if NUMERAL.fullmatch(word):
            return list(self._of_number(word, given)), False
        if word in _PARTS_OF_NUMBERS:
            return [] if pos else list(_PARTS_OF_NUMBERS[word]), False
        entries = self._dictionary.entries(word)
        if not (KANJI.search(word) or NOT_JAPANESE.search(word) or any(map(str.isalpha, word))):
            return [], False
        if KATAKANA.fullmatch(
            to_katakana(word)
        ):  # Kana is read as it is written, but for は, へ and long vowels.
            return [] if given else _of_kana(word, _usual(entries, pos)), False
        alone = self._context.read([Token(word, "", pos)])[0].reading
        found = [*_usual(entries, pos), *other_readings(word, MAX_EXTRA_COST)]
        is_listed = bool(entries) or (
            all(said.is_listed for said in say(word)) and alone != spell_letters(word)
        )
        if (
            not entries
            or NOT_JAPANESE.search(word)
            or sound(alone) in {sound(e.reading) for e in entries if pos in ("", e.pos[0])}
        ):
            found.insert(0, alone)
        if word.isascii() and word.isalpha():
            found += self._of_latin(word, is_listed)
        if (
            not is_listed
            or any("助数詞" in "".join(entry.pos) or entry.pos[0] == "接尾辞" for entry in entries)
            or NOT_JAPANESE.search(word)
        ):
            found += self._of_counter(word) if len(word) <= 3 and not word[0].isdigit() else []
        if word[0].isdigit():
            is_listed = True
        return found, not is_listed

    def _of_latin(self, word: str, is_listed: bool) -> list[str]:
        """Capitals may be said as letters, as USB is, or as a word, as GNOME is."""
        as_word = "".join(said.kana for said in say(word.capitalize())) if len(word) > 3 else ""
        return [as_word, guess_pronunciation(word) if not is_listed else ""]

    def _pair(self, number: str, counter: str, before: str = "") -> tuple[str, str]:
        """How a number and its counter are each said."""
        tokens = [*([Token(before, "", "")] if before else []), Token(number, "", ""), Token(counter, "", "")]
        tokens[-1] = tokens[-1]._replace(reading=to_katakana(counter) if counter == "つ" else "")
        *_, last = said = self._context.read(tokens)
        if last.word == counter and said[-2].word == number:
            return said[-2].reading, last.reading
        # Where the two are one word, as ツイタチ and ヒトリ are, the number is its first two sounds.
        return (
            (last.reading[:2], last.reading[2:])
            if last.word == number + counter and number in ("1", "2", "一", "二")
            else ("", "")
        )

    def _of_number(self, word: str, given: str) -> Iterator[str]:
        plain = "".join(said.kana for said in say(word))
        forms = [plain]
        if given in ("", plain, guess_pronunciation(word)):
            forms += [self._pair(word, counter)[0] for counter in _COUNTERS]
            if len(word) <= (2 if word.isascii() else 3):  # It may be part of a date.
                forms += [
                    self._pair(word, "月")[0],
                    self._pair(word, "日")[0],
                    self._pair(word, "日", "4月")[0],
                ]
            if len(word) == 1:
                forms.append(self._pair(word, "つ")[0])
            forms += (
                _usual(self._dictionary.entries(word), "名詞")
                if len(word) == 1 and not word.isdigit()
                else []
            )
        else:
            forms = [given]
        for form in filter(None, forms):
            yield form
            if not form.endswith(("ロク", "ャク", "オク", "ゼロゼロ")):
                yield from (form.removesuffix(a) + b for a, b in _OTHER_ENDINGS.items() if form.endswith(a))
        if word.isdigit() and word.isascii() and not given:
            yield from _PARTS_OF_NUMBERS.get(word, ())
            yield guess_pronunciation(word.lstrip("0"))
            if len(word) == 2:  # It may follow a decimal point.
                yield "".join(map(guess_pronunciation, word))

    def _of_counter(self, word: str) -> list[str]:
        forms = [self._pair(number, word)[1] for number in _NUMBERS]
        return [*forms, self._pair("1", word, "4月")[1]]


def _of_kana(word: str, listed: list[str]) -> list[str]:
    written = to_katakana(word)
    sounds = {
        sound(written),
        sound(written.replace("ハ", "ワ")),
        written.replace("ヘ", "エ"),
        written.replace("イウ", "ユー"),
    }
    return [kana for kana in listed if sound(kana) in sounds or len(word) > 1] or [written]


def _usual(entries: Sequence[Entry], pos: str) -> list[str]:
    """The readings of the entries for a part of speech, or for any, but for rare ones and people's names."""
    entries = [entry for entry in entries if entry.pos[0] == pos] or entries
    if not entries:
        return []
    lowest: dict[str, int] = {}
    usual = []
    for entry in entries:
        is_marginal = entry.pos[0] == "記号" or "人名" in entry.pos
        limit = (
            entries[0].cost + 1000
            if is_marginal
            else lowest.setdefault(entry.pos[0], entry.cost) + MAX_EXTRA_COST
        )
        if entry.cost <= min(limit, entries[0].cost + 2 * MAX_EXTRA_COST):
            usual.append(entry.reading)
    return usual
