"""Small stand-ins for the files that the recipes start from. All the text here is model-written."""

import json
from itertools import product

import numpy as np
import pytest

import lmtools
from lmtools.corpora.demo import SAMPLES
from lmtools.corpora.tutorial import TEXTS
from tests.speech.ctc.spoken import LETTERS, spoken

SAID = {"spk1_utt1": "heat the oil", "spk1_utt2": "turn on the lights", "spk2_utt1": "add the rice"}
GERMAN = [
    f"{who} {does} {where}."
    for who, does, where in product(
        ["Der alte Lehrer", "Meine kleine Schwester", "Ein müder Bäcker", "Die neue Nachbarin"],
        ["liest am Morgen die Zeitung", "trinkt gern heißen Tee", "wartet seit einer Stunde"],
        ["in der Küche", "vor dem Bahnhof", "unter den großen Bäumen"],
    )
]


def general_model(**options):
    return lmtools.train(
        lmtools.segment(TEXTS / "general.txt", lang="en", spoken=True, case="lower"), **options
    )


def copy_of(source):
    return lambda path: path.write_bytes(source.read_bytes())


def lines(texts):
    return lambda path: path.write_text("".join(f"{text}\n" for text in texts), "utf-8")


def crawl(path):
    pages = [
        "\n".join(["Start | Kontakt | Impressum", *GERMAN[start : start + 3]]) for start in range(0, 36, 3)
    ]
    pytest.importorskip("pandas").DataFrame({"page": range(len(pages)), "text": pages}).to_parquet(path)


def stimuli(path):
    table = {"Item": [1, 2], "Sentence": ["Turn on the lights.", "Turn on the soup."]}
    pytest.importorskip("pandas").DataFrame(table).to_excel(path, index=False)


def dictionary(path):
    """Each letter is its own phone."""
    words = filter(str.isalpha, general_model().vocabulary.words)
    lines(f"{word} {' '.join(word.upper())}" for word in words)(path)


transcripts = lines([f"{name} {text}" for name, text in SAID.items()])
symbols = ["<eps>", "<UNK>", *sorted(set(" ".join(SAID.values()).split())), "#0", "<s>", "</s>"]

INPUTS = {
    "domain.txt": copy_of(TEXTS / "kitchen.txt"),
    "corpus.txt": copy_of(TEXTS / "general.txt"),
    "dev.txt": copy_of(TEXTS / "dev.txt"),
    "health.txt": copy_of(SAMPLES / "health.txt"),
    "vendor.bin": lambda path: general_model().save(path),
    "en-us.lm.bin": lambda path: general_model().save(path),
    "base.lm.gz": lambda path: general_model(order=4, unk="[unk]").save(path),
    "base.dic": dictionary,
    "general.bingram": lambda path: lmtools.train(SAMPLES / "cooking.txt", lang="ja", reverse=True).save(
        path
    ),
    "vocab.json": lines([json.dumps({label: number for number, label in enumerate(LETTERS)})]),
    "dev.npz": lambda path: np.savez(path, **{name: spoken(text) for name, text in SAID.items()}),
    "test.npz": lambda path: np.savez(path, **{name: spoken(text, seed=1) for name, text in SAID.items()}),
    "dev.text": transcripts,
    "test.text": transcripts,
    "data/train/text": transcripts,
    "data/lang/words.txt": lines([f"{word} {number}" for number, word in enumerate(symbols)]),
    "wiki-de.txt": lines(GERMAN),
    "crawl.parquet": crawl,
    "stimuli.xlsx": stimuli,
}


def write_inputs(script, folder):
    """Write the inputs that a script names."""
    named = set(script.split())
    for name in INPUTS.keys() & (named | {f"{folder}/text" for folder in named}):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        INPUTS[name](folder / name)
