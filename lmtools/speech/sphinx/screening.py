"""Finds the recordings that differ from their prompts.

Each is scored twice: as its prompt, and as the likeliest reading that departs from the prompt in one place.
The log likelihood ratio of the two ranks the recordings.
"""

import logging
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from lmtools.errors import LmtoolsError, UsageError
from lmtools.files.reading import File
from lmtools.runtime.parallel import using_jobs
from lmtools.speech.audio import Audio, Samples
from lmtools.speech.lexicon import Lexicon, read_lexicon
from lmtools.speech.sphinx.decoders import Decoder, Recordings
from lmtools.speech.sphinx.worker import Arc, chain_arcs
from lmtools.speech.transcripts import Transcripts, read_transcripts, shared_ids, source_name
from lmtools.text.listing import first_few

log = logging.getLogger(__name__)

MIN_SCORE = 40.0
MAX_RIVALS = 30
MAX_PROMPT_WORDS = 300

# What a misreading pays, in nats: for each loose phone, for leaving the prompt, and for skipping a word.
PHONE_PENALTY = 25.0
DETOUR_PENALTY = 30.0
SKIP_PENALTY = 20.0

# pocketsphinx scores a frame relative to the best acoustic state (senone) that it computed. So the scores of
# two searches can be compared only if both compute every state.
_SEARCH = {"compallsen": True, "bestpath": False, "beam": 1e-100, "pbeam": 1e-100, "wbeam": 1e-80}


@dataclass(frozen=True)
class Suspect:
    """A recording that may differ from its prompt.

    `score` is in nats, and is infinite if the prompt cannot be aligned. In `heard`, sounds that make no word
    are written as phones between slashes, as in /S T/.
    """

    id: str
    score: float
    prompt: str
    heard: str


def screen(
    prompts: Transcripts,
    audio: Audio,
    *,
    min_score: float = MIN_SCORE,
    lexicon: File | None = None,
    acoustic_model: File | None = None,
    partial: bool = False,
    encoding: str = "utf-8",
    jobs: int | None = None,
) -> list[Suspect]:
    """The recordings that score at least `min_score`, most suspect first. `-math.inf` ranks them all.

    Prompts and recordings are paired by id. Unless `partial`, one without the other is an error.
    """
    if math.isnan(min_score):
        raise UsageError(f"--min-score takes a number, as in --min-score {MIN_SCORE:g}")
    with using_jobs(jobs):
        recordings = Recordings(audio, acoustic_model)
        known = read_lexicon(lexicon, encoding)
        name = source_name(prompts, "the prompts")
        texts = {
            utterance: " ".join(text.split())
            for utterance, text in read_transcripts(prompts, encoding).items()
        }
        spoken = {utterance: known.spoken_words(text) for utterance, text in texts.items()}
        paired = shared_ids(texts, name, recordings.files, "the audio", partial)
        recordings.keep(_checkable({utterance: spoken[utterance] for utterance in paired}, known, name))
        rivals = _Rivals(spoken.values(), known)
        entries = {word: known.pronunciations(word) for word in rivals.vocabulary}
        inventory = {phone for word in entries.values() for phones in word for phone in phones.split()}
        phones = {f"/{phone}/": [phone] for phone in sorted(inventory)}
        entries |= phones

        def judge(decoder: Decoder, utterance: str, samples: Samples) -> Suspect:
            words, file, data = spoken[utterance], recordings.files[utterance], samples.tobytes()
            heard = decoder.call(file, "decode_arcs", data, *_misreadings(words, rivals, phones)).split()
            if heard == words:
                return Suspect(utterance, 0.0, texts[utterance], " ".join(heard))
            # Where paths branch, pocketsphinx approximates the phones' contexts. So score each path alone.
            misread, as_prompted = (decoder.call(file, "align", data, path) for path in (heard, words))
            if loose := sum(word in phones for word in heard):
                misread -= DETOUR_PENALTY + PHONE_PENALTY * loose
            elif len(heard) < len(words):
                misread -= SKIP_PENALTY
            score = round(misread - as_prompted, 1) if math.isfinite(misread + as_prompted) else math.inf
            return Suspect(utterance, score, texts[utterance], " ".join(heard).replace("/ /", " "))

        judged = recordings.decode(judge, Lexicon(entries, known.name), _SEARCH).values()
    suspects = [one for one in judged if one.score >= min_score]
    log.info("Listed %s of %s recordings", f"{len(suspects):,}", f"{len(judged):,}")
    return sorted(suspects, key=lambda one: -one.score)


def _checkable(prompts: dict[str, list[str]], lexicon: Lexicon, name: str) -> list[str]:
    """The ids of the prompts that can be pronounced. The others are reported."""
    missing = Counter(
        word for words in prompts.values() for word in words if not lexicon.pronunciations(word)
    )
    unchecked = {}
    for utterance, words in prompts.items():
        if not 0 < len(words) <= MAX_PROMPT_WORDS:
            raise LmtoolsError(f"{name}: the prompt of {utterance} must have 1 to {MAX_PROMPT_WORDS:,} words")
        if any(word in missing for word in words):
            unchecked[utterance] = words
    problem = f"{lexicon.name} lacks {first_few(missing, 10)}"
    if len(unchecked) == len(prompts):
        raise LmtoolsError(f"{name}: no prompt can be checked, since {problem}; give a --lexicon with them")
    if unchecked:
        log.warning("%s, so these were not checked: %s", problem, ", ".join(unchecked))
    return [utterance for utterance in prompts if utterance not in unchecked]


class _Rivals:
    """The words that the prompts put beside the same neighbours, which a reader is likeliest to swap."""

    def __init__(self, prompts: Iterable[list[str]], lexicon: Lexicon) -> None:
        after: defaultdict[str, Counter[str]] = defaultdict(Counter)
        before: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for words in prompts:
            for left, right in pairwise(["", *words, ""]):
                after[left][right] += 1
                before[right][left] += 1
        self.vocabulary = sorted(word for word in after if lexicon.pronunciations(word))
        known = set(self.vocabulary)

        def commonest(counts: Counter[str]) -> list[str]:
            return sorted(counts.keys() & known, key=lambda word: (-counts[word], word))[:MAX_RIVALS]

        self._after = {word: commonest(counts) for word, counts in after.items()}
        self._before = {word: commonest(counts) for word, counts in before.items()}

    def of(self, words: Sequence[str], position: int) -> list[str]:
        left, word, right = ["", *words, ""][position : position + 3]
        return sorted({*self._after[left], *self._before[right]} - {word})


def _misreadings(words: Sequence[str], rivals: _Rivals, phones: Iterable[str]) -> tuple[list[Arc], int]:
    """An automaton, and its final state, with two copies of the prompt: before the slip and after it.

    A path crosses over by a rival word, by skipping a word, or by a detour through any phones.
    """
    after, detour = len(words) + 1, 2 * len(words) + 2
    arcs = chain_arcs(words, 0) + chain_arcs(words, after)
    arcs += [(detour, detour, math.exp(-PHONE_PENALTY), phone) for phone in phones]
    for state in range(len(words) + 1):
        arcs += [(state, detour, math.exp(-DETOUR_PENALTY)), (detour, after + state, 1.0)]
    for state in range(len(words)):
        arcs.append((state, after + state + 1, math.exp(-SKIP_PENALTY)))
        arcs += [(state, after + state + 1, 1.0, rival) for rival in rivals.of(words, state)]
    return arcs, after + len(words)
