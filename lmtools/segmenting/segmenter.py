"""How raw text becomes sentences of tokens, and how a model records that."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from lmtools.errors import FormatError, LmtoolsError, UsageError
from lmtools.segmenting.casing import change_case
from lmtools.segmenting.normalising import NORMALISATIONS
from lmtools.segmenting.tokenizer import NO_LANGUAGE, UNSPELT, Settings, Tokenizer, new_tokenizer
from lmtools.text.alphabet import Alphabet, read_alphabet
from lmtools.text.sources import split_tokens

TOKENIZER_DATA_KEY = "tokenizer-data"
"""The entry of a model's record that holds the whole file of its tokenizer. It is too long to show."""
RECORD_KEYS = (
    *("segmenter", "normalisation", "dictionary", "user-dictionary", "readings"),
    *("case", "spoken", "alphabet", "tokenizer", TOKENIZER_DATA_KEY),
)
"""The entries that say how a model's text was prepared."""

_CHOICES = {
    "unit": ("word", "char"),
    "format": ("surface", "pos", "julius", "nemo"),
    "case": ("lower", "upper", None),
    "readings": ("spoken", "dictionary"),
}
_LANGUAGE_CODE = re.compile(r"(?!jp|cn)[a-z]{2,3}(?:-[A-Za-z0-9]{2,8}){0,2}|none")
_BOUNDARY = re.compile("</s> *<s> ?")
_BLANK_LINES = re.compile(rb"\n[\x00-\x20]*\n")
_UNSPELT = re.compile(f"{UNSPELT}([^ \n]*)")
# These keep the place of a line's end, and of a line that is not to be split, while the rest is split at once.
# Normalised text has no control characters.
_LINE_END, _OWN_LINE = "\0", "\x03"


@dataclass(frozen=True)
class Segmenter(Settings):
    """How raw text becomes tokens.

    - `lang` is a language's code, or "none" for a sentence a line with spaces between the words. The default
      is "none" with a `tokenizer`, `case`, `spoken` or `alphabet`, and otherwise "ja".
    - `unit` is "word" or "char". `tokenizer`, a SentencePiece model or a `tokenizer.json`, gives sub-words.
    - `format` is "surface", "pos" (`word+POS`) or "julius" (`word+katakana+POS`) for Japanese words, and
      "nemo" (`chr(id + 100)`) for sub-words.
    - `case` is "lower" or "upper". `spoken` drops punctuation and writes numbers in words. `alphabet`, an
      acoustic model's, does so too, and in its own case and letters.
    - `dictionary` is the folder of a MeCab dictionary, and `user_dictionary` is a compiled file. With
      `readings="dictionary"`, a word has MeCab's reading alone, whatever stands beside it.
    """

    # This takes part in comparisons, so that a dictionary that is rebuilt under the same name is loaded anew.
    _checksums: str = field(default="", init=False, repr=False)
    assumes_spaces: bool = field(default=False, init=False, repr=False, compare=False)
    """Whether words are split at spaces only because no language was named."""

    def __post_init__(self) -> None:
        # Files are read now, so that the segmenter can go to other processes and machines without them.
        if self.alphabet is not None:
            alphabet = read_alphabet(self.alphabet)
            if alphabet.case and self.case not in (None, alphabet.case):
                raise UsageError(f"the alphabet has only {alphabet.case} case; leave out --case {self.case}")
            self._set(alphabet=Alphabet(tuple(sorted(alphabet.letters))), spoken=True)
            self._set(case=self.case or alphabet.case)
        if self.tokenizer and not isinstance(self.tokenizer, bytes):
            from lmtools.segmenting.pieces import read_tokenizer_file

            self._set(tokenizer=read_tokenizer_file(self.tokenizer))
        language, dash, rest = (self.lang or "").replace("_", "-").partition("-")
        default = NO_LANGUAGE if self.tokenizer or self.case or self.spoken else "ja"
        self._set(
            assumes_spaces=not self.lang and default != "ja" and self.unit == "word" and not self.tokenizer
        )
        self._set(lang=language.lower() + dash + rest or default)
        self._check()
        if self.dictionary or self.user_dictionary:
            self._set(_checksums=str(new_tokenizer(self).record()))

    def _set(self, **settings: object) -> None:
        for name, value in settings.items():
            object.__setattr__(self, name, value)

    def _check(self) -> None:
        if not _LANGUAGE_CODE.fullmatch(self.lang):
            raise UsageError(
                f"--lang takes a language's code, such as ja, zh or pt-BR, or none; not {self.lang!r}"
            )
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in choices:
                shown = " or ".join(filter(None, choices))
                raise UsageError(f"--{name} takes {shown}, not {getattr(self, name)!r}")
        if self.tokenizer and self.unit == "char":
            raise UsageError("give --tokenizer or --unit char, but not both")
        if self.format == "nemo" and not self.tokenizer:
            raise UsageError("--format nemo is for sub-words; add --tokenizer FILE")
        is_tagged = self.format in ("pos", "julius")
        if is_tagged and self.spoken:
            raise UsageError(f"--spoken and --alphabet give plain words; leave out --format {self.format}")
        if (is_tagged or self.dictionary or self.user_dictionary) and not self.uses_mecab:
            raise UsageError("--format and dictionaries are for Japanese words: --lang ja --unit word")

    @property
    def uses_mecab(self) -> bool:
        """Whether the tokens are Japanese words."""
        return (self.language, self.unit) == ("ja", "word") and not self.tokenizer

    def normalise(self, text: str) -> str:
        """The text in the one spelling that is tokenised."""
        return NORMALISATIONS[_tokenizer(self).normalisation](text)

    def sentences(self, line: str) -> list[str]:
        """Normalise a line and split it into sentences."""
        return [sentence.strip() for sentence in _split(_tokenizer(self), self.normalise(line))]

    def tokenize(self, sentence: str) -> list[str]:
        """Normalise a sentence and split it into tokens."""
        return self.tokenize_each([sentence])[0]

    def tokenize_each(self, sentences: Iterable[str]) -> list[list[str]]:
        """`tokenize` for many sentences at once."""
        lines = _tokenizer(self).tokenize(
            [self.normalise(sentence.replace("\n", " ")) for sentence in sentences]
        )
        return [split_tokens(_UNSPELT.sub("", tokens)) for tokens in lines]

    def ends_sentence(self, text: str) -> bool:
        """Whether a word that was typed after the text would start a new sentence."""
        last = text.rstrip()[-1:]
        return bool(last) and not last.isalnum() and self.sentences(f"{text} X")[-1] == "X"

    def start_of_word(self, letters: str) -> str:
        """The first letters of a word as they were typed, in the spelling and case of the tokens."""
        if self.alphabet and letters.isalpha():
            return "".join(self.tokenize(letters))
        if self.lang != NO_LANGUAGE or self.spoken:
            letters = letters.replace("’", "'")
        return change_case(self.normalise(letters), self.case, self.language)

    def segment_block(self, block: bytes, split_sentences: bool = True) -> tuple[bytes, Counter[str]]:
        """Segment whole UTF-8 lines in this process, as `blocks.segment_blocks` does on all cores.

        Also count the words that the alphabet cannot spell, by the letters that it lacks for them.
        """
        tokenizer = _tokenizer(self)
        if split_sentences:
            text = self.normalise(_BLANK_LINES.sub(b"\n", block).decode())
            lines = list(filter(None, tokenizer.tokenize(_split(tokenizer, text))))
        else:
            lines = _line_by_line(tokenizer, self.normalise(block.decode())[:-1].split("\n"))
        text = "\n".join([*lines, ""])
        if self.alphabet:
            return _UNSPELT.sub("", text).encode(), Counter(_UNSPELT.findall(text))
        return text.encode(), Counter()

    def record(self) -> dict[str, str]:
        """How text is segmented, for a model's header. It is the same on every machine."""
        tokenizer = _tokenizer(self)
        record = {
            "segmenter": f"{self.lang} {self.unit} {self.format}",
            "normalisation": tokenizer.normalisation,
            "case": self.case,
            "spoken": "yes" if self.spoken else None,
            "alphabet": "".join(self.alphabet.tokens) if isinstance(self.alphabet, Alphabet) else None,
        }
        return {key: value for key, value in record.items() if value} | tokenizer.record()

    @classmethod
    def from_record(cls, record: Mapping[str, str], **given: Any) -> "Segmenter | None":
        """The recorded segmenter, if there is one, with any `given` settings in the place of its own.

        A model only names its MeCab dictionaries, so the same ones must be given.
        """
        if "segmenter" not in record:
            return None
        try:
            settings = _recorded_settings(record, wants_tokenizer="tokenizer" not in given)
            segmenter = cls(**settings)
        except ValueError:
            raise FormatError(
                f"the model records an unknown segmenter, {record['segmenter']!r}; "
                "segment the text yourself and pass --lang none"
            ) from None
        if given:
            segmenter = cls(**settings | given)
        if "dictionary" in record:
            at_hand = segmenter.record()
            for key in ("dictionary", "user-dictionary"):
                if record.get(key) != at_hand.get(key):
                    raise LmtoolsError(
                        f"the model's {key} ({record.get(key, 'none')}) is not the one at hand "
                        f"({at_hand.get(key, 'none')}); pass the same --{key} as in training"
                    )
        return segmenter


def record_in_case(record: Mapping[str, str], case: str) -> dict[str, str]:
    """The record of a model whose words have been put in one case, so that its text is put in that case too."""
    if "tokenizer" in record:
        raise UsageError("the model's sub-words belong to its tokenizer, and so cannot change their case")
    changed = {"segmenter": f"{NO_LANGUAGE} word surface", "normalisation": "none", **record, "case": case}
    if "alphabet" in record:
        letters = change_case(record["alphabet"], case, record["segmenter"].split()[0].partition("-")[0])
        changed["alphabet"] = "".join(sorted(set(letters)))
    return changed


def _recorded_settings(record: Mapping[str, str], wants_tokenizer: bool) -> dict[str, Any]:
    lang, unit, format = record["segmenter"].split()
    settings: dict[str, Any] = {"lang": lang, "unit": unit, "format": format, "case": record.get("case")}
    settings["spoken"] = "spoken" in record
    if "alphabet" in record:
        settings["alphabet"] = Alphabet(tuple(record["alphabet"]))
    if format == "julius" and "readings" not in record:
        settings["readings"] = "dictionary"
    if TOKENIZER_DATA_KEY in record:
        from lmtools.segmenting.pieces import unpack

        settings["tokenizer"] = unpack(record[TOKENIZER_DATA_KEY])
    elif "tokenizer" in record and wants_tokenizer:
        raise LmtoolsError(
            f"the model only names its tokenizer ({record['tokenizer']}); pass it as --tokenizer"
        )
    return settings


_tokenizer = lru_cache(maxsize=8)(new_tokenizer)


def _split(tokenizer: Tokenizer, text: str) -> list[str]:
    """The sentences of normalised lines. A line that the tokenizer itself wrote is one sentence."""
    if "<" in text:
        text = _BOUNDARY.sub("\n", text)
    if not (is_own_output := tokenizer.is_own_output) or tokenizer.settings.lang == NO_LANGUAGE:
        return tokenizer.sentences(text)
    if not (own := list(filter(is_own_output, lines := text.split("\n")))):
        return tokenizer.sentences(text)
    kept, in_turn = set(own), iter(own)
    sentences = tokenizer.sentences("\n".join([_OWN_LINE if line in kept else line for line in lines]))
    return [next(in_turn) if sentence == _OWN_LINE else sentence for sentence in sentences]


def _line_by_line(tokenizer: Tokenizer, lines: list[str]) -> list[str]:
    """The tokens of each normalised line, with `</s> <s>` between its sentences."""
    if tokenizer.settings.lang == NO_LANGUAGE:
        return tokenizer.tokenize(lines)
    sentences = _split(tokenizer, f"\n{_LINE_END}\n".join(filter(None, lines)))
    tokens = iter(tokenizer.tokenize([sentence for sentence in sentences if sentence != _LINE_END]))
    by_line: list[list[str]] = [[]]
    for sentence in sentences:
        if sentence == _LINE_END:
            by_line.append([])
        elif said := next(tokens):
            by_line[-1].append(said)
    joined = map(" </s> <s> ".join, by_line)
    return [line and next(joined) for line in lines]
