"""Dates in digits, rewritten with the month's name, so that they can be read aloud."""

import re
from contextlib import suppress
from datetime import date

from icu4py.messageformat import MessageFormat

_YEAR = r"(?:1[6-9]|20)\d\d"
"""ICU would move an earlier date to the Julian calendar."""
_NUMERIC_DATE = re.compile(
    r"(?=[-\d])(?P<dash>(?<=\d)-)?(?<![\dA-Za-z])(?<!\d\.)"
    rf"(?:(?P<year>{_YEAR})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)(?!(?P=mark)?\d)"
    rf"|(?P<first>\d\d?)(?P<sign>[-/.])(?P<second>\d\d?)(?P=sign)(?P<last_year>{_YEAR})(?!(?P=sign)?\d))"
)
"""The dash of a range is matched with the second date, so that it is not left to look like a minus sign."""
_MONTH = "(?:January|February|March|April|May|June|July|August|September|October|November|December)"
_DAY = r"0?([12]\d|3[01]|[1-9])(?:st|nd|rd|th)?"
_DAY_BEFORE_MONTH = re.compile(rf"(?<![^ (])([Tt]he )?{_DAY} ({_MONTH})\b")
_DAY_AFTER_MONTH = re.compile(rf"({_MONTH}) {_DAY}(?![\w%°]|[.,:/]\d)")
_AFTER_YEAR = re.compile(r"(?<=\d{4})(?:\.|\u202f.*)")
"""What is written after a year, but not said as it stands: Hungarian's stop, and Russian's г."""
_ANY_MONTH = re.compile(_MONTH)


class DateWriter:
    def __init__(self, lang: str) -> None:
        def formatter(style: str) -> MessageFormat:
            return MessageFormat(f"{{n,{style}}}", f"{lang}@calendar=gregorian;numbers=latn")

        self._long, self._ordinal = formatter("date,::yMMMMd"), formatter("ordinal")
        self._is_english = lang.partition("-")[0] == "en"
        usual = re.findall(r"\d+", formatter("date,::yMd").format({"n": date(2033, 11, 22)}))
        self._usual_start = None if lang == "en" else {"11": "month", "22": "day"}.get(usual[0])
        """Which comes first where the year comes last. English has both customs, so it needs a region."""

    def rewrite(self, sentence: str) -> str:
        sentence = _NUMERIC_DATE.sub(self._written, sentence)
        if self._is_english and _ANY_MONTH.search(sentence):
            sentence = _DAY_BEFORE_MONTH.sub(
                lambda found: f"{found[1] or 'the '}{self._nth(found[2])} of {found[3]}", sentence
            )
            sentence = _DAY_AFTER_MONTH.sub(lambda found: f"{found[1]} {self._nth(found[2])}", sentence)
        return sentence

    def _nth(self, day: str) -> str:
        return self._ordinal.format({"n": int(day)})

    def _written(self, found: re.Match[str]) -> str:
        """The date with its month's name. If it is not certain, its numbers alone."""
        gap = " " if found["dash"] else ""
        if found["year"]:
            numbers = year, month, day = found.group("year", "month", "day")
        else:
            numbers = day, month, year = found.group("first", "second", "last_year")
            is_ambiguous = int(day) != int(month) and max(int(day), int(month)) <= 12
            if is_ambiguous and not self._usual_start:
                return gap + " ".join(str(int(number)) for number in numbers)
            if self._usual_start == "month" if is_ambiguous else int(month) > 12:
                day, month = month, day
        with suppress(ValueError):  # There is no such day.
            written = self._long.format({"n": date(int(year), int(month), int(day))})
            return f"{gap}{_AFTER_YEAR.sub('', written)} "
        return found[0]
