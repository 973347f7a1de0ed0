"""Speaks sentences with `open_jtalk`, and recognises them with `julius`. Both must be on PATH.

    python julius_decoding.py speak TEXT SPEECH --voice mei_normal.htsvoice --dictionary naist-jdic
    python julius_decoding.py decode EXPORT SPEECH --hmm hmm_ptm.jconf > heard.txt
    lmtools wer SPEECH/text heard.txt --baseline other.txt --unit char --ignore-punctuation

`speak` draws 400 different sentences of 10 to 25 characters, and writes WAV files and their transcripts, `text`.
"""

import argparse
import random
import re
import subprocess
import unicodedata
from pathlib import Path

import numpy as np
import soundfile
import soxr

from lmtools.files.reading import read_lines
from lmtools.files.writing import write_lines
from lmtools.speech.transcripts import transcript_lines

RATE = 16_000


def speak(sentences, folder, voice, dictionary):
    folder.mkdir(parents=True, exist_ok=True)
    short = sorted({line.strip() for line in read_lines(sentences) if 10 <= len(line.strip()) <= 25})
    drawn = random.Random(0).sample(short, 400)
    texts = {f"{number:04}": line.replace(" ", "") for number, line in enumerate(drawn)}
    noise = np.random.default_rng(0)
    for name, text in texts.items():
        wav = folder / f"{name}.wav"
        subprocess.run(
            ["open_jtalk", "-x", dictionary, "-m", voice, "-ow", wav], input=text.encode(), check=True
        )
        samples, rate = soundfile.read(wav)
        samples = soxr.resample(samples, rate, RATE) / 2
        # Faint noise, since the acoustic model has never heard digital silence.
        soundfile.write(wav, samples + noise.normal(0, 3e-4, len(samples)), RATE, "PCM_16")
    write_lines(folder / "text", map(plain, transcript_lines(texts)))


def plain(text):
    return unicodedata.normalize("NFKC", text)


def decode(export, speech, hmm):
    wavs = sorted(speech.glob("*.wav"))
    command = [
        "julius",
        "-C",
        hmm,
        "-C",
        export / "julius.jconf",
        "-input",
        "rawfile",
        "-filelist",
        "/dev/stdin",
    ]
    files = "".join(f"{wav}\n" for wav in wavs).encode()
    output = subprocess.run(command, input=files, capture_output=True, check=True).stdout
    for wav, result in zip(wavs, output.decode().split("input speechfile: ")[1:], strict=True):
        print(wav.stem, plain("".join(re.findall("^sentence1:(.*)", result, re.M))).strip())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("action", choices=["speak", "decode"])
    parser.add_argument("source", type=Path)
    parser.add_argument("speech", type=Path)
    for flag in "--voice", "--dictionary", "--hmm":
        parser.add_argument(flag)
    options = parser.parse_args()
    if options.action == "speak":
        speak(options.source, options.speech, options.voice, options.dictionary)
    else:
        decode(options.source, options.speech, options.hmm)
