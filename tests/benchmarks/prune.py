"""Pruning beside OpenGrm and IRSTLM.

python tests/benchmarks/prune.py speed MODEL.arpa IRSTLM_THRESHOLD
python tests/benchmarks/prune.py quality TRAIN TEST SMOOTHING ORDER [--opengrm]
"""

import argparse
import shlex
import subprocess
import tempfile
from pathlib import Path

from runner import Contender, compare, print_header

import lmtools
from lmtools.speech.curves import curve

SHARES = (0.5, 0.2, 0.1, 0.05, 0.02, 0.01)
PEER_SHARES = (0.2, 0.1, 0.02)


def speed(arguments, folder):
    """Choose IRSTLM's threshold so that it keeps about a tenth too."""
    model, out = shlex.quote(arguments.model), folder / "small.arpa"
    print_header()
    for method in arguments.methods.split(","):
        ours = Contender("lmtools", f"lmtools prune {model} --keep 0.1 --method {method} -o {out}")
        peer = Contender("IRSTLM", f"irstlm prune-lm -t={arguments.threshold} {model} {out}", ("irstlm",))
        compare(f"To a tenth, {method}", ours, [peer], arguments.runs)


def opengrm_models(model, folder):
    model.save(folder / "full.arpa")
    subprocess.run(["ngramread", "--ARPA", "full.arpa", "full.fst"], cwd=folder, check=True)
    for share in PEER_SHARES:
        size = model.counts[0] + int(share * sum(model.counts[1:]))
        shrink = f"ngramshrink --method=relative_entropy --target_number_of_ngrams={size} full.fst"
        subprocess.run(f"{shrink} | ngramprint --ARPA > {share}.arpa", shell=True, cwd=folder, check=True)
    return [folder / f"{share}.arpa" for share in PEER_SHARES]


def quality(arguments, folder):
    model = lmtools.train(arguments.train, order=arguments.order, smoothing=arguments.smoothing)
    peers = {"OpenGrm": opengrm_models(model, folder)} if arguments.opengrm else None
    points = curve(model, arguments.test, keep=SHARES, compare=peers)
    for name in dict.fromkeys(point.name for point in points):
        print(name, *(f"{p.share:.0%}: {p.perplexity:.1f}" for p in points if p.name == name), sep=" | ")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    jobs = parser.add_subparsers(required=True)
    timing, scoring = jobs.add_parser("speed"), jobs.add_parser("quality")
    timing.add_argument("model")
    timing.add_argument("threshold", type=float)
    timing.add_argument("--methods", default="stolcke,auto")
    timing.add_argument("--runs", type=int, default=3)
    timing.set_defaults(job=speed)
    for name in ("train", "test", "smoothing"):
        scoring.add_argument(name)
    scoring.add_argument("order", type=int)
    scoring.add_argument("--opengrm", action="store_true")
    scoring.set_defaults(job=quality)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        arguments.job(arguments, Path(folder))
