"""How many wrong prompts `recognize --screen` finds among Grid recordings, and how many right ones it lists.

Usage: python tests/benchmarks/screening.py GRID_AUDIO_FOLDER [TRIALS]
"""

import random
import sys
from collections import Counter

from lmtools.corpora import grid
from lmtools.speech.audio import find_recordings
from lmtools.speech.sphinx.screening import screen


def spoil(sentence, chance):
    """Put another word for the colour, the letter or the digit."""
    words = dict(zip(grid.SLOTS, sentence.split(), strict=True))
    slot = chance.choice(grid.KEYWORDS)
    words[slot] = chance.choice([word for word in grid.SLOTS[slot].values() if word != words[slot]])
    return " ".join(words.values())


def main(folder, trials="5"):
    recordings = find_recordings(folder)
    groups = {"All": set(recordings), "Every second, from the second": set(list(recordings)[1::2])}
    totals = {name: Counter() for name in groups}
    for seed in range(1, int(trials) + 1):
        chance = random.Random(seed)
        prompts = {name: grid.sentence(name) for name in recordings}
        wrong = chance.sample(list(prompts), len(prompts) // 5)
        prompts |= {name: spoil(prompts[name], chance) for name in wrong}
        listed = {suspect.id for suspect in screen(prompts, recordings)}
        print(f"seed {seed}: found {len(listed & set(wrong))}, and listed {len(listed - set(wrong))} others")
        for name, members in groups.items():
            totals[name].update((member in wrong, member in listed) for member in members)
    print("| Recordings | Wrong prompts found | Right prompts listed |\n| --- | --- | --- |")
    for name, count in totals.items():
        cells = [(count[wrong, True], count[wrong, True] + count[wrong, False]) for wrong in (True, False)]
        print(f"| {name} |", *(f"{part} of {whole} ({part / whole:.1%}) |" for part, whole in cells))


if __name__ == "__main__":
    main(*sys.argv[1:])
