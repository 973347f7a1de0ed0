"""The database here is model-written, in Basque; no real SpeechDat files were at hand."""

import json
import shutil
import subprocess

import pytest
import soundfile

from lmtools.corpora import speechdat
from lmtools.corpora.refrec import refrec
from lmtools.errors import FormatError, LmtoolsError
from lmtools.speech.error_rates import wer
from lmtools.speech.sphinx.recognition import recognize

LEXICON = {
    "bat": "b a t",
    "bi": "b i",
    "hiru": "i r u",
    "hogei": "o G e j",
    "bai": "b a j",
    "ez": "e s`",
    "noski": "n o s k i",
    "laguntza": "l a G u n ts` a",
    "Iruñea": "i r u J e a",
    "Donibane": "d o n i B a n e",
    "Garazi": "g a r a s` i",
    "andereño": "a n d e r e J o",
}
CALLS = {
    "0001": {
        "I1": ("1", "[spk] bat"),
        "B1": ("1 2 3", "bat bi [int]hiru"),
        "Q1": ("Euskalduna zara?", "bai"),
        "Q2": ("Gizona zara?", "ez"),
        "A1": ("laguntza", "laguntza"),
        "O3": ("Iruñea", "Iruñea"),
        "W1": ("andereño", "*andereño"),
        "S1": ("Bat, bi, hiru.", "~bat ** [fil] hiru"),
    },
    "0002": {
        "I1": ("2", "bi [sta]"),
        "C1": ("31", "hiru bat"),
        "C2": ("21", "hogei bat"),
        "Q1": ("Euskalduna zara?", "bai noski"),
        "Q2": ("Gizona zara?", "ez"),
        "A1": ("laguntza", "noski"),
        "O2": ("Non bizi zara?", "Donibane Garazi"),
        "O3": ("Iruñea", "Iruñea~"),
        "W1": ("andereño", "andereño"),
        "S1": ("Bat.", "[spk]"),
    },
}


def label(session, code, prompt, said):
    return (
        f"LHD: SAM, 5.10\nDBN: SpeechDat_Basque\nSES: {session}\nCCD: {code}\nSCD: 9{session}\nSEX: F\nLBD:\n"
        f"LBR: 0, 8000, , , , {prompt}\nLBO: 0, , 8000, {said}\nELF:\n"
    )


def write_database(root, calls, lexicon):
    files = {
        "TABLE/LEXICON.TBL": "Word\tFrequency\tSAMPA\n"
        + "".join(f"{w}\t1\t{p}\n" for w, p in lexicon.items())
    }
    for session, items in calls.items():
        for code, (prompt, said) in items.items():
            name = f"BLOCK00/SES{session}/A1{session}{code}"
            files |= {f"{name}.EUO": label(session, code, prompt, said), f"{name}.EUA": "\xd5" * 800}
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, "latin-1", newline="\r\n")
    return root


@pytest.fixture
def database(tmp_path):
    root = write_database(tmp_path / "FIXED1EU", CALLS, LEXICON)
    (root / "INDEX").mkdir()
    (root / "INDEX/A1TRNEU.SES").write_text("SES0001\n", "utf-8")
    (root / "INDEX/A1TSTEU.SES").write_text("\\BLOCK00\\SES0002\n", "utf-8")
    return root


def test_text_has_no_markers_and_follows_the_official_lists(cli, database):
    result = cli("corpus", "speechdat", "text", database, "--encoding", "latin-1", "--split", "train")
    expected = ["laguntza", "bat bi hiru", "bat", "Iruñea", "bai", "ez", "bat <unk> hiru", "andereño"]
    assert (result.out.splitlines(), result.err) == (expected, "")
    test = speechdat.text(database, ids=True, split="test", encoding="latin-1")
    assert test[-2:] == ["A10002S1", "A10002W1 andereño"]
    assert "--encoding" in cli("corpus", "speechdat", "text", database).err


def test_an_empty_session_list_is_not_an_empty_test_set(database):
    (database / "INDEX/A1TSTEU.SES").write_text("", "utf-8")
    with pytest.raises(FormatError, match="lists no sessions"):
        speechdat.text(database, split="test", encoding="latin-1")


def test_stats(cli, database):
    stats = json.loads(cli("corpus", "speechdat", "stats", database, "--encoding", "latin-1", "--json").out)
    assert (stats["speakers"], stats["sentences"], stats["by item type"]["Q"]["sentences"]) == (2, 18, 4)
    assert {name: row["times"] for name, row in stats["markers"].items()} == {
        "[spk]": 2,
        "[int]": 1,
        "[sta]": 1,
        "[fil]": 1,
        "truncated": 2,
        "mispronounced": 1,
        "unintelligible": 1,
    }


def test_continued_lines_commas_and_a_bare_header(tmp_path):
    file = tmp_path / "a10007s2.euo"
    file.write_text(
        "LHD: SAM\nLBD:\nLBR: 0,9,,,,Bat, bi,\nEXT: hiru.\nLBO: 0,4,9,bat bi\nEXT: hiru\nELF:\n\x1a", "utf-8"
    )
    item = speechdat.read_label(file)
    assert (item.speaker, item.code, item.prompt, item.text) == (
        "0007",
        "S2",
        "Bat, bi, hiru.",
        "bat bi hiru",
    )


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("ELF:\n", "", "no ELF"),
        ("LHD", "XYZ", ":1: expected 'LHD:'"),
        ("LBO: 0, , 8000,", "LBO: 0,", "3 numbers"),
        ("LBO", "CMT", "no LBO"),
        ("SEX: F", "???", ":6: expected a field"),
        ("[spk]", "[spk", "damaged"),
    ],
)
def test_a_damaged_label_is_named(database, old, new, cause):
    (database / "A10003I1.EUO").write_text(label("0003", "I1", "1", "[spk] bat").replace(old, new), "utf-8")
    with pytest.raises(FormatError, match=f"A10003I1.EUO.*{cause}"):
        speechdat.read(database, encoding="latin-1")


def test_a_mixed_folder_is_reported(database, caplog):
    (database / "bbaf2n.align").touch()
    (database / "A10003I1.EUA").touch()
    (database / "A10004I1.EUO").write_text(label("0004", "I1", "1", "bat"), "utf-8")
    speechdat.read(database, split="train", encoding="latin-1")
    assert all(name in caplog.text for name in ("bbaf2n.align", "A10003I1.EUA", "left out: 0004"))
    (database / "A10003I1.DEO").write_text(label("0003", "I1", "1", "eins"), "utf-8")
    with pytest.raises(FormatError, match=r"a mix of databases.*A10003I1\.DEO"):
        speechdat.read(database, encoding="latin-1")


def test_refrec(cli, database, tmp_path):
    out = tmp_path / "tests"
    result = cli("corpus", "speechdat", "refrec", database, "--encoding", "latin-1", "-o", out)
    assert (out / "statistics.tsv").read_text("utf-8").splitlines()[1:] == [
        "I\t3\t2.67\t1\t0\t0",
        "Q\t2\t2.5\t1\t0\t1",
        "A\t1\t7.0\t0\t0\t1",
        "BC\t3\t2.67\t1\t0\t1",
        "O\t2\t10.0\t1\t1\t0",
        "W\t1\t8.0\t1\t0\t0",
    ]
    assert "test A is not written" in result.err
    assert (out / "O/vocabulary.txt").read_text("utf-8") == "Donibane_Garazi\nIruñea\n"
    assert (out / "BC/reference.txt").read_text("utf-8") == "A10002C1 hiru bat\n"
    assert soundfile.info(out / "BC/audio/A10002C1.wav").duration == 0.1
    with pytest.raises(LmtoolsError, match="new or empty"):
        refrec(database, out, encoding="latin-1")


@pytest.mark.skipif(not shutil.which("flite"), reason="needs flite, to synthesise speech")
def test_refrec_is_ready_for_recognize_and_wer(tmp_path):
    digits = {"one": "W AH N", "two": "T UW", "nine": "N AY N"}
    root = write_database(tmp_path / "db", {"0001": {"B1": ("291", "two nine one")}}, digits)
    subprocess.run(["flite", "-voice", "kal", "-t", "two nine one", "-o", tmp_path / "said.wav"], check=True)
    wave, rate = soundfile.read(tmp_path / "said.wav")
    soundfile.write(root / "BLOCK00/SES0001/A10001B1.EUA", wave, rate, "ALAW", format="RAW")
    refrec(root, tmp_path / "out")
    test = tmp_path / "out" / "BC"
    heard = recognize(None, test / "audio", grammar=test / "grammar.jsgf", lexicon=test / "lexicon.dict")
    assert wer(test / "reference.txt", heard).errors == 0
