"""Word error and time of `lmtools decode`, beside flashlight, ctc-beam-decoder and pyctcdecode.

python tests/benchmarks/decode.py model.lmb model.bin vocab.json noisy biomed --peer-python ctc/bin/python

Each set is a pair of files, such as noisy.npz and noisy.text. For word error, each half of a set is decoded with the
weights that are best on the other half.
"""

import argparse
import random
import shlex
import subprocess
import tempfile
from collections import Counter
from itertools import product
from pathlib import Path

import numpy as np
from runner import Contender, compare, print_header

import lmtools
from lmtools.speech.transcripts import read_transcripts

FRAMES_PER_HOUR = 180_000
PEER_WEIGHTS = {
    "flashlight": list(product((0.75, 1.1), (-4, -2, 0))),
    "ctc_beam_decoder": list(product((0.5, 0.8), (-2, 0, 2))),
}
PEER_BEAMS = {"flashlight": 50, "ctc_beam_decoder": 100, "pyctcdecode": 100}


def peer_command(args, peer, logits, weights, *flags):
    script = Path(__file__).with_name("ctc_peers.py")
    files = args.kenlm_model, args.words, args.alphabet, logits
    words = [
        args.peer_python,
        script,
        "--beam",
        PEER_BEAMS[peer],
        "--jobs",
        args.jobs,
        *flags,
        "--",
        peer,
        *files,
        *weights,
    ]
    return shlex.join(map(str, words))


def errors(truth, heard, ids):
    return lmtools.wer({name: truth[name] for name in ids}, {name: heard[name] for name in ids}).errors


def word_errors(args, name, arrays, truth):
    """Print a row of error rates, and return each peer's best weights."""
    halves = list(arrays)[::2], list(arrays)[1::2]
    found = {"default": dict(lmtools.Decoder(args.model, args.alphabet).decode_all(arrays)), "tuned": {}}
    found["greedy"] = lmtools.decode(args.model, arrays, args.alphabet, alpha=0, beta=0, beam=1)
    for dev, test in (halves, halves[::-1]):
        dev_arrays, test_arrays = ({name: arrays[name] for name in half} for half in (dev, test))
        dev_truth = {name: truth[name] for name in dev}
        found["tuned"] |= lmtools.decode(
            args.model, test_arrays, args.alphabet, tune=dev_arrays, transcripts=dev_truth
        )
    totals, best = {label: errors(truth, heard, arrays) for label, heard in found.items()}, {}
    for peer, grid in PEER_WEIGHTS.items():
        by_weights = {}
        for weights in grid:
            out = subprocess.check_output(
                peer_command(args, peer, f"{name}.npz", weights), shell=True, encoding="utf-8"
            )
            heard = dict(line.partition(" ")[::2] for line in out.splitlines())
            by_weights[weights] = [errors(truth, heard, half) for half in halves]
        totals[peer] = sum(min(by_weights.values(), key=lambda pair: pair[dev])[1 - dev] for dev in (0, 1))
        best[peer] = min(by_weights, key=lambda weights: sum(by_weights[weights]))
    words = sum(len(text.split()) for text in truth.values())
    print(
        Path(name).name,
        *(f"{label} {count / words:.1%}," for label, count in totals.items()),
        best,
        flush=True,
    )
    return best | {"pyctcdecode": best["ctc_beam_decoder"]}


def hot_words(args, name, arrays, truth):
    """The list is 50 of the 80 words of the set that the model finds rarest."""
    decoder = lmtools.Decoder(args.model, args.alphabet)
    said = sorted({word for text in truth.values() for word in text.split() if len(word) > 3})
    rarest = sorted(said, key=lambda word: decoder.model.prob(word) * (word in decoder.model))[:80]
    listed = random.Random(0).sample(rarest, 50)
    wanted = {key: Counter(word for word in text.split() if word in listed) for key, text in truth.items()}
    for words in ([], listed):
        decoder.set_hotwords(words)
        heard = dict(decoder.decode_all(arrays))
        hits = sum((wanted[key] & Counter(heard[key].split())).total() for key in truth)
        recall = hits / sum(counts.total() for counts in wanted.values())
        print(f"{len(words)} hot words: recall {recall:.0%}, errors {lmtools.wer(truth, heard).rate:.1%}")


def times(args, sets, weights, folder):
    """The sets are repeated until they last an hour."""
    every = [array for arrays, _ in sets.values() for array in arrays.values()]
    every = every * (1 + FRAMES_PER_HOUR // sum(map(len, every)))
    random.Random(0).shuffle(every)
    hour = every[: np.searchsorted(np.cumsum(list(map(len, every))), FRAMES_PER_HOUR) + 1]
    np.savez(logits := folder / "hour.npz", *hour)
    ours = Contender(
        "lmtools", f"lmtools decode {args.model} {logits} --alphabet {args.alphabet} -j {args.jobs}"
    )
    peers = [
        Contender(peer, peer_command(args, peer, logits, weights[peer]), most_runs=3 if "beam" in peer else 1)
        for peer in PEER_BEAMS
    ]
    print_header()
    compare("An hour of speech", ours, peers)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("model", "kenlm_model", "alphabet"):
        parser.add_argument(name)
    parser.add_argument("sets", nargs="+")
    parser.add_argument("--peer-python", default="python")
    parser.add_argument("--jobs", type=int, default=2)
    args = parser.parse_args()
    sets = {name: (dict(np.load(f"{name}.npz")), read_transcripts(f"{name}.text")) for name in args.sets}
    with tempfile.TemporaryDirectory() as folder:
        args.words = Path(folder, "words.txt")
        model = lmtools.load(args.model)
        args.words.write_text(
            "\n".join(word for word in model.vocabulary if word[0] != "<"), encoding="utf-8"
        )
        for name, pair in sets.items():
            weights = word_errors(args, name, *pair)
            hot_words(args, name, *pair)
        times(args, sets, weights, Path(folder))


if __name__ == "__main__":
    main()
