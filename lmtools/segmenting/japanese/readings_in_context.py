"""Gives `word+reading+POS` tokens the readings that they have in their sentence.

MeCab reads each word alone, so that 3本 is サン ポン and 20日 is ニジュー カ. Open JTalk knows better, but is several
times slower and finds other words. So it is asked only about each doubtful word with its neighbours, and once for
each such phrase. Its answer is then shared out among MeCab's words.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple

from lmtools.segmenting.japanese.mecab import Dictionary
from lmtools.segmenting.japanese.open_jtalk import is_said_as, listed_reading, say, sound

DOUBT = "\x01"
"""Stands before a token whose reading may depend on its neighbours."""
MAX_PHRASE_TOKENS = 24
MAX_WORD_CHARS = 40

NUMERAL = re.compile("[0-9〇一二三四五六七八九十百千万億兆]+")
KANJI = re.compile("[一-鿿々〇\U00020000-\U0002ffff]")
NOT_JAPANESE = re.compile("[0-9A-Za-z%&°$¥€£+=×÷@]")
_CURRENCIES = {"$": "ドル", "¥": "円", "€": "ユーロ", "£": "ポンド"}
_PHRASE = re.compile(
    rf"{DOUBT}[^ ]++(?: (?:[^ ]++ )?{DOUBT}[^ ]++){{0,{MAX_PHRASE_TOKENS // 2}}}(?: [^ {DOUBT}]++)?"
)
# What MeCab takes apart, but is one number: 1,000, 3.14, 10:30 or $5. It matches words with spaces between them.
_WRITTEN_NUMBER = re.compile(
    r"(?<![^ ])(?:[$¥€£] )?(?:\d{1,3}(?: , \d{3})+|[012]?\d : [0-5]\d|\d+)(?: \. \d+)*(?![^ ])"
)


class Token(NamedTuple):
    word: str
    reading: str
    pos: str
    is_doubtful: bool = True

    @classmethod
    def of(cls, text: str) -> "Token":
        word, reading, pos = text.lstrip(DOUBT).rsplit("+", 2)
        return cls(word, reading, pos, text[0] == DOUBT)


class ContextReader:
    def __init__(self, dictionary: Dictionary) -> None:
        self._dictionary = dictionary
        self._reread = lru_cache(maxsize=1 << 17)(self._reread_phrase)

    def is_doubtful(self, word: str, reading: str) -> bool:
        """Whether a word is a number, is foreign, or has kanji that the dictionary reads in several ways or none."""
        if len(word) > MAX_WORD_CHARS or not (KANJI.search(word) or NOT_JAPANESE.search(word)):
            return False
        if self._dictionary.users_entries(word):
            return False
        if NOT_JAPANESE.search(word) or NUMERAL.fullmatch(word) or not reading:
            return True
        if any(sound(entry.reading) != sound(reading) for entry in self._dictionary.entries(word)):
            return True
        return sound(listed_reading(word) or reading) != sound(reading)

    def reread(self, tokens: str) -> str:
        """A sentence of tokens, with better readings for those that are marked with `DOUBT`."""
        parts: list[str] = []
        done = 0
        for phrase in _PHRASE.finditer(tokens):
            start = max(done, tokens.rfind(" ", 0, max(phrase.start() - 1, 0)) + 1)
            start += tokens[start] == " "
            parts += tokens[done:start], self._reread(tokens[start : phrase.end()])
            done = phrase.end()
        return "".join([*parts, tokens[done:]])

    def _reread_phrase(self, phrase: str) -> str:
        fields = [token.rsplit("+", 2) for token in phrase.replace(DOUBT, "").split(" ")]
        words, readings, _ = map("".join, zip(*fields, strict=True))
        if not NOT_JAPANESE.search(words) and is_said_as(words, readings):
            return phrase.replace(DOUBT, "")
        tokens = list(map(Token.of, phrase.split(" ")))
        return " ".join("+".join(token[:3]) for token in self.read(_whole_numbers(tokens)))

    def read(self, tokens: Sequence[Token]) -> list[Token]:
        """The tokens of a phrase with the readings that they have in it. Some may have become one."""
        texts = _to_be_said(tokens)
        ends = {end: count for count, end in enumerate(accumulate(map(len, texts)), 1)}
        result: list[Token] = []
        said, done, kana = say("".join(texts)), 0, ""
        for index, word in enumerate(said, 1):
            kana += word.kana
            if ends.get(word.stop, 0) > done and (index == len(said) or said[index].stop > word.stop):
                # Both have a boundary here, so the tokens since the last such place are said as `kana`.
                after_number = done > 0 and bool(NUMERAL.match(tokens[done - 1].word[-1]))
                result += self._shared_out(tokens[done : ends[word.stop]], kana, after_number)
                done, kana = ends[word.stop], ""
        return [*result, *tokens[done:]]

    def _shared_out(self, tokens: Sequence[Token], kana: str, after_number: bool) -> Sequence[Token]:
        if not kana or not any(token.is_doubtful for token in tokens):
            return tokens
        if sound(kana) == sound("".join(token.reading for token in tokens)):
            return tokens
        if readings := self._listed_readings(tokens, sound(kana)):
            return [token._replace(reading=reading) for token, reading in zip(tokens, readings, strict=True)]
        word = "".join(token.word for token in tokens)
        if len(tokens) == 1:
            # A reading that the dictionary lacks for a word that it has comes from seeing too little of the sentence.
            is_free = (
                after_number or NOT_JAPANESE.search(word) or NUMERAL.fullmatch(word) or not tokens[0].reading
            )
            is_free = is_free or (tokens[0].pos == "名詞" and kana == listed_reading(word))
            return [tokens[0]._replace(reading=kana)] if is_free else tokens
        if any(text.endswith(" ") for text in _to_be_said(tokens)):  # Such words, as in New York, stay apart.
            return [alone for token in tokens for alone in self.read([token])]
        if NUMERAL.match(word[0]) or NOT_JAPANESE.match(word[0]):
            return self._number_and_counter(tokens, kana)
        if all(token.is_doubtful for token in tokens):
            return [Token(word, kana, tokens[0].pos)]
        return tokens

    def _number_and_counter(self, tokens: Sequence[Token], kana: str) -> Sequence[Token]:
        """The first token takes what the others leave, as in ハツ カ. If they fit no end, they join it: ツイタチ."""
        for cut in range(len(kana) - 1, 0, -1):
            if kana[cut] not in "ーッンャュョ" and (
                rest := self._listed_readings(tokens[1:], sound(kana[cut:]))
            ):
                readings = [kana[:cut], *rest]
                return [
                    token._replace(reading=reading) for token, reading in zip(tokens, readings, strict=True)
                ]
        return [Token("".join(token.word for token in tokens), kana, tokens[0].pos)]

    def _listed_readings(self, tokens: Sequence[Token], sounds: str) -> list[str] | None:
        """A reading from the dictionary for each token, if there are some that together have these sounds."""
        ways: dict[str, list[str]] = {"": []}
        for token in tokens:
            listed = (
                [entry.reading for entry in self._dictionary.entries(token.word)] if token.is_doubtful else []
            )
            ways = {
                said + reading: [*readings, reading]
                for said, readings in ways.items()
                for reading in reversed([token.reading, *listed])
                if (reading or not token.is_doubtful) and sounds.startswith(sound(said + reading))
            }
        return next((readings for said, readings in ways.items() if sound(said) == sounds), None)


def _whole_numbers(tokens: list[Token]) -> list[Token]:
    """The tokens, with those of one written number joined. A wave dash between numbers is said, as in 3〜5."""
    for index, (token, following) in enumerate(pairwise(tokens)):
        if index and token.word == "〜" and following.word[0].isdigit():
            tokens[index] = token._replace(reading="カラ")
    words = " ".join(token.word for token in tokens)
    for number in reversed(list(_WRITTEN_NUMBER.finditer(words))):
        if " " in number[0]:
            first = words.count(" ", 0, number.start())
            last = first + number[0].count(" ")
            tokens[first : last + 1] = [Token(number[0].replace(" ", ""), "", tokens[last].pos)]
    return tokens


def _to_be_said(tokens: Sequence[Token]) -> list[str]:
    """The text of each token as Open JTalk should get it."""
    texts: list[str] = []
    for word, *_ in tokens:
        if word[0] in _CURRENCIES and word[1:2].isdigit():
            word = word[1:] + _CURRENCIES[word[0]]
        elif ":" in word and (time := re.fullmatch(r"(\d+):0?(\d+)", word)):
            word = f"{time[1]}時" + (f"{time[2]}分" if int(time[2]) else "")
        elif word == "C" and texts[-1:] == ["°"]:  # NFKC has taken ℃ apart.
            texts[-1], word = "", "℃"
        elif word.count(".") > 1 and word[0].isdigit():
            word = word.replace(".", "点")
        # Two numbers or two Latin words in a row had a space between them.
        if texts and (pair := texts[-1][-1:] + word[0]).isascii() and (pair.isdigit() or pair.isalpha()):
            texts[-1] += " "
        texts.append(word)
    return texts
