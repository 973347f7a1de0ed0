import json
from collections import Counter

import pytest

import lmtools
from lmtools.corpora import grid
from lmtools.errors import FormatError, LmtoolsError

ALIGN = "0 100 sil\r\n100 200 bin\r\n200 300 blue\r\n300 310 sp\r\n310 400 at\r\n"
ALIGN += "400 500 f\r\n500 600 two\r\n600 700 now\r\n"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8")
    return folder


def test_each_talker_has_every_keyword_combination_and_balanced_fillers():
    lines = list(grid.prompts(34))
    assert len(set(lines)) == len(lines) == 34_000
    for start in range(0, len(lines), 1000):
        rows = [line.split() for line in lines[start : start + 1000]]
        assert len({(row[1], row[3], row[4]) for row in rows}) == 1000
        for filler in 0, 2, 5:
            assert set(Counter((row[filler], row[3]) for row in rows).values()) == {10}
            assert set(Counter((row[filler], row[4]) for row in rows).values()) == {25}
            assert set(Counter((row[filler], row[1]) for row in rows).values()) <= set(range(58, 65))


def test_prompts_follow_the_seed(cli):
    first = cli("corpus", "grid", "prompts", "--talkers", 1, "--seed", 3).out.splitlines()
    assert first == list(grid.prompts(2, seed=3))[:1000] != list(grid.prompts(1))
    assert cli("corpus", "grid", "prompts", "--talkers", 0).status == 2


def test_a_bigram_of_the_prompts_has_the_ideal_perplexity():
    model = lmtools.train(grid.prompts(34), order=2)
    assert lmtools.ppl(model, grid.prompts(1, seed=1)).perplexity == pytest.approx(
        64000 ** (1 / 7), rel=0.002
    )


def test_pocketsphinx_accepts_the_grammar_and_dictionary(cli, tmp_path):
    from pocketsphinx import Decoder

    cli("corpus", "grid", "dictionary", "-o", tmp_path / "grid.dict")
    decoder = Decoder(lm=None, dict=str(tmp_path / "grid.dict"))
    automaton = decoder.parse_jsgf(cli("corpus", "grid", "grammar").out)
    assert all(decoder.lookup_word(word) for line in grid.prompts(1) for word in line.split())
    assert all(map(automaton.accept, grid.prompts(1)))
    assert not automaton.accept("bin blue at w two now")


def test_align_files_and_names_are_read_once_each(cli, tmp_path):
    write(
        tmp_path, {"align/bbaf2n.align": ALIGN, "audio/bbaf2n.wav": "", "audio/swwzzs.mpg": "", "a.txt": ""}
    )
    result = cli("corpus", "grid", "text", tmp_path, "--ids")
    assert result.out == "bbaf2n bin blue at f two now\nswwzzs set white with z zero soon\n"
    assert "a.txt" in result.err


def test_a_split_holds_out_whole_talkers(cli, tmp_path):
    write(tmp_path, {f"s{n}/audio/{name}.wav": "" for n in range(1, 11) for name in ("bbaf2n", "lgbk3a")})
    train, test = ({one.speaker for one in grid.read(tmp_path, split=side)} for side in ("train", "test"))
    assert (len(train), len(test), train & test) == (8, 2, set())
    assert grid.text(tmp_path, ids=True)[0] == "s1/bbaf2n bin blue at f two now"
    stats = json.loads(cli("corpus", "grid", "stats", tmp_path, "--json").out)
    assert [stats[key] for key in ("speakers", "sentences", "words", "vocabulary")] == [10, 20, 120, 12]
    assert stats["by letter"]["k"]["sentences"] == 10
    assert "\ns10 " in cli("corpus", "grid", "stats", tmp_path).out
    with pytest.raises(LmtoolsError, match="the only one is s1"):
        grid.read(tmp_path / "s1", split="test")


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("bbaf2n.align", ALIGN[:24], "cut short"),
        ("bbaf2n.align", "0 100 sil\nbin\n", "align:2"),
        ("holiday.wav", "", "holiday.wav: not a Grid name"),
        ("notes.txt", "", "no Grid files"),
    ],
)
def test_bad_files_are_named(tmp_path, name, text, cause):
    with pytest.raises(FormatError, match=cause):
        grid.read(write(tmp_path, {name: text}))


def test_score(cli):
    heard = "bbaf2n LAY BLUE AT F 2 NOW\ns2/bbaf2n bin red at s two now\nlgbf3a green s three\nlgbk3a\n"
    result = json.loads(cli("corpus", "grid", "score", "--json", stdin=heard).out)
    rates = {name: row["percent"] for name, row in result["error rates"].items()}
    assert rates == {"colour": 50, "letter": 75, "digit": 25, "sentence": 75}
    assert result["letter confusions"] == {"f as s": {"times": 2}, "k as -": {"times": 1}}
    assert "the id utt1: not a Grid name" in cli("corpus", "grid", "score", stdin="utt1 bin").err
