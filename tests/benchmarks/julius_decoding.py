"""Character error rates of Julius. Needs `julius` on PATH, and `open_jtalk` to synthesise speech.

    python julius_decoding.py speak SENTENCES SPEECH --voice mei.htsvoice --dictionary naist-jdic
    python julius_decoding.py decode SPEECH -C hmm_ptm.jconf -C exported/julius.jconf

SPEECH is a folder of 16 kHz WAV files and their transcripts, `text`. `decode` prints what Julius heard.
"""

import argparse
import re
import subprocess
import sys
import unicodedata
from pathlib import Path

import numpy as np
import soundfile
import soxr

from lmtools.speech.error_rates import wer
from lmtools.speech.transcripts import read_transcripts, transcript_lines
from lmtools.text.reading import read_lines
from lmtools.text.writing import write_lines

RATE = 16_000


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


def decode(folder, julius_options):
    reference = read_transcripts(folder / "text")
    files = "".join(f"{folder / name}.wav\n" for name in reference)
    command = ["julius", *julius_options, "-input", "rawfile", "-filelist", "/dev/stdin"]
    output = subprocess.run(command, input=files.encode(), capture_output=True, check=True).stdout
    results = output.decode(errors="replace").split("input speechfile: ")[1:]
    heard = {
        name: re.sub(
            r"</?s>|sil[BE]|\bsp\b|\bNS\b", "", "".join(re.findall(r"^sentence1:(.*)", result, re.M))
        )
        for name, result in zip(reference, results, strict=True)
    }
    write_lines("-", transcript_lines(heard))
    reference, heard = (
        {k: unicodedata.normalize("NFKC", v) for k, v in d.items()} for d in (reference, heard)
    )
    score = wer(reference, heard, unit="char", ignore_punctuation=True)
    low, high = score.interval
    print(f"{score.rate:.1%} ({low:.1%} to {high:.1%}) of {score.length:,} characters", file=sys.stderr)


if __name__ == "__main__":
    if sys.argv[1:2] == ["decode"]:
        decode(Path(sys.argv[2]), sys.argv[3:])
    else:
        parser = argparse.ArgumentParser(usage=__doc__)
        parser.add_argument("action", choices=["speak"])
        parser.add_argument("sentences")
        parser.add_argument("folder", type=Path)
        parser.add_argument("--voice", required=True)
        parser.add_argument("--dictionary", required=True)
        options = parser.parse_args()
        speak(options.sentences, options.folder, options.voice, options.dictionary)
