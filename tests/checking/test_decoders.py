"""Real decoders load what we write and score it as we do; and `check` foretells what they do with other files."""

import json
import random
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import lmtools
from lmtools.checking.checking import check, repair
from lmtools.editing.joining import renamed
from tests.reference import arpa_text
from tests.texts import zipf_sentences

MODULES = {"KenLM": "kenlm", "pocketsphinx": "pocketsphinx", "Kaldi": "kaldilm"}
TOLERANCE = {"KenLM": 1e-4, "pocketsphinx": 2e-3, "Kaldi": 1e-4}
"""In log10, for a sentence. pocketsphinx quantises."""

TRAINING = zipf_sentences(600, 150)
KNOWN = {word for sentence in TRAINING for word in sentence.split()}
SENTENCES = [*TRAINING[:40], *(s for s in zipf_sentences(60, 150, seed=1) if KNOWN.issuperset(s.split()))]

each_decoder = pytest.mark.parametrize("decoder", MODULES)


def scores(decoder, path, sentences=SENTENCES):
    """None if the decoder does not load the file."""
    pytest.importorskip(MODULES[decoder])
    command = [sys.executable, Path(__file__).with_name("run_decoder.py"), MODULES[decoder], path]
    run = subprocess.run(
        command, input="\n".join(sentences), capture_output=True, errors="replace", timeout=120
    )
    return None if run.returncode else json.loads(run.stdout)


def ours(path, sentences=SENTENCES):
    return lmtools.load(path).score_batch(sentences).log10_prob


def merged(**options):
    other = lmtools.train(zipf_sentences(300, 200, seed=2), order=2, smoothing="kneser-ney")
    return lmtools.merge([lmtools.train(TRAINING), other], **options)


MODELS = {
    "trained": lambda: lmtools.train(TRAINING),
    "5-gram": lambda: lmtools.train(TRAINING, order=5, smoothing="kneser-ney", cutoffs=[0, 1]),
    "merged": merged,
    "tuned": lambda: merged(tune=zipf_sentences(50, 150, seed=3)),
    "pruned": lambda: lmtools.prune(lmtools.train(TRAINING, order=4, smoothing="kneser-ney"), keep=0.3),
}


@each_decoder
@pytest.mark.parametrize("kind", MODELS)
def test_decoders_score_our_files_as_we_do(decoder, kind, tmp_path):
    MODELS[kind]().save(path := tmp_path / "model.arpa")
    assert scores(decoder, path) == pytest.approx(ours(path), abs=TOLERANCE[decoder])
    assert check(path, decoders=[decoder]).ok


@pytest.mark.skipif(not shutil.which("lmplz"), reason="needs KenLM's lmplz")
def test_scores_equal_kenlm_s_on_lmplz_s_models(tmp_path):
    command = ["lmplz", "-o", "4", "-S", "40M", "--discount_fallback", "--prune", "0", "0", "1"]
    run = subprocess.run(command, input="\n".join(TRAINING).encode(), capture_output=True, check=True)
    (path := tmp_path / "model.arpa").write_bytes(run.stdout)
    sentences = [*SENTENCES, "w1 unheard-of w2"]
    assert scores("KenLM", path, sentences) == pytest.approx(ours(path, sentences), abs=1e-4)
    assert check(path).ok


def without_bigrams(text, unwanted, share=0.15):
    """Some of the 2-grams whose fields are `unwanted` are left out."""
    rng, (head, body, tail) = random.Random(0), re.split(r"(?<=2-grams:\n)|(?=\n\\3-grams)", text)
    lines = [line for line in body.splitlines(True) if not unwanted(line.split()) or rng.random() > share]
    return re.sub(r"ngram 2=\d+", f"ngram 2={len(lines)}", head) + "".join(lines) + tail


def recounted(text, order, change):
    return re.sub(rf"(?<=ngram {order}=)\d+", lambda count: str(int(count[0]) + change), text)


def sentence_starts(text):
    """Only the 3-grams that start with <s> are left."""
    head, rows = text.split("3-grams:\n")
    kept = re.findall(r".*\t<s> .*\n", rows)
    return re.sub(r"ngram 3=\d+", f"ngram 3={len(kept)}", head) + "3-grams:\n" + "".join(kept) + "\n\\end\\\n"


def last_row(text, edit):
    head, row = text.removesuffix("\n\n\\end\\\n").rsplit("\n", 1)
    return f"{head}\n{edit(row)}\n\n\\end\\\n"


EDITS = {
    "prose": lambda text: "A model\n" + text,
    "byte order mark": lambda text: "\ufeff" + text[text.index("\\data") :],
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "spaces": lambda text: text.replace("\t", " "),
    "no blank lines": lambda text: text.replace("\n\n", "\n"),
    "padded counts": lambda text: text.replace("=", "=   "),
    "spaced counts": lambda text: text.replace("=", " = "),
    "indented title": lambda text: text.replace("\\2-", " \\2-"),
    "trailer": lambda text: text + "the end\n",
    "count too high": lambda text: recounted(text, 2, 5),
    "count too low": lambda text: recounted(text, 3, -300),
    "empty order": lambda text: text.replace("\n\n\\1-", "\nngram 4=0\n\n\\1-"),
    "slightly positive": lambda text: last_row(text, lambda row: "0.0000003" + row[row.index("\t") :]),
    "infinite": lambda text: text.replace("-99\t", "-inf\t").replace("-99.000000\t", "-inf\t"),
    "top back-off": lambda text: re.sub(r"(?m)^\S+\t<s> w0 \S+$", r"\g<0>\t0", text),
    "missing order": lambda text: text.replace("\n\n\\1-", "\nngram 4=5\n\n\\1-"),
    "no suffixes": lambda text: without_bigrams(text, lambda fields: fields[2] == "</s>", 0.9),
    "few suffixes": lambda text: without_bigrams(
        sentence_starts(text), lambda fields: fields[1] != "<s>", 0.9
    ),
    "no prefixes or suffixes": lambda text: without_bigrams(text, lambda fields: fields[2] != "</s>"),
}


@each_decoder
@pytest.mark.parametrize("edit", EDITS)
def test_check_foretells_what_a_decoder_does(decoder, edit, tmp_path):
    path = tmp_path / "model.arpa"
    path.write_text(EDITS[edit](arpa_text(lmtools.train(TRAINING))), "utf-8", newline="")
    found, obstacles = scores(decoder, path), check(path).obstacles
    refused = any(decoder in obstacle.refused_by for obstacle in obstacles)
    misread = not refused and any(decoder in obstacle.misread_by for obstacle in obstacles)
    if (edit, decoder, sys.platform) == ("CRLF", "Kaldi", "win32"):  # There the C library drops the CR.
        misread = False
    assert (found is None) == refused
    assert (found is not None and not np.allclose(found, ours(path), 0, TOLERANCE[decoder])) == misread


@each_decoder
def test_decoders_read_a_repaired_file(decoder, tmp_path):
    text = arpa_text(lmtools.train(TRAINING))
    for edit in ("no prefixes or suffixes", "top back-off", "prose", "spaces", "CRLF"):
        text = EDITS[edit](text)
    (path := tmp_path / "model.arpa").write_text(text, newline="")
    repair(path).save(path)
    assert scores(decoder, path) == pytest.approx(ours(path), abs=TOLERANCE[decoder])


@each_decoder
@pytest.mark.parametrize("name", ["m.arpa.bz2", "m.arpa.xz", "m.arpa.zst", "m.bin", "m.bin.gz"])
def test_check_foretells_which_files_a_decoder_opens(decoder, name, tmp_path):
    lmtools.train(TRAINING).save(path := tmp_path / name)
    refused = not check(path, decoders=[decoder]).ok
    if decoder == "KenLM" and name in ("m.arpa.bz2", "m.arpa.xz"):  # That depends on how it was built.
        assert not refused
    elif decoder == "pocketsphinx" and name == "m.arpa.bz2" and not shutil.which("bunzip2"):
        pytest.skip("pocketsphinx needs bunzip2 for this")
    else:
        assert (scores(decoder, path) is None) == refused


def test_a_second_sentence_end_is_mended(cli, tmp_path):
    """A well-known tutorial copies the row of <s>, with probability one, as a row of </s>."""
    sound = arpa_text(lmtools.train(TRAINING))
    patched = recounted(sound, 1, 1).replace("1-grams:\n", "1-grams:\n0\t</s>\t-0.5\n")
    (path := tmp_path / "patched.arpa").write_text(patched, "utf-8")
    assert "check --repair" in cli("info", path).err
    assert "lists '</s>' a second time" in check(path).failures[0]
    assert cli("check", path, "--repair", "-o", tmp_path / "mended.arpa").status == 0
    expected = lmtools.train(TRAINING).score_batch(SENTENCES).log10_prob
    assert ours(tmp_path / "mended.arpa") == pytest.approx(expected, abs=1e-4)
    assert repair(path).score_batch(SENTENCES).log10_prob == pytest.approx(expected, abs=1e-4)


def test_two_unknown_words_are_found_and_joined(tmp_path):
    both = lmtools.Model(renamed(lmtools.train(TRAINING).table, {"w3": "<UNK>"}))
    assert "both <unk> and <UNK>" in check(both, decoders=["kenlm"]).failures[0]
    repair(both).save(path := tmp_path / "model.arpa")
    sentences = ["w1 unheard-of w2", "w3"]
    assert scores("KenLM", path, sentences) == pytest.approx(ours(path, sentences), abs=1e-4)


def test_an_order_too_large_for_pocketsphinx(monkeypatch):
    model = lmtools.train(TRAINING)
    monkeypatch.setattr("lmtools.checking.decoders.POCKETSPHINX_NGRAMS", model.counts[2])
    assert "n-grams or more" in check(model, decoders=["pocketsphinx"]).failures[0]
