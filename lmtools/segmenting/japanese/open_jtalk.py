"""How a Japanese phrase is said, by the Open JTalk front end in the haqumei library."""

import os
import re
import sys
import tempfile
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from lmtools.errors import LmtoolsError
from lmtools.segmenting.japanese.pronouncing import KATAKANA

RECORD = "haqumei 0.12"
"""What a model records of where its readings came from."""

_ROWS = {
    "ア": "アカガサザタダナハバパマヤラワャァ",
    "イ": "イキギシジチニヒビピミリィ",
    "ウ": "ウクグスズツヌフブプムユルュゥ",
}
_ROWS |= {"エ": "エケゲセゼテデネヘベペメレェ", "オ": "オコゴソゾトドノホボポモヨロョォ"}
_LENGTHENED_BY = {"ア": "ア", "イ": "イ", "ウ": "ウ", "エ": "エイ", "オ": "オウ"}
_LENGTHENS = "|".join(f"[{_ROWS[vowel]}][{kana}]" for vowel, kana in _LENGTHENED_BY.items())
_LONG_VOWEL = re.compile(f"[アイウエオ](?<={_LENGTHENS})")
_NOT_KANA = re.compile("[’、。!?！？「」]")
_SAME_SOUNDS = str.maketrans("ヲヅヂヰヱ", "オズジイエ")


class Said(NamedTuple):
    """A word of a phrase. A number is several words, and some of those, such as the 百 of 500, span no text."""

    stop: int
    """Where it ends in the phrase."""
    kana: str
    """Empty if it is not said."""
    is_listed: bool
    """Whether the reading is from a dictionary, and not from the spelling."""


@lru_cache(maxsize=1 << 15)
def sound(kana: str) -> str:
    """One spelling for each sound, so that readings from different sources can be compared."""
    return _LONG_VOWEL.sub("ー", kana.translate(_SAME_SOUNDS))


@cache
def _front_end() -> Any:
    try:
        from haqumei import Haqumei
    except ImportError as error:
        remedy = "it needs DirectML.dll and the Visual C++ runtime" if os.name == "nt" else "install it again"
        raise LmtoolsError(f"readings need haqumei, which does not load ({error}); {remedy}") from None

    # The library unpacks its dictionary into the user's cache folder, and crashes if it cannot.
    if sys.platform == "linux":
        folder = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "haqumei")
        try:
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError:
            os.environ["XDG_CACHE_HOME"] = _private_folder()
    return Haqumei()


def _private_folder() -> str:
    """A temporary folder that all this user's processes share, so that the dictionary is unpacked only once."""
    folder = Path(tempfile.gettempdir(), f"lmtools-cache-{os.getuid()}")
    with suppress(OSError):
        folder.mkdir(mode=0o700, exist_ok=True)
        if folder.lstat().st_uid == os.getuid():
            return str(folder)
    raise LmtoolsError("readings need a cache folder of 100 MB; set XDG_CACHE_HOME to one that you can write")


@lru_cache(maxsize=1 << 15)
def _kana(pronunciation: str) -> str:
    kana = pronunciation.replace("’", "")  # This marks a whispered vowel.
    return kana if KATAKANA.fullmatch(kana) else ""


@lru_cache(maxsize=16)
def say(phrase: str) -> list[Said]:
    """The words of a short phrase, as they are said in it."""
    said, start = [], 0
    # The library misplaces the end of a word such as 10日間, and all that follows it, so a part ends there.
    for part in filter(None, re.split("(?<=[0-9]日間)|(?<=[0-9] 日間)", phrase)):
        words = _front_end().g2p_mapping_detailed(part)
        for word in words:
            stop = len(part) if word is words[-1] else word.char_span[1]
            said.append(Said(start + stop, _kana(word.pron), not word.is_unknown))
        start += len(part)
    return said


def is_said_as(phrase: str, kana: str) -> bool:
    """Whether a phrase has these sounds. This is much quicker than `say`."""
    said = _NOT_KANA.sub("", _front_end().g2k(phrase))
    return said == kana or sound(said) == sound(kana)


@lru_cache(maxsize=1 << 16)
def listed_reading(word: str) -> str:
    """The likeliest reading of a word alone, if the dictionary has it as one word and not as a name."""
    words = _front_end().g2p_mapping_detailed(word)
    # A number and its counter, such as 何時, count as one.
    if len(words) == 2 and words[0].pos_group1 == "数":
        return _kana(words[0].pron + words[1].pron)
    is_listed = len(words) == 1 and not words[0].is_unknown and words[0].pos_group1 != "固有名詞"
    return _kana(words[0].pron) if is_listed else ""


def other_readings(word: str, max_cost: int) -> list[str]:
    """The dictionary's readings of a word that cost at most this much more than its best one."""
    from haqumei import CandidateOptions

    branches = _front_end().g2p_candidates(word, CandidateOptions(max_delta=max_cost)).branches
    ways = [way for branch in branches if branch.char_span == (0, len(word)) for way in branch.alternatives]
    return [
        kana
        for way in ways
        if len(way.nodes) == 1 and "人名" not in way.nodes[0].feature and (kana := _kana(way.pron()))
    ]
