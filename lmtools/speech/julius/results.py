"""Reads what Julius prints as it recognises files."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from lmtools.speech.folders import utterance_ids

_FILE = re.compile(r"input (?:speechfile|MFCC file): (.+)")
_SENTENCE = re.compile(r"sentence(\d+):(.*)")
_SCORE = re.compile(r"score\d+:(?:.*AM: (\S+).*|(.*))")


class Hypothesis(NamedTuple):
    line: int
    id: str
    text: str
    score: str
    """As it was printed, if it was. With `-separatescore`, this is the acoustic part."""
    is_best: bool


def is_julius_output(start: bytes) -> bool:
    """Whether the first lines of a file are Julius's log, or hold one of its results."""
    return start.startswith((b"STAT: ", b"Stat: ", b"sentence1:")) or b"\nsentence1:" in start


def julius_hypotheses(lines: Sequence[str], name: str) -> list[Hypothesis]:
    """An id is the recording's name, as `recognize` gives it. A recording with no result gets an empty text."""
    files = {
        number: Path(found[1].strip())
        for number, line in enumerate(lines, 1)
        if (found := _FILE.search(line))
    }
    id_of = {os.path.abspath(file): key for key, file in utterance_ids(list(files.values())).items()}
    key, hypotheses = Path(name).stem, []
    for number, line in enumerate(lines, 1):
        if number in files:
            key = id_of[os.path.abspath(files[number])]
        elif line.startswith(("<search failed>", "<input rejected")):
            hypotheses.append(Hypothesis(number, key, "", "0", True))
        elif sentence := _SENTENCE.fullmatch(line):
            text = " ".join(word for word in sentence[2].split() if word not in ("<s>", "</s>"))
            hypotheses.append(Hypothesis(number, key, text, "", sentence[1] == "1"))
        elif hypotheses and (score := _SCORE.fullmatch(line)):
            hypotheses[-1] = hypotheses[-1]._replace(score=score[1] or score[2])
    return hypotheses
