"""Character error rates of Julius. Needs `julius` and `mkbingram` on PATH, and `open_jtalk` to speak.

    python julius_decoding.py speak SENTENCES SPEECH --voice mei.htsvoice --dictionary naist-jdic
    python julius_decoding.py table TEXT SPEECH --hmm hmm_ptm.jconf --vocab-size 60000

SPEECH is a folder of 16 kHz WAV files and their transcripts, `text`. `table` decodes it with three models of
TEXT, and with a grammar that takes the transcripts' words in any order.
"""

import argparse
import re
import subprocess
import tempfile
import unicodedata
from pathlib import Path

import numpy as np
import soundfile
import soxr

import lmtools
from lmtools.files.reading import read_lines
from lmtools.files.writing import write_lines
from lmtools.speech.julius.kana import kana_to_phonemes
from lmtools.speech.julius.words import Word
from lmtools.speech.transcripts import read_transcripts, transcript_lines

RATE = 16_000
MODELS = {"full": {}, "tenth": {"keep": 0.1, "min_order": 3}, "classes": {"classes": 500}}


def speak(sentences, folder, voice, dictionary):
    folder.mkdir(parents=True, exist_ok=True)
    texts = {f"{number:04}": line.replace(" ", "") for number, line in enumerate(read_lines(sentences))}
    random = np.random.default_rng(0)
    for name, text in texts.items():
        wav = folder / f"{name}.wav"
        subprocess.run(
            ["open_jtalk", "-x", dictionary, "-m", voice, "-ow", wav], input=text.encode(), check=True
        )
        samples, rate = soundfile.read(wav)
        samples = soxr.resample(samples, rate, RATE) / 2
        # Faint noise, since the acoustic model has never heard digital silence.
        soundfile.write(wav, samples + random.normal(0, 3e-4, len(samples)), RATE, "PCM_16")
    write_lines(folder / "text", transcript_lines(texts))


def error_rate(speech, *julius_options):
    said = read_transcripts(speech / "text")
    files = "".join(f"{speech / name}.wav\n" for name in said)
    command = ["julius", *julius_options, "-input", "rawfile", "-filelist", "/dev/stdin"]
    output = subprocess.run(command, input=files.encode(), capture_output=True, check=True).stdout
    results = output.decode(errors="replace").split("input speechfile: ")[1:]
    heard = {
        name: re.sub("</?s>", "", "".join(re.findall("^sentence1:(.*)", result, re.M)))
        for name, result in zip(said, results, strict=True)
    }
    said, heard = ({k: unicodedata.normalize("NFKC", v) for k, v in d.items()} for d in (said, heard))
    score = lmtools.wer(said, heard, unit="char", ignore_punctuation=True)
    low, high = score.interval
    return f"{score.rate:.1%} ({low:.0%} to {high:.0%}) of {score.length:,} characters"


def word_loop(speech, prefix):
    """Compile the grammar, and return its number of words."""
    lines = lmtools.segment(list(read_transcripts(speech / "text").values()), format="julius")
    words = {Word.of(token) for line in lines for token in line.split()}
    said = {(word.surface, *kana_to_phonemes(word.reading)) for word in words}
    entries = sorted(" ".join(entry) for entry in said if len(entry) > 1)
    rules = ["S : NS_B WORDS NS_E", "WORDS : WORD", "WORDS : WORDS NOISE WORD"]
    write_lines(f"{prefix}.grammar", rules)
    write_lines(f"{prefix}.voca", ["%NS_B\n<s> silB\n%NS_E\n</s> silE\n%NOISE\n、 sp\n%WORD", *entries])
    lmtools.compile_grammar(lmtools.read_grammar(prefix), prefix)
    return len(entries)


def table(text, speech, hmm, vocab_size):
    with tempfile.TemporaryDirectory() as scratch:
        tokens, loop = Path(scratch, "tokens.txt"), Path(scratch, "loop")
        write_lines(tokens, lmtools.segment(text, format="julius"))
        for name, settings in MODELS.items():
            folder = Path(scratch, name)
            lmtools.export_julius(tokens, folder, vocab_size=vocab_size, **settings)
            command = ["mkbingram", "-nlr", "forward.arpa", "-nrl", "backward.arpa", "lm.bingram"]
            log = subprocess.run(command, cwd=folder, capture_output=True, check=True)
            warnings = (log.stdout + log.stderr).lower().count(b"warning")
            size = (folder / "lm.bingram").stat().st_size / 1e6
            rate = error_rate(speech, "-C", hmm, "-C", folder / "julius.jconf")
            print(f"{name}: {rate}; bingram {size:.1f} MB, {warnings} warnings", flush=True)
        print(f"loop of {word_loop(speech, loop)} words: {error_rate(speech, '-C', hmm, '-gram', loop)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("action", choices=["speak", "table"])
    parser.add_argument("text")
    parser.add_argument("speech", type=Path)
    parser.add_argument("--voice")
    parser.add_argument("--dictionary")
    parser.add_argument("--hmm")
    parser.add_argument("--vocab-size", type=int, default=20_000)
    options = parser.parse_args()
    if options.action == "speak":
        speak(options.text, options.speech, options.voice, options.dictionary)
    else:
        table(options.text, options.speech, options.hmm, options.vocab_size)
