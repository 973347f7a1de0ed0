"""Flags, and old scripts run through the links."""

import importlib
import inspect
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from lmtools.cli.cmu.commands import COMMANDS
from lmtools.cli.cmu.flags import parse
from tests.cmu import plain

TUTORIAL = """
text2wfreq < home.txt | wfreq2vocab > home.vocab
text2idngram -vocab home.vocab -idngram home.idngram < home.txt
idngram2lm -vocab_type 0 -idngram home.idngram -vocab home.vocab -arpa home.lm
"""


def shell(script):
    if os.name != "posix":
        pytest.skip("needs a Unix shell")
    path = os.path.abspath("my bin") + os.pathsep + os.environ["PATH"]
    subprocess.run(["sh", "-ec", script], env=os.environ | {"PATH": path}, check=True)


@pytest.mark.skipif(not shutil.which("flite"), reason="needs flite, to synthesise speech")
def test_pocketsphinx_decodes_with_the_tutorial_model(cmu):
    import pocketsphinx
    import soundfile

    cmu("link 'my bin'")
    lines = ["open the kitchen window", "close the garden door", "close the kitchen door", "open the door"]
    Path("home.txt").write_text("".join(f"<s> {line} </s>\n" for line in lines), "utf-8")
    shell(TUTORIAL + "flite -voice rms -t 'close the kitchen window' -o a.wav")
    decoder = pocketsphinx.Decoder(lm="home.lm")
    decoder.start_utt()
    decoder.process_raw(soundfile.read("a.wav", dtype="int16")[0].tobytes(), full_utt=True)
    decoder.end_utt()
    assert decoder.hyp().hypstr == "close the kitchen window"


def test_palmkit_links_make_a_mirrored_pair_in_euc_jp(cmu):
    cmu("link 'my bin'")
    cmu("link --dialect palmkit 'my bin'")
    Path("random.py").write_text("raise SystemExit('the working folder was imported from')", "utf-8")
    Path("t").write_text("<s> 猫 が 寝る </s>\n<s> 犬 が 寝る </s>\n", "euc-jp")
    Path("v").write_text("</s>\n<s>\nが\n犬\n寝る\n猫\n", "euc-jp")
    shell("text2idngram -vocab v t | reverseidngram | idngram2lm -vocab v -idngram - -arpa m")
    backward = plain.Backoff.parse(Path("m").read_text("euc-jp"))
    assert backward.p("猫", ("寝る", "が")) == pytest.approx(1 / 4, rel=1e-5)


def test_links_never_replace_another_program(cmu):
    Path("bin").mkdir()
    Path("bin/evallm").write_text("the original", "utf-8")
    assert "another program" in cmu("link bin", status=1).err
    assert [path.read_text("utf-8") for path in Path("bin").iterdir()] == ["the original"]
    assert "cannot put" in cmu("link a.text", status=1).err


@pytest.mark.parametrize("name", COMMANDS)
def test_each_usage_line_fits_its_function(cli, name):
    command = COMMANDS[name]
    assert f"Example: {name} " in cli("cmu", name, "-help").out
    values = {"N": "1", "N...": "1", "X": "0.5"}
    module, _, function = command.function.rpartition(".")
    signature = inspect.signature(getattr(importlib.import_module(f"lmtools.{module}"), function))
    required = re.sub(r"\[.*?\]", "", command.usage).split()
    for optional in ["", *re.findall(r"\[(.*?)\]", f"{command.usage} {command.idle}")]:
        signature.bind(**parse(command, [values.get(word, word) for word in [*optional.split(), *required]]))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("text2idngram a.text", "-vocab is missing"),
        ("text2idngram -vocab", "-vocab takes a value"),
        ("text2idngram -vocab a.vocab -n three", "-n takes a whole number"),
        ("text2idngram -vocab a.vocab -n 21", "from 1 to 20"),
        ("text2idngram -vocab a.vocab -idngram x a.text y", "'y' was not expected"),
        ("text2wfreq -lowercase", "no flag -lowercase"),
        ("text2wfreq --dialect=srilm", "cmu or palmkit"),
        ("wfreq2vocab -top 1 -gt 1", "not both"),
        ("mixidngram a.idngram 1", "a weight"),
        ("evallm -arpa m -probs p", "needs -text"),
        ("text2wfreq a.text ./a.text", "would be lost"),
        ("idngram2lm -idngram a.idngram -vocab a.vocab -arpa a.vocab", "would be lost"),
    ],
)
def test_wrong_calls(cmu, line, message):
    assert message in cmu(line, status=2).err


@pytest.mark.parametrize(
    ("line", "stdin", "message"),
    [
        ("text2wfreq a.idngram", b"", "binary data"),
        ("text2idngram -vocab - a.text x", "w1\nw2\n".encode("utf-16le"), "no byte order mark"),
        ("text2idngram -vocab a.vocab - x", "猫 が 寝る\n".encode("euc-jp"), "none of its words"),
        ("wngram2idngram -vocab a.vocab - x", b"\n", "no words"),
        ("interpolate + - + -", b"", "it is empty"),
    ],
)
def test_wrong_inputs(cmu, line, stdin, message):
    assert message in cmu(line, stdin=stdin, status=1).err


def test_verbosity(cmu):
    assert cmu("wfreq2vocab a.wfreq x").err
    assert not cmu("wfreq2vocab -verbosity 0 a.wfreq x").err


@pytest.mark.parametrize(
    ("line", "module"), [("evallm -help", "numpy"), ("reverseidngram a.idngram x", "numba")]
)
def test_light_commands_start_without_heavy_imports(cmu, line, module):
    code = f"import sys; from lmtools.cli.main import run; sys.exit(run(sys.argv[1:]) or {module!r} in sys.modules)"
    assert (
        subprocess.run([sys.executable, "-c", code, "cmu", *line.split()], capture_output=True).returncode
        == 0
    )


@pytest.mark.parametrize("line", ["text2wfreq", "text2wngram", "text2idngram -vocab a.vocab"])
def test_a_second_file_is_replaced_only_if_the_command_wrote_it(cmu, line):
    cmu(f"{line} a.text again")
    cmu(f"{line} a.text again")
    assert "b.text would be lost" in cmu(f"{line} a.text b.text", status=2).err
