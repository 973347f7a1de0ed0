"""The CMUSphinx tutorial's recipe, and evallm, beside cmuclmtk: cmu.py TRAIN_TEXT TEST_TEXT CMUCLMTK_BIN [RUNS]"""

import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from runner import Contender, compare, print_header

# cmuclmtk's idngram2lm stops if its tables outgrow -buffer. We accept the flag, and need none.
WORK = {
    "Tutorial recipe": """
        {bin}/text2wfreq < {train} | {bin}/wfreq2vocab > a.vocab &&
        {bin}/text2idngram -vocab a.vocab -idngram a.idngram < {train} &&
        {bin}/idngram2lm -buffer 1000 -vocab_type 0 -idngram a.idngram -vocab a.vocab -arpa a.arpa""",
    "idngram2lm, open vocabulary": "{bin}/idngram2lm -buffer 1000 -idngram a.idngram -vocab a.vocab -arpa a.arpa",
    "evallm -arpa": "echo perplexity -text {test} | {bin}/evallm -arpa a.arpa",
}


def main(train, test, peer_bin, runs=3):
    texts = {"train": shlex.quote(str(Path(train).resolve())), "test": shlex.quote(str(Path(test).resolve()))}
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["lmtools", "cmu", "link", f"{folder}/bin", "--quiet"], check=True)
        bins = {"lmtools": f"{folder}/bin", "cmuclmtk": str(Path(peer_bin).resolve())}
        print_header()
        for work, script in WORK.items():
            ours, peer = (
                Contender(
                    name,
                    f"mkdir -p {folder}/{name} && cd {folder}/{name} && "
                    + script.format(bin=shlex.quote(path), **texts),
                )
                for name, path in bins.items()
            )
            compare(work, ours, [peer], int(runs))


if __name__ == "__main__":
    main(*sys.argv[1:])
