import gzip

import pytest

TEXT = "①髙橋さんが来た。猫が寝る。\n"


def test_standard_input_to_standard_output(cli):
    result = cli("segment", stdin="猫が寝る。犬も寝る。")
    assert (result.status, result.out) == (0, "猫 が 寝る 。\n犬 も 寝る 。\n")
    assert result.err == "Sentences: 2\n"


def test_files_in_order_to_a_compressed_file(cli, tmp_path):
    (tmp_path / "a").write_text("Hot tea.", "utf-8")
    (tmp_path / "b").write_text("Rice, please!", "utf-8")
    cli("segment", "--lang", "en", tmp_path / "a", tmp_path / "b", "-o", tmp_path / "out.gz")
    assert gzip.decompress((tmp_path / "out.gz").read_bytes()) == b"Hot tea .\nRice , please !\n"


@pytest.mark.parametrize(
    "text",
    [
        "I don't know.\n",
        "The game ( 戦場 ) came out in Japan.\n" + "It sold well in its first week.\n" * 9,
        "Я не знаю.\n",
    ],
)
def test_other_languages_are_refused_unless_japanese_is_asked_for(cli, text):
    result = cli("segment", stdin=text)
    assert (result.status, result.out) == (1, "")
    assert "--lang en" in result.err
    assert cli("segment", "--lang", "ja", stdin=text).status == 0


@pytest.mark.parametrize(
    "text",
    ["東京", "ｶﾞｽ", "3.14", "pip install lmtools を実行", "Copyright notice\n" * 1000 + TEXT * 100],
    ids=range(5),
)
def test_japanese_may_hold_latin_words_and_lines(cli, text):
    assert cli("segment", stdin=text).out == cli("segment", "--lang", "ja", stdin=text).out != ""


def test_json_lines_give_their_text(cli):
    assert cli("segment", stdin='{"text": "猫が寝る。"}\n').out == "猫 が 寝る 。\n"


def test_shift_jis(cli):
    clean = cli("segment", stdin=TEXT).out
    assert clean.startswith("① 髙")
    assert cli("segment", "--encoding", "shift_jis", stdin=TEXT.encode("cp932")).out == clean
    assert "--encoding" in cli("segment", stdin=TEXT.encode("cp932")).err


@pytest.mark.parametrize("name", ["empty", "blank", "missing", "."])
def test_no_text_is_one_line_of_error_and_no_file(cli, tmp_path, name):
    (tmp_path / "empty").touch()
    (tmp_path / "blank").write_text("\n \n", "utf-8")
    result = cli("segment", tmp_path / name, "-o", tmp_path / "out")
    assert (result.status, result.err.count("\n")) == (1, 1)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("text", "A_1 猫が寝る。犬も。\nA_2\n", "A_1 猫 が 寝る 。 犬 も 。\nA_2 \n"),
        ("a.txt", "1 猫が寝る\n2 犬も\n", "1 猫 が 寝る\n2 犬 も\n"),
        ("a.trn", "猫が寝る (A_1)\n", "猫 が 寝る (A_1)\n"),
        ("a.csv", 'Text,ID\n"猫が\n\n寝る",x\n', "x 猫 が 寝る\n"),
        ("a.json", '{"audio_filepath": "a/x.wav", "text": "猫が寝る"}\n', "x 猫 が 寝る\n"),
    ],
    ids=range(5),
)
def test_transcripts_keep_their_ids_and_their_lines(cli, tmp_path, name, content, expected):
    (tmp_path / name).write_text(content, "utf-8")
    assert cli("segment", tmp_path / name, "--keep-ids").out == expected


@pytest.mark.parametrize(
    ("content", "cause"), [("hot tea\n", "no ids"), ('{"id": "item 1", "text": "tea"}\n', ":1: an id")]
)
def test_ids_that_cannot_be_kept_are_named(cli, content, cause):
    result = cli("segment", "--keep-ids", "--lang", "en", stdin=content)
    assert (result.status, result.out, cause in result.err) == (1, "", True)
