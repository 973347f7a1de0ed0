"""Recognition and screening, on speech that flite synthesises."""

import math
import shutil
import subprocess
import sys

import numpy as np
import pytest
import soundfile
import soxr

import lmtools
from lmtools.errors import LmtoolsError
from lmtools.speech import audio
from lmtools.speech.sphinx.grammar import write_jsgf
from lmtools.speech.sphinx.recognition import recognize
from lmtools.speech.sphinx.screening import screen

SAID = {"a": "open the kitchen window", "b": "close the garden door", "c": "open the garden window"}
TEXT = [*SAID.values(), "close the kitchen door", "open the door"]
JSGF = "#JSGF V1.0;\ngrammar home;\n"


@pytest.fixture(scope="module")
def speech(tmp_path_factory):
    if not shutil.which("flite"):
        pytest.skip("needs flite, to synthesise speech")
    folder = tmp_path_factory.mktemp("speech")
    for name, text in SAID.items():
        subprocess.run(["flite", "-voice", "rms", "-t", text, "-o", folder / f"{name}.wav"], check=True)
    return folder


@pytest.fixture(scope="module")
def model():
    return lmtools.train(TEXT)


@pytest.fixture
def words(tmp_path):
    """A dictionary that is quicker to read than the English one."""
    (tmp_path / "words.dict").write_text(
        ";;; comment\nOPEN OW P AH N\nCLOSE K L OW S\nCLOSE(2) K L OW Z\nTHE DH AH\nKITCHEN K IH CH AH N\n"
        "GARDEN G AA R D AH N\nWINDOW W IH N D OW\nDOOR D AO R\n",
        "utf-8",
    )
    return tmp_path / "words.dict"


def test_the_command_feeds_wer_and_reports_missing_words(cli, speech, tmp_path):
    lmtools.train([line.upper() for line in [*TEXT, "zzq", "qqz zzq"]], order=6).save(tmp_path / "m.arpa.gz")
    result = cli("recognize", tmp_path / "m.arpa.gz", speech, "--missing-words", tmp_path / "missing")
    assert result.out == "".join(f"{name} {text.upper()}\n" for name, text in SAID.items())
    assert "2 of the model's 9 words: ZZQ, QQZ" in result.err
    assert (tmp_path / "missing").read_text("utf-8") == "ZZQ\nQQZ\n"
    (tmp_path / "ref").write_text(result.out.lower(), "utf-8")
    assert cli("wer", tmp_path / "ref", stdin=result.out).out.startswith("WER 0.00%")


@pytest.mark.parametrize(("jobs", "order"), [(1, 1), (3, 2)])
def test_any_order_and_number_of_jobs(speech, words, jobs, order):
    files = sorted(speech.iterdir(), reverse=True)
    texts = recognize(lmtools.train(TEXT, order=order), files, lexicon=words, jobs=jobs)
    assert list(texts.items()) == list(SAID.items())


def test_rates_channels_and_silence(model, speech, words, tmp_path):
    wave, rate = soundfile.read(speech / "a.wav")
    high = soxr.resample(wave, rate, 44100)
    soundfile.write(tmp_path / "right only.FLAC", np.column_stack([0 * high, high]), 44100, "PCM_24")
    soundfile.write(tmp_path / "loud.wav", 20 * high, 44100, "FLOAT")
    soundfile.write(tmp_path / "zeros.wav", 0 * wave, rate)
    soundfile.write(tmp_path / "empty.wav", wave[:0], rate)
    soundfile.write(tmp_path / "click.wav", wave[8000:8010], rate)
    expected = {"right_only": SAID["a"], "loud": SAID["a"], "zeros": "", "empty": "", "click": ""}
    assert recognize(model, tmp_path, lexicon=words) == expected


def test_a_long_recording_is_cut_between_words(model, speech, words, tmp_path, monkeypatch):
    monkeypatch.setattr(audio, "MAX_UTTERANCE_S", 3)
    soundfile.write(
        tmp_path / "long.wav",
        np.concatenate([soundfile.read(speech / f"{name}.wav")[0] for name in SAID]),
        16000,
    )
    assert recognize(model, tmp_path / "long.wav", lexicon=words) == {"long": " ".join(SAID.values())}


def test_every_public_rule_of_a_grammar_counts(cli, speech, words, tmp_path):
    (tmp_path / "rooms.gram").write_text(
        "#JSGF V1.0;\ngrammar rooms;\npublic <room> = kitchen | garden;\n", "utf-8"
    )
    rules = (
        "import <rooms.room>;\npublic <o> = open the <room> window; // public <not> = this\n"
        'public <c>\xa0= "close"\u3000the <room> door {tag};'
    )
    (tmp_path / "home.gram").write_text(JSGF + rules, encoding="utf-16", newline="\r\n")
    result = cli("recognize", "--grammar", tmp_path / "home.gram", "--lexicon", words, speech)
    assert result.out == "".join(f"{name} {text}\n" for name, text in SAID.items())


def test_a_julian_grammar(speech, words, tmp_path):
    (tmp_path / "home.grammar").write_text("S : NS_B WORDS NS_E\nWORDS : WORD\nWORDS : WORDS WORD\n", "utf-8")
    listed = "".join(f"{word} x\n" for word in sorted(set(" ".join(TEXT).split())))
    (tmp_path / "home.voca").write_text(f"% NS_B\n<s> silB\n% NS_E\n</s> silE\n% WORD\n{listed}", "utf-8")
    assert recognize(None, speech, grammar=tmp_path / "home.grammar", lexicon=words) == SAID


@pytest.mark.parametrize(
    ("grammar", "cause"),
    [
        (JSGF + "public <a> = open <thing>;", "Undefined rule"),
        (JSGF + "public <a> = open (door;", "syntax error"),
        (JSGF + "public <a> = open sesame;", "lacks 1 of the grammar's 2 words: sesame"),
        (JSGF + 'public <a> = "open the" door;', "remove the quotes"),
        ("open the door", "expected a Julian"),
    ],
)
def test_bad_grammars(speech, words, tmp_path, grammar, cause):
    (tmp_path / "bad.gram").write_text(grammar, "utf-8")
    with pytest.raises(LmtoolsError, match=cause):
        recognize(None, speech, grammar=tmp_path / "bad.gram", lexicon=words)


def test_a_backward_model_and_a_sphinx_file_hear_the_same(model, speech, words, tmp_path):
    expected = recognize(model, speech, lexicon=words)
    lmtools.train(TEXT, reverse=True).save(tmp_path / "backward.arpa")
    lmtools.train(TEXT).save(tmp_path / "m.lm.bin")
    for name in "backward.arpa", "m.lm.bin":
        assert recognize(tmp_path / name, speech, lexicon=words) == expected


def test_unusable_models_and_dictionaries(model, speech, words, tmp_path):
    with pytest.raises(LmtoolsError, match="lacks 2 of the model's 2 words"):
        recognize(lmtools.train(["電気 を"]), speech, lexicon=words)
    with pytest.raises(LmtoolsError, match="not an acoustic model"):
        recognize(model, speech, acoustic_model=tmp_path)
    (tmp_path / "mdef").write_text("damaged", "utf-8")
    with pytest.raises(LmtoolsError, match="pocketsphinx cannot use it"):
        recognize(model, speech, lexicon=words, acoustic_model=tmp_path)
    words.write_text("door D AO1 R\n", "utf-8")
    with pytest.raises(LmtoolsError, match=r"words\.dict.*'AO1' is missing in the acoustic model"):
        recognize(model, speech, lexicon=words)


def test_screening_lists_the_misread_recording(cli, speech, words, tmp_path):
    prompts = "a Open the kitchen window.\nb Close the kitchen door!\nc Open the garden window.\n"
    result = cli("recognize", "--screen", "-", speech, "--lexicon", words, stdin=prompts)
    name, _, prompt, heard = result.out.rstrip("\n").split("\t")
    assert (name, prompt, heard.lower()) == ("b", "Close the kitchen door!", SAID["b"])


def test_screening_finds_words_left_out_added_and_never_prompted(speech, tmp_path):
    soundfile.write(tmp_path / "silent.wav", np.zeros(16000), 16000)
    prompts = {
        "right": SAID["a"],
        "left out": "open the yellow kitchen window",
        "added": "open the window",
        "replaced": "shatter the kitchen window",
    }
    files = dict.fromkeys(prompts, speech / "a.wav") | {"silent": tmp_path / "silent.wav"}
    ranked = screen(prompts | {"silent": "hello"}, files, min_score=-math.inf)
    assert (ranked[0].id, ranked[0].score, ranked[-1].id) == ("silent", math.inf, "right")
    assert ranked[-1].score < 40 < ranked[-2].score


def test_screening_skips_nothing_silently(speech, words, caplog):
    with pytest.raises(LmtoolsError, match=r"lacks 1 of the ids in the audio \(c\)"):
        screen({"a": SAID["a"], "b": SAID["b"]}, speech, lexicon=words)
    assert screen({"a": SAID["a"], "b": "close sesame"}, speech, lexicon=words, partial=True) == []
    assert "lacks sesame, so these were not checked: b" in caplog.text


def test_each_jsgf_file_is_read_in_its_own_encoding_from_any_folder(tmp_path):
    folder = tmp_path / ("12.30" if sys.platform == "win32" else "12:30")
    (folder / "menu").mkdir(parents=True)
    imported = "#JSGF V1.0 Shift_JIS ja;\ngrammar teas;\npublic <tea> = 緑茶;\n"
    (folder / "menu" / "teas.gram").write_text(imported, "shift_jis")
    main = (
        "#JSGF V1.0 ISO8859-1 fr;\ngrammar order;\nimport <menu.teas.tea>;\npublic <drink> = café | <tea>;\n"
    )
    (folder / "order.gram").write_text(main, "latin-1")
    _, words = write_jsgf(folder / "order.gram", str(tmp_path / "copy"), "utf-8")
    assert set(words) == {"café", "緑茶"}
