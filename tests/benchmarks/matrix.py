"""Times each job on a tiny, a usual and a ten-times input from the shell, and on the usual one from Python.

python tests/benchmarks/matrix.py english.txt --lang en
python tests/benchmarks/matrix.py japanese.txt --lang ja --cpu --only segment export

Every time is that of a whole process. The jobs with sub-words run if `--folder` holds a `sentencepiece.model` and a
`tokenizer.json`.
"""

import argparse
import contextlib
import re
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

from matrix_inputs import SIZES, Inputs
from runner import measure

import lmtools

# Each command, and the Python call that does the same. @ stands for the size of the input.
JOBS = {
    "segment @.raw --lang $LANGUAGE": "list(segment('@.raw', lang='$LANGUAGE'))",
    "segment @.line --lang $LANGUAGE": "list(segment('@.line', lang='$LANGUAGE'))",
    "segment @.raw --lang de": "list(segment('@.raw', lang='de'))",
    "segment @.raw --case lower": "list(segment('@.raw', case='lower'))",
    "segment @.raw --unit char": "list(segment('@.raw', unit='char'))",
    "segment @.raw --tokenizer sentencepiece.model": "list(segment('@.raw', tokenizer='sentencepiece.model'))",
    "segment @.raw --tokenizer tokenizer.json": "list(segment('@.raw', tokenizer='tokenizer.json'))",
    "segment @.line --tokenizer tokenizer.json": "list(segment('@.line', tokenizer='tokenizer.json'))",
    "train @.txt": "train('@.txt').save('out')",
    "train < @.gz": "train(open('@.txt', encoding='utf-8')).save('out')",
    "train @.csv": "import pandas; train(pandas.read_csv('@.csv', na_filter=False)).save('out')",
    "train @.jsonl": "train('@.jsonl').save('out')",
    "train @.parquet": "train('@.parquet').save('out')",
    "train @.xlsx": "train('@.xlsx').save('out')",
    "train @.kaldi --input-format kaldi": "train('@.kaldi', input_format='kaldi').save('out')",
    "train @.trn": "train('@.trn').save('out')",
    "train @.txt --memory 300M -o out.bin": "train('@.txt', memory='300M').save('out.bin')",
    "train @.txt --tune tiny.said": "train('@.txt', tune='tiny.said').save('out')",
    "count @.txt": "count('@.txt', 'out')",
    "count @.txt -o out.csv": "count('@.txt', 'out.csv')",
    "count @.txt -o out.parquet": "count('@.txt', 'out.parquet')",
    "cluster @.txt": "cluster('@.txt')",
    "merge @.lmb usual.speech": "merge(['@.lmb', 'usual.speech']).save('out')",
    "merge @.lmb usual.speech --memory 300M": "merge(['@.lmb', 'usual.speech'], memory='300M').save('out')",
    "prune @.lmb --keep 0.1": "prune('@.lmb', keep=0.1).save('out')",
    "prune @.lmb --size 1M": "prune('@.lmb', size='1M').save('out')",
    "convert @.arpa -o out.lmb": "convert('@.arpa').save('out.lmb')",
    "convert @.lmb -o out.bin": "load('@.lmb').save('out.bin')",
    "convert @.lmb --bits 8 -o out.trie": "load('@.lmb').save('out.trie', bits=8)",
    "convert @.lmb -o out.lm.bin": "load('@.lmb').save('out.lm.bin')",
    "convert @.lmb -o out.bingram": "load('@.lmb').save('out.bingram')",
    "convert @.lmb -o out.fst": "load('@.lmb').save('out.fst')",
    "convert @.bin": "load('@.bin').save('out')",
    "convert @.trie": "load('@.trie').save('out')",
    "convert @.sphinx": "load('@.sphinx').save('out')",
    "convert @.bingram": "load('@.bingram').save('out')",
    "convert @.lmb --vocab @.words": "convert('@.lmb', vocab='@.words').save('out')",
    "convert @.lmb --delete @.words": "convert('@.lmb', delete='@.words').save('out')",
    "convert @.lmb --rename @.renames": "convert('@.lmb', rename='@.renames').save('out')",
    "convert @.lmb --case lower": "convert('@.lmb', case='lower').save('out')",
    "convert @.lmb --direction backward": "convert('@.lmb', direction='backward').save('out')",
    "convert @.lmb --order 2": "convert('@.lmb', order=2).save('out')",
    "check @.arpa": "check('@.arpa')",
    "check @.speech --alphabet tiny.labels": "check('@.speech', alphabet='tiny.labels')",
    "info @.lmb": "info('@.lmb')",
    "info @.bin": "info('@.bin')",
    "info @.trie": "info('@.trie')",
    "next @.lmb a --prefix s": "load('@.lmb').next('a', prefix='s')",
    "next @.bin a": "load('@.bin').next('a')",
    "sample @.lmb -n 10000": "list(load('@.lmb').sample(10_000))",
    "ppl @.lmb @.txt": "ppl('@.lmb', '@.txt')",
    "ppl @.bin @.txt": "ppl('@.bin', '@.txt')",
    "ppl @.trie tiny.txt": "ppl('@.trie', 'tiny.txt')",
    "score usual.lmb @.txt": "score_table('usual.lmb', '@.txt')",
    "score usual.lmb @.txt --per word": "score_table('usual.lmb', '@.txt', per='word')",
    "score usual.lmb @.jsonl": "score('usual.lmb', '@.jsonl', 'out')",
    "score usual.lmb @.csv -o out.csv": "score('usual.lmb', '@.csv', 'out.csv')",
    "score usual.lmb @.csv --per word -o out.csv": "score('usual.lmb', '@.csv', 'out.csv', per='word')",
    "score usual.lmb @.parquet -o out.parquet": "score('usual.lmb', '@.parquet', 'out.parquet')",
    "score usual.lmb @.txt --per word -o out.jsonl": "score('usual.lmb', '@.txt', 'out.jsonl', per='word')",
    "score usual.pieces @.raw --tokenizer sentencepiece.model --per word": None,
    "filter @.raw --lang $LANGUAGE": "filter('@.raw', 'out', lang='$LANGUAGE')",
    "filter @.csv --lang $LANGUAGE -o out.csv": "filter('@.csv', 'out.csv', lang='$LANGUAGE')",
    "filter @.parquet --model usual.lmb --buckets -o out.parquet": (
        "filter('@.parquet', 'out.parquet', model='usual.lmb', buckets=True)"
    ),
    "filter @.jsonl --model usual.pieces --tokenizer sentencepiece.model --buckets --as-ccnet": None,
    "select @.txt --like tiny.txt --keep 0.1": "select('@.txt', like='tiny.txt', keep=0.1)",
    "rescore usual.lmb @.nbest": "dict(rescore('usual.lmb', '@.nbest'))",
    "wer @.kaldi @.heard": "wer('@.kaldi', '@.heard')",
    "wer @.trn @.heard --unit char": "wer('@.trn', '@.heard', unit='char')",
}
DECODE = "dict(decode('@.speech', '@.npz', 'tiny.labels'{}))"
LANGUAGE_JOBS = {
    "en": {
        "segment @.raw --lang en --spoken": "list(segment('@.raw', lang='en', spoken=True))",
        "segment @.raw --lang en --alphabet tiny.labels": None,
        "decode @.speech @.npz --alphabet tiny.labels": DECODE.format(""),
        "decode @.speech @.npz --alphabet tiny.labels --nbest 10": DECODE.format(", nbest=10"),
        "decode @.speech @.npz --alphabet tiny.labels --ctm": DECODE.format(", times=True"),
    },
    "ja": {
        "segment @.raw --format julius": "list(segment('@.raw', format='julius'))",
        "export julius @.read -o out.julius": "export_julius('@.read', 'out.julius')",
    },
}


def cost(command, cpu):
    for output in Path().glob("out*"):
        shutil.rmtree(output) if output.is_dir() else output.unlink()
    seconds, peak_bytes = measure(f"{command} > out.stdout", cpu)
    return f"{seconds:.2f} s, {peak_bytes / 1e6:,.0f} MB"


def time_job(command, call, inputs, cpu):
    commands = [inputs.prepared(f"lmtools {command}", size) for size in SIZES]
    cost(commands[0], cpu)  # Compiles.
    costs = [cost(sized, cpu) for sized in commands]
    if not call:
        return [*costs, ""]
    names = ", ".join(set(re.findall(r"(?<![.\w])\w+(?=\()", call)) & set(lmtools.__all__))
    program = f"from lmtools import {names}; {inputs.prepared(call, 'usual')}"
    return [*costs, cost(shlex.join([sys.executable, "-c", program]), cpu)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="raw, uncompressed text of at least 10 MB")
    parser.add_argument("--lang", choices=list(LANGUAGE_JOBS), required=True)
    parser.add_argument("--only", nargs="+", default=[""], help="time the commands that have one of these")
    parser.add_argument("--folder", type=Path, help="keep the inputs here, for later runs")
    parser.add_argument("--cpu", action="store_true", help="give CPU time, which suits a busy machine")
    args = parser.parse_args()
    inputs = Inputs(args.corpus.resolve(), args.lang)
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(args.folder or scratch):
        print("| Command | Tiny | Usual | Ten times | Usual, in Python |\n" + "| --- " * 5 + "|")
        for command, call in (JOBS | LANGUAGE_JOBS[args.lang]).items():
            has_files = all(Path(name).exists() for name in re.findall(r"--tokenizer (\S+)", command))
            if has_files and any(part in command for part in args.only):
                costs = time_job(command, call, inputs, args.cpu)
                print(f"| `{command.replace('$LANGUAGE', args.lang)}` |", " | ".join(costs), "|", flush=True)


if __name__ == "__main__":
    main()
