"""Repeats the originals' own runs: cmu_agreement.py CMUCLMTK_TEST_FOLDER PALMKIT_FOLDER

The first folder has cmuclmtk's English test files, gzipped. The second has a palmkit run on tagged text.
"""

import gzip
import sys
import tempfile
from pathlib import Path

import lmtools
from lmtools.cmu.counting import text2idngram
from lmtools.cmu.evallm import Evallm
from lmtools.cmu.training import idngram2lm


def cmuclmtk(given, folder):
    vocab, counts, model = given / "emma11.vocab.gz", folder / "idngram", folder / "arpa"
    text2idngram(given / "emma11.txt.filtered.gz", counts, vocab=vocab, ascii_output=True)
    ours, theirs = counts.read_bytes(), gzip.decompress((given / "emma11.idngram.txt.gz").read_bytes())
    print(f"{len(ours.splitlines()):,} trigram counts; the same bytes: {ours == theirs}")
    idngram2lm(idngram=counts, vocab=vocab, arpa=model)
    Evallm(model).perplexity(given / "pandp12.txt.filtered.gz")


def palmkit(given, folder):
    classes = {"idngram": given / "class.idngram", "classes": given / "train.cls"}
    runs = {
        "word": {"idngram": given / "train.idngram"},
        "class": classes | {"idwfreq": given / "class.idwfreq"},
    }
    for kind, files in runs.items():
        theirs = lmtools.ppl(given / f"{kind}.arpa", given / "test.txt")
        print(f"palmkit's {kind} model, in ppl: {theirs.perplexity:.2f}")
        print("Our model of the same counts:")
        idngram2lm(vocab=given / "train.vocab", arpa=folder / "arpa", dialect="palmkit", **files)
        Evallm(folder / "arpa", context=given / "cues.ccs", dialect="palmkit").perplexity(given / "test.txt")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        cmuclmtk(Path(sys.argv[1]), Path(scratch))
        palmkit(Path(sys.argv[2]), Path(scratch))
