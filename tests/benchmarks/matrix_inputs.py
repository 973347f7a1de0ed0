"""The inputs of matrix.py. Each is named SIZE.KIND, and is made from the last bytes of a raw text when first needed."""

import json
import re
import shlex
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from runner import measure

SIZES = {"tiny": 10_000, "usual": 1_000_000, "ten": 10_000_000}
LABELS = ["<pad>", "|", "'", *"abcdefghijklmnopqrstuvwxyz"]

COMMANDS = {
    "txt": "lmtools segment --lang $LANGUAGE @.raw -o @.txt",
    "said": "lmtools segment --lang $LANGUAGE --alphabet tiny.labels @.raw -o @.said",
    "line": "tr '\\n' ' ' < @.raw > @.line",
    "gz": "gzip -1 < @.txt > @.gz",
    "words": "tr ' ' '\\n' < @.txt | sort -u | awk 'NR % 4 == 0 && !/^</' > @.words",
    "renames": "awk '{print $1, \"x\" int(NR / 2)}' @.words > @.renames",
    "kaldi": "awk '{print \"utt_\" NR, $0}' @.txt > @.kaldi",
    "heard": "sed 's/ the / a /; s/ [^ ]*ed / /' @.kaldi > @.heard",
    "trn": 'awk \'{print $0, "(utt_" NR ")"}\' @.txt > @.trn',
    "nbest": "awk '{print \"utt_\" int(NR / 10), -NR % 10, $0}' @.txt > @.nbest",
    "arpa": "lmtools train @.txt --smoothing kneser-ney -o @.arpa",
    "speech": "lmtools train @.said --smoothing kneser-ney --to lmb -o @.speech",
    "pieces": "lmtools train @.raw --tokenizer sentencepiece.model --order 5 -o @.pieces --to kenlm",
    "read": "lmtools train @.raw --lang ja --format julius --to lmb -o @.read",
    "lmb": "lmtools convert @.arpa -o @.lmb",
    "bin": "lmtools convert @.arpa -o @.bin",
    "trie": "lmtools convert @.arpa --bits 8 -o @.trie",
    "sphinx": "lmtools convert @.arpa --to sphinx -o @.sphinx",
    "bingram": "lmtools convert @.arpa -o @.bingram",
}


def write_table(text, file):
    import pandas as pd

    table = pd.DataFrame({"text": text.read_text("utf-8").split("\n")[:-1]}).reset_index(names="id")
    table["weight"] = table["id"] / 7
    if file.suffix == ".jsonl":
        table.to_json(file, orient="records", lines=True, force_ascii=False)
    else:
        write = {".csv": table.to_csv, ".parquet": table.to_parquet, ".xlsx": table.to_excel}[file.suffix]
        write(file, index=False)


def write_logits(text, file):
    """Noisy frames that spell one sentence in fifty, with a blank after each letter."""
    import numpy as np

    rng, arrays = np.random.default_rng(0), {}
    for number, line in enumerate(text.read_text("utf-8").splitlines()[::50]):
        path = [label for c in line.replace("<unk>", "a").replace(" ", "|") for label in (LABELS.index(c), 0)]
        frames = rng.normal(0, 2, (len(path), len(LABELS)))
        frames[range(len(path)), path] += 10
        arrays[f"utt_{number}"] = frames.astype(np.float16)
    np.savez(file, **arrays)


def write_labels(_, file):
    file.write_text(json.dumps({label: number for number, label in enumerate(LABELS)}), "utf-8")


WRITERS = {
    **dict.fromkeys(["jsonl", "csv", "parquet", "xlsx"], ("txt", write_table)),
    "npz": ("said", write_logits),
    "labels": ("raw", write_labels),
}


@dataclass
class Inputs:
    corpus: Path
    lang: str

    def prepared(self, command, size):
        """The command with `size` for each @, once the files that it names are there."""
        command = command.replace("@", size).replace("$LANGUAGE", self.lang)
        for name in re.findall(rf"(?<!-o )(?<!> )\b(?:{'|'.join(SIZES)})\.\w+", command):
            self._make(Path(name))
        return command

    def _make(self, file):
        size, kind = file.stem, file.suffix[1:]
        if file.exists():
            return
        if kind == "raw":
            measure(f"tail -c {SIZES[size]} {shlex.quote(str(self.corpus))} | tail -n +2 > {file}")
        elif kind in WRITERS:
            source, write = WRITERS[kind]
            with ProcessPoolExecutor(1) as process:  # Memory used here would count for every later command.
                process.submit(write, Path(self.prepared(f"@.{source}", size)), file).result()
        else:
            measure(self.prepared(COMMANDS[kind], size))
