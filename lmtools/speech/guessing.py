"""Guesses pronunciations from spelling, with an n-gram model of a lexicon's graphones.

This is the joint-sequence method, with one letter in each unit.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np

from lmtools.errors import LmtoolsError
from lmtools.runtime.kernels import Longs
from lmtools.runtime.parallel import ordered_map
from lmtools.speech.graphones import aligned
from lmtools.speech.lexicon import Lexicon
from lmtools.table.summary import without_summaries
from lmtools.text.typed_text import fold
from lmtools.training.training import train

ORDER, BEAM = 7, 16
SOUNDS_OF_A_LETTER = 24
"""How many of a letter's commonest sounds are tried."""
MAX_LETTERS = 40
"""A longer word is not learnt from or guessed."""
MIN_LETTER_SHARE = 1 / 2000
"""A letter that is in a smaller share of the entries, such as a digit or a bracket, cannot be learnt."""
MAX_GRAPHONES = 1 << 24
_WORDS_AT_ONCE = 500
_NO_VOWEL = re.compile(r"(?i)[b-df-hj-np-tv-xz]{2,}")


def _spelling(word: str) -> str:
    """Each accent is a letter of its own, and so is each part of a Hangul syllable."""
    return unicodedata.normalize("NFD", fold(word))


def _spelt_out(word: str, lexicon: Lexicon) -> str | None:
    """The names of a word's letters, if the lexicon has them all."""
    names = [lexicon.pronunciations(letter) for letter in word]
    return " ".join(name[0] for name in names) if all(names) else None


def _spells_out_consonants(lexicon: Lexicon) -> bool:
    """Whether most words with no vowel are said letter by letter, as in English, and unlike Czech's `vlk`."""
    words = list(filter(_NO_VOWEL.fullmatch, lexicon.entries))
    return 2 * sum(_spelt_out(word, lexicon) in lexicon.entries[word] for word in words) > len(words)


class PronunciationGuesser:
    """Learns how a lexicon's language is spelt, in that lexicon's phones."""

    def __init__(self, lexicon: Lexicon) -> None:
        self._lexicon, self._spells_out = lexicon, _spells_out_consonants(lexicon)
        pairs = [(_spelling(word), said.split()) for word, own in lexicon.entries.items() for said in own]
        usage = Counter(letter for spelt, _ in pairs for letter in set(spelt))
        letters = sorted(letter for letter, count in usage.items() if count >= MIN_LETTER_SHARE * len(pairs))
        self._letters = {letter: number for number, letter in enumerate(letters)}
        self._phones = ["", *sorted({phone for _, said in pairs for phone in said})]
        base, phone_numbers = len(self._phones), {phone: n for n, phone in enumerate(self._phones)}
        if len(letters) * base**2 > MAX_GRAPHONES:
            raise LmtoolsError(
                f"{lexicon.name} has {len(letters):,} letters and {base - 1:,} phones, which is too many to "
                "learn its spelling; add the missing words to it yourself"
            )
        entries = [
            (numbers, [phone_numbers[phone] for phone in said])
            for spelt, said in pairs
            if (numbers := self._numbered(spelt))
        ]
        if not (paths := list(aligned(entries, len(letters), base))):
            raise LmtoolsError(
                f"{lexicon.name} has over two phones for each letter, so its spelling cannot be learnt"
            )
        lines = (" ".join(map(str, path)) for path in paths)
        with without_summaries():
            self._model = train(lines, order=ORDER, smoothing="kneser-ney", lang="none")

        # Each letter's row lists its graphones, commonest first, and is filled up with -1.
        self._choices = np.full((len(letters), SOUNDS_OF_A_LETTER), -1)
        filled: Counter[int] = Counter()
        for graphone, _ in Counter(graphone for path in paths for graphone in path).most_common():
            if filled[letter := graphone // base**2] < SOUNDS_OF_A_LETTER:
                self._choices[letter, filled[letter]] = graphone
                filled[letter] += 1
        self._ids = self._model.word_ids(list(map(str, self._choices.flat))).reshape(self._choices.shape)

    def guess(self, words: Iterable[str]) -> dict[str, str]:
        """The likeliest phones of each word, with spaces between. A word with an unknown letter is left out."""
        by_length, initials = defaultdict(list), {}
        for word in words:
            if self._spells_out and _NO_VOWEL.fullmatch(word) and (said := _spelt_out(word, self._lexicon)):
                initials[word] = said
            elif numbers := self._numbered(_spelling(word)):
                by_length[len(numbers)].append((word, numbers))
        batches = [
            own[start : start + _WORDS_AT_ONCE]
            for own in by_length.values()
            for start in range(0, len(own), _WORDS_AT_ONCE)
        ]
        found = ordered_map(lambda batch: self._search(np.array([pair[1] for pair in batch])), batches)
        return initials | {
            word: said
            for batch, paths in zip(batches, found, strict=True)
            for (word, _), path in zip(batch, paths.tolist(), strict=True)
            if min(path) >= 0 and (said := self._phones_of(path))
        }

    def _numbered(self, spelt: str) -> list[int] | None:
        """The numbers of the letters, if all are known. An unknown accent is passed over."""
        letters = [letter for letter in spelt if letter in self._letters or not unicodedata.combining(letter)]
        if len(letters) > MAX_LETTERS or not all(letter in self._letters for letter in letters):
            return None
        return [self._letters[letter] for letter in letters]

    def _phones_of(self, graphones: list[int]) -> str:
        base = len(self._phones)
        numbers = (number for graphone in graphones for number in divmod(graphone % base**2, base))
        return " ".join(self._phones[number] for number in numbers if number)

    def _search(self, letters: Longs) -> Longs:
        """The best graphones for rows of letters, by a beam search that moves all the rows on together."""
        count, width, model = len(letters), self._model.state_width, self._model
        row = np.arange(count)[:, None]
        totals, paths = np.zeros((count, 1)), np.zeros((count, 1, 0), np.int64)
        states = model.start_states(count).reshape(count, 1, width)
        for column in letters.T:
            choices = self._choices[column]
            ids = np.tile(self._ids[column], totals.shape[1])
            scores, after = model.advance(
                states.repeat(SOUNDS_OF_A_LETTER, 1).reshape(-1, width), ids.ravel()
            )
            extended = totals[:, :, None] + np.where(choices < 0, -np.inf, 0)[:, None]
            extended = extended.reshape(count, -1) + scores.log10_prob.reshape(count, -1)
            best = np.argpartition(-extended, BEAM, axis=1)[:, :BEAM]
            source, choice = np.divmod(best, SOUNDS_OF_A_LETTER)
            totals, states = extended[row, best], after.reshape(count, -1, width)[row, best]
            paths = np.dstack([paths[row, source], choices[row, choice]])
        ends = model.advance(states.reshape(-1, width), model.word_ids(["</s>"]).repeat(totals.size))[0]
        totals += ends.log10_prob.reshape(count, -1)
        totals[(paths % len(self._phones) ** 2 == 0).all(2)] = -np.inf  # No word is silent.
        return paths[row[:, 0], totals.argmax(1)]  # type: ignore[no-any-return]
