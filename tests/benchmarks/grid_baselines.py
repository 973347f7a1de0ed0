"""The perplexity of Grid's prompts, and keyword errors in its recordings: python grid_baselines.py TALKER

TALKER is a folder with one talker's .align files and recordings.
"""

import sys
import tempfile
from pathlib import Path

import lmtools
from lmtools.corpora import grid
from lmtools.files.writing import write_lines


def main(talker):
    for smoothing in "linear", "witten-bell":
        model = lmtools.train(grid.prompts(34), order=2, smoothing=smoothing)
        print(f"{smoothing}: perplexity {lmtools.ppl(model, grid.text(talker)).perplexity:.3f}")
    with tempfile.TemporaryDirectory() as folder:
        grammar, dictionary = Path(folder, "grid.jsgf"), Path(folder, "grid.dict")
        write_lines(grammar, grid.grammar())
        write_lines(dictionary, grid.dictionary())
        for name, lexicon in ("Default", None), ("corpus grid dictionary", dictionary):
            rates = grid.score(lmtools.recognize(None, talker, grammar=grammar, lexicon=lexicon))[
                "error rates"
            ]
            print(f"{name}:", ", ".join(f"{slot} {row['percent']:.0f}%" for slot, row in rates.items()))


if __name__ == "__main__":
    main(sys.argv[1])
