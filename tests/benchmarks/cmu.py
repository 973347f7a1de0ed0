"""The CMUSphinx tutorial's recipe, beside cmuclmtk: cmu.py TEXT CMUCLMTK_BIN [RUNS]"""

import subprocess
import sys
import tempfile
from pathlib import Path
from shlex import quote

from runner import Contender, compare, print_header

# cmuclmtk's idngram2lm stops if its tables outgrow -buffer. We accept the flag, and need none.
RECIPE = """
    {bin}/text2wfreq < {text} | {bin}/wfreq2vocab > a.vocab &&
    {bin}/text2idngram -vocab a.vocab -idngram a.idngram < {text} &&
    {bin}/idngram2lm -buffer 1000 -vocab_type 0 -idngram a.idngram -vocab a.vocab -arpa a.arpa"""


def main(text, peer_bin, runs=3):
    with tempfile.TemporaryDirectory() as folder:

        def contender(name, programs):
            script = RECIPE.format(bin=quote(str(programs)), text=quote(str(Path(text).resolve())))
            return Contender(name, f"mkdir -p {folder}/{name} && cd {folder}/{name} && {script}")

        subprocess.run(["lmtools", "cmu", "link", f"{folder}/bin", "--quiet"], check=True)
        ours, peer = contender("lmtools", f"{folder}/bin"), contender("cmuclmtk", Path(peer_bin).resolve())
        print_header()
        compare("Tutorial recipe", ours, [peer], int(runs))


if __name__ == "__main__":
    main(*sys.argv[1:])
