"""Numbers, money, percentages and measures as words, by the rules that ICU has for each language."""

import re
import unicodedata
from decimal import Decimal
from functools import cache, lru_cache

from icu4py.messageformat import MessageFormat

from lmtools.errors import UsageError
from lmtools.segmenting.dates import DateWriter
from lmtools.segmenting.tokenizer import NO_LANGUAGE

MAX_DIGITS = 15
"""A longer number is a code, and is read digit by digit."""

# Each sign's currency, and another of the same name. The words that their names share are what people say.
_CURRENCIES = {
    "$": ("USD", "CAD"),
    "€": ("EUR", "EUR"),
    "£": ("GBP", "EGP"),
    "¥": ("JPY", "JPY"),
    "₹": ("INR", "PKR"),
    "₽": ("RUB", "BYN"),
    "₩": ("KRW", "KPW"),
    "₺": ("TRY", "ITL"),
}
_UNITS = {
    "%": "percent",
    "km/h": "kilometer-per-hour",
    "mph": "mile-per-hour",
    "km": "kilometer",
    "cm": "centimeter",
    "mm": "millimeter",
    "kg": "kilogram",
    "mg": "milligram",
    "ml": "milliliter",
    "°C": "celsius",
    "°F": "fahrenheit",
    "°": "degree",
}
_PERCENT_WORDS = {"zh": "百分之#", "yue": "百分之#", "ko": "# 퍼센트", "vi": "# phần trăm", "ar": "# بالمئة"}
"""ICU has only the sign for these languages."""
_UNIT = rf"(?:{'|'.join(_UNITS)})(?:(?<![a-zCF])|(?![a-zA-Z]))"
_DIGIT = re.compile(r"[\d¼-¾⅐-⅞]")
_GERMAN_DATIVE = re.compile(r"(?i)\b((?:am|im|vom|zum|beim|dem|den|des) )(\d{1,3})\.(?= \w)")
"""After these words an ordinal ends in n, as in every date: am dritten Mai."""
_GERMAN_TIME = re.compile(r"(?<![\d:.])([01]?\d|2[0-4])[:.]([0-5]\d) Uhr\b")
"""The word Uhr is written after the minutes, and said before them."""
_YEARS_IN_HUNDREDS = ("en", "de", "nl", "sv")
_ENGLISH_CENTS = {"$": ("cent", "cents"), "€": ("cent", "cents"), "£": ("penny", "pence")}
_ENGLISH_SCALES = {"k": "thousand", "m": "million", "b": "billion", "bn": "billion"}
_BARE_POINT = re.compile(r"\.(?<![^ ($€£]\.)(?=\d)")
"""English may leave out the zero of 0.5."""
_ENGLISH_FRACTION = re.compile(
    r"(?=[-−\d¼-¾⅐-⅞])(?P<minus>(?<![^ (])[-−])?(?<![\w/.,:$€£])(?:(?P<whole>\d{1,3})(?:[ -]|(?!\d)))?"
    rf"(?P<part>[¼-¾⅐-⅞]|(?:1/2|[12]/3|[13]/4|[1357]/8)(?![/\d]|[.,]\d|st|nd|rd|th))(?: ?(?P<unit>{_UNIT}))?"
)
"""Other numbers around a slash are as often dates, scores or ratios: 9/11, 4/5, 24/7."""


@cache
def _formatter(style: str, lang: str) -> MessageFormat:
    return MessageFormat(f"{{n,{style}}}", lang)


def _format(style: str, lang: str, value: int | Decimal) -> str:
    # ICU puts soft hyphens inside German numbers, and zero-width spaces between Thai words.
    return _formatter(style, lang).format({"n": value}).replace("\xad", "").replace("\u200b", " ")


def _can_spell(lang: str) -> bool:
    """For a language that it has no rules for, ICU silently spells in the language of the user's locale."""
    spelt, unit = "spellout", "number,::unit/hour unit-width-full-name"
    if _format(spelt, lang, 22) != (fallback := _format(spelt, "zzz", 22)):
        return not _format(spelt, lang, 22).isdigit()
    if fallback == "twenty-two":
        return lang.partition("-")[0] == "en"
    return _format(unit, lang, 22) == _format(unit, "zzz", 22)


class NumberSpeller:
    """Rewrites the numbers of normalised text. It knows little grammar, so most numbers have their plain form."""

    def __init__(self, lang: str) -> None:
        self._lang, self._language = lang, lang.partition("-")[0]
        self._knows_numbers = lang != NO_LANGUAGE and _can_spell(lang)
        self._gap = "" if self._language in ("ja", "zh", "yue") else " "
        marks = re.findall(r"\D", _format("number", lang, Decimal("1234567.5")))
        group, point = (marks[-2], marks[-1]) if len(marks) > 1 else (",", ".")
        self._group = " " if group.isspace() else group.replace("’", "'")
        signs, g = f"[{''.join(_CURRENCIES)}]", re.escape(self._group)
        lakhs = r"(?:,\d\d)*" if self._group == "," else ""
        ordinals = {_format("ordinal", lang, n).lstrip("0123456789") for n in (1, 2, 3, 4)} - {""}
        self._pattern = re.compile(
            rf"(?=[-−%\d{signs[1:-1]}])(?P<minus>(?<![^ \n(])[-−])?(?P<before>{signs} ?|(?<![^ \n])%)?"
            rf"(?P<whole>\d{{1,3}}{lakhs}(?:{g}\d{{3}}){{1,9}}(?!\d)|\d++)"
            r"(?::(?P<minutes>[0-5]\d)(?::(?P<seconds>[0-5]\d)(?!\.\d))?(?!\d)"
            rf"|(?P<parts>(?:\.\d++){{2,9}})|[.{point}](?P<fraction>\d++))?"
            r"(?P<scale>(?(before)(?i: (?:thousand|[mb]illion|trillion)|k|m|bn?)\b|(?!)))?"
            rf"(?: ?(?P<after>{signs}(?!\d)|{_UNIT})"
            rf"|(?P<ordinal>{'|'.join(map(re.escape, ordinals)) or '(?!)'})(?(ordinal)(?:(?<!\.)\b|(?= \w)))"
            r"|(?P<decade>(?<=0)'?s\b)|(?=(?P<year>年)))?"
        )
        self._dates = DateWriter(lang)
        self._said = lru_cache(maxsize=1 << 14)(self._say)

    def rewrite(self, sentence: str) -> str:
        if not _DIGIT.search(sentence):  # This search is several times faster than the whole pattern's.
            return sentence
        sentence = self._dates.rewrite(sentence)
        if self._language == "de":
            sentence = _GERMAN_DATIVE.sub(lambda m: m[1] + self._spell(int(m[2]), "ordinal-n"), sentence)
            sentence = _GERMAN_TIME.sub(self._german_time, sentence)
        elif self._language == "en":
            sentence = _ENGLISH_FRACTION.sub(self._fraction, _BARE_POINT.sub("0.", sentence))
        return self._pattern.sub(lambda match: self._said(*match.groups("")), sentence)

    def _say(self, *groups: str) -> str:
        if not self._knows_numbers:
            remedy = "add --lang, as in --lang en" if self._lang == NO_LANGUAGE else "write them out first"
            raise UsageError(
                f"the text has numbers, and no words are known for them in this language; {remedy}"
            )
        minus, before, whole, minutes, seconds, parts, fraction, scale, after, ordinal, decade, year = groups
        digits, sign = whole.replace(self._group, ""), before.strip() or after
        if len(digits) > MAX_DIGITS:
            words = self._digits(digits + fraction)
        elif minutes:
            words = self._time(int(digits), int(minutes), int(seconds or 0))
        elif parts:
            words = f" {self._point_word()} ".join(map(self._cardinal, (digits + parts).split(".")))
        elif sign:
            words = self._quantity(digits, fraction, _ENGLISH_SCALES.get(scale.lower(), scale.strip()), sign)
        elif fraction:
            words = self._decimal(digits, fraction)
        elif ordinal:
            words = self._ordinal(int(digits))
        else:
            words = self._year_or_cardinal(whole, digits, bool(year))
        if decade:
            words = re.sub("y$", "ie", words) + "s"
        if minus:
            words = self._spell(-1).replace(self._spell(1), words)
        return f"{self._gap}{words}{self._gap}"

    def _spell(self, value: int | Decimal, rules: str = "") -> str:
        """ICU uses its default rules in the place of any that the language lacks."""
        style = f"spellout,%spellout-{rules}" if rules else "spellout"
        return _format(style, self._lang, value).replace("・", "点")

    def _digits(self, digits: str) -> str:
        return self._gap.join(self._spell(int(digit)) for digit in digits)

    def _cardinal(self, digits: str, rules: str = "") -> str:
        is_code = int(digits[0]) == 0 or len(digits) > MAX_DIGITS
        return self._digits(digits) if is_code else self._spell(int(digits), rules)

    def _year_or_cardinal(self, written: str, digits: str, is_year: bool) -> str:
        in_hundreds = self._language in _YEARS_IN_HUNDREDS and 1100 <= int(digits) < 2100
        if len(written) == 4 and (in_hundreds or (is_year and self._language != "ja")):
            return self._spell(int(digits), "numbering-year")
        return self._cardinal(digits)

    def _ordinal(self, number: int) -> str:
        ordinal = self._spell(number, "ordinal")
        return ordinal if ordinal != self._spell(number) else self._spell(number, "ordinal-masculine")

    def _point_word(self) -> str:
        """The word between the parts of 2.5, unless the language says it as a fraction, as Russian does."""
        match = re.fullmatch(f"{self._spell(2)}(.+){self._spell(5)}", self._spell(Decimal("2.5")))
        return match[1].strip() if match else ""

    def _decimal(self, digits: str, fraction: str) -> str:
        # ICU would leave out zeros at the end, and round a long number.
        if (fraction.endswith("0") or len(digits + fraction) > MAX_DIGITS) and (point := self._point_word()):
            return self._gap.join([self._spell(int(digits)), point, self._digits(fraction)])
        return self._spell(Decimal(f"{int(digits)}.{fraction}"))

    def _time(self, hour: int, minutes: int, seconds: int) -> str:
        said = self._spell(minutes) if minutes else ""
        if self._language == "en":
            said = ("oh " * (minutes < 10) + said if minutes else "o'clock") + " and" * bool(seconds)
        if seconds:
            said += " " + self._unit_phrase("second", seconds).replace("#", self._spell(seconds))
        return f"{self._spell(hour)} {said}"

    def _german_time(self, found: re.Match[str]) -> str:
        hour, minutes = map(int, found.groups())
        return f"{self._spell(hour, 'cardinal-masculine')} Uhr {minutes or ''}"

    def _fraction(self, found: re.Match[str]) -> str:
        """An English fraction, with any whole number before it and any unit after it."""
        above, below = map(int, re.findall(r"\d+", unicodedata.normalize("NFKC", found["part"])))
        part = {2: "half", 4: "quarter"}.get(below) or self._ordinal(below)
        words = f"{self._spell(above)} {part}{'s' * (above > 1)}"
        if whole := found["whole"]:
            words = f"{self._spell(int(whole))} and " + words.replace("one ", "an " if below == 8 else "a ")
        if unit := found["unit"]:
            words = self._unit_phrase(unit, 2 if whole else 1).replace(
                "#", words if whole else f"{words} of a"
            )
        return f" minus {words} " if found["minus"] else f" {words} "

    def _quantity(self, digits: str, fraction: str, scale: str, sign: str) -> str:
        """An amount of money or a measure."""
        if sign in _CURRENCIES and len(fraction) == 2 and not scale and self._gap:
            major = self._quantity(digits, "", "", sign)
            if not (cents := int(fraction)):
                return major
            if self._language == "en" and sign in _ENGLISH_CENTS:
                minor = f"{self._spell(cents)} {_ENGLISH_CENTS[sign][cents > 1]}"
                return f"{major} and {minor}" if int(digits) else minor
            return f"{major} {self._spell(cents)}"
        amount = self._decimal(digits, fraction) if fraction else self._cardinal(digits, "cardinal-masculine")
        value = 10**6 if scale else Decimal(f"{int(digits)}.{fraction}") if fraction else int(digits)
        return self._unit_phrase(sign, value).replace("#", f"{amount} {scale}" if scale else amount)

    def _unit_phrase(self, sign: str, value: int | Decimal) -> str:
        """The unit in the form that this value takes, with # in the place of the number."""

        def phrase(unit: str) -> str:
            text = _format(f"number,::{unit} unit-width-full-name .### group-off", self._lang, value)
            return " ".join(re.sub(r"\d[\d.,٫]*", f"{self._gap}#{self._gap}", text).split())

        if sign == "%" and self._language in _PERCENT_WORDS:
            return _PERCENT_WORDS[self._language]
        if sign not in _CURRENCIES:
            return phrase(f"unit/{_UNITS.get(sign, sign)}")
        if sign == "¥" and self._language == "zh":
            return "#元"
        name, namesake = (re.split("[ -]", phrase(f"currency/{code}")) for code in _CURRENCIES[sign])
        shared = ["#", name[-1].lower()] if self._language == "en" else [w for w in name if w in namesake]
        return " ".join(shared if len(shared) > 1 else name)
