"""Times the writing of G.fst, .lm.bin and .bingram files beside each decoder's own tool.

    python decoder_formats.py MODEL.arpa [RUNS]

kaldilm also formats its FST as text, which it cannot be told to skip. The text is not printed.
"""

import sys
import tempfile

from runner import Contender, compare, print_header

arpa, runs = sys.argv[1], int(sys.argv[2]) if sys.argv[2:] else 3
with tempfile.TemporaryDirectory() as folder:
    out = f"{folder}/model"
    kaldilm = f"import kaldilm; kaldilm.arpa2fst('{arpa}', '{out}.fst', disambig_symbol='#0')"
    sphinx = (
        f"import pocketsphinx; model = pocketsphinx.NGramModel.readfile('{arpa}'); "
        f"model.write('{out}.lm.bin', model.str_to_type('bin'))"
    )
    peers = {
        "fst": Contender("kaldilm", f'{sys.executable} -c "{kaldilm}"'),
        "lm.bin": Contender("pocketsphinx", f'{sys.executable} -c "{sphinx}"'),
        "bingram": Contender("mkbingram", f"mkbingram -nlr {arpa} {out}.bingram", ("mkbingram",)),
    }
    print_header()
    for suffix, peer in peers.items():
        ours = Contender("lmtools", f"lmtools convert {arpa} -o {out}.{suffix}")
        compare(f"ARPA to .{suffix}", ours, [peer], runs)
