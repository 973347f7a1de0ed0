"""Times the commands that read text or models, on a tiny, a usual and a ten-times input.

python tests/benchmarks/matrix.py english.txt --lang en
python tests/benchmarks/matrix.py japanese.txt --lang ja

The inputs are the last bytes of a raw text, and models of them. The largest is also given compressed, through a pipe,
and to the Python call in a process that has already made that call once.
"""

import argparse
import contextlib
import gzip
import json
import logging
import os
import shutil
import tempfile
import time
from pathlib import Path

from runner import measure

import lmtools
from lmtools import load

SIZES = {"tiny": 10_000, "usual": 5_000_000, "ten": 50_000_000}


def jobs(lang):
    """For each job: its input's suffix, the command with {} for the input, and the Python call."""
    return {
        "segment": ("raw", f"segment --lang {lang} {{}}", lambda f: drain(lmtools.segment(f, lang=lang))),
        "train": ("txt", "train {}", lambda f: lmtools.train(f).save("out")),
        "count": ("txt", "count {}", lambda f: lmtools.count(f, "out")),
        "cluster": ("txt", "cluster {}", lmtools.cluster),
        "merge": ("arpa", "merge {} usual.arpa", lambda f: lmtools.merge([f, "usual.arpa"]).save("out")),
        "prune": ("arpa", "prune {} --keep 0.1", lambda f: lmtools.prune(f, keep=0.1).save("out")),
        "convert": ("arpa", "convert {} -o out.lmb", lambda f: lmtools.convert(f).save("out.lmb")),
        "check": ("arpa", "check {}", lmtools.check),
        "info": ("lmb", "info {}", lmtools.info),
        "next": ("lmb", "next {} a", lambda f: load(f).next("a")),
        "sample -n 100000": ("lmb", "sample {} -n 100000", lambda f: drain(load(f).sample(100_000))),
        "ppl": ("txt", "ppl usual.lmb {}", lambda f: lmtools.ppl("usual.lmb", f)),
        "score": ("txt", "score usual.lmb {}", lambda f: lmtools.score("usual.lmb", f, "out")),
        "score --per word": (
            "txt",
            "score usual.lmb {} --per word",
            lambda f: lmtools.score("usual.lmb", f, "out", per="word"),
        ),
        "score --jsonl": (
            "jsonl",
            "score usual.lmb {} --jsonl text",
            lambda f: lmtools.score("usual.lmb", f, "out", jsonl="text"),
        ),
        "filter": ("raw", f"filter --lang {lang} {{}}", lambda f: lmtools.filter(f, "out", lang=lang)),
        "select": (
            "txt",
            "select {} --like tiny.txt --keep 0.1",
            lambda f: lmtools.select(f, like="tiny.txt", keep=0.1),
        ),
    }


def drain(items):
    for _ in items:
        pass


def make_inputs(corpus, lang):
    data = corpus.read_bytes()
    for size, byte_count in SIZES.items():
        Path(f"{size}.raw").write_bytes(data[-byte_count:].partition(b"\n")[2])
        measure(f"lmtools segment --lang {lang} {size}.raw -o {size}.txt")
        measure(f"lmtools train {size}.txt -o {size}.arpa && lmtools convert {size}.arpa -o {size}.lmb")
        with (
            open(f"{size}.txt", encoding="utf-8") as lines,
            open(f"{size}.jsonl", "w", encoding="utf-8") as out,
        ):
            for number, line in enumerate(lines):
                print(json.dumps({"id": number, "text": line[:-1]}, ensure_ascii=False), file=out)
    for file in list(Path().glob("ten.*")):
        with open(file, "rb") as plain, gzip.open(f"{file}.gz", "wb", compresslevel=1) as packed:
            shutil.copyfileobj(plain, packed)


def time_job(suffix, command, call):
    def seconds(file, before=""):
        return measure(f"{before}lmtools {command.format(file)} > out")[0]

    seconds(f"tiny.{suffix}")  # Compiles.
    times = [seconds(f"{size}.{suffix}") for size in SIZES]
    times += [seconds(f"ten.{suffix}.gz"), seconds("-", f"cat ten.{suffix} | ")]
    call(f"tiny.{suffix}")
    start = time.perf_counter()
    call(f"ten.{suffix}")
    return [*times, time.perf_counter() - start]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="raw, uncompressed text of at least 50 MB")
    parser.add_argument("--lang", choices=["en", "ja"], required=True)
    parser.add_argument("--only", nargs="+", help="the commands to time")
    parser.add_argument("--folder", type=Path, help="keep the inputs here, for later runs")
    args = parser.parse_args()
    logging.disable()
    corpus = args.corpus.resolve()
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(args.folder or scratch):
        if not os.path.exists("ten.lmb.gz"):
            make_inputs(corpus, args.lang)
        print("| Command | Tiny | Usual | Ten times | gzip | Pipe | Python |\n" + "| --- " * 7 + "|")
        for name, job in jobs(args.lang).items():
            if not args.only or name.split()[0] in args.only:
                print(f"| `{name}` |", *(f"{seconds:.2f} |" for seconds in time_job(*job)), flush=True)


if __name__ == "__main__":
    main()
