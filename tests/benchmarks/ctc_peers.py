"""Runs another CTC decoder as `lmtools decode` runs. It needs only numpy, so it can have its own Python.

python ctc_peers.py flashlight model.bin words.txt vocab.json test.npz 1.0 0.5 --beam 50 --jobs 2
"""

import argparse
import json
import math
import multiprocessing
from pathlib import Path

import numpy as np


def like_pyctcdecode(module, args, labels, words):
    labels = [{"<pad>": "", "|": " "}.get(label, label) for label in labels]
    decoder = __import__(module).build_ctcdecoder(labels, args.model, words, alpha=args.alpha, beta=args.beta)
    return lambda frames: decoder.decode(frames, beam_width=args.beam)


def flashlight(args, labels, words):
    from flashlight.lib.text import decoder as fl
    from flashlight.lib.text.decoder.kenlm import KenLM
    from flashlight.lib.text.dictionary import Dictionary

    index = {label: number for number, label in enumerate(labels)}
    words = [word for word in words if index.keys() >= set(word)]
    model, trie = KenLM(args.model, Dictionary([*words, "<unk>"])), fl.Trie(len(labels), index["|"])
    start = model.start(False)
    for number, word in enumerate(words):
        trie.insert([*map(index.get, word), index["|"]], number, model.score(start, number)[1])
    trie.smear(fl.SmearingMode.MAX)
    options = fl.LexiconDecoderOptions(
        beam_size=args.beam,
        beam_size_token=len(labels),
        beam_threshold=args.threshold,
        lm_weight=args.alpha * math.log(10),
        word_score=args.beta,
        unk_score=-math.inf,
        sil_score=0,
        log_add=False,
        criterion_type=fl.CriterionType.CTC,
    )
    decoder = fl.LexiconDecoder(options, trie, model, index["|"], index["<pad>"], len(words), [], False)

    def decode(frames):
        best = decoder.decode(frames.ctypes.data, *frames.shape)[0]
        return " ".join(words[word] for word in best.words if word >= 0)

    return decode


def decode_one(item):
    return f"{item[0]} {DECODE(np.ascontiguousarray(item[1], np.float32))}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=["pyctcdecode", "ctc_beam_decoder", "flashlight"])
    for name in ("model", "words", "alphabet", "logits"):
        parser.add_argument(name)
    parser.add_argument("alpha", type=float)
    parser.add_argument("beta", type=float)
    parser.add_argument("--beam", type=int, default=100)
    parser.add_argument("--threshold", type=float, default=25)
    parser.add_argument("--jobs", type=int, default=1)
    args = parser.parse_args()
    indices = json.loads(Path(args.alphabet).read_text(encoding="utf-8"))
    given = args, sorted(indices, key=indices.get), Path(args.words).read_text(encoding="utf-8").split()
    DECODE = flashlight(*given) if args.peer == "flashlight" else like_pyctcdecode(args.peer, *given)
    with np.load(args.logits) as arrays, multiprocessing.get_context("fork").Pool(args.jobs) as pool:
        print(*pool.imap(decode_one, arrays.items(), 4), sep="\n")
